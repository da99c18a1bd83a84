"""The rows of `flags` as the page lists them: with their direction, their card and their words."""

import numpy as np
import pandas as pd

from difpipe.core.classes import FLAGGED
from difpipe.report.claims import claim, size
from difpipe.report.cycle import CycleResults
from difpipe.verdicts.certainty import in_words, percent
from difpipe.verdicts.changes import FLAG_KEY
from difpipe.verdicts.flags import Verdict


def harder_for(flags: pd.DataFrame) -> pd.Series:
    """`focal`, `reference` or nothing. An explained row's direction is that of another finding."""
    sides = [(flags["favours"] == flags[side]) & ~flags["explained_away"] for side in ("reference", "focal")]
    return pd.Series(np.select(sides, ["focal", "reference"], ""), index=flags.index, dtype="str")


def unlisted(flags: pd.DataFrame) -> pd.Series:
    """The rows that a method puts in class B or C, and the review rule passes over."""
    return flags[["mh_class", "mimic_class"]].isin(FLAGGED).any(axis=1) & (flags["verdict"] != Verdict.REVIEW)


def page_rows(cycle: CycleResults) -> pd.DataFrame:
    """`row` is the position in `flags`, and `parent` that of the row that explains this one, or −1."""
    tables = cycle.tables
    rows = tables["flags"].merge(tables["items"][["test", "item", "max_score"]], how="left")
    rows = rows.assign(
        row=np.arange(len(rows)),
        by_pooling=cycle.by_pooling,
        harder=harder_for(rows),
        unlisted=unlisted(rows),
        sure=rows["probability"].map(in_words),
        percent=rows["probability"].map(percent, na_action="ignore").astype("str"),
    )
    rows["parent"] = _parents(rows)
    decided = rows["row"].isin(tables["decisions"][FLAG_KEY].merge(rows)["row"])
    on_list = rows["verdict"] == Verdict.REVIEW
    rows["card"] = on_list | rows["by_pooling"] | decided | (rows["parent"] >= 0)
    for name, words in {"claim": claim, "size": size}.items():
        rows[name] = ""
        rows.loc[rows["card"], name] = [words(row) for row in rows[rows["card"]].itertuples()]
    return rows


def _parents(rows: pd.DataFrame) -> pd.Series:
    key = ["test", "item", "variable", "focal"]
    under = pd.MultiIndex.from_frame(rows[["test", "item", "under_variable", "under_focal"]])
    return pd.Series(pd.MultiIndex.from_frame(rows[key]).get_indexer(under), index=rows.index)
