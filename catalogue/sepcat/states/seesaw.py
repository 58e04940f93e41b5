"""Local minima of an operator over pure product states. They guide searches, and prove nothing."""

import numpy as np

from sepcat.arrays import ComplexArray, FloatArray
from sepcat.states.algebra import projector


def seesaw(operator: ComplexArray, kets_b: ComplexArray, sweeps: int) -> tuple[FloatArray, ComplexArray, ComplexArray]:
    """Lower <a b|operator|a b> from each row of `kets_b`, by giving each party in turn its best reply to the other.

    Returns the values and the two unit kets, one row a start.
    """
    blocks = operator.reshape((len(operator) // kets_b.shape[1], kets_b.shape[1]) * 2)
    for _ in range(sweeps):
        kets_a = np.linalg.eigh(np.tensordot(projector(kets_b), blocks, ((1, 2), (3, 1))))[1][..., 0]
        values, vectors = np.linalg.eigh(np.tensordot(projector(kets_a), blocks, ((1, 2), (2, 0))))
        kets_b = vectors[..., 0]
    return values[:, 0], kets_a, kets_b
