"""End a round of refinement: make the proposed blocks a new version, in a fixed order, and plan the next round."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from sepcat.store import planning
from sepcat.store.hulls import add_version, get_version
from sepcat.store.queue import Job, Queue
from sepcat.store.schema import datasets
from sepcat_workers.context import Context
from sepcat_workers.prerequisites import require_prerequisites


def compute(context: Context, job: Job) -> list[int]:
    outcomes = {proposer.id: proposer.outcome for proposer in require_prerequisites(context, job)}
    return [block for proposer in job.parameters["proposers"] for block in outcomes[proposer]["blocks"]]


def save(connection: Connection, job: Job, blocks: list[int]) -> dict[str, Any]:
    asked, queue = job.parameters, Queue.following(connection, job)
    dataset_id, parent = asked["dataset_id"], get_version(connection, asked["version_id"])
    if not blocks:
        return {"note": f"refinement stopped: no product state was found that would enlarge {parent}."}
    dataset = connection.scalar(sa.select(datasets.c.name).filter_by(id=dataset_id))
    recipe = f"refined around {asked['states']} states of {dataset}, seed {asked['seed']}"
    version = add_version(connection, parent.hull_id, parent, blocks, recipe, exposed=asked["exposed"])
    planning.version_added(queue, version)
    budget = asked["budget"] and asked["budget"] - (version.points - parent.points)
    if asked["rounds"] > 1 and budget != 0:
        settings = {name: asked[name] for name in ("seed", "include_held_out")}
        settings |= {"rounds": asked["rounds"] - 1, "budget": budget, "previous_gap": asked["gap"]}
        planning.submit(queue, "refine", dataset_id, version_id=version.id, **settings)
    else:
        planning.submit(queue, "solve", dataset_id, version_id=version.id)
    return {"version": version.number}
