"""What a reader must know before trusting a list: which warnings bear on a row."""

import re
from collections import defaultdict
from typing import Any

import pandas as pd

from difpipe.core.groups import Comparison

# The page says what could not be analysed in a place of its own, and on each row.
UNANALYSED = ["mh_not_run", "mh_unmatched"]


def warnings_on(rows: pd.DataFrame, notes: pd.DataFrame, comparisons: pd.DataFrame) -> pd.DataFrame:
    """(`row`, `message`) for each warning on a row's test that names its comparison, variable or item.

    A warning that names some of the `comparisons` is about those alone, whatever else it names.
    """
    labels = [_label(row) for row in comparisons.itertuples()]
    warnings = defaultdict(list)
    for note in notes[notes["warning"] & ~notes["code"].isin(UNANALYSED)].itertuples():
        warnings[note.test].append((note.message, {label for label in labels if label in note.message}))
    found = [
        (row.row, message)
        for row in rows.itertuples()
        for message, named in warnings[row.test]
        if (_label(row) in named if named else f"'{row.variable}'" in message or _names(row.item, message))
    ]
    return pd.DataFrame(found, columns=["row", "message"]).astype({"row": "int64"})


def _label(row: Any) -> str:
    return Comparison(row.variable, row.reference, row.focal).label


def _names(item: str, message: str) -> bool:
    """An item called 3 or A cannot be told from a figure or a word."""
    if item not in message or item.isdigit() or len(item) == 1:
        return False
    return re.search(rf"(?<!\w){re.escape(item)}(?!\w)", message) is not None
