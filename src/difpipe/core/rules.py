"""A programme's rules: its class boundaries, its smallest groups, and what goes on the review list.

They are values that are passed down. Every Snakemake parse imports them, so this file needs no numpy.
"""

from dataclasses import dataclass
from typing import Any, Literal

from difpipe.core.errors import InputError


@dataclass(frozen=True)
class ClassRules:
    """Where classes B and C begin: in ETS deltas for a binary item, and in item SDs for a polytomous one.

    A class C delta is above the class B boundary by `c_test` standard errors. With None, it need only be
    large and significant.
    """

    delta: tuple[float, float] = (1.0, 1.5)
    smd: tuple[float, float] = (0.17, 0.25)
    c_test: float | None = 1.645

    def __post_init__(self) -> None:
        for name, (moderate, large) in {"delta": self.delta, "smd": self.smd}.items():
            if not 0 < moderate <= large < float("inf"):
                raise InputError(f"{name} must be two positive numbers: where class B begins, then class C")
        if self.c_test is not None and not 0 <= self.c_test <= 5:
            raise InputError("c_test must be a number of standard errors from 0 to 5, or null")

    @property
    def moderate(self) -> dict[str, float]:
        """The class B boundary on each scale."""
        return {"delta": self.delta[0], "smd": self.smd[0]}

    @property
    def large(self) -> dict[str, float]:
        """The class C boundary on each scale."""
        return {"delta": self.delta[1], "smd": self.smd[1]}


ETS = ClassRules()


@dataclass(frozen=True)
class MinGroup:
    """The fewest people that a row needs in each of its groups."""

    focal: int
    reference: int

    def __post_init__(self) -> None:
        for least in (self.focal, self.reference):
            if least < 1:
                raise InputError(f"min_group is {least!r}. Set it to a whole number, 1 or more.")

    @classmethod
    def of(cls, setting: int | MinGroup) -> MinGroup:
        return setting if isinstance(setting, MinGroup) else cls(setting, setting)

    def __str__(self) -> str:
        if self.focal == self.reference:
            return f"{self.focal} people in each group"
        return f"{self.focal} people in the focal group and {self.reference} in the reference group"


@dataclass(frozen=True)
class ReviewRule:
    """What sends a row to review: the `probability` that its true effect is at least class B, or its class.

    By class, a row is listed when one of `methods` gives one of `classes`. `slopes` stands for sizeable
    non-uniform DIF, which counts as class B.
    """

    by: Literal["probability", "class"] = "probability"
    probability: float = 0.25
    classes: tuple[Literal["B", "C"], ...] = ("B", "C")
    methods: tuple[Literal["mh", "mimic", "slopes"], ...] = ("mh", "mimic", "slopes")

    def __post_init__(self) -> None:
        if not 0 < self.probability < 1:
            raise InputError("probability must be between 0 and 1")
        if "C" not in self.classes:
            raise InputError("classes must be [C] or [B, C]")
        if not self.methods:
            raise InputError("methods must name at least one of mh, mimic and slopes")
        if self.by == "probability" and "B" not in self.classes:
            raise InputError("classes is read only with `by: class`. Add that")
        if self.by == "class" and self.probability != ReviewRule.probability:
            raise InputError("probability is read only with `by: probability`. Remove one of the two")

    def lists(self, method: str, dif_class: Any, probability: Any) -> Any:
        """Which of a method's rows are listed, from Series of their classes and their probabilities."""
        found = probability > self.probability if self.by == "probability" else dif_class.isin(self.classes)
        return found & (method in self.methods)

    def describe(self) -> str:
        """A clause that completes 'A row is listed when …'."""
        names = " or ".join(name for key, name in (("mh", "MH"), ("mimic", "MIMIC")) if key in self.methods)
        if self.by == "probability":
            chance = f"{self.probability * 100:g}%"
            return f"the probability that its true effect is at least class B is above {chance}"
        reasons = [f"{names} gives it class {' or '.join(sorted(self.classes))}"] if names else []
        if "slopes" in self.methods and "B" in self.classes:
            reasons.append("its non-uniform DIF is sizeable")
        return ", or ".join(reasons)


BY_PROBABILITY = ReviewRule()
