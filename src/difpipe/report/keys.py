"""An answer key appears on a listed item's card, and nowhere else in the results."""

import re

import pandas as pd

from difpipe.core.tables import Note, listed
from difpipe.verdicts.changes import ITEM_KEY
from difpipe.verdicts.findings import item_labels
from difpipe.verdicts.flags import Verdict

KEY_HEADER = re.compile(r"(key|answer|solution)s?\W*\d*$|correct|rationale", re.IGNORECASE)
KEY_IN_DESCRIPTION = r"\s*\([A-H]\)\s*$"  # As in the IEA's files: MULTIPLES OF 3 (D).
MOST = 0.8


def listed_options(options: pd.DataFrame, flags: pd.DataFrame) -> pd.DataFrame:
    """Even unmarked, an item's commonest answer is usually its key."""
    return options.merge(flags.loc[flags["verdict"] == Verdict.REVIEW, ITEM_KEY].drop_duplicates())


def without_keys(items: pd.DataFrame, options: pd.DataFrame) -> tuple[pd.DataFrame, list[Note]]:
    """The `items` table less the labels that are named like a key, or that repeat the key that was used."""
    keyed = (
        options.loc[options["correct"], [*ITEM_KEY, "option"]]
        .drop_duplicates(ITEM_KEY)
        .set_index(ITEM_KEY)["option"]
    )
    keys = keyed.reindex(pd.MultiIndex.from_frame(items[ITEM_KEY])).set_axis(items.index).dropna().str.upper()

    def repeats(label: str) -> bool:
        same = items.loc[keys.index, label].str.strip().str.upper() == keys
        return keys.nunique() > 1 and bool((same.groupby(items["test"]).mean() >= MOST).any())

    hidden = [label for label in item_labels(items) if KEY_HEADER.search(label) or repeats(label)]
    items = items.drop(columns=hidden)
    if "label" in items:
        items["label"] = items["label"].str.replace(KEY_IN_DESCRIPTION, "", regex=True)
    message = (
        f"These columns of the item table seem to give answers away, and are left out: {listed(hidden)}."
    )
    return items, [Note("labels_withheld", message)] * bool(hidden)
