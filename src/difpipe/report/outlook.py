"""The director's question, in a few sentences: would leaving the items out change who passes?"""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from difpipe.report.words import plural

SURE = 2.0  # Standard errors


def outlook(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    """On the items that the board dropped, if it has met, and on the listed ones."""
    passing, gaps = tables["consequences"], tables["gaps"]
    paragraphs = []
    for without, rows in gaps.groupby("without", sort=False) if len(gaps) else ():
        n_items = int(rows.drop_duplicates("test")["n_items"].sum())
        if not n_items:
            paragraphs.append(f"No operational item is {without}, so no score would change.")
            continue
        at_cuts = (
            passing[(passing["without"] == without) & (passing["n_items"] > 0)] if len(passing) else passing
        )
        several = gaps["test"].nunique() > 1
        opening = f"Without the {plural(n_items, f'{without} operational item')},"
        if len(at_cuts):
            paragraphs.append(f"{opening} {_decisions(at_cuts)} {_passing_gap(at_cuts, several)}".strip())
        else:
            paragraphs.append(f"{opening} {_score_gap(rows, several)}")
    return paragraphs


def _decisions(rows: pd.DataFrame) -> str:
    cuts = rows.drop_duplicates(["test", "cut"])
    shares = cuts["changed_share"].dropna()
    if shares.empty:
        return "the share of decisions that would change cannot be shown."
    low, high = (f"{share:.1%}" for share in (shares.min(), shares.max()))
    where = f"at the cut “{cuts['cut'].iloc[0]}”" if len(cuts) == 1 else "at a cut"
    hidden = ", where it can be shown" if len(shares) < len(cuts) else ""
    return f"{low if low == high else f'{low} to {high}'} of decisions {where} would change{hidden}."


def _surest_change(rows: pd.DataFrame) -> Any:
    """The row whose gap changes most beyond chance, if any does."""
    beyond = rows["gap_change"].abs() - SURE * rows["gap_change_se"]
    return rows.loc[beyond.idxmax()] if (beyond > 0).any() else None


def _passing_gap(rows: pd.DataFrame, several: bool) -> str:
    if (row := _surest_change(rows)) is None:
        return "No group is shown to gain or lose by it." if rows["gap_change"].notna().any() else ""
    gain = f"{_way(row)} {100 * abs(row.gap_change):.1f} percentage points"
    return f"Most clearly, {_group(row, several)} would {gain} against “{row.reference}” at “{row.cut}”."


def _score_gap(rows: pd.DataFrame, several: bool) -> str:
    if (row := _surest_change(rows)) is None:
        return "no group is shown to gain or lose in mean score."
    gain = f"{_way(row)} {abs(row.gap_change):.2f} SD"
    return f"{_group(row, several)} would {gain} against “{row.reference}”. That is the clearest change."


def _way(row: Any) -> str:
    return "gain" if row.gap_change > 0 else "lose"


def _group(row: Any, several: bool) -> str:
    return f"“{row.focal}” ({row.variable}{f', in {row.test}' if several else ''})"
