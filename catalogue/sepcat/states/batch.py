"""Valid states on their way to a verdict or into the catalogue."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sepcat.arrays import ComplexArray, FloatArray, IntArray
from sepcat.states.dims import Split

Metadata = dict[str, str | int | float | bool]


@dataclass(frozen=True)
class StateBatch:
    """`rho` has shape (count, n, n), is exactly Hermitian, and keeps its subsystems in their own order.

    Every other array and list has one entry a state.
    """

    rho: ComplexArray
    split: Split
    source: str
    index: IntArray  # The place of each state in its source.
    uncertainty: FloatArray  # This includes the repair distance.
    repair_distance: FloatArray
    labels: list[str | None] | None = None  # "separable" or "entangled", as the source claims.
    metadata: list[Metadata] | None = None

    def __len__(self) -> int:
        return len(self.rho)

    def parts(self, size: int) -> Iterator["StateBatch"]:
        each_state = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray | list)}
        for start in range(0, len(self), size):
            part: dict[str, Any] = {name: value[start : start + size] for name, value in each_state.items()}
            yield replace(self, **part)
