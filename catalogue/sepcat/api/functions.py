"""Verdicts and critical points with no catalogue."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from sepcat.api.rows import Rows
from sepcat.arrays import ComplexArray
from sepcat.errors import choice
from sepcat.proofs.certificates import verify
from sepcat.proofs.classify import classify_states, settle
from sepcat.proofs.results import Classification, CriticalInterval
from sepcat.states.algebra import arrange
from sepcat.states.batch import StateBatch
from sepcat.states.dims import Dims, DimsLike
from sepcat.states.intake import as_states, as_states_by_cut
from sepcat.threads import one_blas_thread
from sepcat.verdicts import CriticalMethod, Effort, Verdict


@dataclass(frozen=True, eq=False, repr=False)
class IteratedInterval(CriticalInterval):
    """Appendix E's lower bound, with its rounds: each has a `number`, an `epsilon`, `points` and an `alpha`."""

    history: tuple[Any, ...] = ()


class Classifications(list[Classification]):
    """The verdicts on a stack, in its order."""

    def shares(self) -> dict[str, float]:
        """The share of each verdict, as for resampled copies of one measured state."""
        counts = Counter(result.verdict for result in self)
        return {v.value: counts[v] / len(self) for v in (Verdict.ENTANGLED, Verdict.SEPARABLE, Verdict.UNDECIDED)}

    def to_pandas(self) -> Any:
        return Rows(map(as_row, self)).to_pandas()

    def __repr__(self) -> str:
        counts = Counter(result.verdict.value for result in self)
        return f"Classifications({', '.join(f'{count:,} {verdict}' for verdict, count in counts.most_common())})"


def classify(
    rho: Any, dims: DimsLike | None = None, *, effort: str = Effort.NORMAL, critical: bool = False, **options: Any
) -> Any:
    """Decide a state, with a proof: a Classification, or for a stack a list of them.

    `rho` is a matrix, a ket, a stack of either, or a QuTiP or Qiskit object. The options are `cut`, `trace_out`,
    `uncertainty`, `exact`, `repair` and `form`. With `cut="all"` the answer is a dict by cut.
    """
    batches, single = as_states_by_cut(rho, dims, **options)
    method = CriticalMethod.INTERVAL if critical else None
    by_cut = {batch.split.cut: classify_batch(batch, choice(Effort, effort), method) for batch in batches}
    answers = {cut: results[0] if single else results for cut, results in by_cut.items()}
    return answers if options.get("cut") == "all" else answers[batches[0].split.cut]


def critical_point(
    rho: Any,
    dims: DimsLike | None = None,
    *,
    effort: str = Effort.NORMAL,
    method: str = CriticalMethod.INTERVAL,
    seed: int = 0,
    **options: Any,
) -> Any:
    """Proved bounds on the largest t for which t rho + (1 - t) I/n is separable; for a stack, a list of them.

    `method="iterative"` is the paper's Appendix E, which alone uses `seed`. The options are those of `classify`.
    """
    batch, single = as_states(rho, dims, **options)
    asked = (batch.split.dims, choice(Effort, effort), choice(CriticalMethod, method), seed)
    with one_blas_thread():
        intervals = [_interval(matrix, *asked) for matrix in arrange(batch.rho, batch.split)]
    return intervals[0] if single else intervals


def classify_batch(
    batch: StateBatch, effort: Effort, critical: CriticalMethod | None = None, seed: int = 0
) -> Classifications:
    stack, dims = arrange(batch.rho, batch.split), batch.split.dims
    with one_blas_thread():
        results = classify_states(stack, dims, batch.uncertainty, effort)
    if critical is None:
        return Classifications(results)
    settled = Classifications()
    for result, rho in zip(results, stack, strict=True):
        with one_blas_thread():
            interval = _interval(rho, dims, effort, critical, seed)
        merged = settle(result, interval, rho, dims)
        # The paper's method is reported as it ran, without the better bounds that the verdict met.
        settled.append(replace(merged, critical=interval) if critical == CriticalMethod.ITERATIVE else merged)
    return settled


def as_row(result: Classification) -> dict[str, Any]:
    decided, bounds = result.verdict != Verdict.UNDECIDED, result.critical
    return {
        "verdict": result.verdict.value,
        "method": result.method if decided else None,
        "ppt": result.ppt,
        "min_pt_eigenvalue": result.min_pt_eigenvalue,
        "uncertainty": result.uncertainty,
        "margin": result.margin,
        "radius": result.radius,
        "noise_tolerance": result.noise_tolerance,
        "critical_lower": bounds.lower if bounds.lower_certificate else None,
        "critical_upper": bounds.upper if bounds.upper_certificate or bounds.lower == bounds.upper else None,
        "reason": result.reason,
    }


def _interval(rho: ComplexArray, dims: Dims, effort: Effort, method: CriticalMethod, seed: int) -> CriticalInterval:
    if method == CriticalMethod.INTERVAL:
        from sepcat.proofs.critical import critical_interval

        return critical_interval(rho, dims, effort)
    from sepcat.hulls.iterative import iterate_critical_point

    iteration = iterate_critical_point(rho, dims, seed=seed)
    findings = verify(iteration.certificate, rho, dims)
    return IteratedInterval(
        findings.lower if findings.ok else 0.0,
        lower_certificate=iteration.certificate if findings.ok else None,
        history=iteration.history,
    )
