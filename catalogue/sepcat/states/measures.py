"""The measures that random states are drawn from."""

from enum import StrEnum

from sepcat.errors import InputError


class Measure(StrEnum):
    DIRICHLET = "dirichlet"  # The paper's: Haar eigenvectors and Dirichlet eigenvalues.
    HILBERT_SCHMIDT = "hilbert-schmidt"
    BURES = "bures"


def as_measure(name: str) -> Measure:
    try:
        return Measure(name)
    except ValueError:
        raise InputError(f"there is no measure {name!r}. Choose from {', '.join(Measure)}.") from None
