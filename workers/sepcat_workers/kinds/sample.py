"""Draw one part of a sample, and store it at the positions reserved for it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Connection

from sepcat.proofs.results import Classification
from sepcat.states.algebra import permute
from sepcat.states.batch import StateBatch
from sepcat.states.dims import Dims, Split
from sepcat.states.measures import Measure
from sepcat.states.sampling import draw_states, random_states
from sepcat.store.database import lock_catalogue
from sepcat.store.members import add_members
from sepcat.store.queue import Job
from sepcat.store.states import EncodedStates, encode_states
from sepcat.store.verdicts import Examination, record
from sepcat_workers.context import Context

# Keeps these draws apart from those of a hull with the same seed.
_STREAM = 0x57A7E


@dataclass(frozen=True)
class Drawn:
    batch: StateBatch
    encoded: EncodedStates
    classifications: list[Classification]
    record: dict[str, Any]


def warm_up() -> None:
    random_states(Dims(2, 2), 1, 0, ppt=True)


def compute(_: Context, job: Job) -> Drawn:
    asked = job.parameters
    split, count = Split.parse(asked["subsystems"], asked["cut"]), asked["count"]
    seed = [_STREAM, asked["part"], asked["seed"]]
    options = {"measure": Measure(asked["measure"]), "exponent": asked["exponent"]}
    if asked["bound_entangled"]:
        from sepcat.learning.generator import bound_entangled_states

        found = bound_entangled_states(split.dims, count, seed, **options)
        rho, classifications, how = found.rho, found.classifications, found.record
    else:
        sample = draw_states(split.dims, count, seed, ppt=asked["ppt"], **options)
        rho, classifications, how = sample.rho, [], {"draws": int(sample.draws)}
    # The draws are in the order kron(A, B); a stored matrix has its subsystems in their own order.
    order = split.side_a + split.side_b
    rho = permute(rho, [split.subsystems[index] for index in order], np.argsort(order).tolist())
    index, exact = asked["start"] + np.arange(count), np.zeros(count)
    batch = StateBatch(rho, split, asked["description"], index, exact, exact, metadata=[asked["metadata"]] * count)
    return Drawn(batch, encode_states(batch), classifications, how)


def save(connection: Connection, job: Job, drawn: Drawn) -> dict[str, Any]:
    lock_catalogue(connection)
    ids, added = add_members(
        connection, job.parameters["dataset_id"], drawn.batch, drawn.encoded, job.parameters["first"]
    )
    examination = Examination()
    for state_id, result in zip(ids.tolist(), drawn.classifications, strict=False):
        examination.add(state_id, result)
    record(connection, examination)
    return drawn.record | {"added": added}
