"""The named arrays in a file, and which of them holds the states."""

import itertools
import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from sepcat.arrays import Array
from sepcat.errors import InputError
from sepcat.formats.limits import check_loaded_size
from sepcat.formats.options import ReadOptions
from sepcat.states.layout import Sliceable, join_parts, possible_layouts

Variables = dict[str, Sliceable]

_IMAGINARY_NAME = {
    "real": "imag",
    "re": "im",
    "Real": "Imag",
    "Re": "Im",
    "REAL": "IMAG",
    "RE": "IM",
    "r": "i",
    "R": "I",
}
_REAL_NAME = re.compile(r"(?<![A-Za-z])(real|re|REAL|RE)(?![A-Za-z])|(Real|Re)(?![a-z])")
# `rho_r` and `rho_i` may as well be a reconstructed and an ideal state, so these names pair only if the numbers do.
_DOUBTFUL_REAL_NAME = re.compile(r"(real|re|r|R)$|^[rR](?=_)")


@dataclass(frozen=True)
class LazyArray:
    """An array that is read a slice at a time."""

    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[tuple[slice, ...]], Array]

    def __getitem__(self, slices: tuple[slice, ...]) -> Array:
        return self.read(slices)


def load(variable: Sliceable, source: str) -> Array:
    check_loaded_size(math.prod(variable.shape) * variable.dtype.itemsize, source)
    return np.asarray(variable[(slice(None),) * len(variable.shape)])


def is_numeric(variable: Sliceable) -> bool:
    return variable.dtype.kind in "biufc"


def joined(real: Sliceable, imaginary: Sliceable) -> Sliceable:
    if isinstance(real, np.ndarray) and isinstance(imaginary, np.ndarray):
        return join_parts(real, imaginary)
    return LazyArray(real.shape, np.dtype(complex), lambda slices: join_parts(real[slices], imaginary[slices]))


def are_parts(real: Sliceable, imaginary: Sliceable) -> bool:
    return real.shape == imaginary.shape and {real.dtype.kind, imaginary.dtype.kind} <= set("biuf")


def with_parts_joined(variables: Variables) -> Variables:
    """`rho_real` and `rho_imag` become `rho`, so that a real part is never taken for the state."""
    result = dict(variables)
    for pattern, name in itertools.product((_REAL_NAME, _DOUBTFUL_REAL_NAME), variables):
        partner = pattern.sub(lambda word: _IMAGINARY_NAME[word[0]], name)
        if partner != name and {name, partner} <= result.keys() and are_parts(result[name], result[partner]):
            both = joined(result[name], result[partner])
            if pattern is _REAL_NAME or any(layout.fit() for layout in possible_layouts(both, None, None, None)):
                whole = pattern.sub("", name).strip("_./ ") or "rho"
                result[f"{name}+{partner}" if whole in result else whole] = both
                del result[name], result[partner]
    return result


def named(variables: Variables, name: str, source: str) -> Sliceable:
    if name.lstrip("/") not in variables:
        raise InputError(
            f"{source}: there is no variable or column {name!r}. It holds {listing(variables, variables)}."
        )
    return variables[name.lstrip("/")]


def listing(variables: Variables, names: Iterable[str]) -> str:
    entries = [f"{name} {variables[name].shape}" for name in names]
    return ", ".join(entries[:20] + [f"and {len(entries) - 20} more"] * (len(entries) > 20)) or "nothing"


def choose_variable(variables: Variables, size: int | None, options: ReadOptions, source: str) -> str:
    """The name that the user gave, or the only one that could be meant."""
    if options.variable is not None:
        if not is_numeric(named(variables, options.variable, source)):
            raise InputError(f"{source}: the variable {options.variable!r} is not an array of numbers.")
        return options.variable.lstrip("/")
    numeric = [name for name, variable in variables.items() if is_numeric(variable) and name != options.labels]
    if not numeric:
        raise InputError(f"{source}: there is no array of numbers in this file. Save the matrix as a plain array.")
    if len(numeric) == 1:
        return numeric[0]
    candidates = [name for name in numeric if _could_be_states(variables[name], size, options)]
    if len(candidates) == 1:
        return candidates[0]
    if candidates:
        raise InputError(
            f"{source}: several variables could hold the states: {listing(variables, candidates)}. Pass --variable."
        )
    # With no candidate, the reason that the largest array does not fit is the most useful thing to say.
    largest = max(numeric, key=lambda name: math.prod(variables[name].shape))
    if not possible_layouts(variables[largest], size, options.stated_form, options.index_axis):
        return largest
    raise InputError(
        f"{source}: no variable looks like states: {listing(variables, numeric)}. Pass --variable, "
        "and for Gell-Mann rows also --ordering."
    )


def _could_be_states(variable: Sliceable, size: int | None, options: ReadOptions) -> bool:
    """Any square matrix could be meant, but a list of numbers only if it has unit length."""
    layouts = possible_layouts(variable, size, options.stated_form, options.index_axis)
    return any((layout.form == "matrices" and layout.array is variable) or layout.fit() for layout in layouts)
