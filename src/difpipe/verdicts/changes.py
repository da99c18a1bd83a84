"""Which flags differ from those of an earlier run of the same cycle.

A change holds verdicts and classes alone. Beside this run's figures, the earlier ones would show how a few
late students answered.
"""

import numpy as np
import pandas as pd

from difpipe.core.tables import COMPARISON_KEY
from difpipe.verdicts.flags import Verdict

ITEM_KEY = ["test", "item"]
FLAG_KEY = [*ITEM_KEY, *COMPARISON_KEY]
WATCHED = ["verdict", "mh_class", "mimic_class", "favours"]
STATISTICS = ["mh_effect", "mh_se", "mimic_effect", "mimic_se"]
CHANGE_COLUMNS = [*FLAG_KEY, "change", *WATCHED, *(f"{name}_before" for name in WATCHED)]
LIST_CHANGES = ["now under review", "no longer under review", "class or direction changed"]
OFF_THE_LIST = "verdict changed"
ABSENT = "absent"


def changed_flags(before: pd.DataFrame, now: pd.DataFrame) -> pd.DataFrame:
    """The LIST_CHANGES in that order, and then the other rows whose verdict changed.

    A row that only one of the runs has counts if it is under review there.
    """
    columns = FLAG_KEY + WATCHED
    now = now[columns].assign(place=range(len(now)))
    both = now.merge(before[columns], how="outer", on=FLAG_KEY, suffixes=("", "_before"))
    in_both = both["verdict"].notna() & both["verdict_before"].notna()
    place = both.pop("place")
    both = both.fillna({"verdict": ABSENT, "verdict_before": ABSENT}).fillna("")
    is_review, was_review = (both[name] == Verdict.REVIEW for name in ("verdict", "verdict_before"))
    differs = pd.concat([both[name] != both[f"{name}_before"] for name in WATCHED], axis=1).any(axis=1)
    kinds = [
        is_review & ~was_review,
        was_review & ~is_review,
        is_review & differs,
        in_both & (both["verdict"] != both["verdict_before"]),
    ]
    both["change"] = np.select(kinds, [*LIST_CHANGES, OFF_THE_LIST], "")
    ordered = both.iloc[np.lexsort([place, np.argmax(kinds, axis=0)])]
    return ordered.loc[ordered["change"] != "", CHANGE_COLUMNS].astype("str").reset_index(drop=True)


def same_statistics(before: pd.DataFrame, now: pd.DataFrame) -> bool:
    """Whether two `flags` tables have the same rows and estimates, give or take a machine's rounding."""
    first, second = (flags.set_index(FLAG_KEY)[STATISTICS].sort_index() for flags in (before, now))
    return first.index.equals(second.index) and np.allclose(first, second, atol=1e-6, equal_nan=True)
