"""The order in which a state that screening left is examined: by measured cost for each success."""

import math
from collections.abc import Callable, Iterator
from itertools import zip_longest

from sepcat.arrays import ComplexArray
from sepcat.proofs.bounds import affordable_extensions, ascents, quick_witnesses, spectral_bounds
from sepcat.proofs.budgets import Budget
from sepcat.proofs.certificates import Certificate
from sepcat.proofs.decompose import SMALL, further_fits, quick_fits
from sepcat.proofs.entanglement.breuer_hall import breuer_hall_witness
from sepcat.proofs.entanglement.extensions import extension_witness
from sepcat.proofs.entanglement.filters import on_supports
from sepcat.proofs.evidence import Evidence
from sepcat.proofs.separability.terms import Fit
from sepcat.states.algebra import ball_radius, with_white_noise
from sepcat.states.dims import Dims
from sepcat.verdicts import DECOMPOSITION_TOLERANCE, MARGIN_FLOOR, PPT_DECIDES_UP_TO, Verdict

Candidates = Iterator[Certificate | None]
Fits = Callable[[ComplexArray, Dims, Budget, float], Iterator[Fit]]


class VerdictSearch:
    """Each stage skips itself once the evidence shows that it cannot succeed."""

    def __init__(self, evidence: Evidence, min_pt_eigenvalue: float, budget: Budget) -> None:
        self.evidence, self.budget = evidence, budget
        self.rho, self.dims = evidence.rho, evidence.dims
        self.min_pt_eigenvalue = min_pt_eigenvalue
        self.needed_margin = max(evidence.uncertainty, MARGIN_FLOOR)
        self.needed_visibility = _visibility_for_radius(evidence.uncertainty, self.dims)
        self.nearest = math.inf  # The distance to the nearest separable matrix seen, which no margin can exceed.

    def run(self) -> bool:
        """Add to the evidence until it gives a verdict, and say whether it does."""
        for certificate in self._candidates():
            self.evidence.offer(certificate)
            if self.evidence.verdict != Verdict.UNDECIDED:
                return True
        return False

    def left_out(self) -> str:
        """In words, the searches that the budget does not allow at this size."""
        level = max((each.level for each in affordable_extensions(self.rho, self.dims, self.budget)), default=0)
        extensions = f"symmetric extensions above level {level}" if level else "symmetric extensions"
        if on_supports(self.rho, self.dims).dims.n <= self.budget.fit_size:
            return extensions
        return f"the fit of a decomposition (its limit is dA dB = {self.budget.fit_size}) and {extensions}"

    def _candidates(self) -> Candidates:
        if self.dims.n <= PPT_DECIDES_UP_TO:
            # Screening is exact here, and only another witness's margin can be larger.
            yield from self._quick_witnesses()
        else:
            yield from self._without_sdp()
            yield from self._extensions_and_ascents()
        yield from spectral_bounds(self.rho, self.dims)

    def _without_sdp(self) -> Candidates:
        # A small fit that fails costs little more than the quick witnesses, and it succeeds far more often.
        quick = [self._decompositions(quick_fits), self._quick_witnesses()]
        for stage in quick if self.dims.n <= SMALL else reversed(quick):
            yield from stage
        if self._may_prove_entangled():
            yield breuer_hall_witness(self.rho, self.dims)
        yield from self._decompositions(further_fits)

    def _extensions_and_ascents(self) -> Candidates:
        """In turn. Most states that fits leave are entangled, and the cheapest extension proves nearly all of those."""
        lower_bounds = ascents(self.rho, self.dims, self.budget, self.needed_visibility)
        extensions = affordable_extensions(self.rho, self.dims, self.budget)
        for extension, _ in zip_longest(extensions, range(self.budget.ascents)):
            if extension and self._may_prove_entangled():
                _, level, party = extension
                yield extension_witness(self.rho, self.dims, level, party, margin=self.needed_margin)
            if self._may_prove_separable(self.needed_visibility):
                yield next(lower_bounds, None)

    def _decompositions(self, fits: Fits) -> Candidates:
        visibility = self.needed_visibility
        if visibility > 1 and self._may_prove_separable(visibility):
            for fit in fits(with_white_noise(self.rho, visibility), self.dims, self.budget, 0.0):
                yield fit.terms.decomposition(visibility) if fit.accepted else None
        # Too weak a proof is still kept, and a fit that only comes near spares the search for a witness.
        exact = self._may_prove_separable(1.0) and self.evidence.findings.radius is None
        if exact or self._may_prove_entangled():
            for fit in fits(self.rho, self.dims, self.budget, 0.0 if exact else self.evidence.uncertainty):
                self.nearest = min(self.nearest, fit.error)
                if fit.accepted:
                    yield fit.terms.decomposition()
                if fit.accepted or not (exact or self._may_prove_entangled()):
                    return

    def _quick_witnesses(self) -> Candidates:
        if self._may_prove_entangled():
            yield from quick_witnesses(self.rho, self.dims)

    def _may_prove_separable(self, visibility: float) -> bool:
        """The state that has to be decomposed must at least be PPT."""
        lowest = visibility * self.min_pt_eigenvalue + (1 - visibility) / self.dims.n
        return visibility < math.inf and lowest >= -DECOMPOSITION_TOLERANCE and self.evidence.findings.margin is None

    def _may_prove_entangled(self) -> bool:
        # At the visibility t the state has moved by at most 1 - t.
        nearest = min(self.nearest, 1 - self.evidence.interval.lower)
        return self.evidence.findings.radius is None and nearest > self.needed_margin


def _visibility_for_radius(radius: float, dims: Dims) -> float:
    """A decomposition at this visibility leaves enough white noise to absorb any change of that size."""
    noise = (radius + 2 * DECOMPOSITION_TOLERANCE) / ball_radius(dims.n) if radius else 0.0
    return 1 / (1 - noise) if noise < 1 else math.inf
