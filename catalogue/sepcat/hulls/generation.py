"""The alpha LP by column generation: minimise sum(weights) subject to sum(weights_i point_i) = target, weights >= 0.

Each state is solved by itself from start to finish, so its result cannot depend on the rest of its batch.
"""

import math
import zlib
from collections.abc import Callable
from pathlib import Path

from sepcat.arrays import FloatArray, IntArray
from sepcat.hulls.coordinates import BLOCK
from sepcat.hulls.lanes import step
from sepcat.hulls.pricing import admit, build_column, scan
from sepcat.hulls.simplex import (
    EMPTY,
    dot,
    edge_length,
    pivot_to_optimum,
    place_of_largest,
    primal_residual,
    refine_dual,
    refine_weights,
    replace_column,
    rescore,
)
from sepcat.hulls.solutions import ABSENT
from sepcat.hulls.workspace import Basis, Points, Pricing, WorkingSet
from sepcat.jit import kernel

# Targets have length 1, so these are all relative.
# A point may score this much at the optimum, which bounds the error of alpha. The second allows for rounding in a long dual.
SCORE_TOLERANCE, SCORE_ROUNDING = 1e-11, 4e-15
# A solution must meet its equations and its dual bound this closely.
RESIDUAL_TOLERANCE, GAP_TOLERANCE = 3e-11, 2e-10
# Each starting weight is raised by about this much, which breaks the ties that make a simplex method cycle.
PERTURBATION = 1e-13
# A target this far from every mixture's direction is outside the cone of the hull.
OUTSIDE_CONE = 1e-9
# The cost of an artificial: first above nearly every hull's duals, then above those of a very thin hull.
PENALTY, HIGH_PENALTY = 1e3, 1e7
# B^-1 is rebuilt once the dual that it updates is this wrong, for its length.
DRIFT_TOLERANCE = 1e-9
ROUNDS_A_ROW = 20
# After a failed check, the next attempt rebuilds B^-1 and goes on from the same basis.
ATTEMPTS = 3


@step
def artificial(row: int, negative: bool) -> int:
    """The member code of the column +e_row or -e_row."""
    return ABSENT - 1 - 2 * row - negative


@step
def install(points: Points, basis: Basis, pricing: Pricing, members: IntArray) -> bool:
    """Build B^-1 by pivoting the hull points among `members` into a basis of artificials. False if they are dependent."""
    for slot in range(basis.rows):
        for row in range(basis.rows):
            basis.columns[slot, row] = basis.inverse[slot, row] = 0.0
        basis.columns[slot, slot] = basis.inverse[slot, slot] = 1.0
        basis.members[slot], basis.weights[slot], basis.dual[slot] = ABSENT, 0.0, 0.0
    for member in members:
        if member < ABSENT:
            code = ABSENT - 1 - member
            row = code // 2
            basis.members[row] = member
            basis.columns[row, row] = basis.inverse[row, row] = -1.0 if code % 2 else 1.0
    for member in members:
        if member >= 0:
            build_column(points, pricing, member, basis.entering)
            edge_length(basis)
            for slot in range(basis.rows):
                basis.scratch[slot] = abs(basis.direction[slot]) if basis.members[slot] == ABSENT else 0.0
            slot = place_of_largest(basis.scratch)
            if slot < 0:
                return False
            replace_column(basis, slot, member, 1.0)
    refine_weights(basis)
    refine_weights(basis)
    for slot in range(basis.rows):
        if basis.members[slot] == ABSENT or not basis.weights[slot] > -OUTSIDE_CONE:
            return False
    for slot in range(basis.rows):
        basis.weights[slot] = max(basis.weights[slot], 0.0) + PERTURBATION * (1.0 + math.sin(slot * slot) / 2)
    return True


@step
def hold(members: IntArray, pricing: Pricing, held: bool) -> None:
    for member in members:
        if member >= 0:
            pricing.held[member] = held


@step
def optimise(
    points: Points, basis: Basis, working: WorkingSet, pricing: Pricing, cost: float, penalty: float, priced: int
) -> bool:
    """Alternate pricing and pivoting until no hull point violates the facet. The first `priced` are known not to, yet."""
    for slot in range(basis.rows):
        basis.costs[slot] = cost if basis.members[slot] >= 0 else penalty
    block = 0
    for _ in range(ROUNDS_A_ROW * basis.rows):
        basis.stats[2] += 1
        refine_dual(basis)
        length = math.sqrt(dot(basis.dual, 0, basis.dual))
        if not refine_dual(basis) < DRIFT_TOLERANCE * (1 + length):
            return False
        tolerance = SCORE_TOLERANCE + SCORE_ROUNDING * length
        highest = rescore(basis, working, cost)
        if priced:
            first = priced // BLOCK
            violators, block = scan(points, basis, pricing, cost, tolerance, first, len(points.table) - first)
            if violators == 0:
                return True
            priced = 0
        violators, block = scan(points, basis, pricing, cost, tolerance, block, len(points.table))
        if violators == 0 and highest <= 2 * tolerance:
            return True
        admit(points, basis, working, pricing, cost)
        if pivot_to_optimum(basis, working, cost, tolerance) == 0:
            return False
    return False


@step
def mixture_weights(basis: Basis, weights: FloatArray) -> float:
    """Copy out the weights of the basis's hull points, and return how far their mixture is from the target."""
    for slot in range(basis.rows):
        weights[slot] = max(basis.weights[slot], 0.0) if basis.members[slot] >= 0 else 0.0
    return primal_residual(basis, weights)


@step
def checked_gauge(basis: Basis, weights: FloatArray) -> float:
    """sum(weights), or NaN unless they reach the target and meet the dual bound."""
    # Taking the perturbation out is exact unless it turns a degenerate weight negative.
    residual = mixture_weights(basis, weights)
    refine_weights(basis)
    if mixture_weights(basis, basis.overlap) < residual:
        residual = mixture_weights(basis, weights)
    gauge = 0.0
    for slot in range(basis.rows):
        gauge += weights[slot]
        basis.weights[slot] = max(basis.weights[slot], 0.0) + PERTURBATION * (1.0 + math.sin(slot * slot) / 2)
    gap = abs(gauge - dot(basis.target, 0, basis.dual))
    basis.stats[5], basis.stats[6] = residual, gap
    return gauge if residual < RESIDUAL_TOLERANCE and gap < GAP_TOLERANCE * gauge else math.nan


@step
def solve_state(
    points: Points, basis: Basis, working: WorkingSet, pricing: Pricing, members: IntArray, priced: int, weights: FloatArray
) -> float:
    """The gauge of the basis's target: infinite outside the hull's cone, and NaN if a check fails."""
    for member in members:
        if member < 0:
            priced = 0
    if not install(points, basis, pricing, members):
        for row in range(basis.rows):
            members[row] = artificial(row, basis.target[row] < 0)
        install(points, basis, pricing, members)
        priced = 0
    hold(basis.members, pricing, True)
    for cost, penalty in ((1.0, basis.tune[0]), (0.0, 1.0), (1.0, HIGH_PENALTY)):
        if not optimise(points, basis, working, pricing, cost, penalty, priced):
            break
        priced = 0
        if cost > 0:
            gauge = checked_gauge(basis, weights)
            if gauge > 0:
                return gauge
        elif dot(basis.target, 0, basis.dual) > OUTSIDE_CONE:  # The dual is Farkas's certificate.
            return math.inf
    return math.nan


def _compile(fingerprint: int) -> Callable[..., int]:
    """Numba's cache misses edits to the steps in other files, but it is keyed on a closure's values."""

    @kernel
    def solve_states(
        points: Points,
        basis: Basis,
        working: WorkingSet,
        pricing: Pricing,
        targets: FloatArray,
        priced: int,
        members: IntArray,
        weights: FloatArray,
        gauges: FloatArray,
    ) -> int:
        """Solve each target from its row of `members`, and leave there the final basis that `weights` goes with."""
        for state in range(len(targets)):
            for row in range(basis.rows):
                basis.target[row] = targets[state, row]
            for attempt in range(ATTEMPTS):
                basis.stats[7] += 1
                for slot in range(len(working.positions)):
                    working.positions[slot], working.lengths[slot] = ABSENT, 1.0
                known = 0 if attempt else priced
                gauges[state] = solve_state(points, basis, working, pricing, members[state], known, weights[state])
                for slot in range(basis.rows):
                    members[state, slot] = basis.members[slot]
                hold(basis.members, pricing, False)
                hold(working.positions, pricing, False)
                if not math.isnan(gauges[state]):
                    break
        return fingerprint

    return solve_states


solve_states = _compile(zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")) if path.stem in "lanes simplex pricing workspace coordinates")))
