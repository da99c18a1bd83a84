"""The choices that a saturated fit depends on."""

from dataclasses import dataclass, replace
from typing import Literal

from difpipe.core.rules import MinGroup

Model = Literal["auto", "2pl", "3pl", "rasch", "linear"]
# What `auto` chooses between.
WITHOUT_GUESSING: Model = "2pl"
WITH_GUESSING: Model = "3pl"


@dataclass(frozen=True)
class FitSettings:
    """`ability: auto` is flexible where the data call for it if the model is `auto`, and otherwise normal."""

    model: Model = "auto"
    spread: Literal["free", "equal"] = "free"
    unknown: Literal["keep", "drop"] = "keep"
    interactions: tuple[tuple[str, str], ...] = ()
    min_group: int | MinGroup = 20
    ability: Literal["auto", "normal", "flexible"] = "auto"

    def __post_init__(self) -> None:
        MinGroup.of(self.min_group)

    @property
    def chooses_model(self) -> bool:
        return self.model == "auto"

    @property
    def chooses_ability(self) -> bool:
        return self.chooses_model and self.ability == "auto"

    @property
    def simplest(self) -> FitSettings:
        """With every open choice made in favour of the simpler model."""
        model = WITHOUT_GUESSING if self.chooses_model else self.model
        return replace(self, model=model, ability="normal" if self.ability == "auto" else self.ability)
