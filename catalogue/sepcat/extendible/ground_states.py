"""The ground state of (H_AB1 + ... + H_ABk) / k, reduced to A and one copy of B."""

import numpy as np
from scipy.linalg import lapack
from scipy.sparse.linalg import LinearOperator, eigsh

from sepcat.arrays import ComplexArray
from sepcat.states.dims import Dims
from sepcat.states.sampling import random_kets

# Halvings that take an interval of width 3 down to rounding.
BISECTIONS = 50
# With the shift that close to the ground energy, each of these gains about ten digits.
INVERSE_ITERATIONS = 3
# Lanczos needs more rows than vectors, and is no quicker than a dense solver below this.
DENSE_UP_TO = 64
# On the residual. The energy's error is about its square.
LANCZOS_TOLERANCE = 1e-10


def spin_block_marginal(operator: ComplexArray, dims: Dims, k: int) -> ComplexArray:
    """For a qubit B and an operator of norm at most 1, in time linear in k.

    A qubit's extension can always be taken in the symmetric subspace. There, with j copies in |1>, the Hamiltonian
    couples j to its neighbours only, so it is banded.
    """
    a = dims.a
    ones = np.arange(k + 1) / k
    hopping = np.sqrt(ones[1:] * (1 - ones[:-1]))
    terms = operator.reshape(a, 2, a, 2)
    # columns[j, :, i] is column (j, i) of the Hamiltonian, from row (j, 0) down.
    columns = np.zeros((k + 1, 3 * a, a), complex)
    columns[:, :a] = np.multiply.outer(1 - ones, terms[:, 0, :, 0]) + np.multiply.outer(ones, terms[:, 1, :, 1])
    columns[:-1, a : 2 * a] = np.multiply.outer(hopping, terms[:, 1, :, 0])
    level = np.arange(a)[:, None]
    band = columns[:, level + np.arange(2 * a), level].reshape(-1, 2 * a).T

    ket = _banded_ground_state(band).reshape(k + 1, a)
    marginal = np.empty((a, 2, a, 2), complex)
    marginal[:, 0, :, 0] = (ket.T * (1 - ones)) @ ket.conj()
    marginal[:, 1, :, 1] = (ket.T * ones) @ ket.conj()
    marginal[:, 1, :, 0] = (ket[1:].T * hopping) @ ket[:-1].conj()
    marginal[:, 0, :, 1] = marginal[:, 1, :, 0].conj().T
    return marginal.reshape(dims.n, dims.n)


def full_space_marginal(operator: ComplexArray, dims: Dims, k: int) -> ComplexArray:
    """For any B and an operator of norm at most 1, by Lanczos on all dA dB^k amplitudes."""
    size = dims.a * dims.b**k
    # A negative spectrum keeps the ground state away from zero, where a relative tolerance has no meaning.
    term = (operator - 2 * np.eye(dims.n)) / k

    def pair_first(ket: ComplexArray, copy: int) -> ComplexArray:
        return ket.reshape(dims.a, dims.b**copy, dims.b, -1).swapaxes(1, 2).reshape(dims.n, -1)

    def apply(ket: ComplexArray) -> ComplexArray:
        result = np.zeros(size, complex)
        for copy in range(k):
            acted = (term @ pair_first(ket, copy)).reshape(dims.a, dims.b, dims.b**copy, -1)
            result += acted.swapaxes(1, 2).ravel()
        return result

    if size <= DENSE_UP_TO:
        ket = np.linalg.eigh(np.column_stack([apply(unit) for unit in np.eye(size, dtype=complex)]))[1][:, 0]
    else:
        start = random_kets(np.random.default_rng(0), 1, size)[0]
        hamiltonian = LinearOperator((size, size), matvec=apply, dtype=complex)
        ket = eigsh(hamiltonian, k=1, which="SA", v0=start, tol=LANCZOS_TOLERANCE)[1][:, 0]
    # A degenerate ground state need not treat the copies alike, but its average over their orders does.
    pairs = (pair_first(ket, copy) for copy in range(k))
    return np.mean([pair @ pair.conj().T for pair in pairs], axis=0)


def _banded_ground_state(band: ComplexArray) -> ComplexArray:
    """`band` is LAPACK's lower band storage. H - s I has a Cholesky factor just when s is below the ground energy."""

    def factorise(shift: float) -> tuple[ComplexArray, int]:
        shifted = band.copy(order="F")
        shifted[0] -= shift
        return lapack.zpbtrf(shifted, lower=True, overwrite_ab=True)

    below, above = -2.0, 1.0
    for _ in range(BISECTIONS):
        middle = (below + above) / 2
        below, above = (below, middle) if factorise(middle)[1] else (middle, above)
    factor = factorise(below)[0]
    ket = random_kets(np.random.default_rng(0), 1, band.shape[1])[0]
    for _ in range(INVERSE_ITERATIONS):
        ket = lapack.zpbtrs(factor, ket, lower=True)[0]
        ket /= np.linalg.norm(ket)
    return ket
