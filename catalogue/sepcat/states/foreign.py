"""Python objects as arrays. QuTiP and Qiskit objects are known by their methods, so neither is imported."""

import itertools
import operator
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from sepcat.arrays import Array
from sepcat.errors import InputError


@dataclass(frozen=True)
class Unwrapped:
    array: Array
    subsystems: tuple[int, ...] | None = None  # The object's own, when it has more than one.
    form: str | None = None


def unwrap(obj: Any, dims: tuple[int, ...] | None, source: str) -> Unwrapped:
    """`dims` are the caller's, which must agree with the object's own."""
    if isinstance(obj, str | os.PathLike):
        raise InputError(
            f"{source}: this {type(obj).__name__} is not an array of numbers. If it names a file, load it first, "
            "or read it with Catalogue.ingest or sepcat.formats.reading.read_states."
        )
    if isinstance(obj, list | tuple) or (isinstance(obj, np.ndarray) and obj.dtype == object and obj.ndim == 1):
        if any(_is_qutip(item) or _is_qiskit(item) for item in obj):
            return _stack([unwrap(item, dims, f"{source}[{place}]") for place, item in enumerate(obj)], source)
    elif _is_qutip(obj):
        return _from_qutip(obj, dims, source)
    elif _is_qiskit(obj):
        return _from_qiskit(obj, dims, source)
    return Unwrapped(_numbers(obj, source))


def _is_qutip(obj: Any) -> bool:
    return hasattr(obj, "full") and hasattr(obj, "isket")


def _is_qiskit(obj: Any) -> bool:
    return hasattr(obj, "reverse_qargs") and hasattr(obj, "purity")


def _numbers(obj: Any, source: str) -> Array:
    try:
        array = np.asarray(obj.toarray() if hasattr(obj, "toarray") else obj)
        if array.dtype == object and array.ndim:  # Fractions, SymPy numbers, or a column of arrays.
            array = np.array(array.tolist(), complex)
    except (TypeError, ValueError, OverflowError):
        array = np.array(None)
        if isinstance(obj, list | tuple) and len({getattr(item, "shape", None) for item in obj}) > 1:
            raise InputError(f"{source}: the states in this list differ in size. Pass each size on its own.") from None
    if array.dtype.kind not in "biufc" or array.ndim == 0:
        raise InputError(
            f"{source}: this {type(obj).__name__} is not a rectangular array of numbers. Pass a density matrix, a ket, "
            "a stack of either, or a QuTiP or Qiskit state."
        )
    return array


def _from_qutip(obj: Any, dims: tuple[int, ...] | None, source: str) -> Unwrapped:
    if not (obj.isket or obj.isbra or (obj.isoper and obj.dims[0] == obj.dims[1])):
        raise InputError(f"{source}: a Qobj of type {obj.type} and dims {obj.dims} is not a state. Pass a ket or oper.")
    state = obj.dag() if obj.isbra else obj
    own = tuple(int(size) for size in state.dims[0] if size > 1)
    # The caller may merge or divide neighbouring subsystems, as 2x4 does for 2x2x2.
    if dims is not None and not (_boundaries(dims) <= _boundaries(own) or _boundaries(own) <= _boundaries(dims)):
        raise InputError(f"{source}: dims {dims} contradict the Qobj's own, {own}. Leave dims out, or correct them.")
    array = state.full().ravel() if state.isket else state.full()
    return Unwrapped(array, own if len(own) > 1 else None, "kets" if state.isket else "matrices")


def _boundaries(subsystems: tuple[int, ...]) -> set[int]:
    return set(itertools.accumulate(subsystems, operator.mul))


def _from_qiskit(obj: Any, dims: tuple[int, ...] | None, source: str) -> Unwrapped:
    if not hasattr(obj, "to_dict") or not isinstance(obj.data, np.ndarray):
        raise InputError(f"{source}: a {type(obj).__name__} has no matrix. Pass a DensityMatrix or Statevector.")
    own = tuple(int(size) for size in obj.dims())
    if dims not in (None, own) and len(own) > 1:
        raise InputError(
            f"{source}: dims {dims} differ from the Qiskit object's own, {own}. Leave dims out and name its qubits "
            "in cut, or pass its .data to read the matrix as kron(A, B)."
        )
    # Qiskit puts subsystem 0 last in the Kronecker product.
    array = obj.reverse_qargs().data
    return Unwrapped(array, own if len(own) > 1 else None, "kets" if array.ndim == 1 else "matrices")


def _stack(items: list[Unwrapped], source: str) -> Unwrapped:
    """Kets that are listed among matrices become matrices."""
    arrays = [item.array for item in items]
    if any(array.ndim > 1 for array in arrays):
        arrays = [np.outer(array, array.conj()) if array.ndim == 1 else array for array in arrays]
    if len({(item.subsystems, array.shape) for item, array in zip(items, arrays, strict=True)}) > 1:
        raise InputError(f"{source}: the states in this list differ in their dims. Pass each kind on its own.")
    return Unwrapped(np.stack(arrays), items[0].subsystems, "kets" if arrays[0].ndim == 1 else "matrices")
