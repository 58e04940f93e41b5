"""Finds a state as an explicit mixture of product states."""

import numpy as np

from sepcat.arrays import ComplexArray
from sepcat.errors import InputError
from sepcat.proofs.budgets import BUDGETS, Budget
from sepcat.proofs.certificates import Decomposition
from sepcat.proofs.separability.closed_forms import classical_fit
from sepcat.proofs.separability.levenberg import fit
from sepcat.proofs.separability.terms import Fit, Terms, ample_terms, generator_for
from sepcat.states.algebra import with_white_noise
from sepcat.states.dims import Dims
from sepcat.verdicts import Effort


def decompose(
    rho: ComplexArray, dims: Dims, visibility: float = 1.0, effort: Effort = Effort.NORMAL
) -> Decomposition | None:
    target, budget = with_white_noise(rho, visibility), BUDGETS[effort]
    found = first_fit(target, dims, budget)
    if not found.accepted:
        found = further_fit(target, dims, budget)
    return found.terms.decomposition(visibility) if found.accepted else None


def decompose_separable(rho: ComplexArray, dims: Dims, visibility: float) -> Decomposition:
    found = decompose(rho, dims, visibility, Effort.MAX)
    if found is None:
        raise InputError("no decomposition was found.")
    return found


def first_fit(rho: ComplexArray, dims: Dims, budget: Budget) -> Fit:
    if dims.n > budget.fit_size:
        return classical_fit(rho, dims)
    return fit(rho, Terms.random(generator_for(rho), ample_terms(dims), dims), 60, 8)


def further_fit(rho: ComplexArray, dims: Dims, budget: Budget) -> Fit:
    best = classical_fit(rho, dims)
    rng = generator_for(rho, 1)
    rank = int(np.linalg.matrix_rank(rho, 1e-12))
    for count in [rank, rank, 2 * ample_terms(dims)] * budget.restarts * (dims.n <= budget.fit_size):
        if not best.accepted:
            best = min(best, fit(rho, Terms.random(rng, count, dims), 200, 20), key=lambda found: found.error)
    return best


def warm_up() -> None:
    """Compile the kernel, so that workers started afterwards find it cached."""
    decompose(np.eye(4, dtype=complex) / 4, Dims(2, 2))
