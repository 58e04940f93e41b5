"""The shape of the semidefinite program for symmetric extensions, in moment coordinates.

A separable state is an average over unit kets x and y. Its level-k extension is the matrix of moments

    M[(i, m), (i', m')] = average of x_i y^m conj(x_i' y^m'),

where m and m' are monomials of degree k. The moment matrix of the monomials x_i y^m conj(y^c), with c of degree l, is
positive too, and is the partial transpose of l copies of B. In these coordinates its entries are just entries of M, so
each block of the program is an array of indices.
"""

import itertools
import math
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import sparse

from sepcat.arrays import Array, FloatArray, IntArray
from sepcat.states.algebra import realign
from sepcat.states.dims import Dims

Monomial = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class MomentProgram:
    """Maximise v[0] such that every block of `extend(rho) + step(v)` is positive semidefinite.

    v[0] takes that multiple of the identity off the marginal, and the other variables leave the marginal alone.
    """

    dims: Dims
    level: int
    real: bool
    blocks: list[IntArray]  # Block l is M.flat[blocks[l]].
    orderings: FloatArray  # For each row of M, the number of ways to order its monomial.
    marginal: FloatArray  # Takes party B's part of a moment matrix to its part of the state.
    right_inverse: FloatArray  # Of `marginal`, with the least norm.
    noise: FloatArray  # The moments of Haar-random kets, scaled so that the marginal is the identity.
    basis: sparse.csr_array  # From variables to the entries of M, with real and imaginary parts interleaved.
    cobasis: sparse.csr_array  # Its transpose.
    gather: sparse.csr_array  # Adds up the entries of all the blocks that are the same entry of M.

    @property
    def size(self) -> int:
        return len(self.orderings)

    @property
    def dtype(self) -> type:
        return np.float64 if self.real else np.complex128

    def split(self, moments: Array) -> list[Array]:
        return [moments.take(block) for block in self.blocks]

    def fold(self, blocks: list[Array]) -> Array:
        """The adjoint of `split`."""
        return (self.gather @ np.concatenate([block.ravel() for block in blocks])).reshape(self.size, self.size)

    def step(self, variables: FloatArray) -> Array:
        return (self.basis @ variables).view(self.dtype).reshape(self.size, self.size)

    def gradient(self, form: Array) -> FloatArray:
        """The adjoint of `step`."""
        return self.cobasis @ form.ravel().view(np.float64)

    def extend(self, rho: Array) -> Array:
        """Some Hermitian matrix of moments whose marginal is `rho`."""
        return self._on_party_b(self.right_inverse, rho.real if self.real else rho)

    def lift(self, witness: Array) -> Array:
        """The form in the monomials x_i y^m that equals <x, y|witness|x, y> on unit kets."""
        return self._on_party_b(self.marginal.T, witness)

    def lower(self, form: Array) -> Array:
        """The matrix whose lift is nearest to `form`."""
        return self._on_party_b(self.right_inverse.T, form)

    def spectator(self, moments: Array, witness: Array) -> Array:
        """tr_AB1 of the witness on A and B1 times the extension's marginal on A, B1 and B2: a matrix on B2."""
        a, b = self.dims
        rests, top = _monomials(b, self.level - 2), _monomials(b, self.level)
        places = _products(rests, list(itertools.product(range(b), repeat=2)), top)
        rows = (len(top) * np.arange(a)[:, None] + places[:, None, :]).reshape(len(rests), -1)
        marginal = np.tensordot([_orderings(rest) for rest in rests], moments[rows[:, :, None], rows[:, None, :]], 1)
        return np.einsum("ji,icjd->cd", witness, marginal.reshape(a * b, b, a * b, b))

    def _on_party_b(self, linear_map: FloatArray, matrix: Array) -> Array:
        a, after = self.dims.a, math.isqrt(len(linear_map))
        mapped = realign(matrix, Dims(a, len(matrix) // a)) @ linear_map.T
        return mapped.reshape(a, a, after, after).swapaxes(1, 2).reshape(a * after, a * after)


@lru_cache(maxsize=16)
def moment_program(dims: Dims, level: int, real: bool, transposes: bool = True) -> MomentProgram:
    """`level` copies of party B. A real state has a real extension if it has any, which halves the variables."""
    monomials = [_monomials(dims.b, degree) for degree in range(level + 1)]
    count = len(monomials[level])
    size = dims.a * count
    orderings = np.array([_orderings(monomial) for monomial in monomials[level]])
    blocks = [
        _block(_products(monomials[level - conjugated], monomials[conjugated], monomials[level]), dims.a, count)
        for conjugated in range(level + 1 if transposes else 1)
    ]
    raised = _products(monomials[level - 1], monomials[1], monomials[level])
    marginal = np.zeros((dims.b**2, count**2))
    for rest, places in zip(monomials[level - 1], raised, strict=True):
        marginal[np.arange(dims.b**2), (places[:, None] * count + places).ravel()] = _orderings(rest)
    weighted = marginal / np.outer(orderings, orderings).ravel()
    noise = np.diag(np.tile(dims.b / (count * orderings), dims.a))
    basis = _basis(noise, _kernel(marginal, raised[0], count), dims.a, real)
    entries = np.concatenate([block.ravel() for block in blocks])
    return MomentProgram(
        dims=dims,
        level=level,
        real=real,
        blocks=blocks,
        orderings=np.tile(orderings, dims.a),
        marginal=marginal,
        right_inverse=np.linalg.solve(weighted @ marginal.T, weighted).T,
        noise=noise,
        basis=basis,
        cobasis=basis.T.tocsr(),
        gather=sparse.csr_array((np.ones(len(entries)), (entries, np.arange(len(entries)))), (size**2, len(entries))),
    )


def _monomials(letters: int, degree: int) -> list[Monomial]:
    return list(itertools.combinations_with_replacement(range(letters), degree))


def _orderings(monomial: Monomial) -> float:
    return math.factorial(len(monomial)) / math.prod(map(math.factorial, Counter(monomial).values()))


def _products(firsts: list[Monomial], seconds: list[Monomial], results: list[Monomial]) -> IntArray:
    """The place among `results` of each product."""
    place = {monomial: index for index, monomial in enumerate(results)}
    return np.array([[place[tuple(sorted(first + second))] for second in seconds] for first in firsts])


def _block(products: IntArray, dim_a: int, count: int) -> IntArray:
    """Entry ((i, m, c), (i', m', c')) is M[(i, m c'), (i', m' c)]."""
    party, plain, conjugated = np.indices((dim_a, *products.shape)).reshape(3, -1)
    rows = count * party[:, None] + products[plain[:, None], conjugated]
    return rows * dim_a * count + rows.T


def _kernel(marginal: FloatArray, leading: IntArray, count: int) -> dict[tuple[int, int], list[tuple[int, int, float]]]:
    """A sparse basis of the marginal's kernel: each free entry, with the (row, column, value) that cancel it.

    The entries among the `leading` monomials, y_0^(k-1) y_j, are the dependent ones. The marginal is unit triangular
    on them, so the values are whole numbers.
    """
    dependent = (leading[:, None] * count + leading).ravel()
    cancelling = -np.rint(np.linalg.solve(marginal[:, dependent], marginal))
    return {
        divmod(int(free), count): [
            (*divmod(int(dependent[at]), count), cancelling[at, free]) for at in np.flatnonzero(cancelling[:, free])
        ]
        for free in np.setdiff1d(np.arange(count**2), dependent)
    }


def _basis(
    noise: FloatArray, kernel: dict[tuple[int, int], list[tuple[int, int, float]]], dim_a: int, real: bool
) -> sparse.csr_array:
    """Minus the noise, and then E + E^H and i (E - E^H) for each kernel element E in the upper triangle of M."""
    size, parts = len(noise), 1 if real else 2
    count = size // dim_a
    triples = [(parts * row * (size + 1), 0, -noise[row, row]) for row in range(size)]
    variable = 0
    for row, column in itertools.combinations_with_replacement(range(size), 2):
        (i, first), (j, second) = divmod(row, count), divmod(column, count)
        if (first, second) not in kernel:
            continue
        for part in range(1 if row == column else parts):
            variable += 1
            for left, right, value in [(first, second, 1.0), *kernel[first, second]]:
                p, q = i * count + left, j * count + right
                triples.append((parts * (p * size + q) + part, variable, value))
                triples.append((parts * (q * size + p) + part, variable, -value if part else value))
    entries, variables, values = zip(*triples, strict=True)
    return sparse.csr_array((values, (entries, variables)), (parts * size**2, variable + 1))
