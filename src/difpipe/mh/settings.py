"""The choices that a Mantel-Haenszel analysis takes."""

from dataclasses import dataclass
from typing import Literal

from difpipe.core.errors import InputError
from difpipe.core.rules import MinGroup

Thickness = Literal["thin", "quartiles", "deciles", "two_adjacent", "four_adjacent"]
Refine = Literal["auto", "none", "two_pass", "iterate"]


@dataclass(frozen=True)
class MHSettings:
    """`outside_score` names the column to match on, in place of the test's own total.

    `equate` matches on the total equated through item parameters; `auto` does so where too few people
    answered the same items. `not_reached: wrong` is NAEP's rule for the total. `max_passes` caps
    `refine: iterate`. `diagnostics` adds Breslow-Day, logistic regression and the scores by matching level.
    """

    matching: Thickness = "thin"
    refine: Refine = "auto"
    outside_score: str | None = None
    equate: Literal["auto", "always", "never"] = "auto"
    not_reached: Literal["excluded", "wrong"] = "excluded"
    min_group: int | MinGroup = 20
    max_passes: int = 10
    controlled: bool = True
    diagnostics: bool = True

    def __post_init__(self) -> None:
        if self.max_passes < 2:
            raise InputError(f"max_passes is {self.max_passes}. Set it to a whole number, 2 or more.")
        MinGroup.of(self.min_group)
        if self.outside_score is None:
            return
        if self.refine in ("two_pass", "iterate"):
            raise InputError(
                f"refine: {self.refine} takes items out of the test's own total, so it cannot be used "
                "with an outside matching score. Set refine to none or auto, or match on the total."
            )
        if self.equate == "always":
            raise InputError("An outside matching score cannot be equated. Set equate to auto or never.")

    @property
    def passes(self) -> int:
        """The most passes that refinement may take."""
        if self.refine == "none" or self.outside_score is not None:
            return 1
        return self.max_passes if self.refine == "iterate" else 2
