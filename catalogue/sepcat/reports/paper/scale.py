"""How large the experiments are, and the random draws that they share."""

from dataclasses import dataclass

from sepcat.reports.paper import published
from sepcat.states.dims import Dims

QUBITS, QUTRITS = Dims(2, 2), Dims(3, 3)


@dataclass(frozen=True)
class Draw:
    """One repeat of an experiment: a dataset, and a hull that grows through `sizes`, a version for each."""

    dataset: str
    hull: str
    dims: Dims
    sizes: tuple[int, ...]
    seed: int
    states: int = 1
    ppt: bool = False
    family: str | None = None  # A named state in place of a sample.

    def version(self, points: int) -> str:
        return f"{self.hull}@{self.sizes.index(points) + 1}"


@dataclass(frozen=True)
class Size:
    seeds: int
    points: tuple[int, ...]
    states: int = 1
    timed_states: int = 0


@dataclass(frozen=True)
class Scale:
    """`name` begins the name of each dataset and hull, so that two scales can share a catalogue and never mix."""

    name: str
    tiles: Size
    qubits: Size
    qutrits: Size
    bound_states: int
    iterations: int  # Seeds for Appendix E.
    directions: int  # Points on each outline of Figure S4.

    def tiles_draws(self) -> list[Draw]:
        return [
            Draw(f"{self.name}-tiles", f"{self.name}-tiles-{seed}", QUTRITS, self.tiles.points, seed, family="tiles")
            for seed in range(1, self.tiles.seeds + 1)
        ]

    def qubit_draws(self) -> list[Draw]:
        return self._samples("qubits", QUBITS, self.qubits, ppt=False)

    def qutrit_draws(self) -> list[Draw]:
        return self._samples("qutrits", QUTRITS, self.qutrits, ppt=True)

    def bound_draw(self) -> Draw:
        """It has the seed and the hull of the first two-qutrit draw, and so starts with its states and their alphas."""
        first = self.qutrit_draws()[0]
        return Draw(f"{self.name}-bound", first.hull, QUTRITS, first.sizes, first.seed, self.bound_states, ppt=True)

    def _samples(self, kind: str, dims: Dims, size: Size, ppt: bool) -> list[Draw]:
        names = (f"{self.name}-{kind}-{seed}" for seed in range(1, size.seeds + 1))
        return [Draw(name, name, dims, size.points, seed, size.states, ppt) for seed, name in enumerate(names, 1)]


FULL = Scale(
    "paper",
    tiles=Size(10, tuple(published.TABLE_1)),
    qubits=Size(5, published.QUBIT_POINTS, 50_000, timed_states=10_000),
    qutrits=Size(3, published.QUTRIT_POINTS, 20_000, timed_states=300),
    bound_states=190_000,  # About 0.55% are entangled, and the errors should rest on 1,000 of them.
    iterations=5,
    directions=360,
)
QUICK = Scale(
    "quick",
    tiles=Size(3, tuple(published.TABLE_1)),
    qubits=Size(3, (1_000, 2_000, 5_000, 10_000), 4_000, timed_states=1_000),
    qutrits=Size(3, (10_000, 20_000, 50_000, 100_000), 1_000, timed_states=50),
    bound_states=5_000,
    iterations=2,
    directions=120,
)
