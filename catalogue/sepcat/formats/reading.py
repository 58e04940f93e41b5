"""States from files, a validated block at a time."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from sepcat.arrays import Array
from sepcat.errors import InputError
from sepcat.formats.exports import array_records, is_export, read_export
from sepcat.formats.labels import interpret_labels
from sepcat.formats.locating import Located, locate
from sepcat.formats.opening import open_variables, streamed_records
from sepcat.formats.options import ReadOptions
from sepcat.formats.variables import (
    Variables,
    are_parts,
    choose_variable,
    is_numeric,
    joined,
    load,
    named,
    with_parts_joined,
)
from sepcat.states.batch import StateBatch
from sepcat.states.cuts import only_split, plan_cuts
from sepcat.states.dims import parse_subsystems
from sepcat.states.intake import Intake, OnInvalid, check_block, stated_uncertainty
from sepcat.states.layout import PLAUSIBLE, Sliceable, find_layout


def read_states(
    path: str | Path, options: ReadOptions | None = None, on_invalid: OnInvalid | None = None
) -> Iterator[StateBatch]:
    """Read a file, a folder, an archive, or standard input as "-".

    No batch is empty. With `cut="all"` each block comes once for every cut. An error can follow some batches. With
    `skip_invalid`, each bad state is reported to `on_invalid` and left out.
    """
    options = options or ReadOptions()
    report = (on_invalid or (lambda _: None)) if options.skip_invalid else None
    found = False
    with closing(locate(path)) as files:
        for number, file in enumerate(files):
            if number and options.imag:
                raise InputError(f"{path}: --imag goes with one file, and this holds several. Read them one by one.")
            for batch in filter(len, _read_file(file, options, report)):
                found = True
                yield batch
    if not found:
        raise InputError(f"{path}: this holds no valid state.")


def _read_file(file: Located, options: ReadOptions, report: OnInvalid | None) -> Iterator[StateBatch]:
    if (records := streamed_records(file)) is not None:
        yield from read_export(records, options, report, file.source)
        return
    with open_variables(file, options) as variables:
        if is_export(variables) and options.variable in (None, "rho"):
            yield from read_export(array_records(variables, options.labels, file.source), options, report, file.source)
        else:
            yield from _read_variables(with_parts_joined(variables), options, report, file.source)


def _read_variables(
    variables: Variables, options: ReadOptions, report: OnInvalid | None, source: str
) -> Iterator[StateBatch]:
    subsystems = stated_subsystems(variables, options, source)
    size = math.prod(subsystems) if subsystems else None
    name = choose_variable(variables, size, options, source)
    if options.variable or sum(len(variable.shape) > 1 for variable in variables.values()) > 1:
        source = f"{source}:{name}"
    with ExitStack() as stack:
        array = variables[name]
        if options.imag:
            array = _with_imaginary(array, name, options, stack, source)
        layout = find_layout(array, size, options.stated_form, options.index_axis, source)
        plan = plan_cuts(subsystems or only_split(layout.size, source), options.cut, options.traced)
        uncertainty = stated_uncertainty(options.uncertainty, options.exact)
        intake = Intake(source, plan, uncertainty, options.repair, report, single=layout.count == 1)
        labels = _labels(variables, layout.count, options, source)
        start = 0
        for block in layout.blocks():
            if start == 0 and layout.form == "matrices":
                _refuse_imaginary_parts(block, source)
            checked = check_block(block, layout.form, options.repair, options.ordering, options.scale)
            for batch in intake.admit(checked, np.arange(start, start + len(block))):
                yield batch if labels is None else replace(batch, labels=labels[batch.index].tolist())
            start += len(block)


def _refuse_imaginary_parts(matrices: Array, source: str) -> None:
    """Skipping such a file would leave the real part to pass for the state, which it makes less entangled."""
    with np.errstate(all="ignore"):
        real = matrices.real.astype(float)
        antisymmetric = np.abs(real + real.swapaxes(1, 2)).max() < PLAUSIBLE * np.abs(real).max()
    if antisymmetric:
        raise InputError(
            f"{source}: this is antisymmetric, as the imaginary part of a state is. Give the file of the real part "
            "alone, and this one as --imag."
        )


def stated_subsystems(variables: Variables, options: ReadOptions, source: str) -> tuple[int, ...] | None:
    """From --dims, or else from a variable named `dims` that lists them."""
    if options.dims is not None:
        return parse_subsystems(options.dims)
    if "dims" not in variables or not 0 < math.prod(variables["dims"].shape) <= 10:
        return None
    own = load(variables["dims"], source).squeeze()
    if own.ndim == 0 and not is_numeric(own):
        return parse_subsystems(str(own))
    is_list = own.ndim == 1 and own.dtype.kind in "iuf" and all(size in range(2, 1025) for size in own.tolist())
    return parse_subsystems(own.astype(int).tolist()) if is_list else None


def _with_imaginary(real: Sliceable, name: str, options: ReadOptions, stack: ExitStack, source: str) -> Sliceable:
    assert options.imag
    file = next(stack.enter_context(closing(locate(options.imag))))
    plain = ReadOptions(form=options.form)
    variables = stack.enter_context(open_variables(file, plain))
    imaginary = variables[name if name in variables else choose_variable(variables, None, plain, file.source)]
    if not are_parts(real, imaginary):
        raise InputError(
            f"{source} has shape {real.shape} and {file.source} has shape {imaginary.shape}. "
            "With --imag, both must be real and of one shape."
        )
    return joined(real, imaginary)


def _labels(variables: Variables, count: int, options: ReadOptions, source: str) -> Array | None:
    if options.labels is None:
        return None
    values = load(named(variables, options.labels, source), source)
    if values.size != count:
        raise InputError(f"{source}: {options.labels} holds {values.size} labels for {count} states. Check --labels.")
    return interpret_labels(values, options.label_values, source)
