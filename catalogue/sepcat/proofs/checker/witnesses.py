"""Confirms that a witness is non-negative on product states, in plain NumPy and with no solver's code.

Each kind of proof gives a matrix that is non-negative on product states by construction, whatever numbers the proof
holds. The witness is compared with that matrix, and the difference and the rounding are charged to it.
"""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sepcat.arrays import Array

Proof = Mapping[str, Any]

# The error of a product, sum or factorisation of matrices, relative to their norms, for each of their rows.
ROUNDING = 4 * np.finfo(float).eps
# An honest proof leaves only rounding unexplained. This is half the least margin that counts as entangled.
MAX_SLACK = 1e-10
# Norms in this range neither overflow nor vanish in the products below.
LARGEST_ENTRY = 1e30
SMALLEST_NORM = 1e-30
# Limits on an extension's proof, far past what can be solved, so that a small file cannot ask for endless work.
MAX_LEVEL = 64
MAX_BLOCK_ENTRIES = 10**7


def check_witness(method: str, witness: Array, proof: Proof, dims: tuple[int, int]) -> float:
    """The slack s >= 0 for which <ab|W|ab> >= -s |W| is proved on all unit product kets, with the Frobenius norm.

    Raises ValueError, with the reason, when the input is malformed or the proof is not one for this witness.
    """
    if not isinstance(method, str) or method not in _FLOORS:
        raise ValueError(f"{method!r} is not a kind of witness")
    if not isinstance(proof, Mapping):
        raise ValueError("the proof is not a set of named arrays")
    a, b = dims
    matrix = _array({"witness": witness}, "witness", a * b, a * b)
    norm = _norm(matrix)
    if norm < SMALLEST_NORM:
        raise ValueError("the witness is zero")
    if _norm(matrix - matrix.conj().T) > ROUNDING * norm:
        raise ValueError("the witness is not Hermitian")
    with np.errstate(over="ignore", invalid="ignore"):
        slack = -_FLOORS[method](matrix, proof, a, b) / norm
    if not slack <= MAX_SLACK:
        raise ValueError(f"the {method} proof lets the witness reach {-slack:.3g} of its norm on a product state")
    return max(0.0, slack)


def _ppt_floor(witness: Array, proof: Proof, a: int, b: int) -> float:
    """On |x, y> the partial transpose of |v><v| has the value |<v|x, conj y>|^2."""
    ket = _array(proof, "ket", a * b).reshape(a, b)
    model = np.einsum("il,kj->ijkl", ket, ket.conj()).reshape(a * b, a * b)
    return _floor_beside(witness, model, _norm(model))


def _realignment_floor(witness: Array, proof: Proof, a: int, b: int) -> float:
    """A pure product state realigns to u v^T with unit u and v, so no K exceeds its realigned norm there."""
    offset = float(_array(proof, "offset").real)
    rest = offset * np.eye(a * b) - witness
    return offset - _realigned_norm(rest, a, b) - ROUNDING * a * b * max(abs(offset), _norm(rest))


def _covariance_core(proof: Proof, a: int, b: int) -> tuple[Array, float]:
    """A K that is traceless on both parties sees only a pure state's traceless part, of squared norm 1 - 1/d."""
    given = _array(proof, "correlations", a * b, a * b)
    blocks = given.reshape(a, b, a, b)
    blocks = blocks - np.einsum("imkm,jl->ijkl", blocks, np.eye(b) / b)
    blocks = blocks - np.einsum("mjml,ik->ijkl", blocks, np.eye(a) / a)
    bound = _realigned_norm(blocks, a, b) * math.sqrt((1 - 1 / a) * (1 - 1 / b))
    return bound * np.eye(a * b) - blocks.reshape(a * b, a * b), _norm(given)


def _breuer_hall_core(proof: Proof, a: int, b: int) -> tuple[Array, float]:
    """For antisymmetric U, y and U conj(y) are orthogonal, so their projectors sum to at most |y|^2 I if |U| <= 1."""
    ket = _array(proof, "ket", a * b).reshape(a, b)
    given = _array(proof, "unitary", b, b)
    unitary = (given - given.T) / 2
    unitary /= max(1.0, float(np.linalg.norm(unitary, 2)))
    core = (
        np.einsum("ik,jl->ijkl", ket @ ket.conj().T, np.eye(b))
        - np.einsum("ij,kl->ijkl", ket, ket.conj())
        - np.einsum("il,kj->ijkl", ket @ unitary.conj().T, ket.conj() @ unitary.T)
    )
    return core.reshape(a * b, a * b), _norm(ket) ** 2


def _extension_core(proof: Proof, a: int, b: int) -> tuple[Array, float]:
    """<x, y|core|x, y> |y|^(2k - 2) is a sum of squared moduli of polynomials in x, y and conj(y).

    The proof holds those with conj(y) in them. What remains must be a positive form in the monomials x_i y^m.
    """
    core = _array(proof, "core", a * b, a * b)
    level = _whole_number(proof, "level", 1, MAX_LEVEL)
    counts = [math.comb(b + degree - 1, degree) for degree in range(level + 1)]
    sizes = [a * counts[level - conjugated] * counts[conjugated] for conjugated in range(level + 1)]
    if sum(size**2 for size in sizes) > MAX_BLOCK_ENTRIES:
        raise ValueError(f"an extension of level {level} is too large to check")
    monomials = [list(itertools.combinations_with_replacement(range(b), degree)) for degree in range(level + 1)]
    place = {monomial: index for index, monomial in enumerate(monomials[level])}

    def times(first: tuple[int, ...], second: tuple[int, ...]) -> int:
        return place[tuple(sorted(first + second))]

    # form[m, m', i, i'] multiplies conj(x_i y^m) x_i' y^m'. `mass` adds up the size of what went into each entry.
    form = np.zeros((counts[level], counts[level], a, a), complex)
    mass = np.zeros(form.shape)
    blocks = core.reshape(a, b, a, b).transpose(1, 3, 0, 2)
    for rest in monomials[level - 1]:
        raised = [times(rest, (letter,)) for letter in range(b)]
        form[np.ix_(raised, raised)] += _orderings(rest) * blocks
        mass[np.ix_(raised, raised)] += _orderings(rest) * np.abs(blocks)
    for conjugated in range(1, level + 1):
        plain, barred = monomials[level - conjugated], monomials[conjugated]
        factor = _array(proof, f"squares_{conjugated}", sizes[conjugated], None)
        shape = (a, len(plain), len(barred)) * 2
        product = np.array([[times(first, second) for second in barred] for first in plain])
        where = (product[:, None, None, :], product.T[None, :, :, None])
        np.subtract.at(form, where, (factor @ factor.conj().T).reshape(shape).transpose(1, 2, 4, 5, 0, 3))
        np.add.at(mass, where, (np.abs(factor) @ np.abs(factor).T).reshape(shape).transpose(1, 2, 4, 5, 0, 3))
    # For unit x and y, the monomials make a unit vector once each is multiplied by the root of its orderings.
    roots = np.sqrt([_orderings(monomial) for monomial in monomials[level]])
    weights = np.outer(roots, roots)[:, :, None, None]
    remainder = (form / weights).transpose(2, 0, 3, 1).reshape(sizes[0], sizes[0])
    lowest = np.linalg.eigvalsh((remainder + remainder.conj().T) / 2)[0]
    shortfall = max(0.0, ROUNDING * max(sizes) * _norm(mass / weights) - lowest)
    return core + shortfall * np.eye(a * b), _norm(core)


def _filtered(build_core: Callable[[Proof, int, int], tuple[Array, float]]) -> Callable[..., float]:
    """Local filters take product kets to product kets, so F^H core F is a witness whenever the core is.

    `build_core` also gives the norm of the terms that it summed.
    """

    def floor(witness: Array, proof: Proof, a: int, b: int) -> float:
        if _whole_number(proof, "party", 0, 1) == 0:
            witness = witness.reshape(a, b, a, b).transpose(1, 0, 3, 2).reshape(a * b, a * b)
            a, b = b, a
        filter_a, filter_b = _array(proof, "filter_a", None, a), _array(proof, "filter_b", None, b)
        core, terms = build_core(proof, len(filter_a), len(filter_b))
        both = np.kron(filter_a, filter_b)
        # Rounding errors need not cancel as the entries do, so they grow by the norm of the moduli.
        gain = float(np.linalg.norm(np.abs(filter_a), 2) * np.linalg.norm(np.abs(filter_b), 2)) ** 2
        return _floor_beside(witness, both.conj().T @ core @ both, gain * max(terms, _norm(core)))

    return floor


def _floor_beside(witness: Array, model: Array, scale: float) -> float:
    """The least that the witness can be on a unit ket where `model`, built from terms of norm `scale`, is >= 0."""
    size = len(witness)
    leftover = witness - model
    shift = float(np.trace(leftover).real) / size
    return shift - _norm(leftover - shift * np.eye(size)) - ROUNDING * size * max(scale, _norm(witness))


def _realigned_norm(matrix: Array, a: int, b: int) -> float:
    return float(np.linalg.norm(matrix.reshape(a, b, a, b).swapaxes(1, 2).reshape(a * a, b * b), 2))


def _orderings(monomial: tuple[int, ...]) -> float:
    return math.factorial(len(monomial)) / math.prod(map(math.factorial, Counter(monomial).values()))


def _norm(array: Array) -> float:
    return float(np.linalg.norm(array))


def _array(proof: Proof, name: str, *shape: int | None) -> Array:
    """A finite complex array. A length given as None may be anything from 1 to the other length."""
    if name not in proof:
        raise ValueError(f"the proof lacks {name}")
    array = np.asarray(proof[name])
    if array.dtype.kind not in "iufc":
        raise ValueError(f"{name} does not hold numbers")
    longest = max(filter(None, shape), default=0)
    if array.ndim != len(shape) or not all(
        1 <= length <= longest if wanted is None else length == wanted
        for length, wanted in zip(array.shape, shape, strict=True)
    ):
        raise ValueError(f"{name} has shape {array.shape}, which does not fit the dims")
    array = array.astype(complex)
    if not (np.abs(array) <= LARGEST_ENTRY).all():
        raise ValueError(f"{name} has an entry that is not finite, or is too large")
    return array


def _whole_number(proof: Proof, name: str, low: int, high: int) -> int:
    value = _array(proof, name).item()
    if value not in range(low, high + 1):
        raise ValueError(f"{name} must be a whole number from {low} to {high}")
    return int(value.real)


_FLOORS: dict[str, Callable[[Array, Proof, int, int], float]] = {
    "ppt": _ppt_floor,
    "realignment": _realignment_floor,
    "covariance": _filtered(_covariance_core),
    "breuer-hall": _filtered(_breuer_hall_core),
    "extension": _filtered(_extension_core),
}
WITNESS_METHODS = tuple(_FLOORS)
