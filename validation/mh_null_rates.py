"""How often Mantel-Haenszel finds DIF where there is none.

The main test has to be significant for 3% to 7% of items in every targeted case. The other cases show
what the defaults guard against.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from difpipe.core.classes import ALPHA, FLAGGED
from difpipe.core.responses import NOT_ADMINISTERED, Booklet
from difpipe.core.sample import Sample
from difpipe.mh.analysis import analyse
from difpipe.mh.settings import MHSettings
from difpipe.simulate.generate import generate
from difpipe.simulate.scenario import Scenario

TARGET = (0.03, 0.07)
TESTS = {
    "p": "MH",
    "controlled_p": "controlled",
    "breslow_day_p": "Breslow-Day",
    "logistic_uniform_p": "uniform",
    "logistic_nonuniform_p": "non-uniform",
}


def without_design(sample: Sample) -> Sample:
    return Sample(sample.responses, sample.groups)


def with_fay(sample: Sample) -> Sample:
    """Balanced half-samples over the jackknife's pairs of clusters, with Fay's factor 0.5."""
    from scipy.linalg import hadamard

    design = sample.design
    clusters = np.arange(design.multipliers.shape[1])
    signs = hadamard(128)[:, 1 + clusters // 2] * (-1) ** clusters
    return Sample(sample.responses, sample.groups, replace(design, multipliers=1 + signs / 2, factor=4 / 128))


def with_field_test(sample: Sample) -> Sample:
    """Every fifth item becomes a field-test item, and only those are scored."""
    items = sample.responses.items
    items = replace(items, field_test=np.arange(len(items)) % 5 == 0)
    return Sample(replace(sample.responses, items=items), sample.groups, sample.design)


def with_own_form(lacking: int, share: float = 1.0, gaps: float = 0.0) -> Callable[[Sample], Sample]:
    """A share of the first focal group get booklets of their own, which lack every `lacking`-th item."""

    def prepare(sample: Sample) -> Sample:
        rng, booklets = np.random.default_rng(0), []
        moved = (sample.groups.codes[:, 0] == 1) & (rng.random(sample.responses.n_people) < share)
        for booklet in sample.responses.booklets:
            own, kept = moved[booklet.people], booklet.items % lacking != lacking - 1
            codes = booklet.codes[own][:, kept]
            codes[rng.random(codes.shape) < gaps] = NOT_ADMINISTERED
            booklets += [
                replace(booklet, people=booklet.people[~own], codes=booklet.codes[~own]),
                Booklet(f"{booklet.name} adapted", booklet.people[own], booklet.items[kept], codes),
            ]
        return Sample(replace(sample.responses, booklets=tuple(booklets)), sample.groups, sample.design)

    return prepare


@dataclass(frozen=True)
class Case:
    name: str
    scenario: Scenario
    runs: int
    targeted: bool = True
    settings: MHSettings = field(default_factory=MHSettings)
    prepare: Callable[[Sample], Sample] = lambda sample: sample


BASE = Scenario(5000, 40, 3, focal_share=(0.3, 0.5, 0.5), impact=(-1, 0, -0.3), polytomous=0.1)
LARGE = replace(BASE, people=20_000)
CLUSTERED = replace(BASE, clusters=150, cluster_share=0.4, cluster_dif=0.6, weight_sd=0.4)
PAIRED = replace(CLUSTERED, jackknife=True)
BOOKLETS = replace(PAIRED, people=4000, items=210, booklets=14)
LATE = replace(LARGE, out_of_time=(0.05, 0.3))
ADAPTIVE = replace(LARGE, items=200, adaptive=30, polytomous=0)
CASES = [
    Case("simple random sample", BASE, 100),
    Case("clusters", CLUSTERED, 60),
    Case("clusters, jackknife", PAIRED, 60),
    Case("clusters, Fay", PAIRED, 60, prepare=with_fay),
    Case("clusters, 14 booklets of 290", replace(BOOKLETS, jackknife=False), 8),
    Case("jackknife, 14 booklets of 290", BOOKLETS, 8),
    Case("Fay, 14 booklets of 290", BOOKLETS, 8, prepare=with_fay),
    Case("weights alone", replace(BASE, weight_sd=0.6), 100),
    Case("weights, 40 focal people", replace(BASE, people=2000, focal_share=0.02, weight_sd=0.4), 100),
    Case("weights with log SD 2", replace(BASE, weight_sd=2), 60),
    Case("weights with log SD 3", replace(BASE, weight_sd=3), 60),
    Case("a translated form", BASE, 60, prepare=with_own_form(1000)),
    Case("a group's form lacks a fifth", BASE, 60, prepare=with_own_form(5)),
    Case("a group's form lacks half", BASE, 100, prepare=with_own_form(2)),
    Case("a third of a group on a shorter form", BASE, 60, prepare=with_own_form(10, 1 / 3)),
    Case("a group's own 14 booklets, jackknife", BOOKLETS, 8, prepare=with_own_form(10)),
    Case(
        "gaps in one group",
        replace(BASE, focal_share=(0.1, 0.5, 0.5)),
        40,
        prepare=with_own_form(1000, gaps=0.1),
    ),
    Case("5% scattered gaps", replace(LARGE, gaps=0.05), 30),
    Case("5% gaps, 300 people", replace(BASE, people=300, gaps=0.05), 100),
    Case("5% gaps, varying slopes", replace(LARGE, gaps=0.05, slope_sd=0.3), 30),
    Case("5% gaps, field-test items", replace(LARGE, gaps=0.05), 60, prepare=with_field_test),
    Case("one group out of time", LATE, 30),
    Case("out of time, 5% gaps", replace(LATE, gaps=0.05), 30),
    Case("adaptive, 30 of 200", ADAPTIVE, 8),
    Case("adaptive, field-test items", ADAPTIVE, 20, prepare=with_field_test),
    Case("clusters ignored", CLUSTERED, 10, False, prepare=without_design),
    Case("out of time, NAEP's rule", LATE, 10, False, MHSettings(not_reached="wrong")),
    Case("quartiles", LARGE, 10, False, MHSettings(matching="quartiles")),
    Case("varying slopes", replace(LARGE, slope_sd=0.3), 10, False),
    Case("varying slopes, equated", replace(LARGE, slope_sd=0.3), 10, False, MHSettings(equate="always")),
]


def rates(case: Case) -> dict[str, float]:
    tables = []
    for seed in range(case.runs):
        sample = case.prepare(generate(case.scenario, seed))
        table, field_test = analyse(sample, case.settings).table, sample.responses.items.field_test
        tables.append(table[np.repeat(field_test, case.scenario.variables)] if field_test.any() else table)
    table = pd.concat(tables)
    weaker = table[table.variable == table.variable.iloc[0]]
    found = {label: (table[column].dropna() < ALPHA).mean() for column, label in TESTS.items()}
    found["B or C"] = table.dif_class[table.p.notna()].isin(FLAGGED).mean()
    return {"tests": table.p.count(), "1 SD apart": (weaker.p.dropna() < ALPHA).mean()} | found


def main() -> int:
    """Arguments choose the cases whose names hold them."""
    cases = [case for case in CASES if any(word in case.name for word in sys.argv[1:] or [""])]
    results = pd.DataFrame([rates(case) for case in cases], index=[case.name for case in cases])
    inside = results[["MH", "1 SD apart"]].apply(lambda rate: rate.between(*TARGET)).all(axis=1)
    missed = np.array([case.targeted for case in cases]) & ~inside
    print(results.round(3).assign(target=np.where(missed, "MISSED", "")).to_string())
    return int(missed.any())


if __name__ == "__main__":
    sys.exit(main())
