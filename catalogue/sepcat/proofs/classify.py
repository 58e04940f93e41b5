"""Verdicts: the cheapest test first, and dearer ones until a proof passes the checker or the effort is spent."""

from dataclasses import replace

import numpy as np

from sepcat.arrays import ComplexArray, FloatArray
from sepcat.proofs.budgets import BUDGETS
from sepcat.proofs.decompose import decompose
from sepcat.proofs.entanglement.extensions import extension_witness
from sepcat.proofs.escalation import VerdictSearch
from sepcat.proofs.evidence import Evidence
from sepcat.proofs.results import Classification, CriticalInterval, noise_tolerance
from sepcat.proofs.screening import certificate_at, screen
from sepcat.states.algebra import projector, with_white_noise
from sepcat.states.dims import Dims
from sepcat.states.sampling import random_kets
from sepcat.verdicts import MARGIN_FLOOR, PPT_DECIDES_UP_TO, Effort, Verdict


def classify_states(
    rhos: ComplexArray, dims: Dims, uncertainty: float | FloatArray = 0.0, effort: Effort = Effort.NORMAL
) -> list[Classification]:
    """A verdict for each of a trusted stack of shape (count, n, n). `uncertainty` is one number, or one a state."""
    rhos = np.ascontiguousarray(rhos, complex)
    screening = screen(rhos, dims)
    uncertainties = np.full(len(rhos), uncertainty, float).tolist()
    results = []
    for index, rho in enumerate(rhos):
        evidence, reason = Evidence(rho, dims, uncertainties[index]), None
        lowest = float(screening.min_pt_eigenvalue[index])
        evidence.offer(certificate_at(screening, index, rho, dims))
        if evidence.verdict == Verdict.UNDECIDED:
            search = VerdictSearch(evidence, lowest, BUDGETS[effort])
            if not search.run():
                reason = _too_weak(evidence) or _no_proof(search, Effort(effort))
        results.append(_concluded(evidence, lowest, reason))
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


def warm_up() -> None:
    """Compile every kernel that a verdict can reach, so that processes started afterwards find them cached."""
    dims = Dims(2, 4)
    rho = with_white_noise(projector(random_kets(np.random.default_rng(0), 1, dims.n)[0]), 0.1)
    decompose(rho, dims)
    for matrix in (rho, rho.real.astype(complex)):
        extension_witness(matrix, dims, 2, "a")


def _concluded(evidence: Evidence, min_pt_eigenvalue: float, reason: str | None) -> Classification:
    verdict, found = evidence.verdict, evidence.findings
    return Classification(
        verdict=verdict,
        certificate=evidence.certificate,
        margin=found.margin,
        radius=found.radius,
        min_pt_eigenvalue=min_pt_eigenvalue,
        uncertainty=evidence.uncertainty,
        reason=reason if verdict == Verdict.UNDECIDED else None,
        critical=evidence.interval,
        noise_tolerance=noise_tolerance(verdict, found, evidence.uncertainty),
    )


def _too_weak(evidence: Evidence) -> str | None:
    """The reason, when there is a proof that the uncertainty outweighs."""
    radius, margin = evidence.findings.radius, evidence.findings.margin
    beside = f"the uncertainty {evidence.uncertainty:.3g}"
    if radius is not None:
        return f"separable as stored, but within rounding of the boundary: the radius {radius:.3g} is below {beside}"
    if margin is not None:
        return f"a witness detects the matrix as stored, but its margin {margin:.3g} is within {beside}"
    return None


def _no_proof(search: VerdictSearch, effort: Effort) -> str:
    if search.dims.n <= PPT_DECIDES_UP_TO:
        return (
            f"on the boundary to within rounding: the partial transpose has the eigenvalue "
            f"{search.min_pt_eigenvalue:.3g}, and a witness needs a margin above {search.needed_margin:.3g}"
        )
    if search.nearest <= search.needed_margin:
        limit = "its uncertainty" if search.evidence.uncertainty > MARGIN_FLOOR else "the margin that a witness needs"
        return f"the matrix is within {search.nearest:.3g} of a separable one, which is less than {limit}"
    return f"no proof either way at effort {effort}, which for {search.dims} leaves out {search.left_out()}"
