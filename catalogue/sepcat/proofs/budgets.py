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
    ascent_size: int  # Also the limit of a fit that grows term by term.
    ascent_steps: int
    ascents: int
    extension_level: int
    extension_work: float  # Floating-point operations in one iteration of an extension's SDP.


BUDGETS = {
    Effort.LOW: Budget(
        fit_size=25,
        peel_size=25,
        restarts=0,
        ascent_size=16,
        ascent_steps=60,
        ascents=1,
        extension_level=1,
        extension_work=0,
    ),
    Effort.NORMAL: Budget(
        fit_size=49,
        peel_size=144,
        restarts=4,
        ascent_size=25,
        ascent_steps=200,
        ascents=2,
        extension_level=4,
        extension_work=4e9,
    ),
    Effort.HIGH: Budget(
        fit_size=64,
        peel_size=256,
        restarts=16,
        ascent_size=36,
        ascent_steps=600,
        ascents=4,
        extension_level=8,
        extension_work=1e11,
    ),
    Effort.MAX: Budget(
        fit_size=100,
        peel_size=1024,
        restarts=64,
        ascent_size=64,
        ascent_steps=2000,
        ascents=8,
        extension_level=16,
        extension_work=math.inf,
    ),
}
