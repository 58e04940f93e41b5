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


@dataclass(frozen=True, eq=False)
class Solutions:
    """One entry a state. A basis keeps its columns of zero weight too, so it fixes the dual and none is stored."""

    alpha: FloatArray  # NaN where the solver failed.
    basis: IntArray = field(repr=False)  # Hull positions, of shape (count, D).
    inside: BoolArray  # alpha >= 1, and the decomposition was checked against the matrix.
    carried: BoolArray  # The start was still optimal, and its alpha is unchanged to the last bit.
    points: int  # The bases are optimal among this many first points of the hull.

    @property
    def failed(self) -> BoolArray:
        return np.isnan(self.alpha)

    def __len__(self) -> int:
        return len(self.alpha)

    def __getitem__(self, states: slice | IntArray | BoolArray) -> "Solutions":
        return Solutions(self.alpha[states], self.basis[states], self.inside[states], self.carried[states], self.points)

    def facets(self) -> list[bytes]:
        """What to store beside each alpha: the basis as little-endian int32, then one byte for `inside`."""
        records = np.empty(len(self), _record(self.basis.shape[1]))
        records["basis"], records["inside"] = self.basis, self.inside
        return records.view(f"V{records.itemsize}").tolist()

    @classmethod
    def from_facets(cls, alphas: ArrayLike, facets: Sequence[bytes | None], *, dims: Dims, points: int) -> "Solutions":
        """The inverse of `facets`, for a hull of `points` points. A state whose facet is None has no solution."""
        rows = dims.n**2 - 1
        record = _record(rows)
        nothing = np.array((ABSENT, False), record).tobytes()
        stored = [nothing if facet is None else facet for facet in facets]
        alpha = np.array(alphas, float)
        if alpha.shape != (len(stored),) or set(map(len, stored)) - {record.itemsize}:
            raise InputError(f"each alpha needs one {dims} facet of {record.itemsize} bytes. Solve these states again.")
        records = np.frombuffer(b"".join(stored), record)
        alpha[np.array([facet is None for facet in facets], bool)] = np.nan
        return cls(alpha, records["basis"].astype(np.int32), records["inside"].copy(), np.zeros(len(alpha), bool), points)

    def positions_in_use(self) -> IntArray:
        """The points of any basis, in ascending order. A hull of only these gives the same alphas."""
        return np.unique(self.basis[self.basis >= 0])

    def pruned(self, kept: IntArray) -> "Solutions":
        """The same solutions as a start for the hull of the `kept` positions. One that loses a point is dropped."""
        if np.any(np.diff(kept) <= 0):
            raise InputError("the kept positions must be in ascending order, with none repeated. Use numpy.unique.")
        is_point = self.basis >= 0
        survives = (np.isin(self.basis, kept) | ~is_point).all(axis=1)
        basis = np.where(is_point, np.searchsorted(kept, self.basis), self.basis)
        return Solutions(
            np.where(survives, self.alpha, np.nan),
            np.where(survives[:, None], basis, ABSENT).astype(np.int32),
            self.inside & survives,
            self.carried & survives,
            int(np.searchsorted(kept, self.points)),
        )


def facet_positions(facet: bytes) -> IntArray:
    """The hull points of one stored facet."""
    basis = np.frombuffer(facet[:-1], "<i4")
    return basis[basis >= 0]


def _record(rows: int) -> np.dtype:
    return np.dtype([("basis", "<i4", (rows,)), ("inside", "?")])
