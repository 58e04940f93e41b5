"""Plan a request that had to wait for its dataset to be sampled."""

from sqlalchemy import Connection

from sepcat.store import planning
from sepcat.store.queue import Job, Queue
from sepcat_workers.context import Context
from sepcat_workers.prerequisites import require_prerequisites


def compute(context: Context, job: Job) -> None:
    require_prerequisites(context, job)


def save(connection: Connection, job: Job, _: None) -> None:
    request, dataset_id, arguments = (job.parameters[name] for name in ("request", "dataset_id", "arguments"))
    planning.submit(Queue.following(connection, job), request, dataset_id, **arguments)
