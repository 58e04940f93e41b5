"""The critical point from below.

Minimise tr(sigma) over sums of product terms whose traceless part is that of rho: then sigma / tr(sigma) lies on the ray
from I/n through rho, as far out as it can. The constraint is met by an augmented Lagrangian.
"""

import math

import numpy as np

from sepcat.arrays import ComplexArray
from sepcat.proofs.certificates import Decomposition
from sepcat.proofs.separability.levenberg import fit
from sepcat.proofs.separability.newton import Descent
from sepcat.proofs.separability.terms import Terms, ample_terms, generator_for, product_coordinates
from sepcat.states.algebra import ball_radius
from sepcat.states.dims import Dims

T = dict(first=1e-1, last=1e-5, shrink=0.1, terms=1.5, inner=0.1, damping=1.0, tol=1e-10, cap=15)
LOG = []


def ascend(
    rho: ComplexArray, dims: Dims, steps: int, enough: float = math.inf, attempt: int = 0
) -> Decomposition | None:
    """A decomposition of the highest visibility that `steps` steps reach, or of the first that reaches `enough`."""
    identity = np.eye(dims.n, dtype=complex)
    direction = rho - np.trace(rho).real / dims.n * identity
    # At this scale the least trace is about 1, whatever the state's distance from I/n.
    scale = dims.n * -np.linalg.eigvalsh(direction)[0]
    if not scale > 0:
        return None
    rng = generator_for(rho, 2 + attempt)
    trace = product_coordinates(identity, dims).ravel()
    start = Terms.random(rng, int(T["terms"] * ample_terms(dims)), dims)
    target = product_coordinates(direction / scale + identity / dims.n, dims)
    descent = Descent(
        dims, Descent.rows_of(start), target, trace.copy(), trace / math.sqrt(dims.n), T["first"], T["damping"]
    )
    best, best_terms = math.inf, start
    waited = 0
    for step in range(steps):
        promised = descent.step()
        mismatch = descent.evaluate(descent.rows)[1]
        error = float(np.linalg.norm(mismatch))
        gauge = float((np.linalg.norm(descent.terms.kets_a, axis=1) ** 4).sum()) + error / ball_radius(dims.n)
        if gauge < best:
            best, best_terms = gauge, descent.terms
        if best * scale * enough <= 1 or (error < T["tol"] and promised < T["tol"]):
            break
        waited += 1
        if promised < max(T["inner"] * error**2 / descent.penalty, 1e-14) or waited >= T["cap"]:
            descent.cost = descent.cost + mismatch / descent.penalty
            descent.penalty = max(T["last"], descent.penalty * T["shrink"])
            waited = 0
    LOG.append(step)
    return _completed(rho, best_terms.scaled(scale), rng)


def _completed(rho: ComplexArray, terms: Terms, rng: np.random.Generator) -> Decomposition | None:
    """Add the least white noise that takes what the terms miss into the separable ball, and decompose that too."""
    dims = terms.dims
    identity = np.eye(dims.n)
    missed = rho - terms.matrix()
    missed_trace = np.trace(missed).real
    missed -= missed_trace / dims.n * identity
    noise = float(np.linalg.norm(missed)) / ball_radius(dims.n) + np.finfo(float).eps
    rest = fit(missed / noise + identity / dims.n, Terms.random(rng, ample_terms(dims), dims), 60, 8)
    # terms + noise * rest = rho + (noise - missed_trace) I/n
    inverse = 1 + noise - missed_trace
    if not (rest.accepted and inverse > 0):
        return None
    return terms.joined(rest.terms.scaled(noise)).scaled(1 / inverse).decomposition(1 / inverse)
