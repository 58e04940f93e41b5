"""The paper's Eq. 4 by column generation on HiGHS, for a state that fails the kernel's checks."""

import math

import numpy as np
from scipy.optimize import OptimizeResult, linprog, nnls

from sepcat.arrays import ComplexArray, FloatArray, IntArray
from sepcat.hulls.coordinates import CHUNK, point_coordinates

# The tightest tolerance that HiGHS accepts, and looser ones for when it gives up on that.
TOLERANCES = (1e-10, 1e-9, 1e-7)
# An alpha below this, for a target of length 1, is HiGHS's rounding of 0.
ZERO_ALPHA = 1e-8
# The polished mixture must reach the target this closely, and agree this well with HiGHS's alpha.
RESIDUAL_TOLERANCE, AGREEMENT = 1e-10, 1e-7
# How much the sum of the weights counts beside the target while polishing.
GAUGE_WEIGHT = 1e-4
MAX_ROUNDS = 200


def solve_with_highs(
    kets_a: ComplexArray, kets_b: ComplexArray, target: FloatArray, hint: IntArray
) -> tuple[float, IntArray, FloatArray]:
    """The gauge of a target of length 1, with the positions and weights of its mixture. NaN if this fails too."""
    gauge, positions = math.nan, np.union1d(hint[hint >= 0], [0])
    for _ in range(MAX_ROUNDS):
        columns = point_coordinates(kets_a[positions], kets_b[positions]).T
        result = _maximise_alpha(columns, target)
        if not result.success:
            break
        scores = _scores(kets_a, kets_b, result.eqlin.marginals) + result.ineqlin.marginals[0]
        scores[positions] = -np.inf
        best = np.argsort(-scores, kind="stable")[: 4 * len(target)]
        positions = np.union1d(positions, best)
        if scores[best[0]] > TOLERANCES[0]:
            continue
        if -result.fun < ZERO_ALPHA:
            gauge = math.inf
            break
        weights = _polish(point_coordinates(kets_a[positions], kets_b[positions]).T, target, -1 / result.fun)
        if weights is not None:
            return weights.sum(), positions[weights > 0], weights[weights > 0]
        break
    return gauge, np.zeros(0, int), np.zeros(0)


def _maximise_alpha(columns: FloatArray, target: FloatArray) -> OptimizeResult:
    """The variables are the points' weights and then alpha. I/n takes the weight that is left."""
    count = columns.shape[1]
    for tolerance in TOLERANCES:
        result = linprog(
            c=np.append(np.zeros(count), -1.0),
            A_ub=np.append(np.ones(count), 0.0)[None],
            b_ub=[1.0],
            A_eq=np.column_stack([columns, -target]),
            b_eq=np.zeros(len(target)),
            options={"primal_feasibility_tolerance": tolerance, "dual_feasibility_tolerance": tolerance},
        )
        if result.success:
            break
    return result


def _polish(columns: FloatArray, target: FloatArray, gauge: float) -> FloatArray | None:
    """Weights that reach the target far more closely than HiGHS's own, at the same cost."""
    system = np.vstack([columns, np.full(columns.shape[1], GAUGE_WEIGHT)])
    right_side, limit = np.append(target, GAUGE_WEIGHT * gauge), 30 * len(target)
    try:
        # The extra row can leave D + 1 points, one more than a basis holds, so fit again with the heaviest D.
        used = np.argsort(-nnls(system, right_side, maxiter=limit)[0], kind="stable")[: len(target)]
        weights = np.zeros(columns.shape[1])
        weights[used], residual = nnls(system[:, used], right_side, maxiter=limit)
    except RuntimeError:  # Out of iterations.
        return None
    return weights if residual < RESIDUAL_TOLERANCE and math.isclose(weights.sum(), gauge, rel_tol=AGREEMENT) else None


def _scores(kets_a: ComplexArray, kets_b: ComplexArray, dual: FloatArray) -> FloatArray:
    chunks = (slice(first, first + CHUNK) for first in range(0, len(kets_a), CHUNK))
    return np.concatenate([point_coordinates(kets_a[chunk], kets_b[chunk]) @ dual for chunk in chunks])
