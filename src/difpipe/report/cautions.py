"""What a reader must know before trusting a list: which warnings bear on a row."""

import re

import pandas as pd

from difpipe.core.groups import Comparison

# The page says what could not be analysed in a place of its own, and on each row.
UNANALYSED = ["mh_not_run", "mh_unmatched"]


def warnings_on(rows: pd.DataFrame, notes: pd.DataFrame) -> pd.DataFrame:
    """(`row`, `message`) for each warning on a row's test that names its comparison, variable or item."""
    warnings = (
        notes[notes["warning"] & ~notes["code"].isin(UNANALYSED)]
        .groupby("test")["message"]
        .agg(list)
        .to_dict()
    )
    found = [
        (row.row, message)
        for row in rows.itertuples()
        for message in warnings.get(row.test, ())
        if Comparison(row.variable, row.reference, row.focal).label in message
        or f"'{row.variable}'" in message
        or _names(row.item, message)
    ]
    return pd.DataFrame(found, columns=["row", "message"]).astype({"row": "int64"})


def _names(item: str, message: str) -> bool:
    """An item called 3 or A cannot be told from a figure or a word."""
    if item not in message or item.isdigit() or len(item) == 1:
        return False
    return re.search(rf"(?<!\w){re.escape(item)}(?!\w)", message) is not None
