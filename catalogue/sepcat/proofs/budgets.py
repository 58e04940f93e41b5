"""What each effort allows. All are counts and sizes, never seconds, so results repeat.

A size is dA dB. For fits and peeling it is taken on the marginals' supports.
"""

import math
from dataclasses import dataclass

from sepcat.verdicts import Effort


@dataclass(frozen=True)
class Budget:
    fit_size: int  # A step of a fit costs size^6.
    peel_size: int  # Peeling costs size^3 a term.
    restarts: int  # Rounds of further fits from other starting points.
    ascent_size: int
    ascent_steps: int
    ascents: int
    extension_level: int
    extension_work: float  # Floating-point operations in one iteration of an extension's SDP.


BUDGETS = {
    Effort.LOW: Budget(25, 25, 0, 16, 40, 1, 1, 0),
    Effort.NORMAL: Budget(49, 144, 6, 25, 200, 2, 4, 4e9),
    Effort.HIGH: Budget(64, 256, 24, 36, 600, 4, 8, 1e11),
    Effort.MAX: Budget(100, 1024, 96, 64, 2000, 8, 16, math.inf),
}
