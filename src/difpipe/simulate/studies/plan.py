"""How large a focal group must be, found by simulating the test and analysing it as a cycle would."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression
from scipy.special import ndtri

from difpipe.core.arrays import Array
from difpipe.core.classes import DELTA_PER_LOGIT, FLAGGED
from difpipe.core.errors import InputError
from difpipe.core.rules import ETS
from difpipe.mh.analysis import screen
from difpipe.mh.settings import MHSettings
from difpipe.mimic_analysis.analysis import analyse
from difpipe.mimic_analysis.settings import FitSettings
from difpipe.simulate.bank import Bank
from difpipe.simulate.generate import Planted, Scenario, Simulated, generate
from difpipe.simulate.studies.tally import Tally, summarise, tally

DELTA_B, DELTA_C = ETS.delta
FEWEST_ITEMS = 10
MOST_RESPONSES = 2e10  # Some minutes of work.
MOST_PEOPLE = 1_000_000


@dataclass(frozen=True)
class PlanSettings:
    """`delta_b` and `delta_c` are the true sizes of the class B and class C items to be found."""

    items: int = 40
    focal_share: float = 0.15
    impact: float = 0.0
    power: float = 0.8
    delta_b: float = 1.25
    delta_c: float = 1.75
    method: Literal["mh", "dftd"] = "mh"
    sizes: tuple[int, ...] = (25, 50, 100, 150, 200, 300, 500, 750, 1000, 2000)
    replications: int = 200
    seed: int = 1

    def __post_init__(self) -> None:
        if self.items < FEWEST_ITEMS:
            raise InputError(f"The test has {self.items} items, and a plan needs {FEWEST_ITEMS} or more.")
        for name, holds, wanted in (
            ("focal_share", 0 < self.focal_share < 1, "between 0 and 1, such as 0.15"),
            ("impact", abs(self.impact) <= 3, "in SDs of ability, from -3 to 3"),
            ("power", 0 < self.power < 1, "between 0 and 1, such as 0.8"),
            ("delta_b", DELTA_B <= self.delta_b < DELTA_C, f"at least {DELTA_B} and below {DELTA_C}"),
            ("delta_c", DELTA_C <= self.delta_c <= 10, f"from {DELTA_C} to 10"),
            ("sizes", min(self.sizes, default=0) > 0, "above 0"),
            ("replications", self.replications > 1, "at least 2"),
            ("seed", self.seed >= 0, "at least 0"),
        ):
            if not holds:
                raise InputError(f"{name} is {getattr(self, name)}. It must be {wanted}.")
        people = [size / self.focal_share for size in self.sizes]
        if max(people) > MOST_PEOPLE or sum(people) * self.items * self.replications > MOST_RESPONSES:
            raise InputError(
                f"That is too much to simulate: the limits are {MOST_PEOPLE:,} people in a sample and "
                f"{MOST_RESPONSES:,.0f} responses in all. Ask for smaller sizes or fewer replications."
            )


@dataclass(frozen=True)
class Needed:
    """The smallest focal group that reaches the power, and the range that Monte Carlo error leaves.

    Each is None where it lies above the largest size tried.
    """

    size: int | None
    low: int | None
    high: int | None


@dataclass(frozen=True)
class SizePlan:
    """`table` has a row for each focal size, `subset` (B, C or fair) and measure (flagged or class_c)."""

    settings: PlanSettings
    table: pd.DataFrame
    needed: dict[str, Needed]
    bank: Bank | None


def plan(
    settings: PlanSettings, bank: Bank | None = None, track: Callable[[list], Iterable] = iter
) -> SizePlan:
    """Without a `bank`, each replication draws Rasch items. `track` may wrap the work in a progress bar."""
    if bank is not None:
        settings = replace(settings, items=len(bank.slope))
    binary = np.arange(settings.items) if bank is None else np.flatnonzero(bank.max_score == 1)
    # Half of the DIF items favour each group, so that they leave the matching score fair.
    deltas = np.tile([1, -1], 2) * np.repeat([settings.delta_b, settings.delta_c], 2)
    deltas = np.tile(deltas, max(1, len(binary) // 20))
    if len(binary) < len(deltas):
        raise InputError(f"A plan puts DIF into {len(deltas)} binary items, and this test has {len(binary)}.")

    rows: list[tuple] = []
    for size, number in track(
        [(s, n) for s in sorted(set(settings.sizes)) for n in range(settings.replications)]
    ):
        chosen = np.random.default_rng([settings.seed, size, number, 1]).permutation(binary)[: len(deltas)]
        people = max(round(size / settings.focal_share), size + 1)
        planted = (
            Planted(item, size=delta / DELTA_PER_LOGIT) for item, delta in zip(chosen, deltas, strict=True)
        )
        scenario = Scenario(
            people,
            settings.items,
            focal_share=size / people,
            fixed_sizes=True,
            impact=settings.impact,
            planted=tuple(planted),
        )
        classes = _classes(generate(scenario, [settings.seed, size, number, 0], bank), settings.method)
        level = np.full(settings.items, "fair")
        level[chosen] = np.where(np.abs(deltas) < DELTA_C, "B", "C")
        for measure, values in (("flagged", np.isin(classes, FLAGGED)), ("class_c", classes == "C")):
            rows += [
                (size, people, *tally(settings.method, s, measure, values[level == s]))
                for s in ("B", "C", "fair")
            ]
    table = summarise(
        pd.DataFrame(rows, columns=["n_focal", "people", *Tally._fields]), ["n_focal", "people"]
    )
    flagged = table[table["measure"] == "flagged"]
    needed = {level: _needed(flagged[flagged["subset"] == level], settings.power) for level in "BC"}
    return SizePlan(settings, table, needed, bank)


def _classes(sample: Simulated, method: str) -> Array:
    if method == "mh":
        return screen(sample, MHSettings())[0].dif_class
    return analyse(sample, FitSettings(), [method]).results[0].table["dif_class"].to_numpy()


def _needed(rows: pd.DataFrame, power: float) -> Needed:
    sizes = rows["n_focal"].to_numpy()
    curves = (rows["value"] + errors * rows["mc_error"] for errors in (0, 2, -2))
    return Needed(*(smallest_size(sizes, curve.to_numpy(), power) for curve in curves))


def smallest_size(sizes: Array, chances: Array, power: float) -> int | None:
    """Between two sizes tried, the probit of power is taken to be linear in √size, as a z test's is."""
    rising = isotonic_regression(chances).x
    if rising[-1] < power:
        return None
    first = int(np.argmax(rising >= power))
    if first == 0:
        return int(sizes[0])
    probits = ndtri(np.clip(rising[first - 1 : first + 1], 1e-3, 1 - 1e-3))
    root = np.interp(ndtri(power), probits, np.sqrt(sizes[first - 1 : first + 1]))
    return int(min(5 * np.ceil(root**2 / 5), sizes[first]))
