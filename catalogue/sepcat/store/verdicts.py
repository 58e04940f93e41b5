"""Recording proofs. `verdicts` holds each state's best figures, and `certificates` what backs them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from sepcat.errors import ContradictionError
from sepcat.proofs.certificates import to_bytes
from sepcat.proofs.results import Classification, CriticalInterval
from sepcat.store.bulk import insert_columns, rows_among
from sepcat.store.schema import certificates, open_questions, verdicts
from sepcat.verdicts import MARGIN_FLOOR, Effort, Verdict

# Each bound is proved to the tolerances of a verdict, so a closed form's two bounds may cross by about this much.
_BOUNDS_MAY_CROSS = 1e-7


@dataclass(frozen=True)
class Proof:
    """One proved figure of a state: its margin, its radius, or a bound on its critical point."""

    state_id: int
    proves: str
    value: float
    method: str | None = None
    uncertainty: float = 0.0
    payload: bytes | None = None
    version_id: int | None = None


@dataclass
class Examination:
    """What a job found out about its states, in the form that is stored."""

    effort: Effort = Effort.NORMAL
    proofs: list[Proof] = field(default_factory=list)
    open_questions: list[dict[str, Any]] = field(default_factory=list)
    bounded: list[int] = field(default_factory=list)

    def add(self, state_id: int, result: Classification, *, bounded: bool = False) -> None:
        """`bounded` says that the critical point was sought, and its bounds not merely met on the way."""
        for proves, value in (("margin", result.margin), ("radius", result.radius)):
            if value is not None and result.certificate is not None and (proves == "radius" or value > MARGIN_FLOOR):
                payload = to_bytes(result.certificate)
                self.proofs.append(Proof(state_id, proves, value, result.method, result.uncertainty, payload))
        if bounded or result.verdict == Verdict.UNDECIDED:
            self.proofs.extend(_bounds(state_id, result.critical))
        if bounded:
            self.bounded.append(state_id)
        if result.verdict == Verdict.UNDECIDED:
            asked = {"state_id": state_id, "uncertainty": result.uncertainty}
            self.open_questions.append(asked | {"effort": self.effort.rank, "reason": result.reason})


def record(connection: Connection, examination: Examination) -> None:
    """Keep the proofs that say more than the stored ones."""
    state_ids = sorted({proof.state_id for proof in examination.proofs}.union(examination.bounded))
    locked = sa.select(verdicts).order_by(verdicts.c.state_id).with_for_update()
    best = {row.state_id: row._asdict() for row in rows_among(connection, locked, verdicts.c.state_id, state_ids)}
    kept = []
    for proof in examination.proofs:
        row = best[proof.state_id]
        if _improves(proof, row[proof.proves]):
            row[proof.proves] = proof.value
            if proof.method is not None:
                row[f"{proof.proves}_method"] = proof.method
            _require_consistent(row)
            kept.append(proof)
    for state_id in examination.bounded:
        best[state_id]["critical_effort"] = max(best[state_id]["critical_effort"] or 0, examination.effort.rank)
    if changed := sorted({proof.state_id for proof in kept}.union(examination.bounded)):
        rows = [best[state_id] for state_id in changed]
        connection.execute(
            verdicts.update().where(verdicts.c.state_id == sa.bindparam("changed")),
            [{"changed": row.pop("state_id")} | row for row in rows],
        )
    columns = {column.name: [getattr(proof, column.name) for proof in kept] for column in certificates.c}
    insert_columns(connection, certificates, **columns)
    for question in examination.open_questions:
        asked = {"state_id": question["state_id"], "uncertainty": question["uncertainty"]}
        superseded = open_questions.delete().filter_by(**asked).where(open_questions.c.effort < question["effort"])
        connection.execute(superseded)
        insert_columns(connection, open_questions, **{name: [value] for name, value in question.items()})


def _bounds(state_id: int, interval: CriticalInterval) -> Iterator[Proof]:
    for proves, value, certificate in (
        ("critical_lower", interval.lower, interval.lower_certificate),
        ("critical_upper", interval.upper, interval.upper_certificate),
    ):
        if certificate is not None:
            yield Proof(state_id, proves, value, payload=to_bytes(certificate))


def _improves(proof: Proof, stored: float | None) -> bool:
    """A verdict that stands keeps its proof and method; a bound gives way to any tighter one."""
    if stored is None:
        return True
    if proof.proves == "critical_upper":
        return proof.value < stored
    stands = {"margin": stored > proof.uncertainty, "radius": stored >= proof.uncertainty}.get(proof.proves, False)
    return proof.value > stored and not stands


def _require_consistent(row: dict[str, Any]) -> None:
    lower, upper = row["critical_lower"], row["critical_upper"]
    if row["margin"] is not None and row["radius"] is not None:
        found = f"is proved entangled by {row['margin_method']} and separable by {row['radius_method']}"
    elif lower is not None and upper is not None and lower > upper * (1 + _BOUNDS_MAY_CROSS):
        found = f"has a critical point proved above {lower} and below {upper}"
    else:
        return
    raise ContradictionError(
        f"CONTRADICTION: state {row['state_id']} {found}. One proof is faulty, and the new one was not stored. "
        "Run `sepcat verify`, and please report this."
    )
