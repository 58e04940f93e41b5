"""The witness searches in order of cost, shared by verdicts and critical points."""

from collections.abc import Iterator
from typing import NamedTuple

from sepcat.arrays import ComplexArray
from sepcat.proofs.budgets import Budget
from sepcat.proofs.entanglement.breuer_hall import breuer_hall_witness
from sepcat.proofs.entanglement.criteria import covariance_witness, realignment_witness
from sepcat.proofs.entanglement.extensions import extension_cost
from sepcat.proofs.entanglement.filters import Party
from sepcat.proofs.witness import Witness
from sepcat.states.dims import Dims

PARTIES: tuple[Party, ...] = ("b", "a")


class Extension(NamedTuple):
    work: int
    level: int
    party: Party


def quick_witnesses(rho: ComplexArray, dims: Dims) -> Iterator[Witness | None]:
    """Those beyond the partial transpose that need no SDP."""
    for search in (realignment_witness, covariance_witness, breuer_hall_witness):
        yield search(rho, dims)


def affordable_extensions(rho: ComplexArray, dims: Dims, budget: Budget) -> list[Extension]:
    """The symmetric extensions that fit the budget and the memory, cheapest first."""
    found = []
    for party in PARTIES:
        for level in range(2, budget.extension_level + 1):
            cost = extension_cost(rho, dims, level, party)
            if not cost.fits or cost.work > budget.extension_work:
                break
            found.append(Extension(cost.work, level, party))
    return sorted(found, key=lambda extension: extension.work)
