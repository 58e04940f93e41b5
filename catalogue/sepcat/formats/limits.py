"""The limits on input, and the errors for a file that is past one or damaged."""

from collections.abc import Iterator
from contextlib import contextmanager

from sepcat.errors import InputError

MIB = 2**20
# Free-form text and JSON are parsed whole. Exports stream, so only each of their lines is held to this.
MAX_TEXT_BYTES = 64 * MIB
MAX_TEXT_CELLS = 4_000_000
MAX_TEXT_LINES = 500_000
MAX_NESTING = 16
MAX_VARIABLES = 10_000
# What a library can only load in one piece: a MAT v5 variable, an HDF5 chunk, a Parquet row group, the labels.
MAX_LOADED_BYTES = 512 * MIB
MAX_UNPACKED_BYTES = 64 * 1024 * MIB
# Measured or random states barely compress. Past the first 64 MiB, this ratio marks a file made to exhaust memory.
MAX_EXPANSION = 100
FREE_EXPANSION_BYTES = 64 * MIB


def check_text_size(size: int, source: str) -> None:
    if size > MAX_TEXT_BYTES:
        raise InputError(
            f"{source}: this is past the limit of {MAX_TEXT_BYTES // MIB} MiB for text and JSON. "
            "Save large stacks as .npy or HDF5, which stream."
        )


def check_text_items(cells: int, lines: int, source: str) -> None:
    if cells > MAX_TEXT_CELLS or lines > MAX_TEXT_LINES:
        raise InputError(
            f"{source}: this is past the limit of {MAX_TEXT_CELLS:,} numbers on {MAX_TEXT_LINES:,} lines for text and "
            "JSON. Save large stacks as .npy or HDF5, which stream."
        )


def check_nesting(depth: int, source: str) -> None:
    if depth > MAX_NESTING:
        raise InputError(f"{source}: the nesting is past the limit of {MAX_NESTING} levels. Save the array on its own.")


def check_variable_count(count: int, source: str) -> None:
    if count > MAX_VARIABLES:
        raise InputError(
            f"{source}: this is past the limit of {MAX_VARIABLES:,} variables. Save the states as a stack."
        )


def check_loaded_size(size: int, source: str) -> None:
    if size > MAX_LOADED_BYTES:
        raise InputError(
            f"{source}: {size // MIB:,} MiB in one piece is past the limit of {MAX_LOADED_BYTES // MIB} MiB. "
            "Use .npy, or HDF5 (MATLAB's -v7.3) with small chunks, which stream."
        )


def check_unpacked_size(unpacked: int, packed: int, source: str) -> None:
    limit = min(MAX_UNPACKED_BYTES, max(FREE_EXPANSION_BYTES, MAX_EXPANSION * packed))
    if unpacked > limit:
        raise InputError(
            f"{source}: this unpacks to {unpacked // MIB:,} MiB, past the limit of {limit // MIB:,} MiB for a file of "
            "its size. Unpack it yourself, or save it without compression."
        )


def damaged(source: str, kind: str, cause: str) -> InputError:
    return InputError(f"{source}: cannot be read as {kind} ({cause}). It may be truncated or damaged; save it again.")


@contextmanager
def reading_as(kind: str, source: str) -> Iterator[None]:
    """Around calls into a format's library, which reports damage through almost any type of exception."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = "".join(filter(str.isprintable, " ".join(str(error).split())[:200]))
        raise damaged(source, kind, cause or type(error).__name__) from error
