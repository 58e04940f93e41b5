"""Witnesses from PPT symmetric extensions (Doherty, Parrilo and Spedalieri, 2004)."""

import math
from dataclasses import dataclass

import numpy as np

from sepcat.arrays import ComplexArray
from sepcat.errors import InputError
from sepcat.proofs.entanglement.filters import Filtered, Party, on_supports
from sepcat.proofs.witness import Witness
from sepcat.states.dims import Dims

MAX_BYTES = 2**30
# Past this the monomials' weights span more than float64 can hold.
MAX_LEVEL = 32
# Imaginary parts below this are rounding. Ignoring a real one costs power, never correctness.
REAL_TOLERANCE = 1e-15


@dataclass(frozen=True)
class Cost:
    """Peak bytes, and the arithmetic of one iteration. A solve takes 5 to 20, and each filter 5 to 10 more."""

    memory: int
    work: int

    @property
    def fits(self) -> bool:
        return self.memory <= MAX_BYTES


def extension_cost(rho: ComplexArray, dims: Dims, level: int, party: Party = "b") -> Cost:
    """What `extension_witness` would need. Real states and singular marginals need less."""
    state = _prepared(rho, dims, level, party)
    return program_cost(state.dims, level, is_real(state.rho))


def extension_witness(
    rho: ComplexArray, dims: Dims, level: int = 2, party: Party = "b", *, margin: float | None = None
) -> Witness | None:
    """The witness from `level` copies of `party`, or None if that does not fit in memory or a marginal is pure.

    Without `margin` it is the one that tolerates the most white noise. With it the search stops once a witness has a
    larger margin. If the plain test has none, it goes on under a few local filters, which often detect more.
    """
    state = _prepared(rho, dims, level, party)
    real = is_real(state.rho)
    if min(state.dims) < 2 or not program_cost(state.dims, level, real).fits:
        return None
    # These load SciPy and numba, which most verdicts never need.
    from sepcat.proofs.entanglement.extension_search import first_with_margin, most_robust
    from sepcat.proofs.entanglement.moments import moment_program

    program = moment_program(state.dims, level, real)
    return most_robust(rho, state, program) if margin is None else first_with_margin(rho, state, program, margin)


def program_cost(dims: Dims, level: int, real: bool, transposes: bool = True) -> Cost:
    counts = [math.comb(dims.b + degree - 1, degree) for degree in range(level + 1)]
    sizes = [dims.a * counts[level - copies] * counts[copies] for copies in range(level + 1 if transposes else 1)]
    parts = 1 if real else 2
    variables = parts * (sizes[0] ** 2 - dims.n**2) // 2 + sizes[0]
    entries = sum(size**2 for size in sizes)
    newton_matrix, marginal_maps, block_copies = variables**2, 5 * (dims.b * counts[level]) ** 2, 32 * parts * entries
    factorisation, assembly = variables**3 // 3, parts**2 * sum(size**4 for size in sizes)
    return Cost(8 * (newton_matrix + marginal_maps + block_copies), factorisation + assembly + 50 * variables * entries)


def is_real(rho: ComplexArray) -> bool:
    return bool(np.abs(rho.imag).max() <= REAL_TOLERANCE)


def _prepared(rho: ComplexArray, dims: Dims, level: int, party: Party) -> Filtered:
    if not 2 <= level <= MAX_LEVEL:
        raise InputError(f"an extension's level must be from 2 to {MAX_LEVEL}, not {level}.")
    if party not in ("a", "b"):
        raise InputError(f"the extended party must be 'a' or 'b', not {party!r}.")
    return on_supports(rho, dims, party)
