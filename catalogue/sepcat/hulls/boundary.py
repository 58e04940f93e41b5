"""Which states a round of refinement serves, and with how many points."""

from enum import StrEnum

import numpy as np

from sepcat.arrays import BoolArray, FloatArray, IntArray
from sepcat.errors import InputError

# Room for a whole decomposition in every shape that a hull may have. Most states use far fewer.
POINTS_PER_STATE = 64


class Origin(StrEnum):
    """How refinement found a point."""

    NEIGHBOUR = "neighbour"
    FACET = "facet"
    DECOMPOSITION = "decomposition"


def allot_points(
    alpha: FloatArray, entangled: BoolArray, budget: int | None = None, per_state: int = POINTS_PER_STATE
) -> IntArray:
    """The most points that each state may add in this round.

    A boundary state has alpha < 1 and is not proved entangled. Under a budget, those with the highest alpha get a full
    allowance and the rest wait for what is left in the next round, since half a decomposition is worth little.
    """
    if per_state < 1 or (budget is not None and budget < 0):
        raise InputError(f"cannot allot {per_state} points a state from a budget of {budget}. Use positive numbers.")
    boundary = np.flatnonzero((alpha < 1) & ~entangled)
    queue = boundary[np.argsort(-alpha[boundary], kind="stable")]
    allowances = np.zeros(len(alpha), np.int64)
    allowances[queue] = (
        per_state if budget is None else np.clip(budget - per_state * np.arange(len(queue)), 0, per_state)
    )
    return allowances
