"""The critical point, the largest t for which t rho + (1 - t) I/n is separable, as a proved interval."""

import math
from collections.abc import Iterator

import numpy as np

from sepcat.arrays import ComplexArray
from sepcat.proofs.bounds import affordable_extensions, ascents, quick_witnesses, spectral_bounds
from sepcat.proofs.budgets import BUDGETS
from sepcat.proofs.certificates import Certificate
from sepcat.proofs.decompose import decompose
from sepcat.proofs.entanglement.breuer_hall import breuer_hall_witness
from sepcat.proofs.entanglement.extensions import extension_witness
from sepcat.proofs.evidence import Evidence
from sepcat.proofs.results import CriticalInterval
from sepcat.proofs.separability.closed_forms import noisy_pure_decomposition
from sepcat.states.dims import Dims
from sepcat.verdicts import DECOMPOSITION_TOLERANCE, MARGIN_FLOOR, PPT_DECIDES_UP_TO, Effort, Verdict

# The search ends at this relative width, which is about as far as the solvers on either side converge.
TIGHT = 2e-8
# Halvings of the interval for each rank of effort, at sizes that fits can reach and the ascent cannot.
BISECTIONS = 3


def critical_interval(rho: ComplexArray, dims: Dims, effort: Effort = Effort.NORMAL) -> CriticalInterval:
    """Bounds for one trusted state. They may exceed 1, and both are infinite for I/n."""
    evidence = Evidence(np.array(rho, complex, order="C"), dims)
    for certificate in _candidates(evidence, Effort(effort)):
        evidence.offer(certificate)
        if evidence.interval.lower >= (1 - TIGHT) * evidence.interval.upper:
            break
    return evidence.interval


def _candidates(evidence: Evidence, effort: Effort) -> Iterator[Certificate | None]:
    rho, dims, budget = evidence.rho, evidence.dims, BUDGETS[effort]
    yield from spectral_bounds(rho, dims)
    # An infinite upper bound means that rho is I/n to within rounding, so there is no ray to follow.
    if dims.n <= PPT_DECIDES_UP_TO or evidence.interval.upper == math.inf:
        return
    yield noisy_pure_decomposition(rho, dims)
    yield from quick_witnesses(rho, dims)
    yield breuer_hall_witness(rho, dims)
    # Many rays stay separable until they leave the PPT states. A singular state is itself that last point.
    upper = evidence.interval.upper
    singular = abs(upper - 1) < DECOMPOSITION_TOLERANCE
    yield decompose(rho, dims, 1.0, effort) if singular else decompose(rho, dims, upper, Effort.LOW)
    lower_bounds = ascents(rho, dims, budget, enough=(1 - TIGHT / 2) * upper)
    yield next(lower_bounds, None)
    if budget.ascent_size < dims.n <= budget.fit_size:
        yield from _bisection(evidence, effort)
    extensions = affordable_extensions(rho, dims, budget)
    for _, level, party in extensions:
        yield extension_witness(rho, dims, level, party)
        yield next(lower_bounds, None)  # Either side may be the loose one.
    for _, level, party in extensions:
        # A search for a margin filters the state too, so it can settle a verdict that the plain bounds leave open.
        if evidence.verdict == Verdict.UNDECIDED:
            yield extension_witness(rho, dims, level, party, margin=MARGIN_FLOOR)


def _bisection(evidence: Evidence, effort: Effort) -> Iterator[Certificate | None]:
    """A fit that fails proves nothing, so it only moves the next guess. The first guess is 1, which is the verdict."""
    ceiling = evidence.interval.upper
    for halving in range(BISECTIONS * effort.rank):
        floor = evidence.interval.lower
        guess = 1.0 if halving == 0 and floor < 1 < ceiling else (floor + ceiling) / 2
        found = decompose(evidence.rho, evidence.dims, guess, effort)
        ceiling = ceiling if found else guess
        yield found
