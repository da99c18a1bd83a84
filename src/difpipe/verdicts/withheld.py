"""Estimates that would show how a few people answered, although both of their groups are large.

They are taken out before the verdicts, so that no sentence, card or count rests on them.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from difpipe.core.classes import NO_CLASS
from difpipe.core.privacy import FEWEST, may_be_few, too_few
from difpipe.core.tables import COMPARISON_KEY, ROW_KEY, Note, Status, listed, notes_table
from difpipe.mimic_analysis.settings import is_single

if TYPE_CHECKING:
    from difpipe.mh.analysis import MHResult
    from difpipe.mimic_analysis.analysis import MimicResult
    from difpipe.verdicts.groups import GroupSummary

SIZES = ["n_reference", "n_focal"]
FEW = f"fewer than {FEWEST} people"
REASONS = {
    "small": f"One of the two groups has {FEW}.",
    "twin": f"Another comparison may differ from this one in {FEW}, whose answers the two would show.",
    "collinear": f"MIMIC may tell this group from the other variables by {FEW}, whose answers it would show.",
    "uniform": f"The other variables may part {FEW} from the rest, whose answers this method would show.",
}


class Withheld:
    """Which rows of a test go, by the keys of REASONS."""

    def __init__(self, groups: GroupSummary, mh: pd.DataFrame) -> None:
        rows = mh[[*ROW_KEY, *SIZES]].merge(groups.sizes, on=COMPARISON_KEY, suffixes=("_item", ""))
        share = (rows["n_reference_item"] + rows["n_focal_item"]) / rows[SIZES].sum(axis=1)
        small = too_few(rows[SIZES]).any(axis=1)
        taken = (share > 0) & ~small
        self._rows = rows[ROW_KEY].assign(
            small=small,
            twin=taken & may_be_few(rows["n_from_twin"], share),
            collinear=taken & may_be_few(rows["n_separating"], share),
            uniform=taken & may_be_few(rows["n_varied"], share),
        )

    def from_mh(self, mh: MHResult) -> MHResult:
        controlled = [name for name in mh.table if name.startswith("controlled_")]
        table = mh.table.assign(**_blank(mh.table[controlled], self._among(mh.table, "uniform")))
        return replace(mh, table=self.from_table(table, "twin", "small"))

    def from_mimic(self, result: MimicResult) -> MimicResult:
        single = is_single(result.table["method"].iloc[0])
        reasons = ("uniform", "twin", "small") if single else ("collinear", "small")
        tables = ("table", "curves", "impact", "test_effect")
        return replace(result, **{name: self.from_table(getattr(result, name), *reasons) for name in tables})

    def from_table(self, table: pd.DataFrame, *reasons: str) -> pd.DataFrame:
        """A row on a whole comparison goes if all of its items do."""
        for reason in reasons:
            if (rows := self._among(table, reason)).any():
                table = table.assign(**_blank(table, rows))
                for name, value in (("status", Status.TOO_FEW.value), ("note", REASONS[reason])):
                    if name in table:
                        table[name] = table[name].mask(rows, value)
        return table

    def notes(self) -> pd.DataFrame:
        advice = {
            "twin": "nearly the same people make up an earlier comparison, so MH gives no figures where the "
            f"two may differ in {FEW}. Read that comparison, or leave one variable out.",
            "collinear": "the other variables nearly determine these groups, so MIMIC gives no figures where "
            f"they may rest on {FEW}. Leave one variable out.",
        }
        notes = []
        for reason, text in advice.items():
            if len(names := self._rows.loc[self._rows[reason], "variable"].unique()):
                notes.append(Note(f"withheld_{reason}", f"{listed(names)}: {text}", warning=True))
        return notes_table(notes)

    def _among(self, table: pd.DataFrame, reason: str) -> pd.Series:
        if not self._rows[reason].any():
            return pd.Series(False, index=table.index)
        key = ROW_KEY if "item" in table else COMPARISON_KEY
        goes = self._rows.groupby(key)[reason].all()
        return pd.Series(pd.MultiIndex.from_frame(table[key]).isin(goes.index[goes]), index=table.index)


def _blank(table: pd.DataFrame, rows: pd.Series) -> dict[str, pd.Series]:
    """The columns that hold something of the answers, with these rows emptied."""
    empty: dict[str, object] = {name: np.nan for name in table.select_dtypes("float") if name != "position"}
    empty |= {name: NO_CLASS for name in table if name.endswith("_class")}
    empty |= {name: False for name in ("anchor", "sizeable") if name in table}
    empty["n_flagged"] = 0
    return {name: table[name].mask(rows, value) for name, value in empty.items() if name in table}
