"""What each effort allows. All are counts and sizes, never seconds, so results repeat."""

import math
from typing import NamedTuple

from sepcat.verdicts import Effort


class Budget(NamedTuple):
    fit_size: int  # The largest dA dB of a fit, on the marginals' supports. A step costs (dA dB)^6.
    restarts: int  # Further fits from other starting points.
    ascent_size: int  # The largest dA dB for which Newton steps approach the critical point from below.
    ascent_steps: int
    extension_level: int
    extension_work: float  # Floating-point operations in one iteration of an extension's SDP.


BUDGETS = {
    Effort.LOW: Budget(25, 0, 16, 40, 1, 0),
    Effort.NORMAL: Budget(49, 2, 25, 200, 4, 4e9),
    Effort.HIGH: Budget(64, 8, 36, 600, 8, 1e11),
    Effort.MAX: Budget(100, 32, 64, 2000, 16, math.inf),
}
