"""The order in which a state that screening left is examined: by measured cost for each success."""

import math
from collections.abc import Callable, Iterator

from sepcat.arrays import ComplexArray
from sepcat.proofs.bounds import Extension, affordable_extensions, ascents, quick_witnesses, spectral_bounds
from sepcat.proofs.budgets import Budget
from sepcat.proofs.certificates import Certificate
from sepcat.proofs.decompose import SMALL, further_fits, quick_fits
from sepcat.proofs.entanglement.extensions import extension_witness
from sepcat.proofs.entanglement.filters import on_supports
from sepcat.proofs.evidence import Evidence
from sepcat.proofs.separability.terms import Fit
from sepcat.states.algebra import ball_radius, with_white_noise
from sepcat.states.dims import Dims
from sepcat.verdicts import DECOMPOSITION_TOLERANCE, MARGIN_FLOOR, PPT_DECIDES_UP_TO, Verdict

Candidates = Iterator[Certificate | None]
Fits = Callable[[ComplexArray, Dims, Budget], Iterator[Fit]]

# Of the states that fits leave, most are entangled, and this many of the cheapest extensions prove nearly all of those.
EXTENSIONS_BEFORE_ASCENT = 1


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

    def left_out(self) -> list[str]:
        """The searches that the budget does not allow at this size."""
        omitted = []
        if on_supports(self.rho, self.dims).dims.n > self.budget.fit_size:
            omitted.append(f"the fit of a decomposition (dA dB above {self.budget.fit_size})")
        level = max((each.level for each in affordable_extensions(self.rho, self.dims, self.budget)), default=0)
        return [*omitted, f"symmetric extensions above level {level}" if level else "symmetric extensions"]

    def _candidates(self) -> Candidates:
        if self.dims.n <= PPT_DECIDES_UP_TO:
            self.nearest = max(0.0, -self.min_pt_eigenvalue) * self.dims.n
            yield from self._quick_witnesses()
            yield from self._decompositions(further_fits)
        else:
            # A small fit that fails costs little more than the quick witnesses, and it succeeds far more often.
            quick = [self._decompositions(quick_fits), self._quick_witnesses()]
            for stage in quick if self.dims.n <= SMALL else reversed(quick):
                yield from stage
            yield from self._decompositions(further_fits)
            extensions = affordable_extensions(self.rho, self.dims, self.budget)
            yield from self._extensions(extensions[:EXTENSIONS_BEFORE_ASCENT])
            lower_bounds = ascents(self.rho, self.dims, self.budget, self.needed_visibility)
            yield from self._next_ascent(lower_bounds)
            for extension in extensions[EXTENSIONS_BEFORE_ASCENT:]:
                yield from self._extensions([extension])
                yield from self._next_ascent(lower_bounds)
        yield from spectral_bounds(self.rho, self.dims)

    def _decompositions(self, fits: Fits) -> Candidates:
        if self.needed_visibility > 1 and self._may_prove_separable():
            for fit in fits(with_white_noise(self.rho, self.needed_visibility), self.dims, self.budget):
                yield fit.terms.decomposition(self.needed_visibility) if fit.accepted else None
        # Too weak a proof is still kept, and any fit that comes near enough spares the search for a witness.
        if self._may_prove_entangled() or (self.needed_visibility == 1 and self._may_prove_separable()):
            for fit in fits(self.rho, self.dims, self.budget):
                self.nearest = min(self.nearest, fit.error)
                if fit.accepted:
                    yield fit.terms.decomposition()
                    return

    def _quick_witnesses(self) -> Candidates:
        if self._may_prove_entangled():
            yield from quick_witnesses(self.rho, self.dims)

    def _extensions(self, extensions: list[Extension]) -> Candidates:
        for _, level, party in extensions:
            if self._may_prove_entangled():
                yield extension_witness(self.rho, self.dims, level, party, margin=self.needed_margin)

    def _next_ascent(self, lower_bounds: Candidates) -> Candidates:
        if self._may_prove_separable():
            yield next(lower_bounds, None)

    def _may_prove_separable(self) -> bool:
        """The state that has to be decomposed must at least be PPT."""
        visibility = self.needed_visibility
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
