"""Random states (Appendix C) and random pure product states (Appendix D)."""

import numpy as np

from sepcat.arrays import ComplexArray
from sepcat.errors import InputError
from sepcat.states.algebra import dagger, hermitian_part, min_pt_eigenvalue
from sepcat.states.dims import Dims
from sepcat.states.measures import Measure

Seed = int | list[int] | np.random.Generator


def gaussian(rng: np.random.Generator, *shape: int) -> ComplexArray:
    return rng.standard_normal((*shape, 2)).view(complex)[..., 0]


def random_kets(rng: np.random.Generator, count: int, size: int) -> ComplexArray:
    """Haar-random unit vectors, one a row."""
    kets = gaussian(rng, count, size)
    return kets / np.linalg.norm(kets, axis=1, keepdims=True)


def random_unitaries(rng: np.random.Generator, count: int, size: int) -> ComplexArray:
    """Haar-random unitaries, of shape (count, size, size)."""
    q, r = np.linalg.qr(gaussian(rng, count, size, size))
    return q * np.sign(np.diagonal(r, axis1=1, axis2=2))[:, None, :]


def random_states(
    dims: Dims,
    count: int,
    seed: Seed,
    *,
    measure: Measure = Measure.DIRICHLET,
    exponent: float = 0.5,
    ppt: bool = False,
) -> ComplexArray:
    """Density matrices of shape (count, n, n). `exponent` is the paper's lambda."""
    if not exponent < 1:
        raise InputError("lambda must be below 1.")
    rng = np.random.default_rng(seed)
    found: list[ComplexArray] = []
    while sum(map(len, found)) < count:
        draws = 4096 if ppt else count
        factor = gaussian(rng, draws, dims.n, dims.n)
        if measure == Measure.DIRICHLET:
            spectra = rng.dirichlet(np.full(dims.n, 1 - exponent), draws)
            factor = random_unitaries(rng, draws, dims.n) * np.sqrt(spectra)[:, None, :]
        elif measure == Measure.BURES:
            factor = factor + random_unitaries(rng, draws, dims.n) @ factor
        rho = hermitian_part(factor @ dagger(factor))
        rho /= np.einsum("kii->k", rho).real[:, None, None]
        found.append(rho[min_pt_eigenvalue(rho, dims) >= 0] if ppt else rho)
    return np.concatenate(found)[:count]
