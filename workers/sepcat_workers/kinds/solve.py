"""Alpha for the states of a span that lack it, starting from an ancestor's facets where there are any."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Connection

from sepcat.arrays import FloatArray
from sepcat.hulls.hull import warm_up as warm_up
from sepcat.store.alphas import lacks_alpha, warm_starts
from sepcat.store.bulk import insert_columns
from sepcat.store.hulls import get_version
from sepcat.store.members import load_slice
from sepcat.store.queue import Job
from sepcat.store.schema import alphas, v_states
from sepcat.store.verdicts import Examination, Proof, record
from sepcat_workers.context import Context
from sepcat_workers.isolation import Failures


@dataclass(frozen=True)
class Solved:
    ids: list[int]
    alpha: FloatArray
    facets: list[bytes]
    examination: Examination
    outcome: dict[str, Any]


def compute(context: Context, job: Job) -> Solved | None:
    with context.database.read() as connection:
        version = get_version(connection, job.parameters["version_id"])
        states = load_slice(connection, job.parameters, lacks_alpha(version.id), v_states.c.radius)
        if states is None:
            return None
        groups = warm_starts(connection, version, states.ids)

    ids, hull, carried = np.array(states.ids), context.hull(version), 0
    alpha, inside, facets = np.empty(len(ids)), np.empty(len(ids), bool), np.empty(len(ids), object)
    for indices, start in groups:
        solutions = hull.solve(states.rho[indices], start)
        alpha[indices], inside[indices] = solutions.alpha, solutions.inside
        facets[indices] = np.array(solutions.facets(), object)  # NumPy's own bytes type drops trailing zeros.
        carried += int(solutions.carried.sum())

    failures = Failures(states.ids)
    for index in np.flatnonzero(np.isnan(alpha)):
        failures.add(int(index), "neither the simplex nor HiGHS solved its LP")
    newly_separable = ids[inside & np.isnan(np.array(states.columns["radius"], float))].tolist()
    examination = Examination(proofs=[Proof(i, "radius", 0.0, "hull", version_id=version.id) for i in newly_separable])
    solved = ~np.isnan(alpha)
    outcome = {"solved": int(solved.sum()), "carried": carried} | failures.outcome()
    return Solved(ids[solved].tolist(), alpha[solved], facets[solved].tolist(), examination, outcome)


def save(connection: Connection, job: Job, solved: Solved | None) -> dict[str, Any] | None:
    if solved is None:
        return None
    version_id = job.parameters["version_id"]
    insert_columns(
        connection, alphas, state_id=solved.ids, version_id=version_id, alpha=solved.alpha, facet=solved.facets
    )
    record(connection, solved.examination)
    return solved.outcome
