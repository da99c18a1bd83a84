"""Which flags differ from those of an earlier run of the same cycle."""

import pandas as pd

from difpipe.core.tables import COMPARISON_KEY
from difpipe.verdicts.flags import Verdict

FLAG_KEY = ["test", "item", *COMPARISON_KEY]
WATCHED = ["verdict", "mh_class", "mimic_class", "favours"]
ABSENT = "absent"


def changed_flags(before: pd.DataFrame, now: pd.DataFrame) -> pd.DataFrame:
    """Rows whose verdict changed, and rows under review whose classes or direction did, most pressing first.

    A row that only one of the runs has counts if it is under review there.
    """
    columns = FLAG_KEY + WATCHED
    both = now[columns].merge(before[columns], how="outer", on=FLAG_KEY, suffixes=("", "_before"))
    in_both = both["verdict"].notna() & both["verdict_before"].notna()
    both = both.fillna({"verdict": ABSENT, "verdict_before": ABSENT}).fillna("")
    is_review, was_review = (both[name] == Verdict.REVIEW for name in ("verdict", "verdict_before"))
    differs = pd.concat([both[name] != both[f"{name}_before"] for name in WATCHED], axis=1).any(axis=1)
    change = pd.Series("", index=both.index, dtype="str").case_when(
        [
            (is_review & ~was_review, "now under review"),
            (was_review & ~is_review, "no longer under review"),
            (is_review & differs, "class or direction changed"),
            (in_both & (both["verdict"] != both["verdict_before"]), "verdict changed"),
        ]
    )
    both.insert(len(FLAG_KEY), "change", change)
    order = 2 * (is_review & ~was_review) + (is_review | was_review) + (was_review & ~is_review)
    return both.loc[order[change != ""].sort_values(ascending=False, kind="stable").index].reset_index(
        drop=True
    )
