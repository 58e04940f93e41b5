"""Which members of the catalogue a query, an export or a check is about. This imports nothing heavy."""

from collections.abc import Sequence
from dataclasses import dataclass

from sepcat.states.dims import DimsLike

Range = tuple[float | None, float | None] | str


@dataclass(frozen=True)
class Filters:
    """A range is a pair or text such as "0.9:1". It includes its ends, and either may be left open."""

    dataset: str | None = None
    state: int | None = None
    dims: DimsLike | None = None
    verdict: str | None = None
    method: str | None = None
    ppt: bool | None = None
    side: str | None = None
    alpha: Range | None = None
    purity: Range | None = None
    critical: Range | None = None  # The whole proved interval must lie within it.
    where: str | Sequence[str] = ()  # Conditions on metadata, such as "visibility>=0.5".
    hull: str | None = None  # Whose alpha to use; by default the model's, or the newest that has solved each state.
    model: int | None = None
    disagree: bool = False  # Only states where the model's guess goes against a proof.
    sort: str | None = None  # A column or a metadata key; a leading "-" puts the largest first.
    limit: int | None = None
