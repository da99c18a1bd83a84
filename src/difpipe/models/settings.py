"""The choices that a saturated fit depends on."""

from dataclasses import dataclass
from typing import Literal

from difpipe.core.rules import MinGroup

Model = Literal["2pl", "rasch", "linear"]


@dataclass(frozen=True)
class FitSettings:
    model: Model = "2pl"
    spread: Literal["free", "equal"] = "free"
    unknown: Literal["keep", "drop"] = "keep"
    interactions: tuple[tuple[str, str], ...] = ()
    min_group: int | MinGroup = 20

    def __post_init__(self) -> None:
        MinGroup.of(self.min_group)
