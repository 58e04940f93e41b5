"""How a process that does jobs is set up. This imports nothing heavy."""

import gc
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

# Work goes parallel by process. One BLAS thread also makes results the same however many cores there are.
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For a process that did not start with ONE_THREAD in its environment."""
    import scipy.linalg  # noqa: F401  (the limit reaches only libraries that are loaded)
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        yield


def collect_rarely() -> None:
    """Rows make many tuples and no cycles. At its default pace the collector would take a third of a job's time."""
    gc.set_threshold(200_000)


def process_name() -> str:
    return f"{platform.node()}:{os.getpid()}"


def has_exited(name: str) -> bool:
    """Whether the process of this name was on this host, and is gone."""
    host, _, pid = name.rpartition(":")
    if host != platform.node() or os.name != "posix":  # Elsewhere, any signal would end the process.
        return False
    try:
        os.kill(int(pid), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
