"""The fleet: Celery on Redis. A message carries nothing; it only tells a worker to look at the job table."""

import logging
import multiprocessing
import os
import tempfile
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path

import redis
from celery import Celery, signals
from celery.exceptions import SecurityWarning
from kombu.exceptions import KombuError

from sepcat.errors import InputError, StorageError
from sepcat.passwords import redact
from sepcat.store import progress, queue
from sepcat.store.database import Database
from sepcat_workers import kinds
from sepcat_workers.context import Context
from sepcat_workers.execution import Leases, compute
from sepcat_workers.process import process_name

log = logging.getLogger(__name__)

_TASK = "sepcat.wake"
_TICK_SECONDS = 1.0
# A wake-up keeps a process busy until the queue is empty, so a few are enough however much work waits.
_MAX_WAKE_UPS = 64
_WAKE_UP_EXPIRES_SECONDS = 60
_SOCKET_SECONDS = 5


def make_app(database: Database, broker: str) -> Celery:
    """Leases in SQL do all the retrying, so messages are acknowledged at once and have no results."""
    app = Celery("sepcat", broker=broker, set_as_current=False)
    app.conf.update(
        accept_content=["json"],
        task_serializer="json",
        task_ignore_result=True,
        task_default_queue=f"sepcat.{database.url.database}",  # Catalogues may share a Redis.
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_disable_prefetch=True,
        worker_lost_wait=1,
        worker_enable_remote_control=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={
            "socket_timeout": _SOCKET_SECONDS,
            "socket_connect_timeout": _SOCKET_SECONDS,
            "socket_keepalive": True,
        },
    )
    return app


def wake(app: Celery, count: int) -> str | None:
    """Top the broker's queue up to `count` wake-ups. Returns a warning if the broker is down."""
    try:
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            waiting = connection.default_channel.client.llen(app.conf.task_default_queue)
            for _ in range(min(count, _MAX_WAKE_UPS) - waiting):
                app.send_task(_TASK, expires=_WAKE_UP_EXPIRES_SECONDS, connection=connection)
    except (KombuError, redis.RedisError, OSError) as error:
        if isinstance(error.__cause__ or error, redis.AuthenticationError):
            raise InputError("the broker refused the password. Check --broker. Work that is queued stays so.") from None
        return f"cannot reach the broker ({redact(str(error))}). The work is queued, and starts once it is back."
    return None


def wake_for_runnable_jobs(app: Celery, database: Database) -> str | None:
    with database.read() as connection:
        runnable = queue.count_runnable(connection, _MAX_WAKE_UPS)
    return wake(app, runnable) if runnable else None


def serve(database: Database, broker: str, processes: int) -> int:
    """Be a worker until SIGTERM or Ctrl-C, which let running jobs finish. Returns the exit status."""
    app = make_app(database, broker)
    with make_app(database, broker) as probe:
        wake(probe, 0)  # A wrong password would otherwise be tried for ever.
    stopping = multiprocessing.RawValue("b", False)

    @signals.worker_shutting_down.connect(weak=False)
    def take_no_more_jobs(**_: object) -> None:
        stopping.value = True
        # This runs in a signal handler, where logging's lock may be held.
        threading.Thread(target=log.info, args=("stopping once the running jobs are saved",)).start()

    warnings.filterwarnings("ignore", category=SecurityWarning)  # It is about pickles, and names an option we lack.
    signals.setup_logging.connect(lambda **_: None, weak=False)  # Logging is the caller's to set up.
    with tempfile.TemporaryDirectory(prefix="sepcat-") as folder:
        for kind in kinds.KINDS:  # Once, before the fork, and not in every process on its first job.
            kinds.warm_up(kind)

        @cache
        def own_connections(_pid: int) -> tuple[Context, Leases]:
            own = Database(database.url, stall_seconds=max(2 * queue.lease_seconds(), 5))
            return Context(own, Path(folder)), Leases(own)

        @app.task(name=_TASK)
        def drain() -> None:
            context, leases = own_connections(os.getpid())
            with suppress(StorageError):  # The supervisor reports it, and wakes this process again.
                while not stopping.value and (job := leases.claim()):
                    started = time.monotonic()
                    if leases.settle(job, partial(compute, context, job)):
                        log.info("job %d (%s) done in %.2f s", job.id, job.kind, time.monotonic() - started)
                    else:  # If this host is at fault, it must not use up every job's attempts before others can try.
                        time.sleep(_TICK_SECONDS)

        database.close()  # A forked child must not share a connection.
        worker = app.Worker(
            hostname=f"sepcat@{process_name()}",
            concurrency=processes,
            pool="prefork",
            quiet=True,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        with _supervised(app, Database(database.url, stall_seconds=queue.lease_seconds()), processes):
            worker.start()
        return 0 if stopping.value else worker.exitcode or 0


@contextmanager
def _supervised(app: Celery, database: Database, processes: int) -> Iterator[None]:
    """Reap leases and repeat lost wake-ups, in a thread of its own so that it goes on while Redis is down."""
    stopped = threading.Event()

    def supervise() -> None:
        log.info("worker %s is ready, with %d processes on %s", process_name(), processes, database)
        reported = None
        while not stopped.is_set():
            trouble = _tick(app, database, processes)
            if trouble != reported:
                log.warning("%s", trouble or "the database and the broker answer again")
            reported = trouble
            stopped.wait(_TICK_SECONDS)

    thread = threading.Thread(target=supervise, daemon=True)
    signals.worker_ready.connect(lambda **_: thread.start(), weak=False)  # After the pool has forked.
    try:
        yield
    finally:
        stopped.set()
        if thread.is_alive():
            thread.join(_SOCKET_SECONDS)
        with suppress(StorageError), database.write() as connection:
            progress.forget_worker(connection, process_name())
        log.info("worker %s has stopped", process_name())


def _tick(app: Celery, database: Database, processes: int) -> str | None:
    try:
        with database.write() as connection:
            progress.note_worker(connection, process_name(), processes)
            for job_id in queue.reap(connection):
                log.warning("job %d lost its worker, and its lease was taken back", job_id)
        return wake_for_runnable_jobs(app, database)
    except Exception as error:  # Whatever it is, the supervisor must outlive it.
        return str(error)
