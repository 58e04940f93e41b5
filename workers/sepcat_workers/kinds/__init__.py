"""One module for each kind of job. Each has these:

`compute(context, job)` loads its inputs in short transactions and works with none open.
`save(connection, job, result)` runs in the transaction that finishes the job, and may return its outcome.
`warm_up()`, where there is one, loads its kernels ahead of the first job.
"""

from importlib import import_module
from types import ModuleType

from sepcat.errors import InputError

KINDS = ("sample", "solve", "certify", "train", "predict", "refine", "propose", "merge", "plan")


def kind_named(name: str) -> ModuleType:
    """A job's row names a kind and never code."""
    if name not in KINDS:
        raise InputError(f"this sepcat has no job of kind {name!r}. Upgrade it.")
    return import_module(f"{__name__}.{name}")


def warm_up(name: str) -> None:
    if compile_kernels := getattr(kind_named(name), "warm_up", None):
        compile_kernels()
