"""Verdicts, and critical points on request, for the states of a span that lack them."""

from typing import Any

import numpy as np
from sqlalchemy import Connection

from sepcat.arrays import IntArray
from sepcat.proofs.classify import classify_states, settle
from sepcat.proofs.classify import warm_up as warm_up
from sepcat.proofs.critical import critical_interval
from sepcat.proofs.results import Classification
from sepcat.states.dims import Dims
from sepcat.store.members import load_slice
from sepcat.store.planning import needs_certifying
from sepcat.store.queue import Job
from sepcat.store.schema import v_states
from sepcat.store.verdicts import Examination, record
from sepcat.verdicts import Effort
from sepcat_workers.context import Context
from sepcat_workers.isolation import Failures


def compute(context: Context, job: Job) -> tuple[Examination, dict[str, Any]]:
    dims, effort, critical = Dims(*job.parameters["dims"]), Effort(job.parameters["effort"]), job.parameters["critical"]
    examination = Examination(effort)
    with context.database.read() as connection:
        states = load_slice(connection, job.parameters, needs_certifying(effort, critical), v_states.c.uncertainty)
    if states is None:
        return examination, {}
    uncertainty = np.array(states.columns["uncertainty"])

    def examine(indices: IntArray) -> list[Classification]:
        stack = states.rho[indices]
        results = classify_states(stack, dims, uncertainty[indices], effort)
        if not critical:
            return results
        pairs = zip(results, stack, strict=True)
        return [settle(result, critical_interval(rho, dims, effort), rho, dims) for result, rho in pairs]

    failures = Failures(states.ids)
    for indices, results in failures.around(examine, len(states.ids)):
        for index, result in zip(indices, results, strict=True):
            examination.add(states.ids[index], result, bounded=critical)
    return examination, failures.outcome()


def save(connection: Connection, _: Job, result: tuple[Examination, dict[str, Any]]) -> dict[str, Any]:
    examination, outcome = result
    record(connection, examination)
    return outcome
