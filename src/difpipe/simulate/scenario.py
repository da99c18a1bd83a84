"""What a simulated test and its examinees are like."""

from dataclasses import dataclass

from difpipe.core.errors import InputError

PerVariable = float | tuple[float, ...]

MOST_RESPONSES = 5_000_000_000
SHARES = (
    "outliers",
    "guessing",
    "polytomous",
    "dif_share",
    "dif_reversed",
    "nonuniform_share",
    "gaps",
    "omitted",
    "out_of_time",
    "unknown",
    "cluster_share",
)
NOT_NEGATIVE = ("difficulty_sd", "slope_sd", "unmeasured", "adaptive", "clusters", "cluster_dif", "weight_sd")
POSITIVE = ("people", "items", "variables", "spread_ratio", "slope", "slope_ratio", "booklets", "blocks")


@dataclass(frozen=True)
class Planted:
    """DIF in one item, for one variable, both counted from 0. `size` is as Scenario's `dif_size`."""

    item: int
    variable: int = 0
    size: float = 0.0
    slope_ratio: float = 1.0


@dataclass(frozen=True)
class Scenario:
    """By default 1,000 people in two equal groups answer 30 Rasch items, with no DIF.

    A PerVariable setting is one number for every variable, or a list that repeats over the variables.
    """

    people: int = 1000
    items: int = 30
    variables: int = 1

    # Groups
    focal_share: PerVariable = 0.5
    fixed_sizes: bool = False  # the focal share holds exactly, and not only on average
    correlation: float = 0.0  # phi between any two variables when groups are equal; a little less otherwise
    independent: tuple[int, ...] = ()  # variables, counted from 0, that correlate with no other
    unmeasured: int = 0  # this many of the last variables act on the responses, but are not recorded
    unknown: PerVariable = 0.0  # share of people whose group is missing, at random

    # Ability: mean 0 and SD 1 for people in every reference group
    impact: PerVariable = 0.0  # the focal group's mean minus the reference group's
    spread_ratio: PerVariable = 1.0  # the focal group's SD over the reference group's
    skew: float = 0.0
    opposite_skew: bool = False  # the first variable's focal group is skewed the other way
    outliers: PerVariable = 0.0  # share of each focal group who pick scores at random

    # Items
    difficulty_mean: float = 0.0
    difficulty_sd: float = 1.0
    slope: float = 1.0  # the median, in logits per unit of ability
    slope_sd: float = 0.0  # of the log slopes
    guessing: float = 0.0  # the lower asymptote of binary items
    polytomous: float = 0.0  # share of items scored 0 to `max_score`, by generalized partial credit
    max_score: int = 3

    # DIF, in items drawn at random for each variable
    dif_share: PerVariable = 0.0
    dif_size: PerVariable = 0.6  # logits by which the item is harder for the focal group
    dif_reversed: PerVariable = 0.0  # share of the DIF items that are easier instead
    nonuniform_share: PerVariable = 0.0  # share of further items whose slope differs
    slope_ratio: float = 0.5  # their focal slope over their reference slope
    planted: tuple[Planted, ...] = ()

    # Who answers what
    booklets: int = 1  # the items form as many blocks, and each booklet holds `blocks` neighbouring ones
    blocks: int = 2
    adaptive: int = 0  # the length of an adaptive test drawn from the items
    gaps: float = 0.0  # share of responses that are not administered, scattered at random
    omitted: float = 0.0  # share of scores of 0 that are omissions
    out_of_time: tuple[float, float] = (0.0, 0.0)  # share of the first variable's reference and focal groups

    # Sampling
    clusters: int = 0
    cluster_share: float = 0.2  # of the variance of ability, and of what underlies each variable
    cluster_dif: float = 0.0  # SD in logits of each cluster's own shift on each item
    weight_sd: float = 0.0  # of the log weights
    jackknife: bool = False  # pair the clusters into zones, with two replicates each

    def __post_init__(self) -> None:
        for names, holds, wanted in (
            (
                ("impact", "skew", "difficulty_mean", "dif_size"),
                lambda value: abs(value) <= 20,
                "from -20 to 20",
            ),
            (SHARES, lambda value: 0 <= value <= 1, "from 0 to 1"),
            (("focal_share",), lambda value: 0 < value < 1, "between 0 and 1"),
            (("correlation",), lambda value: 0 <= value < 1, "at least 0 and below 1"),
            (NOT_NEGATIVE, lambda value: value >= 0, "at least 0"),
            (POSITIVE, lambda value: value > 0, "above 0"),
            (("max_score",), lambda value: 2 <= value <= 20, "from 2 to 20"),
            (("unmeasured",), lambda value: value < self.variables, "less than `variables`"),
            (("booklets", "adaptive"), lambda value: value <= self.items, "at most `items`"),
            (("booklets", "clusters"), lambda value: value <= self.people, "at most `people`"),
        ):
            for name in names:
                setting = getattr(self, name)
                values = setting if isinstance(setting, tuple | list) else (setting,)
                if not values or not all(holds(value) for value in values):
                    raise InputError(f"`{name}` is {setting}. It must be {wanted}.")
        if self.people * max(self.items, 10 * self.variables) > MOST_RESPONSES:
            raise InputError(f"A sample may have {MOST_RESPONSES:,} responses. Lower `people` or `items`.")
        if self.adaptive and self.booklets > 1:
            raise InputError("A test is either `adaptive` or in `booklets`. Remove one of the two.")
        if self.jackknife and (self.clusters < 4 or self.clusters % 2):
            raise InputError("`jackknife` pairs the clusters. Set `clusters` to an even number, at least 4.")
        shares = zip(self.each("dif_share"), self.each("nonuniform_share"), strict=True)
        if any(uniform + nonuniform > 1 for uniform, nonuniform in shares):
            raise InputError("`dif_share` and `nonuniform_share` add up to more than 1. Lower one of them.")
        for planted in self.planted:
            if not (0 <= planted.item < self.items and 0 <= planted.variable < self.variables):
                raise InputError(f"{planted} is outside the test. Items and variables count from 0.")

    def each(self, name: str) -> list[float]:
        """A PerVariable setting, with one value for each variable."""
        setting = getattr(self, name)
        values = setting if isinstance(setting, tuple | list) else (setting,)
        return [float(values[v % len(values)]) for v in range(self.variables)]
