"""Labels: a class with a source, which is a verdict, a reference hull or a file."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from sepcat.errors import InputError
from sepcat.store.alphas import alpha_at
from sepcat.store.bulk import Query
from sepcat.store.checks import storable
from sepcat.store.datasets import IMPORTED_PREFIX
from sepcat.store.hulls import Version, find_version
from sepcat.store.schema import labels, members, v_states
from sepcat.verdicts import Verdict

PROVED = "verdict"
IMPORTED = "imported"
HULL_PREFIX = "hull:"

_SEPARABLE, _ENTANGLED = Verdict.SEPARABLE.value, Verdict.ENTANGLED.value


def resolve_source(connection: Connection, source: str) -> str:
    """Check a source's name, and pin a hull to its version."""
    source = str(source)
    if version := reference_version(connection, source):
        return f"{HULL_PREFIX}{version}"
    if source not in (PROVED, IMPORTED) and not source.startswith(IMPORTED_PREFIX):
        raise InputError(
            f"labels come from `{PROVED}`, `hull:NAME@VERSION`, `{IMPORTED}` or `file:PATH`, not {source!r}."
        )
    return storable(source)


def reference_version(connection: Connection, source: str) -> Version | None:
    return find_version(connection, source.removeprefix(HULL_PREFIX)) if source.startswith(HULL_PREFIX) else None


def label_from(connection: Connection, source: str) -> sa.Label[Any]:
    """A member's label, or NULL, as a column beside those of `v_states`."""
    value: sa.ColumnElement[Any]
    if source == PROVED:
        value = sa.func.nullif(sa.func.nullif(v_states.c.verdict, Verdict.PENDING.value), Verdict.UNDECIDED.value)
    elif version := reference_version(connection, source):
        value = sa.case({True: _SEPARABLE, False: _ENTANGLED}, value=alpha_at(version.id) >= 1)
    else:
        given = sa.select(sa.func.min(labels.c.label)).where(labels.c.state_id == v_states.c.state_id, _from(source))
        unanimous = given.having(sa.func.min(labels.c.label) == sa.func.max(labels.c.label))
        value = unanimous.group_by(labels.c.state_id).correlate(v_states).scalar_subquery()
    return value.label("label")


def count_imported(connection: Connection, dataset_id: int, source: str) -> int:
    query = sa.select(sa.func.count()).select_from(labels).join(members, members.c.state_id == labels.c.state_id)
    return connection.execute(query.where(members.c.dataset_id == dataset_id, _from(source))).scalar_one()


def count_labels(connection: Connection, dataset_id: int) -> dict[str, int]:
    """How many stored labels a proof confirms, contradicts or leaves open."""
    standing = sa.case(
        (labels.c.label == v_states.c.verdict, "confirmed"),
        (v_states.c.verdict.in_([_SEPARABLE, _ENTANGLED]), "contradicted"),
        else_="open",
    ).label("standing")
    counted = connection.execute(_labelled(dataset_id, standing, sa.func.count()).group_by("standing"))
    return dict.fromkeys(("confirmed", "contradicted", "open"), 0) | {row[0]: row[1] for row in counted}


def contradicted(connection: Connection, dataset_id: int) -> Iterator[dict[str, Any]]:
    member = v_states.c
    query = _labelled(
        dataset_id, member.state_id, member.position, labels.c.source, labels.c.label, member.verdict, member.method
    ).where(member.verdict.in_([_SEPARABLE, _ENTANGLED]), labels.c.label != member.verdict)
    return (row._asdict() for row in connection.execute(query.order_by(member.position, labels.c.source)))


def _labelled(dataset_id: int, *columns: sa.ColumnElement[Any]) -> Query:
    joined = v_states.join(labels, labels.c.state_id == v_states.c.state_id)
    return sa.select(*columns).select_from(joined).where(v_states.c.dataset_id == dataset_id)


def _from(source: str) -> sa.ColumnElement[bool]:
    return labels.c.source.startswith(IMPORTED_PREFIX) if source == IMPORTED else labels.c.source == source
