"""Stored proofs, rebuilt as claims that stand without the catalogue."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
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
from sepcat.store.hulls import as_kets, points_at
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


def stored_claims(database: Database, members: Sequence[SqlRow]) -> Iterator[StoredClaim]:
    """The claims that the catalogue makes about some members, given as rows of CLAIM_COLUMNS."""
    same_alpha = (alphas.c.state_id == certificates.c.state_id) & (alphas.c.version_id == certificates.c.version_id)
    query = sa.select(certificates, alphas.c.facet).outerjoin(alphas, same_alpha)
    with database.read() as connection:
        rows = list(rows_among(connection, query, certificates.c.state_id, [member.state_id for member in members]))
        corners = {}
        for version_id in {row.version_id for row in rows if row.facet}:
            used = [facet_positions(row.facet) for row in rows if row.facet and row.version_id == version_id]
            corners[version_id] = points_at(connection, version_id, np.unique(np.concatenate(used)))
    stored = {(row.state_id, row.proves, row.value): row for row in rows}
    for member in members:
        rho, dims = matrix_of(member), Dims(member.dim_a, member.dim_b)
        for statement, proves in _statements(member):
            value = getattr(member, proves)
            about = (member.dataset, member.position, member.state_id, statement)
            try:
                certificate = _certificate(stored.get((member.state_id, proves, value)), corners, rho, dims)
            except (ValueError, KeyError) as error:
                yield StoredClaim(*about, None, str(error))
                continue
            if proves in ("margin", "radius"):
                yield StoredClaim(*about, Claim(rho, dims, statement, certificate, member.uncertainty))
            else:
                yield StoredClaim(*about, Claim(rho, dims, statement, certificate, bound=value))


def _certificate(
    row: SqlRow | None, corners: dict[int, dict[int, tuple[bytes, bytes]]], rho: ComplexArray, dims: Dims
) -> Certificate:
    if row is not None and row.payload is not None:
        return from_bytes(row.payload, rho, dims)
    if row is not None and row.facet is not None:
        pairs = [corners[row.version_id][position] for position in facet_positions(row.facet).tolist()]
        kets = (as_kets([pair[party] for pair in pairs], size) for party, size in enumerate(dims))
        return Decomposition(*explicit_mixture(rho, *kets), method="hull")
    # What the tests at storing proved follows from the matrix alone, so nothing else is kept.
    if certificate := screening_certificate(rho, dims):
        return certificate
    raise InputError("no certificate is stored for it")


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
