"""End a round of refinement: make the proposed blocks a new version, in a fixed order, and plan the next round."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from sepcat.store import planning
from sepcat.store.examples import held_out_ids
from sepcat.store.hulls import add_version, get_version, versions_of
from sepcat.store.queue import Job, Queue
from sepcat.store.schema import datasets
from sepcat_workers.context import Context
from sepcat_workers.prerequisites import require_prerequisites


def compute(context: Context, job: Job) -> tuple[list[int], list[int]]:
    outcomes = {proposer.id: proposer.outcome for proposer in require_prerequisites(context, job)}
    blocks = [block for proposer in job.parameters["proposers"] for block in outcomes[proposer]["blocks"]]
    # All of them, and not only the chosen: those that are left are the ones that the hull already gets right.
    return blocks, held_out_ids(context.database, job.parameters) if job.parameters["include_held_out"] else []


def save(connection: Connection, job: Job, result: tuple[list[int], list[int]]) -> dict[str, Any]:
    asked, queue, (blocks, exposed) = job.parameters, Queue.following(connection, job), result
    dataset_id, parent = asked["dataset_id"], get_version(connection, asked["version_id"])
    if not blocks:
        return {"note": f"refinement stopped: no product state was found that would enlarge {parent}."}
    if not asked["pinned"]:  # The hull may have grown meanwhile, and its latest version must not lose those points.
        parent = versions_of(connection, parent.hull_id)[-1]
    dataset = connection.scalar(sa.select(datasets.c.name).filter_by(id=dataset_id))
    recipe = f"refined around {asked['states']} states of {dataset}, seed {asked['seed']}"
    version = add_version(connection, parent.hull_id, parent, blocks, recipe, exposed=exposed)
    planning.version_added(queue, version)
    budget = asked["budget"] and asked["budget"] - (version.points - parent.points)
    if asked["rounds"] > 1 and budget != 0:
        settings = {name: asked[name] for name in ("seed", "include_held_out", "pinned")}
        settings |= {"rounds": asked["rounds"] - 1, "budget": budget, "previous": [asked["gap"], asked["count"]]}
        planning.submit(queue, "refine", dataset_id, version_id=version.id, **settings)
    else:
        planning.submit(queue, "solve", dataset_id, version_id=version.id)
    return {"version": version.number}
