"""How coarsely the numbers of each state were rounded, judged from the numbers alone."""

from dataclasses import dataclass

import numpy as np

from sepcat.arrays import BoolArray, FloatArray, IntArray

# Rounding to more digits than this moves even the largest matrix by less than the least margin of a verdict.
MAX_DIGITS = 12
# 0.5 beside 0.003 is taken for typing, since nobody rounds to one significant digit.
MIN_DIGITS = 2
# Smaller values are left over from arithmetic, and say nothing about how the others were written.
DUST = 1e-10
# Rounding by way of a multiplication, or a hasty parser, can miss the decimal by one bit.
DOUBLE_SLACK = 2.0**-52
# The spacing of float32 at 1. Applied to every entry, it also covers a few operations done in float32.
SINGLE_STEP = 2.0**-23
# A float32 printed with more than MAX_DIGITS digits is this close to its own value.
PRINTED_SINGLE = 5e-14
HALF_STEP = 2.0**-10
# A widened float16 shows itself by using more of its 11 bits than this. Exact fractions such as 3/128 use fewer.
FRACTION_BITS = 8

_POWERS = np.array([float(10**exponent) for exponent in range(23)])  # Each is an exact double.


@dataclass(frozen=True)
class Rounding:
    """`steps` has shape (count, m): each true value is within half a step of the given one.

    Some states look typed rather than rounded. If such a state is valid to within `typed_step`, which is 0 except
    in float32, that is its step. `typed_step` is NaN for the others.
    """

    steps: FloatArray
    typed_step: FloatArray


def find_rounding(values: FloatArray, half_precision: bool = False) -> Rounding | None:
    """For rows of shape (count, m) with magnitudes below 10. None when every row has full precision."""
    magnitudes = np.abs(values)
    suspects = ~_has_full_precision(magnitudes.max(axis=1))
    if not suspects.any():
        return None
    steps, typed_step = np.zeros(values.shape), np.full(len(values), np.nan)
    steps[suspects], typed_step[suspects] = _steps(magnitudes[suspects], half_precision)
    return Rounding(steps, typed_step)


def _has_full_precision(largest: FloatArray) -> BoolArray:
    """A quick screen on one value a state. False means only that all its values need a look."""
    scaled = largest * 10.0 ** (MAX_DIGITS + 1)  # A whole number, for a short decimal of at least 0.01.
    off_decimals = np.abs(scaled - np.rint(scaled)) > 4 * DOUBLE_SLACK * scaled
    return off_decimals & (largest >= 0.01) & (np.abs(largest - largest.astype(np.float32)) > PRINTED_SINGLE)


def _steps(magnitudes: FloatArray, half_precision: bool) -> tuple[FloatArray, FloatArray]:
    magnitudes = np.where(magnitudes < DUST, 0, magnitudes)
    singles = magnitudes.astype(np.float32)
    off_single = np.abs(magnitudes - singles)
    is_single = (off_single <= np.minimum(PRINTED_SINGLE, 1e-9 * magnitudes)).all(axis=1)
    is_dyadic = (np.abs(magnitudes - np.rint(magnitudes * 64) / 64) <= DOUBLE_SLACK).all(axis=1)
    binary_step = np.where(half_precision | _is_widened_half(magnitudes), HALF_STEP, SINGLE_STEP)

    leading = _leading_place(magnitudes)
    last, is_decimal = _last_place(magnitudes, leading, MAX_DIGITS, DOUBLE_SLACK)
    # Decimals that were then stored as float32 can still be seen in its six sure digits.
    hidden = np.flatnonzero(is_single & ~is_decimal)
    last[hidden], is_decimal[hidden] = _last_place(magnitudes[hidden], leading[hidden], 6, SINGLE_STEP / 2)

    # The writer fixed either the decimals or the significant digits, so each value takes the coarser of the two.
    decimals = last.max(axis=1, keepdims=True).clip(min=1)
    digits = (last - leading + 1).max(axis=1, keepdims=True).clip(min=MIN_DIGITS)
    places = np.where(magnitudes > 0, np.minimum(decimals, leading.clip(min=1) + digits - 1), decimals)
    steps = is_decimal[:, None] / _POWERS[places]

    # A float32 printed with 8 to 12 digits is less precise than it looks: it can be a whole spacing from the truth.
    spacing = np.spacing(singles).astype(float)
    printed = is_decimal & (off_single <= 0.5 / _POWERS[last] + DOUBLE_SLACK).all(axis=1)
    printed &= np.linalg.norm(spacing, axis=1) > np.linalg.norm(steps, axis=1) / 2
    steps[printed] += 2 * spacing[printed]
    steps[is_single] = np.maximum(steps[is_single], binary_step[is_single, None])

    is_typed = is_decimal & (decimals[:, 0] <= 2)
    return steps, np.select([is_dyadic, is_typed], [0.0, is_single * binary_step], np.nan)


def _is_widened_half(magnitudes: FloatArray) -> BoolArray:
    """NumPy has no complex float16, so a complex state in half precision always arrives in a wider type."""
    is_half = (magnitudes == magnitudes.astype(np.float16)).all(axis=1)
    is_half[is_half] = (np.frexp(magnitudes[is_half])[0] * 2**FRACTION_BITS % 1).any(axis=1)
    return is_half


def _leading_place(magnitudes: FloatArray) -> IntArray:
    """The decimal place of each first digit: 1 for 0.25, 2 for 0.03, and 0 for zero."""
    return -np.floor(np.log10(np.where(magnitudes > 0, magnitudes, 1))).astype(np.int64)


def _last_place(magnitudes: FloatArray, leading: IntArray, digits: int, slack: float) -> tuple[IntArray, BoolArray]:
    """The place of each last non-zero digit, and for each row whether all its values have at most `digits` digits."""
    places = leading + digits - 1
    powers = _POWERS[places]
    whole = np.rint(magnitudes * powers)
    is_decimal = (np.abs(whole / powers - magnitudes) <= slack * magnitudes).all(axis=1)
    for zeros in (8, 4, 2, 1):
        shorter = whole / _POWERS[zeros]
        divides = shorter == np.rint(shorter)
        np.copyto(whole, shorter, where=divides)
        places -= zeros * divides
    return places.clip(min=0), is_decimal
