"""Names for the array types that signatures use, and taking a long array in parts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
BoolArray = NDArray[np.bool_]
ComplexArray = NDArray[np.complex128]
FloatArray = NDArray[np.float64]
IntArray = NDArray[np.integer[Any]]


def slices(count: int, size: int) -> list[slice]:
    """Consecutive slices of `size` that cover `count` items."""
    return [slice(start, start + size) for start in range(0, count, size)]
