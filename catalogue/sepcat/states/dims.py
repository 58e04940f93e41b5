"""The dimensions of two parties, and how several subsystems are grouped into two."""

import math
import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sepcat.errors import InputError

# The largest dA dB that sepcat accepts: ten qubits, or 16 MiB a matrix.
MAX_SIZE = 1024

DimsLike = str | Sequence[int]


class Dims(NamedTuple):
    """The order is kron(A, B)."""

    a: int
    b: int

    @property
    def n(self) -> int:
        return self.a * self.b

    @property
    def swapped(self) -> "Dims":
        return Dims(self.b, self.a)

    def __str__(self) -> str:
        return f"{self.a}x{self.b}"


@dataclass(frozen=True)
class Split:
    """Subsystems in the matrix's own order, and which of them make up each party."""

    subsystems: tuple[int, ...]
    side_a: tuple[int, ...] = (0,)
    side_b: tuple[int, ...] = (1,)

    @classmethod
    def parse(cls, dims: DimsLike, cut: str | None = None) -> "Split":
        """From `3x3`, or from `2x2x2` and a cut such as `0,1:2`."""
        subsystems = parse_subsystems(dims)
        count = len(subsystems)
        example = f"0:{_joined(range(1, count))}"
        if cut is None and count > 2:
            raise InputError(
                f"dims {_joined(subsystems, 'x')} name {count} subsystems, and a verdict is about one cut. "
                f"Pass --cut, such as {example}."
            )
        sides = re.fullmatch(r"(\d{1,3}(?:,\d{1,3})*)[:|](\d{1,3}(?:,\d{1,3})*)", (cut or example).replace(" ", ""))
        side_a, side_b = (tuple(sorted(map(int, side.split(",")))) for side in sides.groups()) if sides else ((), ())
        if sorted(side_a + side_b) != list(range(count)):
            raise InputError(
                f"the cut {cut!r} must put each of the subsystems 0 to {count - 1} on one side of a colon, "
                f"such as {example}."
            )
        return cls(subsystems, side_a, side_b)

    @property
    def dims(self) -> Dims:
        return Dims(*(math.prod(self.subsystems[index] for index in side) for side in (self.side_a, self.side_b)))

    @property
    def shape(self) -> str:
        """The subsystems as `--dims` takes them."""
        return _joined(self.subsystems, "x")

    @property
    def cut(self) -> str:
        """The two sides as `--cut` takes them."""
        return f"{_joined(self.side_a)}:{_joined(self.side_b)}"


def parse_subsystems(dims: DimsLike) -> tuple[int, ...]:
    """From `2x2x2` or `(2, 2, 2)`."""
    try:
        parts = map(int, re.split(r"[xX*,\u00d7]", dims)) if isinstance(dims, str) else map(operator.index, dims)
        subsystems = tuple(parts)
    except (TypeError, ValueError):
        subsystems = ()
    if len(subsystems) < 2 or min(subsystems) < 2:
        raise InputError(f"dims {dims!r} must be two or more whole numbers, each at least 2, such as 3x3 or 2x2x2.")
    if math.prod(subsystems) > MAX_SIZE:
        raise InputError(f"dims {_joined(subsystems, 'x')} are past the limit of {MAX_SIZE}x{MAX_SIZE} matrices.")
    return subsystems


def as_dims(dims: DimsLike) -> Dims:
    """The dims of exactly two parties."""
    subsystems = parse_subsystems(dims)
    if len(subsystems) != 2:
        raise InputError(f"dims {_joined(subsystems, 'x')} must name two parties here, such as 2x4.")
    return Dims(*subsystems)


def _joined(numbers: Sequence[int], separator: str = ",") -> str:
    return separator.join(map(str, numbers))
