"""The choices that a saturated fit depends on."""

from dataclasses import dataclass
from typing import Literal

from difpipe.core.settings import check_fields

Model = Literal["2pl", "rasch", "linear"]


@dataclass(frozen=True)
class FitSettings:
    model: Model = "2pl"
    spread: Literal["free", "equal"] = "free"
    unknown: Literal["keep", "drop"] = "keep"
    interactions: tuple[tuple[str, str], ...] = ()
    min_group: int = 20

    def __post_init__(self) -> None:
        check_fields(self, min_group=1)
