"""The inner loop of the sampler.

Every measure gives rho = F F^H / tr(F F^H), and the rows of F can be drawn one at a time:

    Dirichlet          F = U sqrt(D)     U is Haar: Gaussian rows, made orthonormal in turn
    Hilbert-Schmidt    F = G             G is Gaussian
    Bures              F = (I + U) G

The first j dB rows fix the leading j x j blocks of rho, and so of its partial transpose. A Cholesky factorisation
of the partial transpose therefore keeps pace with the drawing, and most NPT candidates are dropped half drawn.

A complex matrix is held as shape (2, n, n), real then imaginary, so that the loops along a row vectorise.
"""

import numpy as np

from sepcat.arrays import ComplexArray, FloatArray
from sepcat.jit import kernel, step

DIRICHLET, HILBERT_SCHMIDT, BURES = range(3)


@step
def _gaussian_row(rng: np.random.Generator, matrix: FloatArray, row: int) -> None:
    for part in range(2):
        for k in range(matrix.shape[2]):
            matrix[part, row, k] = rng.standard_normal()


@step
def _inner(matrix: FloatArray, i: int, j: int, length: int) -> tuple[float, float]:
    """The sum over k < length of matrix[i, k] conj(matrix[j, k]), as its real and imaginary parts."""
    real = imag = 0.0
    for k in range(length):
        real += matrix[0, i, k] * matrix[0, j, k] + matrix[1, i, k] * matrix[1, j, k]
        imag += matrix[1, i, k] * matrix[0, j, k] - matrix[0, i, k] * matrix[1, j, k]
    return real, imag


@step
def _add_row(target: FloatArray, i: int, real: float, imag: float, source: FloatArray, j: int) -> None:
    """target[i] += (real + i imag) source[j]"""
    for k in range(target.shape[2]):
        x, y = source[0, j, k], source[1, j, k]
        target[0, i, k] += real * x - imag * y
        target[1, i, k] += real * y + imag * x


@step
def _haar_row(rng: np.random.Generator, unitary: FloatArray, row: int) -> None:
    size = unitary.shape[2]
    _gaussian_row(rng, unitary, row)
    for earlier in range(row):
        real, imag = _inner(unitary, row, earlier, size)
        _add_row(unitary, row, -real, -imag, unitary, earlier)
    scale = 1 / np.sqrt(_inner(unitary, row, row, size)[0])
    for part in range(2):
        for k in range(size):
            unitary[part, row, k] *= scale


@step
def _extend_cholesky(gram: FloatArray, lower: FloatArray, block: int, dim_b: int) -> bool:
    """Factor one more block row of the partial transpose. False when a pivot shows that it is not positive."""
    for b in range(dim_b):
        i = block * dim_b + b
        j = 0
        for other_block in range(block + 1):
            for other_b in range(dim_b if other_block < block else b + 1):
                row, column = block * dim_b + other_b, other_block * dim_b + b
                known_real, known_imag = _inner(lower, i, j, j)
                real, imag = gram[0, row, column] - known_real, gram[1, row, column] - known_imag
                if j < i:
                    lower[0, i, j], lower[1, i, j] = real / lower[0, j, j], imag / lower[0, j, j]
                elif real > 0:
                    lower[0, i, i] = np.sqrt(real)
                else:
                    return False
                j += 1
    return True


@kernel
def fill_states(
    rng: np.random.Generator,
    measure: int,
    amplitudes: FloatArray,
    dim_b: int,
    ppt: bool,
    work: FloatArray,
    states: ComplexArray,
) -> tuple[int, int]:
    """Draw until `states` is full or each row of `amplitudes`, a candidate's sqrt(D), is spent.

    `work` has shape (5, 2, n, n). Returns the number of states kept and of candidates drawn.
    """
    size = states.shape[1]
    unitary, ginibre, factor, gram, lower = work[0], work[1], work[2], work[3], work[4]
    kept = drawn = 0
    while kept < len(states) and drawn < len(amplitudes):
        if measure == BURES:
            for row in range(size):
                _gaussian_row(rng, ginibre, row)
        accepted, trace = True, 0.0
        for row in range(size):
            if measure == HILBERT_SCHMIDT:
                _gaussian_row(rng, factor, row)
            else:
                _haar_row(rng, unitary, row)
                for part in range(2):
                    for k in range(size):
                        factor[part, row, k] = (
                            ginibre[part, row, k] if measure == BURES else unitary[part, row, k] * amplitudes[drawn, k]
                        )
            if measure == BURES:
                for k in range(size):
                    _add_row(factor, row, unitary[0, row, k], unitary[1, row, k], ginibre, k)
            for column in range(row + 1):
                real, imag = _inner(factor, row, column, size)
                gram[0, row, column] = gram[0, column, row] = real
                gram[1, row, column], gram[1, column, row] = imag, -imag
            gram[1, row, row] = 0.0
            trace += gram[0, row, row]
            if ppt and (row + 1) % dim_b == 0 and not _extend_cholesky(gram, lower, row // dim_b, dim_b):
                accepted = False
                break
        drawn += 1
        if accepted:
            for row in range(size):
                for column in range(size):
                    states[kept, row, column] = complex(gram[0, row, column] / trace, gram[1, row, column] / trace)
            kept += 1
    return kept, drawn
