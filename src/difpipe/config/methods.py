"""The sections that choose the methods and the rules. A config and the Python functions both use them."""

from dataclasses import dataclass, fields
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from difpipe.config.base import Section, unknown_keys
from difpipe.core.rules import BY_PROBABILITY, ETS, ClassRules, ReviewRule
from difpipe.mh.settings import MHSettings
from difpipe.mimic_analysis.settings import AnchorSettings, FitSettings, Method, is_single

# As in anchors.strategies, which planning does not import because it loads numpy.
GIVEN_ANCHORS = ("constant", "single_constant")
RANKED_ANCHORS = ("dftd", "dsp", "single_dftd")


@dataclass(frozen=True)
class MimicSettings(AnchorSettings, FitSettings):
    """The model, and the anchor strategies to run on it. With no `methods`, no model is fitted."""

    methods: tuple[Method, ...] = ("dftd", "sp", "single_dftd", "sparse")
    slopes: bool = True

    def __post_init__(self) -> None:
        names_items = isinstance(self.anchors, list | dict)
        given = [method for method in self.methods if method in GIVEN_ANCHORS]
        if len(set(self.methods)) < len(self.methods):
            raise ValueError("'methods' names a method twice. Remove one")
        if given and not names_items:
            raise ValueError(
                f"the method {given[0]} needs 'anchors'. List the items, or give a list per variable"
            )
        if names_items and not given:
            raise ValueError(
                "'anchors' names items, which only the method constant uses: each other method chooses its "
                "own anchors. Give a count, or choose that method"
            )
        if isinstance(self.anchors, int) and self.anchors < 1:
            raise ValueError("'anchors' counts the anchors, so it must be 1 or more")

    def part[T](self, kind: type[T]) -> T:
        """FitSettings or AnchorSettings alone."""
        return kind(**{field.name: getattr(self, field.name) for field in fields(kind)})  # type: ignore[arg-type]

    def anchors_for(self, method: Method) -> AnchorSettings:
        """What one method reads, so that a new count of anchors repeats no other method."""
        readers = RANKED_ANCHORS if isinstance(self.anchors, int) else GIVEN_ANCHORS
        return AnchorSettings(self.anchors if method in readers else None)


def _known_keys(kind: type) -> BeforeValidator:
    def check(given: Any) -> Any:
        if isinstance(given, dict) and (fault := unknown_keys(given, [f.name for f in fields(kind)])):
            raise ValueError(fault)
        return given

    return BeforeValidator(check)


class Methods(Section):
    mh: Annotated[MHSettings, _known_keys(MHSettings)] = MHSettings()
    mimic: Annotated[MimicSettings, _known_keys(MimicSettings)] = MimicSettings()
    classes: Annotated[ClassRules, _known_keys(ClassRules)] = ETS
    review: Annotated[ReviewRule, _known_keys(ReviewRule)] = BY_PROBABILITY

    @model_validator(mode="after")
    def _check_that_the_rule_can_list(self) -> Self:
        mimic, rule = self.mimic, self.review
        can_list = {
            "mh": True,
            "mimic": not all(map(is_single, mimic.methods)),
            "slopes": bool(mimic.methods) and mimic.slopes and "B" in rule.classes,
        }
        if not any(can_list[method] for method in rule.methods):
            raise ValueError(
                "review.methods names no method that can list a row under these settings, so the list would "
                "always be empty. Add mh to it, or change mimic.methods, mimic.slopes or review.classes"
            )
        return self
