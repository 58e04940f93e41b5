"""A model with its hull: all it takes to predict from matrices, in one file."""

from dataclasses import dataclass
from pathlib import Path

from numpy.typing import ArrayLike

from sepcat.atomic import replacing
from sepcat.errors import InputError
from sepcat.hulls.hull import Hull
from sepcat.learning.model import Model, Prediction, refusing_damage
from sepcat.packing import pack, unpack
from sepcat.states.intake import as_states

_FORMAT = "sepcat predictor 1"


@dataclass(frozen=True, eq=False)
class Predictor:
    """`hull` is the one that gave the training alphas. A learner that ignores alpha needs none."""

    model: Model
    hull: Hull | None = None

    def __post_init__(self) -> None:
        if self.model.learner.uses_alpha and (self.hull is None or self.hull.dims != self.model.dims):
            raise InputError(f"this {self.model.learner} model needs the {self.model.dims} hull it was trained with.")

    def predict(self, rhos: ArrayLike) -> Prediction:
        """From one density matrix or a stack, in kron(A, B) order."""
        stack = as_states(rhos, self.model.dims)[0].rho
        if self.hull is None or not self.model.learner.uses_alpha:
            return self.model.predict(stack)
        return self.model.predict(stack, self.hull.solve(stack).alpha)

    def save(self, path: str | Path) -> None:
        kets = None if self.hull is None else [self.hull.kets_a, self.hull.kets_b]
        with replacing(path) as draft:
            draft.write_bytes(pack({"format": _FORMAT, "model": self.model.to_bytes(), "kets": kets}))

    @classmethod
    def load(cls, path: str | Path) -> "Predictor":
        """Loading runs no code from the file."""
        try:
            payload = Path(path).read_bytes()
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. Give the path of an exported model.") from error
        with refusing_damage(str(path)):
            content = unpack(payload)
            if content["format"] != _FORMAT:
                raise ValueError("it is of another format")
            return cls(Model.from_bytes(content["model"]), content["kets"] and Hull(*content["kets"]))
