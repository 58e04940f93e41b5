"""Verdicts: the cheapest test first, and dearer ones until a proof passes the checker or the effort is spent."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sepcat.arrays import ComplexArray, FloatArray
from sepcat.proofs.budgets import BUDGETS, Budget
from sepcat.proofs.certificates import Certificate
from sepcat.proofs.critical import spectral_bounds
from sepcat.proofs.entanglement.extensions import extension_witness
from sepcat.proofs.escalation import affordable_extensions, quick_witnesses
from sepcat.proofs.evidence import Evidence
from sepcat.proofs.results import Classification, CriticalInterval
from sepcat.proofs.screening import certificate_at, screen
from sepcat.proofs.separability.closed_forms import noisy_pure_decomposition
from sepcat.proofs.separability.terms import Fit
from sepcat.proofs.witness import Witness
from sepcat.states.algebra import ball_radius, with_white_noise
from sepcat.states.dims import Dims
from sepcat.verdicts import DECOMPOSITION_TOLERANCE, MARGIN_FLOOR, PPT_DECIDES_UP_TO, Effort, Verdict

# Up to this dA dB a fit that fails costs no more than the quick witnesses, and it succeeds far more often.
FIT_FIRST_UP_TO = 16


def classify_states(
    rhos: ComplexArray, dims: Dims, uncertainty: float | FloatArray = 0.0, effort: Effort = Effort.NORMAL
) -> list[Classification]:
    """A verdict for each of a trusted stack of shape (count, n, n). `uncertainty` is one number, or one a state."""
    rhos = np.ascontiguousarray(rhos, complex)
    screening = screen(rhos, dims)
    results = []
    for index, (rho, own_uncertainty) in enumerate(zip(rhos, np.full(len(rhos), uncertainty, float), strict=True)):
        evidence = Evidence(rho, dims, float(own_uncertainty))
        evidence.offer(certificate_at(screening, index, rho, dims))
        lowest = float(screening.min_pt_eigenvalue[index])
        if evidence.verdict == Verdict.UNDECIDED:
            for certificate in _Search(evidence, lowest, BUDGETS[effort]).certificates():
                evidence.offer(certificate)
                if evidence.verdict != Verdict.UNDECIDED:
                    break
        results.append(_concluded(evidence, lowest, _reason(evidence, lowest, effort)))
    return results


def settle(result: Classification, interval: CriticalInterval, rho: ComplexArray, dims: Dims) -> Classification:
    """`result` with the bounds of `interval` merged in. They decide an undecided state if they can."""
    evidence = Evidence(rho, dims, result.uncertainty)
    evidence.offer(result.certificate)
    for bounds in (result.critical, interval):
        evidence.offer(bounds.lower_certificate)
        evidence.offer(bounds.upper_certificate)
    if result.verdict != Verdict.UNDECIDED:
        return replace(result, critical=evidence.interval)
    return _concluded(evidence, result.min_pt_eigenvalue, _too_weak(evidence) or result.reason)


class _Search:
    """The candidates for one state that screening left, in order of cost per success."""

    def __init__(self, evidence: Evidence, min_pt_eigenvalue: float, budget: Budget) -> None:
        self.evidence, self.budget = evidence, budget
        self.rho, self.dims = evidence.rho, evidence.dims
        self.positive_transpose = min_pt_eigenvalue >= -DECOMPOSITION_TOLERANCE
        self.needed_margin = max(evidence.uncertainty, MARGIN_FLOOR)
        self.needed_visibility = _visibility_for_radius(evidence.uncertainty, self.dims)
        self.nearest = math.inf  # The distance to the nearest separable matrix seen, which no margin can exceed.

    def certificates(self) -> Iterator[Certificate | None]:
        if self.dims.n > PPT_DECIDES_UP_TO:
            yield from self._quick()
            yield from self._thorough()
        yield from spectral_bounds(self.rho, self.dims)

    def _quick(self) -> Iterator[Certificate | None]:
        from sepcat.proofs.decompose import first_fit  # This loads numba, which screening never needs.

        fit_first = self.dims.n <= FIT_FIRST_UP_TO
        if not fit_first:
            yield noisy_pure_decomposition(self.rho, self.dims)
            yield from self._quick_witnesses()
        if self.needed_visibility < math.inf and self.needed_visibility > 1 and self._may_be_separable():
            stretched = first_fit(with_white_noise(self.rho, self.needed_visibility), self.dims, self.budget)
            yield stretched.terms.decomposition(self.needed_visibility) if stretched.accepted else None
        if self.evidence.findings.radius is None:
            yield self._noted(first_fit(self.rho, self.dims, self.budget))
        if fit_first:
            yield from self._quick_witnesses()
            yield noisy_pure_decomposition(self.rho, self.dims)

    def _thorough(self) -> Iterator[Certificate | None]:
        from sepcat.proofs.decompose import further_fit
        from sepcat.proofs.separability.ascent import ascend

        if self._may_be_separable() and self.evidence.findings.radius is None:
            yield self._noted(further_fit(self.rho, self.dims, self.budget))
        extensions = affordable_extensions(self.rho, self.dims, self.budget) if self._may_be_entangled() else []
        for _, level, party in extensions[:2]:
            yield extension_witness(self.rho, self.dims, level, party, margin=self.needed_margin)
        if self._may_be_separable() and self.dims.n <= self.budget.ascent_size and self.needed_visibility < math.inf:
            yield ascend(self.rho, self.dims, self.budget.ascent_steps, enough=self.needed_visibility)
        for _, level, party in extensions[2:]:
            if self._may_be_entangled():
                yield extension_witness(self.rho, self.dims, level, party, margin=self.needed_margin)

    def _quick_witnesses(self) -> Iterator[Witness | None]:
        if self._may_be_entangled():
            yield from quick_witnesses(self.rho, self.dims)

    def _noted(self, fit: Fit) -> Certificate | None:
        self.nearest = min(self.nearest, fit.error)
        return fit.terms.decomposition() if fit.accepted else None

    def _may_be_separable(self) -> bool:
        return self.positive_transpose and self.evidence.findings.margin is None

    def _may_be_entangled(self) -> bool:
        return self.evidence.findings.radius is None and self.nearest > self.needed_margin


def _visibility_for_radius(radius: float, dims: Dims) -> float:
    """A decomposition at this visibility leaves enough white noise to absorb any change of that size."""
    noise = (radius + 2 * DECOMPOSITION_TOLERANCE) / ball_radius(dims.n) if radius else 0.0
    return 1 / (1 - noise) if noise < 1 else math.inf


def _concluded(evidence: Evidence, min_pt_eigenvalue: float, reason: str | None) -> Classification:
    verdict, found = evidence.verdict, evidence.findings
    noise_tolerance = 1.0 if verdict == Verdict.SEPARABLE else None
    if verdict == Verdict.ENTANGLED and found.margin:
        # The margin falls linearly to 0 at the witness's bound, while noise also shrinks the uncertainty.
        noise_tolerance = 1 - found.upper / (1 - evidence.uncertainty * (1 - found.upper) / found.margin)
    return Classification(
        verdict=verdict,
        certificate=evidence.certificate,
        margin=found.margin,
        radius=found.radius,
        min_pt_eigenvalue=min_pt_eigenvalue,
        uncertainty=evidence.uncertainty,
        reason=reason if verdict == Verdict.UNDECIDED else None,
        critical=evidence.interval,
        noise_tolerance=noise_tolerance,
    )


def _too_weak(evidence: Evidence) -> str | None:
    """The reason, when there is a proof that the uncertainty outweighs."""
    found, uncertainty = evidence.findings, f"the uncertainty {evidence.uncertainty:.2g}"
    if found.radius is not None:
        return f"separable as stored, but within rounding of the boundary: the radius {found.radius:.2g} is below {uncertainty}"
    if found.margin is not None:
        return f"a witness detects the matrix as stored, but its margin {found.margin:.2g} is within {uncertainty}"
    return None


def _reason(evidence: Evidence, min_pt_eigenvalue: float, effort: Effort) -> str | None:
    if evidence.verdict != Verdict.UNDECIDED:
        return None
    return _too_weak(evidence) or f"no proof either way at effort {effort}"
