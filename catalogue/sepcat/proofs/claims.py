"""A statement about one matrix together with its proof, as a self-contained JSON value."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np

from sepcat.arrays import ComplexArray
from sepcat.errors import InputError
from sepcat.proofs.certificates import Certificate, from_fields, to_fields
from sepcat.proofs.checker import claims as checker
from sepcat.proofs.checker.findings import Findings
from sepcat.states.dims import Dims


class Statement(StrEnum):
    SEPARABLE = "separable"
    ENTANGLED = "entangled"
    CRITICAL_LOWER = "critical_lower"
    CRITICAL_UPPER = "critical_upper"


@dataclass(frozen=True, eq=False)
class Claim:
    """A verdict holds for every state within `uncertainty` of `rho`. A critical `bound` is about `rho` itself."""

    rho: ComplexArray = field(repr=False)
    dims: Dims
    statement: Statement
    certificate: Certificate
    uncertainty: float = 0.0
    bound: float | None = None

    def check(self) -> Findings:
        return checker.check_claim(self._fields())

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values. A complex array becomes {"real": ..., "imag": ...}."""
        return _plain(self._fields())

    @classmethod
    def from_dict(cls, claim: Mapping[str, Any]) -> "Claim":
        """The inverse of `to_dict`. It checks no proof."""
        try:
            rho, sides, uncertainty = checker.read_subject(claim)
            statement = Statement(claim.get("statement", ""))
            bound = None if claim.get("bound") is None else checker.read_bound(claim)
        except ValueError as fault:
            raise InputError(f"the claim cannot be read: {fault}. Export it again.") from None
        dims = Dims(*sides)
        return cls(rho, dims, statement, from_fields(claim.get("certificate", {}), rho, dims), uncertainty, bound)

    def _fields(self) -> dict[str, Any]:
        return {
            "format": checker.FORMAT,
            "statement": str(self.statement),
            "bound": "inf" if self.bound == math.inf else self.bound,
            "uncertainty": self.uncertainty,
            "dims": list(self.dims),
            "rho": np.asarray(self.rho, complex),
            "certificate": to_fields(self.certificate),
        }


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(entry) for name, entry in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return {"real": value.real.tolist(), "imag": value.imag.tolist()} if np.iscomplexobj(value) else value.tolist()
    return value
