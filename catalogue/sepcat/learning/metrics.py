"""How good a set of guesses is. Counts add, so a large test set can be scored a chunk at a time."""

import operator
from dataclasses import astuple, dataclass

import numpy as np

from sepcat.arrays import BoolArray, FloatArray
from sepcat.errors import InputError


@dataclass(frozen=True)
class Confusion:
    """Right ("true") and wrong ("false") guesses of each class. A rate is None when there is nothing to count."""

    true_entangled: int = 0
    false_entangled: int = 0
    true_separable: int = 0
    false_separable: int = 0

    @classmethod
    def count(cls, guessed: BoolArray, entangled: BoolArray) -> "Confusion":
        guessed, entangled = np.asarray(guessed, bool), np.asarray(entangled, bool)
        if guessed.shape != entangled.shape:
            raise InputError(f"there are {guessed.size} guesses and {entangled.size} labels. Give one of each a state.")
        cells = guessed & entangled, guessed & ~entangled, ~guessed & ~entangled, ~guessed & entangled
        return cls(*(int(cell.sum()) for cell in cells))

    def __add__(self, other: "Confusion") -> "Confusion":
        return Confusion(*map(operator.add, astuple(self), astuple(other)))

    @property
    def entangled(self) -> int:
        return self.true_entangled + self.false_separable

    @property
    def separable(self) -> int:
        return self.true_separable + self.false_entangled

    @property
    def total(self) -> int:
        return self.entangled + self.separable

    @property
    def error(self) -> float | None:
        return _share(self.false_entangled + self.false_separable, self.total)

    @property
    def entangled_error(self) -> float | None:
        """The share of entangled states that were guessed separable."""
        return _share(self.false_separable, self.entangled)

    @property
    def separable_error(self) -> float | None:
        return _share(self.false_entangled, self.separable)

    @property
    def entangled_precision(self) -> float | None:
        """The share of "entangled" guesses that were right."""
        return _share(self.true_entangled, self.true_entangled + self.false_entangled)

    @property
    def separable_precision(self) -> float | None:
        return _share(self.true_separable, self.true_separable + self.false_separable)

    @property
    def balanced_error(self) -> float | None:
        """The mean of the two classes' errors. A constant guess scores 1/2, however rare a class is."""
        if self.entangled_error is None or self.separable_error is None:
            return None
        return (self.entangled_error + self.separable_error) / 2


@dataclass(frozen=True)
class Evaluation:
    """A model beside two baselines on the same states."""

    model: Confusion = Confusion()
    cha: Confusion = Confusion()  # The hull alone: alpha < 1 guesses entangled.

    @classmethod
    def count(cls, guessed: BoolArray, entangled: BoolArray, alphas: FloatArray | None = None) -> "Evaluation":
        cha = Confusion() if alphas is None else Confusion.count(np.asarray(alphas) < 1, entangled)
        return cls(Confusion.count(guessed, entangled), cha)

    def __add__(self, other: "Evaluation") -> "Evaluation":
        return Evaluation(self.model + other.model, self.cha + other.cha)

    @property
    def majority(self) -> Confusion:
        """Always guessing the commoner class of these states."""
        if self.model.entangled > self.model.separable:
            return Confusion(true_entangled=self.model.entangled, false_entangled=self.model.separable)
        return Confusion(true_separable=self.model.separable, false_separable=self.model.entangled)

    def summary(self) -> dict[str, float | None]:
        return {
            "test_states": self.model.total,
            "test_entangled": self.model.entangled,
            "test_error": self.model.error,
            "test_balanced_error": self.model.balanced_error,
            "entangled_error": self.model.entangled_error,
            "separable_error": self.model.separable_error,
            "entangled_precision": self.model.entangled_precision,
            "separable_precision": self.model.separable_precision,
            "cha_error": self.cha.error,
            "cha_balanced_error": self.cha.balanced_error,
            "majority_error": self.majority.error,
            "majority_balanced_error": self.majority.balanced_error,
        }


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
