"""What an item bank stores of a cycle: a row for each item."""

from collections.abc import Mapping

import pandas as pd

from difpipe.core.tables import COMPARISON_KEY
from difpipe.report.counts import in_config_order, with_signs
from difpipe.report.words import comparison_name
from difpipe.verdicts.changes import ITEM_KEY
from difpipe.verdicts.findings import item_labels
from difpipe.verdicts.flags import Verdict

GRAVITY = ["drop", "revise", "defer", "keep"]
PRESSING = [Verdict.REVIEW, Verdict.INCONCLUSIVE, Verdict.CLEAR, Verdict.NOT_ANALYSED]


def bank_table(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The `items` table, then each item's verdict and decision, then its class in each comparison.

    Banks store the ETS class, which is MH's. An interaction has only MIMIC's.
    """
    flags, items = in_config_order(with_signs(tables["flags"]), tables["sizes"]), tables["items"]
    flags = flags.assign(comparison=comparison_name(flags))
    classes = flags["mh_class"].where(
        flags["comparison"].isin(comparison_name(tables["mh"].drop_duplicates(COMPARISON_KEY))),
        flags["mimic_class"],
    )
    by_comparison = flags.assign(signed=classes).pivot(index=ITEM_KEY, columns="comparison", values="signed")
    urgency = flags["verdict"].map({verdict.value: rank for rank, verdict in enumerate(PRESSING)})
    ranks = urgency.groupby([flags["test"], flags["item"]]).min()
    added = pd.DataFrame(
        {
            "verdict": ranks.map(lambda rank: PRESSING[rank].value),
            "listed_for": _joined(flags[flags["verdict"] == Verdict.REVIEW], "comparison"),
            "decision": _gravest(tables["decisions"]),
        },
        index=ranks.index,
    ).join(by_comparison[flags["comparison"].unique()])
    items = items.rename(columns={name: f"{name} (item)" for name in added})
    return items.join(added.fillna("").astype("str"), on=ITEM_KEY)


def with_labels(table: pd.DataFrame, items: pd.DataFrame) -> pd.DataFrame:
    """The user's labels of each row's item, in further columns."""
    labels = items.set_index(ITEM_KEY)[item_labels(items)]
    return table.join(labels.rename(columns={name: f"{name} (item)" for name in table}), on=ITEM_KEY)


def _gravest(decisions: pd.DataFrame) -> pd.Series:
    """An item that is dropped on one finding is dropped, whatever was decided on the others."""
    rank = decisions["decision"].map({name: rank for rank, name in enumerate(GRAVITY)}).dropna()
    return rank.groupby([decisions["test"], decisions["item"]]).min().map(dict(enumerate(GRAVITY)))


def _joined(rows: pd.DataFrame, column: str) -> pd.Series:
    rows = rows[rows[column] != ""].drop_duplicates([*ITEM_KEY, column])
    return rows.groupby(ITEM_KEY)[column].agg("; ".join)
