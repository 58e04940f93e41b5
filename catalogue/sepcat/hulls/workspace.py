"""The arrays that the solver works in. They are made once a call and used again for each state.

Vectors over the D coordinates or the D slots of the basis are padded with zeros to a multiple of STRIP.
"""

from typing import NamedTuple

import numpy as np

from sepcat.arrays import Array, ComplexArray, FloatArray, IntArray
from sepcat.hulls.coordinates import aligned_zeros
from sepcat.states.dims import Dims

# Float64 lanes along a padded vector, and across the columns of the working set.
STRIP = 16
PANEL = 32
import os
def env(n, d): return float(os.environ.get(n, d))


class Points(NamedTuple):
    """A hull as the kernel reads it."""

    kets_a: ComplexArray
    kets_b: ComplexArray
    table: Array


class Basis(NamedTuple):
    """D columns B, each a hull point or an artificial +-e_i, with B weights = target and B^T dual = costs."""

    rows: int
    members: IntArray  # The hull position in each slot, or the code of an artificial.
    columns: FloatArray  # [slot, coordinate]
    inverse: FloatArray  # [coordinate, slot]
    costs: FloatArray
    weights: FloatArray
    dual: FloatArray
    target: FloatArray
    entering: FloatArray  # The column a on its way in,
    direction: FloatArray  # d = B^-1 a,
    pivot_row: FloatArray  # the leaving slot's row of the new B^-1,
    overlap: FloatArray  # and B^-T d, which updates the edge lengths.
    residual: FloatArray
    scratch: FloatArray
    stats: FloatArray
    tune: FloatArray


class WorkingSet(NamedTuple):
    """The hull points outside the basis that the simplex method may bring in."""

    positions: IntArray
    panels: FloatArray  # [slot // PANEL, coordinate, slot % PANEL]
    scores: FloatArray  # dual . column - cost, which is positive where the facet is violated.
    lengths: FloatArray  # The squared length of the edge, 1 + |B^-1 column|^2.
    merits: FloatArray


class Shortlist(NamedTuple):
    """The items of highest score so far, as a heap with the lowest first."""

    scores: FloatArray
    items: IntArray


class Pricing(NamedTuple):
    form: Array  # The dual as a float32 bilinear form in the two kets' features, less the cost.
    block_scores: Array
    features_a: FloatArray
    features_b: FloatArray
    held: Array  # Whether each hull point is in the basis or the working set.
    best: Shortlist  # Hull positions to admit,
    slackest: Shortlist  # and the slots of the working set that they will take.


def workspace(dims: Dims, points: int) -> tuple[Basis, WorkingSet, Pricing]:
    rows = dims.n**2 - 1
    padded = _round_up(rows, STRIP)
    slots = _round_up(int(env("W", 3) * rows), PANEL)
    admitted = int(env("K", 1) * rows)
    basis = Basis(
        rows, np.zeros(rows, np.int64), *aligned_zeros((2, padded, padded)), *aligned_zeros((10, padded)), STATS, np.array([env(f"T{i}", d) for i, d in enumerate([1e3, 2, 0, 1e3, 0, 0, 0, 0])])
    )
    working = WorkingSet(
        np.full(slots, -1), aligned_zeros((slots // PANEL, padded, PANEL)), *aligned_zeros((3, slots))
    )
    pricing = Pricing(
        np.zeros((dims.a**2, dims.b**2), np.float32),
        np.zeros(64, np.float32),
        np.ones(dims.a**2),
        np.ones(dims.b**2),
        np.zeros(points, np.bool_),
        *(Shortlist(np.zeros(admitted), np.zeros(admitted, np.int64)) for _ in range(2)),
    )
    return basis, working, pricing

STATS = np.zeros(8)

def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
