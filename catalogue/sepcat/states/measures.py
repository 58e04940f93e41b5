"""The measures that random states are drawn from."""

from enum import StrEnum


class Measure(StrEnum):
    DIRICHLET = "dirichlet"  # The paper's: Haar eigenvectors and Dirichlet eigenvalues.
    HILBERT_SCHMIDT = "hilbert-schmidt"
    BURES = "bures"
