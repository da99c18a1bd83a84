"""The papers' designs and published figures, to set beside ours."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from difpipe.simulate.scenario import Scenario
from difpipe.simulate.studies.config import ChenStudy, Level, Study, ZilberbergStudy
from difpipe.simulate.studies.jobs import PUBLISHED
from difpipe.simulate.studies.tally import KEY

REPLICATIONS = {"chen": 200, "zilberberg": 100}
CHEN = Scenario(people=1000, items=30, dif_share=(0.0, 0.1, 0.2, 0.3, 0.4))
ZILBERBERG = Scenario(items=62, slope=1.7, difficulty_mean=0.487, difficulty_sd=0.49, fixed_sizes=True)
ZILBERBERG_LEVELS = {
    "A": Level(shift=0.2, items=[3, 28, 52]),
    "B": Level(shift=0.45, items=[21, 26, 43, 50]),
    "C": Level(shift=0.78, items=[6, 23, 37]),
}
FAR_OFF = 3.0  # standard errors of a difference


def with_published(study: Study, summary: pd.DataFrame) -> pd.DataFrame:
    """Add `published`, `difference` and `difference_se`. They stay empty where a cell is not the paper's."""
    if isinstance(study, ChenStudy):
        rows = list(_chen(study))
    elif isinstance(study, ZilberbergStudy):
        rows = list(_zilberberg(study))
    else:
        return summary
    published = pd.DataFrame(rows, columns=["cell", *KEY, "published"]).astype({"published": float})
    summary = summary.merge(published, how="left", on=["cell", *KEY])
    # The paper's figure has Monte Carlo error too. A share of 0 or 1 shows none, but may be one test off.
    variance = summary["mc_error"] ** 2 * (1 + summary["replications"] / REPLICATIONS[study.study])
    se = np.sqrt(variance + 1 / summary["tests"] ** 2).where(summary["published"].notna())
    return summary.assign(difference=summary["value"] - summary["published"], difference_se=se)


def agreement(summary: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """The mean absolute difference from the paper, beside the one that chance alone would give."""
    compared = summary.dropna(subset="published")
    size = compared["difference"].abs()
    groups = compared.assign(
        size=size,
        chance=np.sqrt(2 / np.pi) * compared["difference_se"],
        far=size > FAR_OFF * compared["difference_se"],
    ).groupby(by, sort=False)
    return groups.agg(
        cells=("size", "size"),
        mean_absolute=("size", "mean"),
        by_chance=("chance", "mean"),
        mean_difference=("difference", "mean"),
        far_off=("far", "sum"),
    ).reset_index()


def far_off(summary: pd.DataFrame) -> pd.DataFrame:
    """The cells that chance does not explain, the farthest first."""
    distance = summary["difference"].abs() / summary["difference_se"]
    return summary.loc[distance[distance > FAR_OFF].sort_values(ascending=False).index]


def _chen(study: ChenStudy) -> Iterator[tuple]:
    if study.anchors != 4:
        return
    table = pd.read_csv(PUBLISHED / "chen.csv")
    table = table.melt(list(table.columns[:5]), var_name="correlation").astype({"correlation": float})
    papers = {
        replace(CHEN, dif_size=size, variables=variables, correlation=correlation): rows
        for (size, variables, correlation), rows in table.groupby(["dif_size", "variables", "correlation"])
    }
    for number, cell in enumerate(study.cells()):
        if cell.scenario in papers:
            for row in papers[cell.scenario].dropna().itertuples():
                yield number, row.method, f"{row.dif_percent}% DIF", row.measure, row.value


def _zilberberg(study: ZilberbergStudy) -> Iterator[tuple]:
    table = pd.read_csv(PUBLISHED / "zilberberg.csv")
    table = table.melt(list(table.columns[:4]), var_name="measure")
    table["value"] /= np.where(table["measure"].str.startswith("delta"), 1, 100)
    papers = {
        replace(ZILBERBERG, people=people, focal_share=percent / 100): rows
        for (people, percent), rows in table.groupby(["people", "focal_percent"])
    }
    for number, cell in enumerate(study.cells()):
        scenario = replace(cell.scenario, planted=())
        if scenario in papers and (study.levels == ZILBERBERG_LEVELS or not cell.scenario.planted):
            for row in papers[scenario].itertuples():
                yield number, row.matching, row.items, row.measure, row.value
