"""Damped Newton steps on <cost, sigma> + |sigma - target|^2 / (2 penalty), where sigma is a sum of product terms.

The Hessian is J^T J / penalty plus one small block a term: the curvature of <a b|W|a b>, where W = cost + (sigma -
target) / penalty. With the blocks' eigenvalues made positive, Woodbury's identity leaves one system of size n^2.
Matrices are held in product coordinates, and a term as one real row: a, then b, with real and imaginary parts interleaved.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.linalg import blas, lapack

from sepcat.arrays import FloatArray
from sepcat.proofs.separability.terms import Terms
from sepcat.states.dims import Dims

# Corrections for the curvature of the constraint. They reuse the factorisation, and allow much longer steps.
CORRECTIONS = 3
# The blocks are flat along each term's phases and scaling, so some damping must stay.
LEAST_DAMPING = 1e-9


@cache
def _quadratic_forms(side: int) -> FloatArray:
    """T, of shape (d^2, 2 d, 2 d), such that coordinate i of |ket><ket| is x T_i x / 2 for the ket's real form x."""
    units = np.eye(side * side).reshape(-1, side, side)
    turn = np.array([[0.0, -1.0], [1.0, 0.0]])
    return np.kron(units + units.swapaxes(1, 2), np.eye(2)) + np.kron(units - units.swapaxes(1, 2), turn)


def _projectors(kets: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The coordinates of each projector, of shape (terms, d^2), and their Jacobians, of shape (terms, d^2, 2 d)."""
    forms = _quadratic_forms(kets.shape[1] // 2)
    jacobians = (kets @ forms.reshape(-1, kets.shape[1]).T).reshape(len(kets), len(forms), -1)
    return (jacobians @ kets[:, :, None])[:, :, 0] / 2, jacobians


@dataclass
class Descent:
    """The state of one minimisation. Along the unit matrix `free`, sigma need not match the target."""

    dims: Dims
    rows: FloatArray
    target: FloatArray
    cost: FloatArray
    free: FloatArray
    penalty: float
    damping: float

    @staticmethod
    def rows_of(terms: Terms) -> FloatArray:
        return np.hstack(terms).view(float)

    @property
    def terms(self) -> Terms:
        kets = self.rows.view(complex)
        return Terms(kets[:, : self.dims.a], kets[:, self.dims.a :])

    def evaluate(self, rows: FloatArray) -> tuple[float, FloatArray]:
        """The objective, and the mismatch between sigma and the target."""
        kets = rows.view(complex)
        a, b = kets[:, : self.dims.a], kets[:, self.dims.a :]
        alpha, beta = (
            (ket[:, :, None] * ((1 - 1j) * ket.conj()[:, None, :])).real.reshape(len(ket), -1) for ket in (a, b)
        )
        difference = (alpha.T @ beta - self.target).ravel()
        mismatch = difference - self.free * (self.free @ difference)
        return float(self.cost @ difference + mismatch @ mismatch / (2 * self.penalty)), mismatch

    def step(self) -> float:
        """Try one step, and adapt the damping. Returns the decrease that the quadratic model promised."""
        value, mismatch = self.evaluate(self.rows)
        witness = self.cost + mismatch / self.penalty
        roots, jacobian = self._whitened(witness.reshape(self.target.shape))
        gradient = jacobian @ witness
        jacobian -= np.outer(jacobian @ self.free, self.free)
        gram = blas.dsyrk(1.0, jacobian.T, lower=True)
        gram.flat[:: len(gram) + 1] += self.penalty
        factor, failed = lapack.dpotrf(gram, lower=True, overwrite_a=True, clean=False)
        if failed:
            self.damping *= 10
            return np.inf

        def pulled_back(change: FloatArray) -> FloatArray:
            return jacobian @ lapack.dpotrs(factor, change, lower=True)[0]

        move = pulled_back(gradient @ jacobian) - gradient
        promised = float(-gradient @ move / 2)
        predicted = mismatch + move @ jacobian
        best_value, best_rows = value, self.rows
        for _ in range(1 + CORRECTIONS):
            rows = self.rows + (roots @ move.reshape(len(roots), -1, 1))[:, :, 0]
            new_value, new_mismatch = self.evaluate(rows)
            if new_value < best_value:
                best_value, best_rows = new_value, rows
            if not promised / 2 > value - best_value or not np.abs(new_mismatch).max() < 1e3:
                break
            move -= pulled_back(new_mismatch - predicted)
        gain = value - best_value
        self.damping = max(
            LEAST_DAMPING, self.damping * (0.3 if gain >= promised / 2 else 1.0 if gain > promised / 10 else 4.0)
        )
        self.rows = self._balanced(best_rows)
        return promised

    def _whitened(self, witness: FloatArray) -> tuple[FloatArray, FloatArray]:
        """R_k with R_k R_k^T the inverse of term k's damped block, and (J R)^T, of shape (unknowns, n^2)."""
        split, (terms, width) = 2 * self.dims.a, self.rows.shape
        alpha, jacobian_a = _projectors(self.rows[:, :split])
        beta, jacobian_b = _projectors(self.rows[:, split:])
        blocks = np.zeros((terms, width, width))
        blocks[:, :split, :split] = np.tensordot(beta @ witness.T, _quadratic_forms(self.dims.a), 1)
        blocks[:, split:, split:] = np.tensordot(alpha @ witness, _quadratic_forms(self.dims.b), 1)
        blocks[:, split:, :split] = (witness @ jacobian_b).swapaxes(1, 2) @ jacobian_a
        curvatures, axes = np.linalg.eigh(blocks)
        roots = axes / np.sqrt(np.abs(curvatures) + self.damping)[:, None, :]
        moves_a, moves_b = (
            (jacobian_a @ roots[:, :split]).swapaxes(1, 2),
            (jacobian_b @ roots[:, split:]).swapaxes(1, 2),
        )
        left = np.stack([moves_a, np.broadcast_to(alpha[:, None, :], moves_a.shape)], axis=3)
        right = np.stack([np.broadcast_to(beta[:, None, :], moves_b.shape), moves_b], axis=2)
        return roots, (left @ right).reshape(terms * width, -1)

    def _balanced(self, rows: FloatArray) -> FloatArray:
        """The same terms with |a_k| = |b_k|."""
        parts = np.hsplit(rows, [2 * self.dims.a])
        squares_a, squares_b = ((part**2).sum(axis=1, keepdims=True) + 1e-300 for part in parts)
        scale = (squares_b / squares_a) ** 0.25
        return np.hstack([parts[0] * scale, parts[1] / scale])
