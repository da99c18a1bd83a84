"""How often the default MIMIC analysis finds DIF where there is none, in the samples that tempt it most."""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from difpipe.core.classes import ALPHA
from difpipe.core.tables import Status
from difpipe.mimic_analysis import analysis as mimic
from difpipe.mimic_analysis.settings import FitSettings
from difpipe.simulate.generate import Scenario, Simulated, generate

MOST_SIGNIFICANT = 0.07

UNEQUAL = Scenario(100_000, 30, focal_share=0.15, impact=-1, spread_ratio=1.2, slope=1.2, slope_sd=0.3)
# Each school finds each item a little easier or harder, and groups gather in schools.
SURVEY = replace(
    UNEQUAL,
    people=8_000,
    items=200,
    booklets=14,
    clusters=150,
    jackknife=True,
    weight_sd=0.5,
    cluster_dif=0.3,
)
PARTLY_UNKNOWN = replace(
    UNEQUAL,
    variables=2,
    focal_share=(0.15, 0.4),
    impact=(-1, -0.5),
    spread_ratio=(1.2, 1),
    correlation=0.6,
    dif_share=(0, 0.2),
    unknown=(0, 0.2),
)


def default_mimic(method: str, sample: Simulated) -> pd.DataFrame:
    return mimic.analyse(sample, FitSettings(), [method]).results[0].table


def dif_free_rows(
    scenario: Scenario, replications: int, analyse: Callable[[Simulated], pd.DataFrame]
) -> pd.DataFrame:
    """`exposed` marks the rows of items that have DIF on another variable."""
    tables = []
    for seed in range(replications):
        sample = generate(scenario, seed)
        dif = sample.truth.dif != 0
        table = analyse(sample).assign(seed=seed, exposed=np.repeat(dif.any(axis=1), dif.shape[1]))
        tables.append(table[~dif.ravel()])
    rows = pd.concat(tables)
    return rows.assign(significant=rows["p"] < ALPHA)


def report(name: str, rows: pd.DataFrame, outcome: str, most: float) -> bool:
    """A row without figures cannot be a false alarm, so nearly all rows must have them."""
    tested = rows[rows["status"] == Status.OK]
    rate, se = tested[outcome].mean(), tested.groupby("seed")[outcome].mean().sem()
    met = rate <= most and len(tested) >= 0.99 * len(rows)
    verdict = f"; at most {most:.0%}: {'met' if met else 'MISSED'}"
    print(
        f"{name}: {rate:.1%} {outcome} (SE {se:.1%}) of {len(tested):,} of {len(rows):,} rows{verdict}",
        flush=True,
    )
    return met


def check(method: str) -> bool:
    print(f"== {method}")
    by_mimic, met = partial(default_mimic, method), []
    for name, scenario, replications in (
        ("Unequal groups", UNEQUAL, 100),
        ("75 zones, 200 items", SURVEY, 40),
        ("75 zones, 200 items, 100,000 people", replace(SURVEY, people=100_000), 20),
        ("A fifth of a correlated cause unknown", PARTLY_UNKNOWN, 60),
        ("Eight variables, a fifth of each cause unknown", replace(PARTLY_UNKNOWN, variables=8), 10),
    ):
        rows = dif_free_rows(scenario, replications, by_mimic)
        met.append(report(name, rows, "significant", MOST_SIGNIFICANT))
        if rows["anchor"].any():
            met.append(
                report("  without the anchors", rows[~rows["anchor"]], "significant", MOST_SIGNIFICANT)
            )
        if rows["exposed"].any():
            met.append(
                report("  on the items it affects", rows[rows["exposed"]], "significant", MOST_SIGNIFICANT)
            )
    return all(met)


if __name__ == "__main__":
    # The headline method of a cycle, and the default of the Python function.
    outcomes = [check(method) for method in sys.argv[1:] or ("sparse", "dftd")]
    sys.exit(not all(outcomes))
