"""One BLAS thread. The matrices here are small, so more only slow it, and would make results depend on their number."""

import os
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

# For the environment of a process that has yet to load a BLAS.
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def one_blas_thread() -> AbstractContextManager[Any]:
    controller = _controller()
    return nullcontext() if controller is None else controller.limit(limits=1)


@cache
def _controller() -> Any:
    if ONE_THREAD.items() <= os.environ.items():
        return None
    import scipy.linalg  # noqa: F401  (a controller reaches only the libraries that are loaded)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
