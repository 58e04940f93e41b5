"""The best proofs about one state so far. A certificate enters only through the checker."""

from dataclasses import dataclass, field, replace

from sepcat.arrays import ComplexArray
from sepcat.errors import ContradictionError
from sepcat.proofs.certificates import Certificate, Decomposition, Theorem, verify
from sepcat.proofs.checker.findings import Findings
from sepcat.proofs.results import CriticalInterval
from sepcat.states.dims import Dims
from sepcat.verdicts import Verdict, proves_entangled


@dataclass
class Evidence:
    rho: ComplexArray
    dims: Dims
    uncertainty: float = 0.0
    certificate: Certificate | None = None  # The one with the largest margin or radius.
    findings: Findings = field(default_factory=Findings)  # What that certificate proves.
    interval: CriticalInterval = field(default_factory=CriticalInterval)

    @property
    def verdict(self) -> Verdict:
        margin, radius = self.findings.margin, self.findings.radius
        if margin is not None and proves_entangled(margin, self.uncertainty):
            return Verdict.ENTANGLED
        if radius is not None and radius >= self.uncertainty:
            return Verdict.SEPARABLE
        return Verdict.UNDECIDED

    def offer(self, certificate: Certificate | None) -> None:
        """Keep `certificate` for whatever it proves better than the others, if it passes the checker."""
        if certificate is None:
            return
        found = verify(certificate, self.rho, self.dims)
        if not found.ok:
            return
        if found.lower > self.interval.lower:
            self.interval = replace(self.interval, lower=found.lower, lower_certificate=certificate)
        if found.upper < self.interval.upper:
            self.interval = replace(self.interval, upper=found.upper, upper_certificate=certificate)
        self._refuse_contradiction(found)
        if _strength(found) > _strength(self.findings):
            self._adopt(certificate, found)

    def _adopt(self, certificate: Certificate, found: Findings) -> None:
        """A verdict's certificate shows rho itself, so a stretched one is converted and checked again."""
        if isinstance(certificate, Decomposition | Theorem) and certificate.visibility != 1:
            certificate = certificate.unstretched()
            found = verify(certificate, self.rho, self.dims)
        if found.ok:
            self.certificate, self.findings = certificate, found

    def _refuse_contradiction(self, found: Findings) -> None:
        entangled = found.margin is not None or self.findings.margin is not None
        separable = found.radius is not None or self.findings.radius is not None
        if (entangled and separable) or self.interval.lower > self.interval.upper:
            raise ContradictionError(
                f"a {self.dims} state has proofs that contradict each other ({self.interval}). "
                "This is a fault in sepcat: please report it with the matrix."
            )


def _strength(found: Findings) -> float:
    return found.margin or (-1.0 if found.radius is None else found.radius)
