"""What `classify` and `critical_point` return."""

import math
from dataclasses import dataclass

from sepcat.proofs.certificates import Certificate
from sepcat.proofs.checker.findings import Findings
from sepcat.verdicts import Verdict, proves_entangled


@dataclass(frozen=True, eq=False)
class CriticalInterval:
    """Proved bounds on the largest t for which t rho + (1 - t) I/n is separable, for the matrix as it is stored.

    The trivial bounds, 0 and infinity, have no certificate.
    """

    lower: float = 0.0
    upper: float = math.inf
    lower_certificate: Certificate | None = None
    upper_certificate: Certificate | None = None

    @property
    def width(self) -> float:
        return 0.0 if self.lower == self.upper else self.upper - self.lower

    def __repr__(self) -> str:
        return f"CriticalInterval(lower={self.lower:.10g}, upper={self.upper:.10g})"


@dataclass(frozen=True, eq=False)
class Classification:
    """The verdict on every state within `uncertainty` of a matrix.

    An undecided result has a `reason`. If it has a proof that is too weak for the uncertainty, it keeps that too.
    """

    verdict: Verdict
    certificate: Certificate | None
    margin: float | None  # Every state nearer than this is entangled.
    radius: float | None  # Every state within this distance is separable.
    min_pt_eigenvalue: float
    uncertainty: float
    reason: str | None
    critical: CriticalInterval  # The bounds that were met on the way; `critical_point` finds tight ones.
    noise_tolerance: float | None  # The verdict is proved for (1 - p) rho + p I/n whenever p is below this.

    @property
    def method(self) -> str | None:
        return self.certificate.method if self.certificate else None

    @property
    def ppt(self) -> bool:
        """False only if the partial transpose is negative by more than the uncertainty and rounding explain."""
        return not proves_entangled(-self.min_pt_eigenvalue, self.uncertainty)

    def __repr__(self) -> str:
        figures = {"margin": self.margin, "radius": self.radius or None, "uncertainty": self.uncertainty or None}
        parts = [f"{self.verdict}: {self.reason}" if self.reason else f"{self.verdict} by {self.method}"]
        parts += [f"{name}={value:.3g}" for name, value in figures.items() if value is not None]
        return f"Classification({', '.join(parts)}, ppt={self.ppt})"


def noise_tolerance(verdict: Verdict, findings: Findings, uncertainty: float) -> float | None:
    """The share of white noise that a verdict survives, from what its certificate proves. None if it is undecided."""
    if verdict == Verdict.ENTANGLED and findings.margin:
        # Noise takes the margin linearly to 0 at the witness's bound, and shrinks the uncertainty with the visibility.
        return 1 - findings.upper / (1 - uncertainty * (1 - findings.upper) / findings.margin)
    return 1.0 if verdict == Verdict.SEPARABLE else None
