"""A job runs once those it waits for have ended, however they ended. One that needs their results checks here."""

from collections.abc import Sequence

from sepcat.errors import SepcatError
from sepcat.store.bulk import SqlRow
from sepcat.store.queue import STOPPED, Job, awaited_jobs
from sepcat_workers.context import Context


def require_prerequisites(context: Context, job: Job) -> Sequence[SqlRow]:
    with context.database.read() as connection:
        awaited = awaited_jobs(connection, job)
    for other in awaited:
        if other.status in STOPPED:
            raise SepcatError(f"it needs job {other.id} ({other.kind}), whose status is {other.status}.")
    return awaited
