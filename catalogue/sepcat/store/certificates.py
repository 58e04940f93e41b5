"""Stored proofs, rebuilt as claims that stand without the catalogue."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from sepcat.arrays import ComplexArray
from sepcat.errors import InputError, StorageError
from sepcat.hulls.mixture import explicit_mixture
from sepcat.hulls.solutions import facet_positions
from sepcat.proofs.certificates import Certificate, Decomposition, from_bytes
from sepcat.proofs.claims import Claim, Statement
from sepcat.proofs.screening import screening_certificate
from sepcat.states.dims import Dims
from sepcat.store.bulk import SqlRow, rows_among
from sepcat.store.database import Database
from sepcat.store.hulls import get_version, load_points
from sepcat.store.schema import alphas, certificates, v_states
from sepcat.store.states import MATRIX_COLUMNS, matrix_of
from sepcat.verdicts import Verdict

CLAIM_COLUMNS = (
    *(v_states.c[name] for name in ("state_id", "dim_a", "dim_b", "verdict", "uncertainty", "margin", "radius")),
    v_states.c.critical_lower,
    v_states.c.critical_upper,
    *MATRIX_COLUMNS,
)


@dataclass(frozen=True)
class StoredClaim:
    """`claim` is None when the certificate cannot be rebuilt, and `problem` then says why."""

    dataset: str
    position: int
    state_id: int
    statement: Statement
    claim: Claim | None
    problem: str | None = None

    def fault(self) -> str | None:
        """Why the independent checker rejects it, if it does."""
        if self.claim is None:
            return self.problem
        findings = self.claim.check()
        return None if findings.ok else findings.reason

    def to_dict(self) -> dict[str, Any]:
        if self.claim is None:
            raise StorageError(f"the certificate of state {self.state_id} is damaged: {self.problem}")
        return {"dataset": self.dataset, "position": self.position, "state_id": self.state_id} | self.claim.to_dict()


class ClaimReader:
    """Turns members, as rows of CLAIM_COLUMNS, into the claims that the catalogue makes about them."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._points: dict[int, tuple[ComplexArray, ComplexArray]] = {}

    def claims(self, members: Sequence[SqlRow]) -> Iterator[StoredClaim]:
        same_alpha = (alphas.c.state_id == certificates.c.state_id) & (alphas.c.version_id == certificates.c.version_id)
        query = sa.select(certificates, alphas.c.facet).outerjoin(alphas, same_alpha)
        with self.database.read() as connection:
            rows = rows_among(connection, query, certificates.c.state_id, [member.state_id for member in members])
            stored = {(row.state_id, row.proves, row.value): row for row in rows}
        for member in members:
            rho, dims = matrix_of(member), Dims(member.dim_a, member.dim_b)
            for statement, proves in _statements(member):
                value = getattr(member, proves)
                about = (member.dataset, member.position, member.state_id, statement)
                try:
                    certificate = self._certificate(stored.get((member.state_id, proves, value)), rho, dims)
                except (InputError, IndexError) as error:
                    yield StoredClaim(*about, None, str(error))
                    continue
                if proves in ("margin", "radius"):
                    yield StoredClaim(*about, Claim(rho, dims, statement, certificate, member.uncertainty))
                else:
                    yield StoredClaim(*about, Claim(rho, dims, statement, certificate, bound=value))

    def _certificate(self, row: SqlRow | None, rho: ComplexArray, dims: Dims) -> Certificate:
        if row is not None and row.payload is not None:
            return from_bytes(row.payload, rho, dims)
        if row is not None and row.facet is not None:
            kets_a, kets_b = self._kets(row.version_id)
            used = facet_positions(row.facet)
            return Decomposition(*explicit_mixture(rho, kets_a[used], kets_b[used]), method="hull")
        # What the tests at storing proved follows from the matrix alone, so nothing else is kept.
        if certificate := screening_certificate(rho, dims):
            return certificate
        raise InputError("no certificate is stored for it")

    def _kets(self, version_id: int) -> tuple[ComplexArray, ComplexArray]:
        if version_id not in self._points:
            with self.database.read() as connection:
                self._points[version_id] = load_points(connection, get_version(connection, version_id))[:2]
        return self._points[version_id]


def stored_decompositions(
    connection: Connection, state_ids: Sequence[int], rhos: ComplexArray, dims: Dims
) -> list[tuple[ComplexArray, ComplexArray] | None]:
    """For each state, the kets of its strongest stored decomposition, if it has one."""
    query = sa.select(certificates.c.state_id, certificates.c.payload).order_by(certificates.c.value)
    query = query.where(certificates.c.proves == "radius", certificates.c.payload.is_not(None))
    payloads = {row.state_id: row.payload for row in rows_among(connection, query, certificates.c.state_id, state_ids)}
    found = (
        from_bytes(payloads[i], rho, dims) if i in payloads else None for i, rho in zip(state_ids, rhos, strict=True)
    )
    return [(each.kets_a, each.kets_b) if isinstance(each, Decomposition) else None for each in found]


def _statements(member: SqlRow) -> Iterator[tuple[Statement, str]]:
    """What is claimed, and the column that holds the figure behind it."""
    if member.verdict in (Verdict.SEPARABLE, Verdict.ENTANGLED):
        yield Statement(member.verdict), "radius" if member.verdict == Verdict.SEPARABLE else "margin"
    for bound in ("critical_lower", "critical_upper"):
        if getattr(member, bound) is not None:
            yield Statement(bound), bound
