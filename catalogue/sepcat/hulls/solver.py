"""Alpha for a batch of states: the kernel, its fallback, and the check of each decomposition."""

import numpy as np

from sepcat.arrays import BoolArray, ComplexArray, FloatArray, IntArray
from sepcat.hulls.coordinates import state_coordinates
from sepcat.hulls.generation import solve_states
from sepcat.hulls.mixture import mixture_distance
from sepcat.hulls.solutions import ABSENT, Solutions
from sepcat.hulls.workspace import Points, workspace
from sepcat.states.dims import Dims
from sepcat.verdicts import DECOMPOSITION_TOLERANCE

# A matrix this close to I/n is I/n, rounded.
CENTRE = 1e-14
# Alphas that agree this closely are the same alpha. So a mixture on the hull's surface gets exactly 1, not 1 - 1e-16.
SAME_ALPHA = 2e-11
# A larger fall from the start's alpha is no rounding: the start was of another state, and is ignored.
LARGEST_ROUNDING = 1e-7
# States in a chunk times D^2. It bounds memory, and returns to Python often enough for Ctrl-C.
CHUNK_WORK = 400_000


def solve(points: Points, dims: Dims, rhos: ComplexArray, start: Solutions | None) -> Solutions:
    count, rows = len(rhos), dims.n**2 - 1
    alpha, inside, carried = np.zeros(count), np.zeros(count, bool), np.zeros(count, bool)
    basis = np.full((count, rows), ABSENT, np.int32)
    size = max(1, CHUNK_WORK // rows**2)
    for first in range(0, count, size):
        chunk = slice(first, first + size)
        part = _solve_chunk(points, dims, rhos[chunk], None if start is None else start[chunk])
        alpha[chunk], basis[chunk], inside[chunk], carried[chunk] = part
    return Solutions(alpha, basis, inside, carried, len(points.kets_a))


def _solve_chunk(
    points: Points, dims: Dims, rhos: ComplexArray, start: Solutions | None
) -> tuple[FloatArray, IntArray, BoolArray, BoolArray]:
    with np.errstate(all="ignore"):  # A matrix with NaN or infinity in it fails by itself.
        targets = state_coordinates(rhos, dims)
        lengths = np.linalg.norm(targets, axis=1)
    basis = np.full(targets.shape, ABSENT) if start is None else start.basis.astype(np.int64)
    alpha, weights = np.where(lengths <= CENTRE, np.inf, np.nan), np.zeros(targets.shape)

    posed = np.isfinite(lengths) & (lengths > CENTRE)
    gauges, basis[posed], weights[posed] = _gauges(
        points, dims, targets[posed] / lengths[posed, None], basis[posed], 0 if start is None else start.points
    )
    alpha[posed] = 1 / (gauges * lengths[posed])
    alpha[np.abs(alpha - 1) <= SAME_ALPHA] = 1.0
    basis[np.isnan(alpha)] = ABSENT

    inside = alpha >= 1
    positions = np.maximum(basis[inside], 0)
    kets = points.kets_a[positions], points.kets_b[positions]
    inside[inside] = mixture_distance(rhos[inside], weights[inside] * lengths[inside, None], *kets) <= DECOMPOSITION_TOLERANCE
    if start is None:
        return alpha, basis, inside, np.zeros(len(rhos), bool)

    # The start's mixture is still in the hull, so rounding never lowers an alpha.
    carried = (alpha <= start.alpha * (1 + SAME_ALPHA)) & (alpha >= start.alpha * (1 - LARGEST_ROUNDING))
    carried &= (alpha < 1) | (start.alpha >= 1)
    return np.where(carried, start.alpha, alpha), basis, inside | (carried & start.inside), carried


def _gauges(
    points: Points, dims: Dims, targets: FloatArray, basis: IntArray, priced: int
) -> tuple[FloatArray, IntArray, FloatArray]:
    """The gauge, the final basis and its weights for each target of length 1."""
    arrays = workspace(dims, len(points.kets_a))
    gauges, weights = np.zeros(len(targets)), np.zeros((len(targets), len(arrays[0].weights)))
    solve_states(points, *arrays, np.ascontiguousarray(targets), priced, basis, weights, gauges)
    for state in np.flatnonzero(np.isnan(gauges)):
        from sepcat.hulls.fallback import solve_with_highs

        gauges[state], used, shares = solve_with_highs(points.kets_a, points.kets_b, targets[state], basis[state])
        basis[state], weights[state] = ABSENT, 0.0
        basis[state, : len(used)], weights[state, : len(used)] = used, shares
    return gauges, basis, weights[:, : targets.shape[1]]
