"""The paper's iterative lower bound on a critical point (Appendix E), with its parameters."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sepcat.arrays import ComplexArray
from sepcat.errors import InputError
from sepcat.hulls.hull import Hull
from sepcat.hulls.mixture import explicit_mixture
from sepcat.hulls.points import neighbours
from sepcat.proofs.certificates import Decomposition
from sepcat.states.algebra import with_white_noise
from sepcat.states.dims import Dims

FIRST_POINTS = 1000
FIRST_EPSILON = 1.0
GAMMA = 0.95
NEIGHBOURS_A_POINT = 10
# The paper names no stop. This one ends the rounds once alpha has gained this little in this many.
MAX_ROUNDS, SETTLED_GAIN, SETTLED_ROUNDS = 150, 1e-9, 10


class Round(NamedTuple):
    number: int
    epsilon: float  # The largest angle of the neighbours that this round draws for the next.
    points: int
    alpha: float


@dataclass(frozen=True, eq=False)
class Iteration:
    """`certificate` decomposes alpha rho + (1 - alpha) I/n, or rho itself when that is I/n and alpha is infinite."""

    alpha: float
    history: tuple[Round, ...] = field(repr=False)
    certificate: Decomposition


def iterate_critical_point(rho: ComplexArray, dims: Dims, *, seed: int = 0, max_rounds: int = MAX_ROUNDS) -> Iteration:
    """Keep only the points of the optimal facet, add ever closer neighbours of them, and solve again."""
    if max_rounds < 1:
        raise InputError(f"the iterative method cannot run {max_rounds} rounds. Ask for at least 1.")
    hull = Hull.random(dims, FIRST_POINTS, seed)
    rng = np.random.default_rng([seed, 1])
    history: list[Round] = []
    alpha, epsilon, start = 0.0, FIRST_EPSILON, None
    corners = hull.kets_a[:0], hull.kets_b[:0]
    for number in range(1, max_rounds + 1):
        solution = hull.solve(rho[None], start)
        if not solution.failed[0]:  # After a failure, the last facet gets new neighbours.
            kept = solution.positions_in_use()
            alpha, corners, start = (
                float(solution.alpha[0]),
                (hull.kets_a[kept], hull.kets_b[kept]),
                solution.pruned(kept),
            )
        history.append(Round(number, epsilon, len(hull), alpha))
        if len(corners[0]) == 0 or _settled(history):
            break
        angles = rng.uniform(0, epsilon, NEIGHBOURS_A_POINT * len(corners[0]))
        nearby = (neighbours(rng, np.tile(kets, (NEIGHBOURS_A_POINT, 1)), angles) for kets in corners)
        hull = Hull(*(np.vstack(pair) for pair in zip(corners, nearby, strict=True)))
        epsilon *= GAMMA
    visibility = alpha if math.isfinite(alpha) else 1.0
    mixture = explicit_mixture(with_white_noise(rho, visibility), *corners)
    return Iteration(alpha, tuple(history), Decomposition(*mixture, visibility, "iterative"))


def _settled(history: list[Round]) -> bool:
    return len(history) > SETTLED_ROUNDS and 0 < history[-1].alpha < history[-1 - SETTLED_ROUNDS].alpha + SETTLED_GAIN
