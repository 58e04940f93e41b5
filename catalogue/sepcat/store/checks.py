"""Checks on the names and numbers that users give the catalogue."""

import difflib
import numbers
from collections.abc import Iterable

from sepcat.errors import InputError, NotFoundError

MAX_NAME_LENGTH = 200
# Ids and seeds must fit a signed 64-bit column.
MAX_INTEGER = 2**63 - 1


def checked_name(what: str, name: str) -> str:
    if not isinstance(name, str):
        raise InputError(f"a {what} is given by its name, as text, and not as {type(name).__name__}.")
    if not name.strip() or not name.isprintable() or len(name) > MAX_NAME_LENGTH:
        raise InputError(f"a {what} needs a name of 1 to {MAX_NAME_LENGTH} printable characters, not {name[:60]!r}.")
    return name


def checked_integer(what: str, value: int, least: int = 0, most: int = MAX_INTEGER) -> int:
    if not isinstance(value, numbers.Integral) or not least <= value <= most:
        limit = "2^63 - 1" if most == MAX_INTEGER else f"{most:,}"
        raise InputError(f"{what} must be a whole number from {least} to {limit}, not {value!r}.")
    return int(value)


def storable(text: str) -> str:
    """A file name may hold what a database cannot: NUL, or bytes that are not UTF-8."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")


def not_found(what: str, name: str, known: Iterable[str]) -> NotFoundError:
    close = difflib.get_close_matches(name, known, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"`sepcat {what} list` shows those that exist."
    return NotFoundError(f"there is no {what} named {name!r}. {hint}")
