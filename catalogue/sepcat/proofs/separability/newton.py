"""Damped Newton steps on <cost, sigma> + |sigma - target|^2 / (2 penalty), where sigma is a sum of product terms.

The Hessian is J^T J / penalty plus one small block a term: the curvature of <a b|W|a b>, where W is the gradient in
sigma. With the blocks' eigenvalues made positive, Woodbury's identity leaves one system of size n^2. Matrices are held
in product coordinates, and a term as one real row: a, then b, with real and imaginary parts interleaved.
"""

from functools import cache

import numpy as np
from scipy.linalg import blas, lapack

from sepcat.arrays import FloatArray
from sepcat.proofs.separability.terms import Terms

# Corrections for the curvature of the constraint. They reuse the factorisation, and allow much longer steps.
CORRECTIONS = 3
# The blocks are flat along each term's phases and scaling, so some damping must stay.
LEAST_DAMPING = 1e-9
# A trial this far from a target of norm about 1 is past correcting, and would soon overflow.
DIVERGED = 1e3


class Descent:
    """One minimisation. Along the unit matrix `free`, sigma need not match the target."""

    def __init__(self, start: Terms, target: FloatArray, cost: FloatArray, free: FloatArray, penalty: float) -> None:
        self.target, self.cost, self.free, self.penalty = target, cost, free, penalty
        self.dims, self.damping = start.dims, 1.0
        self.rows = np.hstack(start).view(float)
        self.mismatch = self._evaluate(self.rows)[1]

    @property
    def terms(self) -> Terms:
        kets = self.rows.view(complex)
        return Terms(kets[:, : self.dims.a], kets[:, self.dims.a :])

    @property
    def witness(self) -> FloatArray:
        """The gradient in sigma. At a global minimum it is non-negative on product states."""
        return self.cost + self.mismatch / self.penalty

    def step(self) -> float:
        """Try one step, and adapt the damping. Returns the decrease that the quadratic model promised."""
        roots, jacobian = self._whitened()
        gradient = jacobian @ self.witness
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
        promised, predicted = float(-gradient @ move / 2), self.mismatch + move @ jacobian
        start, start_value, gain = self.rows, self._evaluate(self.rows)[0], 0.0
        for _ in range(1 + CORRECTIONS):
            rows = start + (roots @ move.reshape(len(roots), -1, 1))[:, :, 0]
            value, mismatch = self._evaluate(rows)
            if start_value - value > gain:
                gain, self.rows, self.mismatch = start_value - value, self._balanced(rows), mismatch
            if gain >= promised / 2 or not np.abs(mismatch).max() < DIVERGED:
                break
            move -= pulled_back(mismatch - predicted)
        change = 0.3 if gain >= promised / 2 else 1.0 if gain > promised / 10 else 4.0
        self.damping = max(LEAST_DAMPING, change * self.damping)
        return promised

    def _evaluate(self, rows: FloatArray) -> tuple[float, FloatArray]:
        """The objective up to a constant, and the mismatch between sigma and the target."""
        alpha, beta = _projectors(rows[:, : 2 * self.dims.a])[0], _projectors(rows[:, 2 * self.dims.a :])[0]
        difference = (alpha.T @ beta - self.target).ravel()
        mismatch = difference - self.free * (self.free @ difference)
        return float(self.cost @ difference + mismatch @ mismatch / (2 * self.penalty)), mismatch

    def _whitened(self) -> tuple[FloatArray, FloatArray]:
        """R_k with R_k R_k^T the inverse of term k's damped block, and (J R)^T, of shape (unknowns, n^2)."""
        split, (terms, width) = 2 * self.dims.a, self.rows.shape
        witness = self.witness.reshape(self.target.shape)
        alpha, jacobian_a = _projectors(self.rows[:, :split])
        beta, jacobian_b = _projectors(self.rows[:, split:])
        blocks = np.zeros((terms, width, width))  # Only the lower triangles are read.
        blocks[:, :split, :split] = np.tensordot(beta @ witness.T, _quadratic_forms(self.dims.a), 1)
        blocks[:, split:, split:] = np.tensordot(alpha @ witness, _quadratic_forms(self.dims.b), 1)
        blocks[:, split:, :split] = (witness @ jacobian_b).mT @ jacobian_a
        curvatures, axes = np.linalg.eigh(blocks)
        roots = axes / np.sqrt(np.abs(curvatures) + self.damping)[:, None, :]
        # Each column of J R is d(alpha) beta^T + alpha d(beta)^T, which is one product of rank 2.
        moves_a, moves_b = (jacobian_a @ roots[:, :split]).mT, (jacobian_b @ roots[:, split:]).mT
        left = np.stack([moves_a, np.broadcast_to(alpha[:, None, :], moves_a.shape)], axis=3)
        right = np.stack([np.broadcast_to(beta[:, None, :], moves_b.shape), moves_b], axis=2)
        return roots, (left @ right).reshape(terms * width, -1)

    def _balanced(self, rows: FloatArray) -> FloatArray:
        """The same terms with |a_k| = |b_k|."""
        part_a, part_b = rows[:, : 2 * self.dims.a], rows[:, 2 * self.dims.a :]
        squares_a, squares_b = ((part**2).sum(axis=1, keepdims=True) + 1e-300 for part in (part_a, part_b))
        scale = (squares_b / squares_a) ** 0.25
        return np.hstack([part_a * scale, part_b / scale])


@cache
def _quadratic_forms(side: int) -> FloatArray:
    """T, of shape (d^2, 2 d, 2 d), such that coordinate i of |ket><ket| is x T_i x / 2 for the ket's real form x."""
    units = np.eye(side * side).reshape(-1, side, side)
    turn = np.array([[0.0, -1.0], [1.0, 0.0]])
    return np.kron(units + units.mT, np.eye(2)) + np.kron(units - units.mT, turn)


def _projectors(kets: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The coordinates of each projector, of shape (terms, d^2), and their Jacobians, of shape (terms, d^2, 2 d)."""
    forms = _quadratic_forms(kets.shape[1] // 2)
    jacobians = (kets @ forms.reshape(-1, kets.shape[1]).T).reshape(len(kets), len(forms), -1)
    return (jacobians @ kets[:, :, None])[:, :, 0] / 2, jacobians
