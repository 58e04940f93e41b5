"""The critical point, the largest t for which t rho + (1 - t) I/n is separable, as a proved interval."""

from collections.abc import Iterator

import numpy as np

from sepcat.arrays import ComplexArray
from sepcat.proofs.budgets import BUDGETS, Budget
from sepcat.proofs.certificates import Certificate, Theorem, verify
from sepcat.proofs.entanglement.criteria import ppt_witness
from sepcat.proofs.entanglement.extensions import extension_witness
from sepcat.proofs.escalation import affordable_extensions, quick_witnesses
from sepcat.proofs.evidence import Evidence
from sepcat.proofs.results import CriticalInterval
from sepcat.proofs.separability.closed_forms import noisy_pure_decomposition
from sepcat.proofs.witness import Witness, past_rounding
from sepcat.states.algebra import projector
from sepcat.states.dims import Dims
from sepcat.verdicts import PPT_DECIDES_UP_TO, Effort

# The search ends at this relative width, which is about as far as the solvers on either side converge.
TIGHT = 2e-8
# Every state is in the separable ball at this visibility.
SAFE_VISIBILITY = 1e-4


def critical_interval(rho: ComplexArray, dims: Dims, effort: Effort = Effort.NORMAL) -> CriticalInterval:
    """Bounds for one trusted state. They may exceed 1, and both are infinite for I/n."""
    evidence = Evidence(np.array(rho, complex, order="C"), dims)
    for certificate in _bounds(evidence, BUDGETS[effort]):
        evidence.offer(certificate)
        if evidence.interval.lower >= (1 - TIGHT) * evidence.interval.upper:
            break
    return evidence.interval


def spectral_bounds(rho: ComplexArray, dims: Dims) -> Iterator[Certificate]:
    """Where the ray leaves the ball, the PPT matrices and the states. Up to dA dB = 6 these bounds meet."""
    for method in ("ball", "ppt") if dims.n <= PPT_DECIDES_UP_TO else ("ball",):
        reach = verify(Theorem(method, rho, dims, SAFE_VISIBILITY), rho, dims).lower
        yield Theorem(method, rho, dims, reach if reach < np.inf else 1.0)
    yield ppt_witness(rho, dims)
    yield Witness("positivity", past_rounding(projector(np.linalg.eigh(rho)[1][:, 0]), 1.0), {})


def _bounds(evidence: Evidence, budget: Budget) -> Iterator[Certificate | None]:
    rho, dims = evidence.rho, evidence.dims
    yield from spectral_bounds(rho, dims)
    if dims.n <= PPT_DECIDES_UP_TO:
        return
    yield noisy_pure_decomposition(rho, dims)
    yield from quick_witnesses(rho, dims)
    from sepcat.proofs.separability.ascent import ascend  # This loads numba, which the closed forms never need.

    if dims.n <= budget.ascent_size:
        yield ascend(rho, dims, budget.ascent_steps, enough=(1 - TIGHT / 2) * evidence.interval.upper)
    for _, level, party in affordable_extensions(rho, dims, budget):
        yield extension_witness(rho, dims, level, party)
