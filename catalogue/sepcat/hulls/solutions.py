"""Alpha and the optimal basis for each state of a batch, and the form in which they are stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from sepcat.arrays import BoolArray, FloatArray, IntArray
from sepcat.errors import InputError
from sepcat.states.dims import Dims

# A slot of a basis that holds nothing. Lower numbers name the artificial columns, which have no weight in a mixture.
ABSENT = -1
_INSIDE, _PRICED = 1, 2


@dataclass(frozen=True, eq=False)
class Solutions:
    """One entry a state. A basis keeps its columns of zero weight too, so it fixes the dual and none is stored."""

    alpha: FloatArray  # NaN where the solver failed.
    basis: IntArray = field(repr=False)  # Hull positions, of shape (count, D).
    inside: BoolArray  # alpha >= 1, and the decomposition was checked against the matrix.
    carried: BoolArray  # The start was still optimal, and its alpha is unchanged to the last bit.
    priced: BoolArray = field(repr=False)  # No point violates the facet through the basis. A fallback's may lack this.
    points: int  # The alphas are optimal among this many first points of the hull.

    @classmethod
    def unsolved(cls, count: int, rows: int) -> "Solutions":
        inside, carried, priced = np.zeros((3, count), bool)
        return cls(np.full(count, np.nan), np.full((count, rows), ABSENT, np.int32), inside, carried, priced, 0)

    @property
    def failed(self) -> BoolArray:
        return np.isnan(self.alpha)

    def __len__(self) -> int:
        return len(self.alpha)

    def __getitem__(self, states: slice | IntArray | BoolArray) -> "Solutions":
        flags = self.inside[states], self.carried[states], self.priced[states]
        return Solutions(self.alpha[states], self.basis[states], *flags, self.points)

    def facets(self) -> list[bytes]:
        """What to store beside each alpha: the basis as little-endian int32, then one byte of flags."""
        records = np.empty(len(self), _record(self.basis.shape[1]))
        records["basis"], records["flags"] = self.basis, _INSIDE * self.inside + _PRICED * self.priced
        return records.view(f"V{records.itemsize}").tolist()

    @classmethod
    def from_facets(cls, alphas: ArrayLike, facets: Sequence[bytes | None], *, dims: Dims, points: int) -> "Solutions":
        """The inverse of `facets`, for a hull of `points` points. A state whose facet is None has no solution."""
        rows = dims.n**2 - 1
        record = _record(rows)
        nothing = np.array((ABSENT, 0), record).tobytes()
        stored = [nothing if facet is None else facet for facet in facets]
        alpha = np.array(alphas, float)
        if alpha.shape != (len(stored),) or set(map(len, stored)) - {record.itemsize}:
            raise InputError(f"each alpha needs one {dims} facet of {record.itemsize} bytes. Solve these states again.")
        records = np.frombuffer(b"".join(stored), record)
        alpha[np.array([facet is None for facet in facets], bool)] = np.nan
        inside, priced = (records["flags"] & flag > 0 for flag in (_INSIDE, _PRICED))
        return cls(alpha, records["basis"].astype(np.int32), inside, np.zeros(len(alpha), bool), priced, points)

    def positions_in_use(self) -> IntArray:
        """The points of any basis, in ascending order. A hull of only these gives the same alphas."""
        return np.unique(self.basis[self.basis >= 0])

    def pruned(self, kept: IntArray) -> "Solutions":
        """The same solutions as a start for the hull of the `kept` positions. One that loses a point is dropped."""
        if np.any(np.diff(kept) <= 0):
            raise InputError("the kept positions must be in ascending order, with none repeated. Use numpy.unique.")
        is_point = self.basis >= 0
        survives = np.count_nonzero(is_point & ~np.isin(self.basis, kept), axis=1) == 0
        basis = np.where(is_point, np.searchsorted(kept, self.basis), self.basis)
        return Solutions(
            np.where(survives, self.alpha, np.nan),
            np.where(survives[:, None], basis, ABSENT).astype(np.int32),
            self.inside & survives,
            self.carried & survives,
            self.priced & survives,
            int(np.searchsorted(kept, self.points)),
        )


def facet_positions(facet: bytes) -> IntArray:
    """The hull points of one stored facet."""
    basis = np.frombuffer(facet[:-1], "<i4")
    return basis[basis >= 0]


def _record(rows: int) -> np.dtype:
    return np.dtype([("basis", "<i4", (rows,)), ("flags", "u1")])
