"""What could not be analysed, or by one method only. None of it may pass for a clean result."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from difpipe.core.classes import NO_CLASS
from difpipe.core.tables import COMPARISON_KEY, Status, listed
from difpipe.report.counts import in_config_order
from difpipe.report.words import plural
from difpipe.verdicts.changes import FLAG_KEY
from difpipe.verdicts.flags import Verdict

BOTH = "both"
COMPARISON = ["test", *COMPARISON_KEY]


def lacking(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """For each row of `flags`, the `method` that gave nothing (MH, MIMIC, BOTH or none), and `why`."""
    flags = tables["flags"]
    mh = flags[FLAG_KEY].merge(tables["mh"][[*FLAG_KEY, "status", "note"]], how="left")
    mimic = tables["mimic"].reindex(columns=[*FLAG_KEY, "method", "status", "note"]).astype("str")
    mimic = flags[FLAG_KEY].assign(method=flags["mimic_method"]).merge(mimic, how="left")
    # MH has no row for an interaction, and the linear model has results but no classes.
    no_mh = mh["status"].notna() & (flags["mh_class"] == NO_CLASS)
    no_mimic = mimic["status"].notna() & (mimic["status"] != Status.OK) & (flags["mimic_class"] == NO_CLASS)
    method = pd.Series("", index=flags.index, dtype="str").case_when(
        [(flags["verdict"] == Verdict.NOT_ANALYSED, BOTH), (no_mh, "MH"), (no_mimic, "MIMIC")]
    )
    return pd.DataFrame({"method": method, "why": mh["note"].where(no_mh, mimic["note"]).fillna("")})


def shortfall(tables: Mapping[str, pd.DataFrame]) -> str:
    """Sentences on the comparisons that a method left wholly without results in some test."""
    flags, method = tables["flags"], lacking(tables)["method"]
    whole = pd.DataFrame({name: method.isin([name, BOTH]) for name in (BOTH, "MH", "MIMIC")})
    whole = whole.groupby([flags[name] for name in COMPARISON]).all()
    whole.loc[whole[BOTH], ["MH", "MIMIC"]] = False
    somewhere = whole.groupby(COMPARISON_KEY).any()
    of_all = f" of {plural(len(somewhere), 'comparison')}"
    return " ".join(
        f"{number}{of_all} could not be analysed{'' if name == BOTH else f' by {name}'}."
        for name, number in somewhere.sum().items()
        if number
    )


def unanalysed(tables: Mapping[str, pd.DataFrame]) -> list[dict[str, Any]]:
    """Each comparison once for each `method` that is lacking, over all tests, the largest gaps first."""
    rows = in_config_order(tables["flags"][[*FLAG_KEY, "role"]].join(lacking(tables)), tables["sizes"])
    rows["possible"] = rows.groupby(COMPARISON)["item"].transform("size")
    several = rows["test"].nunique() > 1
    found = []
    for _, gap in rows[rows["method"] != ""].groupby([*COMPARISON_KEY, "method"], sort=False):
        if whole := len(gap) == gap.drop_duplicates("test")["possible"].sum():
            items = "every item"
        elif len(gap) > 3:
            items = plural(len(gap), "field-test item" if set(gap["role"]) == {"field_test"} else "item")
        else:
            items = listed(gap["item"])
        reasons = gap.loc[gap["why"] != "", "why"].value_counts().index
        found.append(
            gap.iloc[0][[*COMPARISON_KEY, "method"]].to_dict()
            | {
                "whole": whole,
                "n_items": len(gap),
                "reasons": [why.replace("this item", "the item") for why in reasons[:2]],
            }
            | {"which": f"{items} of {listed(gap['test'].unique(), 3)}" if several else items}
        )
    return sorted(found, key=lambda gap: (not gap["whole"], gap["method"] != BOTH, -gap["n_items"]))
