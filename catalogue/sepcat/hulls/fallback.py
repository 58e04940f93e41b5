"""The paper's Eq. 4 by column generation on HiGHS, for a state that fails the kernel's checks."""

import math

import numpy as np
from scipy.optimize import linprog, nnls

from sepcat.arrays import ComplexArray, FloatArray, IntArray
from sepcat.hulls.coordinates import CHUNK, point_coordinates

# The tightest tolerance that HiGHS accepts.
TOLERANCE = 1e-10
# An alpha below this, for a target of length 1, is HiGHS's rounding of 0.
ZERO_ALPHA = 1e-8
MAX_ROUNDS = 200


def solve_with_highs(
    kets_a: ComplexArray, kets_b: ComplexArray, target: FloatArray, hint: IntArray
) -> tuple[float, IntArray, FloatArray]:
    """The gauge of a target of length 1, with the positions and weights of its mixture. NaN if this fails too."""
    nothing = np.zeros(0, int), np.zeros(0)
    positions = np.union1d(hint[hint >= 0], [0])
    for _ in range(MAX_ROUNDS):
        columns = point_coordinates(kets_a[positions], kets_b[positions]).T
        result = linprog(
            c=np.append(np.zeros(len(positions)), -1.0),
            A_ub=np.append(np.ones(len(positions)), 0.0)[None],
            b_ub=[1.0],
            A_eq=np.column_stack([columns, -target]),
            b_eq=np.zeros(len(target)),
            options={"primal_feasibility_tolerance": TOLERANCE, "dual_feasibility_tolerance": TOLERANCE},
        )
        if not result.success:
            break
        scores = _scores(kets_a, kets_b, result.eqlin.marginals) + result.ineqlin.marginals[0]
        scores[positions] = 0.0
        best = np.argsort(-scores, kind="stable")[: 4 * len(target)]
        if scores[best[0]] > TOLERANCE:
            positions = np.union1d(positions, best)
            continue
        alpha, used = -result.fun, result.x[:-1] > 0
        if alpha < ZERO_ALPHA:
            return math.inf, *nothing
        weights, residual = nnls(columns[:, used], target, maxiter=30 * len(target))
        if residual < 10 * TOLERANCE and math.isclose(weights.sum() * alpha, 1, rel_tol=100 * TOLERANCE):
            return weights.sum(), positions[used][weights > 0], weights[weights > 0]
        break
    return math.nan, *nothing


def _scores(kets_a: ComplexArray, kets_b: ComplexArray, dual: FloatArray) -> FloatArray:
    chunks = (slice(first, first + CHUNK) for first in range(0, len(kets_a), CHUNK))
    return np.concatenate([point_coordinates(kets_a[chunk], kets_b[chunk]) @ dual for chunk in chunks])
