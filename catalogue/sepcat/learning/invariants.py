"""Features that local unitaries leave unchanged."""

import numpy as np

from sepcat.arrays import ComplexArray, FloatArray
from sepcat.states.algebra import partial_trace
from sepcat.states.dims import Dims


def invariant_features(rhos: ComplexArray, alphas: FloatArray, dims: Dims) -> FloatArray:
    """Shape (count, width)."""
    marginals = [np.linalg.eigvalsh(partial_trace(rhos, dims, [party])) for party in range(2)]
    return np.column_stack([np.log(alphas), np.linalg.eigvalsh(rhos), *marginals])
