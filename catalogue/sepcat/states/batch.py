"""Valid states on their way to a verdict or into the catalogue."""

from dataclasses import dataclass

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
