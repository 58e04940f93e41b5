"""How every numba kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough to vectorise sums and fuse multiply-adds, while NaN and infinity keep their meaning.
FAST_MATH = {"contract", "reassoc", "nsz", "arcp"}


def kernel(function: Function) -> Function:
    """Compile on first call and cache on disk. The GIL is released, so a job's heartbeat goes on.

    The cache misses edits to a callee in another file: keep kernels that call each other together.
    Give a kernel one signature: processes that compile different ones at once can corrupt the cache's index.
    """
    options: dict[str, Any] = {"nogil": True, "fastmath": FAST_MATH, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No folder is writable, as in a read-only container.
        return cast(Function, numba.njit(**options)(function))


def step(function: Function, **options: Any) -> Function:
    """A part of a kernel, which only compiled code calls.

    It is always inlined. Otherwise a fresh kernel calls one optimisation of it and a cached kernel another, whose sums
    differ in their last bits, and the first run on a machine would not repeat.
    """
    bare: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(fastmath=FAST_MATH, error_model="numpy", **bare, **options)(function))
