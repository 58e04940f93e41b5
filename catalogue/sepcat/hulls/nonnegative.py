"""Non-negative least squares (Lawson and Hanson, 1974) for columns that nearly repeat, on which SciPy's cycles.

Between columns 1e-9 apart, the usual gradient is 1e-18 and drowns in rounding. So a column is judged only by its part
outside the span of those in use, scaled to length 1.
"""

import numpy as np

from sepcat.arrays import FloatArray, IntArray

# For columns of length about 1: a part, or a gain along it, that is smaller than this is rounding.
NEGLIGIBLE = 1e-13
STEPS_A_ROW = 30


def fit_nonnegative(columns: FloatArray, target: FloatArray) -> tuple[FloatArray, float]:
    """The weights >= 0 that bring `columns @ weights` nearest `target`, and the distance that is left."""
    weights = np.zeros(columns.shape[1])
    for _ in range(STEPS_A_ROW * len(target)):
        used = np.flatnonzero(weights)
        outside = np.linalg.qr(columns[:, used], mode="complete")[0][:, len(used) :].T
        parts = outside @ columns
        lengths = np.linalg.norm(parts, axis=0)
        gains = (outside @ target) @ parts / np.where(lengths > NEGLIGIBLE, lengths, np.inf)
        if not gains.max() > NEGLIGIBLE:
            break
        before = weights.copy()
        _descend(columns, target, weights, np.append(used, gains.argmax()))
        if np.array_equal(weights, before):
            break
    return weights, float(np.linalg.norm(columns @ weights - target))


def _descend(columns: FloatArray, target: FloatArray, weights: FloatArray, used: IntArray) -> None:
    """Move the weights towards the free optimum over `used`, dropping each column whose weight reaches 0 on the way."""
    while len(used):
        basis, triangle = np.linalg.qr(columns[:, used])
        current, optimum = weights[used], np.linalg.solve(triangle, target @ basis)
        falling = np.flatnonzero(optimum < 0)
        if not len(falling):
            weights[used] = optimum
            return
        shares = current[falling] / (current - optimum)[falling]
        weights[used] = (current + shares.min() * (optimum - current)).clip(min=0)
        weights[used[falling[shares.argmin()]]] = 0
        used = used[weights[used] > 0]
