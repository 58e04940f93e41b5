"""Errors whose message is meant for the user: it names the input, the cause and the next step."""

import re
from enum import StrEnum
from typing import TypeVar


class SepcatError(Exception):
    """The command line prints these with no traceback."""


class InputError(SepcatError, ValueError):
    """A state, file, name or option that cannot be used."""


class NotFoundError(SepcatError, LookupError):
    """The catalogue holds nothing of that name or id."""


class StorageError(SepcatError):
    """The database is unreachable, of another revision, or corrupt."""


class ContradictionError(SepcatError):
    """One state has proofs of both separability and entanglement, so one of them is faulty."""


Choice = TypeVar("Choice", bound=StrEnum)


def choice(kind: type[Choice], name: str) -> Choice:
    """The member of `kind` with this name."""
    try:
        return kind(name)
    except ValueError:
        what = " ".join(re.findall("[A-Z][a-z]*", kind.__name__)).lower()
        raise InputError(f"there is no {what} {name!r}. Choose from {', '.join(kind)}.") from None
