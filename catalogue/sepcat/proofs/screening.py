"""The tests that every state gets as it is stored: the partial transpose, and the ball around I/n."""

import math
from dataclasses import dataclass

import numpy as np

from sepcat.arrays import Array, ComplexArray, FloatArray, slices
from sepcat.proofs.certificates import Theorem
from sepcat.proofs.entanglement.criteria import ppt_witness
from sepcat.proofs.witness import Witness
from sepcat.states.algebra import ball_radius, min_pt_eigenvalue
from sepcat.states.dims import Dims
from sepcat.verdicts import DECOMPOSITION_TOLERANCE, MARGIN_FLOOR, PPT_DECIDES_UP_TO

# A theorem covers a matrix this close to one that it applies to. Boundary states need that to survive rounding, and
# the other half of the tolerance is left for the decomposition that can be asked for.
THEOREM_SLACK = DECOMPOSITION_TOLERANCE / 2
# Matrix entries in one pass, which bounds the temporary arrays at 16 MiB each.
CHUNK_ENTRIES = 2**20


@dataclass(frozen=True)
class Screening:
    """One entry a state. At most one of `margin` and `radius` is not NaN, and `method` is "" if both are."""

    min_pt_eigenvalue: FloatArray
    margin: FloatArray
    radius: FloatArray
    method: Array


def screen(rhos: ComplexArray, dims: Dims) -> Screening:
    """Test a stack of shape (count, n, n)."""
    lowest, radius = np.empty(len(rhos)), np.empty(len(rhos))
    ppt_decides = dims.n <= PPT_DECIDES_UP_TO
    step = max(1, CHUNK_ENTRIES // dims.n**2)
    for part in slices(len(rhos), step):
        lowest[part] = min_pt_eigenvalue(rhos[part], dims)
        radius[part] = _ppt_radius(rhos[part], lowest[part]) if ppt_decides else _ball_radius(rhos[part])
    npt = -lowest > MARGIN_FLOOR
    method = np.where(npt, "ppt", np.where(np.isnan(radius), "", "ppt" if ppt_decides else "ball"))
    return Screening(lowest, np.where(npt, -lowest, np.nan), radius, method)


def screening_certificate(rho: ComplexArray, dims: Dims) -> Witness | Theorem | None:
    """The certificate of what `screen` finds for one state, which therefore need not be stored."""
    return certificate_at(screen(rho[None], dims), 0, rho, dims)


def certificate_at(screening: Screening, index: int, rho: ComplexArray, dims: Dims) -> Witness | Theorem | None:
    if not screening.method[index]:
        return None
    if math.isnan(screening.radius[index]):
        return ppt_witness(rho, dims)
    return Theorem(str(screening.method[index]), rho.copy(), dims)


def _ppt_radius(rhos: ComplexArray, lowest: FloatArray) -> FloatArray:
    """No eigenvalue moves further than the matrix does, so every state within the lowest one is PPT as well."""
    floor = -THEOREM_SLACK / math.sqrt(rhos.shape[-1])
    applies = lowest >= floor
    applies[applies] = np.linalg.eigvalsh(rhos[applies])[:, 0] >= floor
    return np.where(applies, np.maximum(lowest, 0), np.nan)


def _ball_radius(rhos: ComplexArray) -> FloatArray:
    size = rhos.shape[-1]
    trace = np.einsum("kii->k", rhos).real
    spread = np.linalg.norm(rhos - trace[:, None, None] * (np.eye(size) / size), axis=(1, 2))
    applies = spread <= trace * ball_radius(size) + THEOREM_SLACK
    return np.where(applies, np.maximum(ball_radius(size) - spread, 0), np.nan)
