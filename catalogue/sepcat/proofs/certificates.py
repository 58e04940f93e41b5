"""The three kinds of certificate, and their bytes in the store."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from sepcat.arrays import ComplexArray, FloatArray
from sepcat.errors import InputError
from sepcat.packing import pack, unpack
from sepcat.proofs.checker.claims import check_certificate
from sepcat.proofs.checker.findings import Findings, any_numbers, number
from sepcat.proofs.witness import Witness
from sepcat.states.algebra import product_kets
from sepcat.states.dims import Dims


@dataclass(frozen=True, eq=False)
class Decomposition:
    """A mixture of product states equal to t rho + (1 - t) I/n, where t is the visibility.

    `weights` has shape (terms,). `kets_a` and `kets_b` have one unit ket a row.
    """

    weights: FloatArray
    kets_a: ComplexArray
    kets_b: ComplexArray
    visibility: float = 1.0
    method: str = "decomposition"

    def mixture(self) -> ComplexArray:
        kets = product_kets(self.kets_a, self.kets_b)
        return (kets.T * self.weights) @ kets.conj()

    def unstretched(self) -> "Decomposition":
        """From a visibility above 1, a decomposition of rho itself that proves the same radius and bound.

        Its last n terms are the basis states, which make up the white noise that was taken out.
        """
        if self.visibility <= 1:
            return self
        a, b = self.kets_a.shape[1], self.kets_b.shape[1]
        noise = np.full(a * b, (1 - 1 / self.visibility) / (a * b))
        return Decomposition(
            np.concatenate([self.weights / self.visibility, noise]),
            np.vstack([self.kets_a, np.repeat(np.eye(a), b, axis=0)]),
            np.vstack([self.kets_b, np.tile(np.eye(b), (a, 1))]),
            method=self.method,
        )

    def __repr__(self) -> str:
        stretch = "" if self.visibility == 1 else f", visibility={self.visibility:.10g}"
        return f"Decomposition({len(self.weights)} product states{stretch})"


@dataclass(frozen=True, eq=False)
class Theorem:
    """t rho + (1 - t) I/n is PPT with dA dB <= 6 ("ppt"), or in the ball around I/n ("ball").

    The matrix is the whole proof. A decomposition of it is computed when first asked for.
    """

    method: str
    rho: ComplexArray = field(repr=False)
    dims: Dims = field(repr=False)
    visibility: float = 1.0

    def unstretched(self) -> "Theorem":
        """From a visibility above 1, the same theorem about rho itself."""
        return Theorem(self.method, self.rho, self.dims, min(self.visibility, 1.0))

    @cached_property
    def decomposition(self) -> Decomposition:
        from sepcat.proofs.decompose import decompose_separable

        return decompose_separable(self.rho, self.dims, self.visibility)

    @property
    def weights(self) -> FloatArray:
        return self.decomposition.weights

    @property
    def kets_a(self) -> ComplexArray:
        return self.decomposition.kets_a

    @property
    def kets_b(self) -> ComplexArray:
        return self.decomposition.kets_b


Certificate = Decomposition | Theorem | Witness


def verify(certificate: Certificate, rho: ComplexArray, dims: Dims) -> Findings:
    """What the independent checker finds that `certificate` proves about `rho`."""
    return check_certificate(rho, dims, to_fields(certificate))


def to_fields(certificate: Certificate) -> dict[str, Any]:
    """Text, numbers and arrays by name: the form that is stored, exported and checked."""
    if isinstance(certificate, Theorem):
        return {"kind": "theorem", "method": certificate.method, "visibility": certificate.visibility}
    return {"kind": "witness" if isinstance(certificate, Witness) else "decomposition", **vars(certificate)}


def from_fields(fields: Mapping[str, Any], rho: ComplexArray, dims: Dims) -> Certificate:
    """The inverse of `to_fields`. It checks no proof, and raises InputError on what is not a certificate."""
    try:
        kind, method = fields["kind"], str(fields["method"])
        if kind == "theorem":
            return Theorem(method, rho, dims, number(fields, "visibility"))
        if kind == "decomposition":
            weights, kets_a, kets_b = (any_numbers(fields[name], name) for name in ("weights", "kets_a", "kets_b"))
            return Decomposition(weights, kets_a, kets_b, number(fields, "visibility"), method)
        if kind == "witness":
            proof = {name: any_numbers(value, name) for name, value in dict(fields["proof"]).items()}
            return Witness(method, any_numbers(fields["witness"], "witness"), proof)
        raise ValueError(f"its kind is {kind!r}")
    except KeyError as missing:
        raise _unreadable(f"{missing.args[0]} is missing") from None
    except (TypeError, ValueError, IndexError) as fault:
        raise _unreadable(fault) from None


def to_bytes(certificate: Certificate) -> bytes:
    return pack(to_fields(certificate))


def from_bytes(payload: bytes, rho: ComplexArray, dims: Dims) -> Certificate:
    """`rho` and `dims` are those of the state that the certificate was stored for."""
    try:
        fields = unpack(payload)
    except (TypeError, ValueError, SyntaxError) as fault:  # NumPy parses a damaged dtype as Python.
        raise _unreadable(fault) from None
    return from_fields(fields, rho, dims)


def _unreadable(cause: object) -> InputError:
    return InputError(f"the certificate cannot be read: {cause}. Certify the state again.")
