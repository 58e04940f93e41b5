"""Where the proofs that both verdicts and critical points use come from, in order of cost."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sepcat.arrays import ComplexArray
from sepcat.proofs.budgets import Budget
from sepcat.proofs.certificates import Certificate, Decomposition, Theorem, verify
from sepcat.proofs.entanglement.criteria import covariance_witness, ppt_witness, realignment_witness
from sepcat.proofs.entanglement.extensions import extension_cost
from sepcat.proofs.entanglement.filters import Party
from sepcat.proofs.witness import Witness, past_rounding
from sepcat.states.algebra import projector
from sepcat.states.dims import Dims
from sepcat.verdicts import PPT_DECIDES_UP_TO

PARTIES: tuple[Party, ...] = ("b", "a")
# Every state is in the separable ball at this visibility.
SAFE_VISIBILITY = 1e-4


class Extension(NamedTuple):
    work: int
    level: int
    party: Party


def spectral_bounds(rho: ComplexArray, dims: Dims) -> Iterator[Certificate]:
    """Where the ray from I/n leaves the ball, the PPT matrices and the states. Up to dA dB = 6 the bounds meet."""
    for method in ("ball", "ppt") if dims.n <= PPT_DECIDES_UP_TO else ("ball",):
        reach = verify(Theorem(method, rho, dims, SAFE_VISIBILITY), rho, dims).lower
        yield Theorem(method, rho, dims, reach if reach < math.inf else 1.0)
    yield ppt_witness(rho, dims)
    yield Witness("positivity", past_rounding(projector(np.linalg.eigh(rho)[1][:, 0]), 1.0), {})


def quick_witnesses(rho: ComplexArray, dims: Dims) -> Iterator[Witness | None]:
    """Those beyond the partial transpose that need only a matrix factorisation."""
    yield realignment_witness(rho, dims)
    yield covariance_witness(rho, dims)


def ascents(rho: ComplexArray, dims: Dims, budget: Budget, enough: float) -> Iterator[Decomposition | None]:
    """Decompositions of as high a visibility as can be reached, up to `enough`, each from another start."""
    for attempt in range(budget.ascents if dims.n <= budget.ascent_size else 0):
        from sepcat.proofs.separability.ascent import ascend  # This loads SciPy and numba.

        yield ascend(rho, dims, budget.ascent_steps, enough, attempt)


def affordable_extensions(rho: ComplexArray, dims: Dims, budget: Budget) -> list[Extension]:
    """The symmetric extensions that fit the budget and the memory, cheapest first."""
    found = []
    for party in PARTIES:
        for level in range(2, budget.extension_level + 1):
            cost = extension_cost(rho, dims, level, party)
            if not cost.fits or cost.work > budget.extension_work:
                break
            found.append(Extension(cost.work, level, party))
    return sorted(found, key=lambda extension: extension.work)
