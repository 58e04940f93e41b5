"""An entanglement witness, with the proof that it is one."""

from dataclasses import dataclass, field

import numpy as np

from sepcat.arrays import Array, ComplexArray
from sepcat.states.algebra import hermitian_part

# Four times what the checker allows for its own rounding, for each row of the matrix.
ROUNDING_SHIFT = 16 * np.finfo(float).eps


@dataclass(frozen=True, eq=False)
class Witness:
    """`witness` is non-negative on every product state; the checker confirms that from `method` and `proof` alone."""

    method: str
    witness: ComplexArray = field(repr=False)
    proof: dict[str, Array] = field(repr=False)

    def margin(self, rho: ComplexArray) -> float:
        """The distance from `rho` to the half-space that holds every separable state."""
        return float(-np.vdot(self.witness, rho).real / np.linalg.norm(self.witness))

    def critical_upper(self, rho: ComplexArray) -> float:
        """The visibility above which this witness detects t rho + (1 - t) I/n."""
        on_noise = np.trace(self.witness).real / len(rho)
        slope = on_noise - np.vdot(self.witness, rho).real
        return float(on_noise / slope) if slope > 0 else np.inf


def past_rounding(matrix: Array, scale: float) -> ComplexArray:
    """Add enough of the identity to cover the rounding in a witness that was built from terms of norm `scale`."""
    size = len(matrix)
    return hermitian_part(matrix) + ROUNDING_SHIFT * size * scale * np.eye(size, dtype=complex)
