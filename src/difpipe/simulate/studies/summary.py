"""A study's one result table."""

import pandas as pd

from difpipe.simulate.studies.config import Study
from difpipe.simulate.studies.papers import with_published
from difpipe.simulate.studies.tally import summarise


def study_summary(study: Study, tallies: pd.DataFrame) -> pd.DataFrame:
    """One row per cell, method, subset of items and measure, from tallies that carry their `cell`."""
    labels = pd.DataFrame([cell.labels for cell in study.cells()])[label_columns(study)]
    labels = labels.astype({name: "str" for name, kind in labels.dtypes.items() if kind == "object"})
    summary = with_published(study, summarise(tallies, ["cell"]))
    return labels.rename_axis("cell").reset_index().merge(summary, on="cell")


def label_columns(study: Study) -> list[str]:
    return ["condition"] * bool(study.conditions) + list(study.grid)
