"""How often bundles are listed: fair ones, and a passage of eight items that are each a little harder."""

import sys
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from difpipe.consequences.bundles import bundle_labels, bundles
from difpipe.core.design import Design
from difpipe.core.groups import Groups, Variable
from difpipe.core.responses import Booklet, Items, Responses
from difpipe.core.sample import Sample
from difpipe.mh.analysis import tabulate
from difpipe.mh.matching import match
from difpipe.mh.settings import MHSettings
from difpipe.simulate.state import state_cycle

SETTINGS = MHSettings(controlled=False, diagnostics=False)
PASSAGE, LEAST_POWER = 8, 0.9


@dataclass(frozen=True)
class Case:
    """Effects are in logits. `most` is the target for the share of fair bundles that are listed."""

    name: str
    most: float = 0.02
    people: int = 20_000
    items: int = 40
    focal_share: float = 0.5
    impact: float = -0.5
    slope_sd: float = 0.3
    guessing: float = 0.0
    passage_sd: float = 0.0  # of a person's own ability on each passage
    small_sd: float = 0.0  # of each item's own DIF
    school_sd: float = 0.0  # of a school's own shift on each passage, in 100 schools that differ in groups
    planted: float = 0.0  # on each item of the first passage
    lone: float = 0.0  # on its first item alone
    runs: int = 100


DEPENDENT = Case("no DIF, dependent passages", passage_sd=0.6)
SMALL = Case("small effects, SD 0.13", most=0.05, passage_sd=0.45, small_sd=0.13)
PLANTED = Case("eight items of 0.25", passage_sd=0.45, planted=0.25)
CASES = [
    Case("no DIF"),
    Case("no DIF, 1,000 people", people=1000, focal_share=0.15, runs=400),
    DEPENDENT,
    replace(DEPENDENT, name="the same, 1,000 people", people=1000, focal_share=0.15, runs=400),
    replace(DEPENDENT, name="the same, guessing, 1 SD apart", guessing=0.2, impact=-1),
    replace(DEPENDENT, name="the same, 100 schools", people=4000, school_sd=0.4, runs=200),
    Case("one class C item", most=0.05, passage_sd=0.45, lone=1.2),
    SMALL,
    replace(SMALL, name="small effects, SD 0.25", small_sd=0.25),
    replace(SMALL, name="small effects, SD 0.25, 1,000 people", small_sd=0.25, people=1000, runs=400),
    PLANTED,
    replace(PLANTED, name="the same, 24 items", items=24),
    replace(PLANTED, name="the same, a tenth focal, guessing", focal_share=0.1, guessing=0.2),
    replace(PLANTED, name="the same, among small effects of SD 0.1", most=0.05, small_sd=0.1),
]


def draw(case: Case, seed: int) -> Sample:
    rng, passage = np.random.default_rng(seed), np.arange(case.items) // PASSAGE
    school = np.arange(case.people) % 100
    share = case.focal_share + (rng.uniform(-0.4, 0.4, 100)[school] if case.school_sd else 0)
    focal = rng.random(case.people) < share
    own = rng.normal(0, case.passage_sd, (case.people, passage[-1] + 1))
    own += rng.normal(0, case.school_sd, (100, passage[-1] + 1))[school]
    ability = (rng.normal(size=case.people) + case.impact * focal)[:, None] + own[:, passage]
    dif = rng.normal(0, case.small_sd, case.items) + case.planted * (passage == 0)
    dif[0] += case.lone
    logits = rng.lognormal(0, case.slope_sd, case.items) * (ability - rng.normal(size=case.items))
    right = case.guessing + (1 - case.guessing) * expit(logits - np.outer(focal, dif))
    codes = (rng.random(right.shape) < right).astype(np.int8)
    names = tuple(map(str, range(case.items)))
    items = Items(names, np.ones(case.items, dtype=int), np.zeros(case.items, dtype=bool))
    responses = Responses(items, (Booklet("1", np.arange(case.people), np.arange(case.items), codes),))
    groups = Groups((Variable("sex", "boys", ("girls",)),), focal[:, None].astype(np.int8))
    return Sample(responses, groups, Design(np.ones(case.people), school, df=99) if case.school_sd else None)


def table_of(sample: Sample, labels: pd.DataFrame) -> pd.DataFrame:
    matching = match(sample.responses, SETTINGS)
    chosen = bundle_labels(sample.responses.items, labels, list(labels.columns[1:]))
    return bundles(sample, matching, tabulate(sample, SETTINGS, matching)[0], chosen)


def rates(case: Case) -> dict[str, object]:
    labels = pd.DataFrame({"item": range(case.items), "passage": np.arange(case.items) // PASSAGE}).astype(
        str
    )
    table = pd.concat(table_of(draw(case, seed), labels) for seed in range(case.runs))
    listed, first = table["verdict"] == "review", table["bundle"] == "0"
    fair = ~first if case.planted else first if case.lone else np.ones(len(table), dtype=bool)
    found = listed[first].mean() if case.planted else np.nan
    missed = listed[fair].mean() > case.most or found < LEAST_POWER
    return {
        "case": case.name,
        "fair": fair.sum(),
        "listed": listed[fair].mean(),
        "found": found,
        "SD of z": (table["score_difference"] / table["se"])[fair].std(),
        "missed": missed,
    }


def state_rates() -> list[dict[str, object]]:
    """The state cycle with no DIF: guessing, ten forms, field-test passages, and groups far apart."""
    tests = [test for seed in range(3) for test in state_cycle(seed, unfair=0).tests.values()]
    table = pd.concat(
        table_of(t.sample, t.items[["item", "passage", "standard", "item_type"]]) for t in tests
    )
    listed = table[table["verdict"] != "not_analysed"].groupby("label")["verdict"]
    return [
        {
            "case": f"state cycle, no DIF, by {label}",
            "fair": len(own),
            "listed": share,
            "missed": share > 0.02,
        }
        for label, own in listed
        for share in [(own == "review").mean()]
    ]


def main() -> int:
    results = pd.DataFrame([*map(rates, CASES), *state_rates()])
    print(results.round(3).assign(missed=np.where(results["missed"], "MISSED", "")).to_string(index=False))
    return int(results["missed"].any())


if __name__ == "__main__":
    sys.exit(main())
