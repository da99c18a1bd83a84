"""report.xlsx: what people read in a spreadsheet. The detailed tables are files beside it."""

from collections.abc import Iterator

import pandas as pd

from difpipe.core.privacy import FEWEST
from difpipe.core.tables import COMPARISON_KEY
from difpipe.report.bank import with_labels
from difpipe.report.counts import in_config_order, side_by_side, with_signs
from difpipe.report.cycle import CycleResults
from difpipe.report.listing import unlisted
from difpipe.report.overview import by_comparison, expectation, summarise
from difpipe.report.sheets import Sheet, render_sheets
from difpipe.verdicts.changes import FLAG_KEY
from difpipe.verdicts.flags import Verdict

ROW = ["test", "item", "variable", "focal", "reference"]
BRIEF = ["verdict", "probability", "mh_class", "mimic_class"]
IN_FULL = [
    *("role", "favours", "probability", "mh_class", "mimic_class", "expected_effect", "expected_low"),
    *("expected_high", "scale", "expected_score_difference", "n_focal", "n_reference", "explanation"),
]
ALL_TESTS = "all tests"
CONTENTS = {
    "review": "The list to act on, surest first. probability is that of a true effect of class B or more.",
    "not listed": "Rows of class B or C that are not on the list. They are inconclusive, not clear.",
    "changes": "What the last run to change a statistic did to the list and the other verdicts.",
    "comparisons": "Each comparison's items by verdict.",
    "counts": "Items by signed class.",
    "bank": "Each item's signed class in each comparison.",
    "flags": "Every item and comparison, in brief.",
    "consequences": "Each group's share at or above each cut, with and without the listed or dropped items.",
    "gaps": "The gaps between groups in SDs, with and without the listed or dropped items.",
    "bundles": "The summed effect of items that share a label, in score points.",
    "pooled": "The effects that meet the review rule over this and earlier cycles.",
    "decisions": "What the board decided.",
    "impact": "Real differences in ability, in SDs, with the other variables held equal.",
    "item_parameters": "The items' fitted parameters and fit, to hold against the bank.",
    "groups": "Each group's size, and its shares of responses missing.",
    "associations": "Correlations between being in two focal groups.",
    "booklets": "The people and items of each booklet.",
    "exclusions": "Who was left out.",
    "notes": "Warnings and remarks on the run.",
}
GUIDANCE = (
    "A negative effect or class means harder for the focal group.",
    f"A figure is empty where it would describe fewer than {FEWEST} people.",
    "Each method's own figures are in the CSV files beside this one.",
    "A rerun replaces this file. Record decisions in the workbook that `difpipe decisions` writes.",
)


def render_workbook(cycle: CycleResults) -> bytes:
    tables = {**cycle.tables, **dict(_views(cycle))}
    sheets = [
        Sheet(
            name,
            table.drop(columns="cycle", errors="ignore"),
            wrap=bool({"explanation", "message"} & {*table}),
        )
        for name in CONTENTS
        if (table := tables.get(name)) is not None and len(table)
    ]
    summary = summarise(cycle)
    lines = [
        ("Result", summary.headline),
        *[("How sure", expectation(cycle.tables["flags"]))] * bool(summary.n_review),
        *(("Warning", warning) for warning in summary.warnings),
        ("", ""),
        *((f"Sheet: {sheet.name}", CONTENTS[sheet.name]) for sheet in sheets),
        ("", ""),
        *(("Note", line) for line in GUIDANCE),
    ]
    front = pd.DataFrame(lines, columns=["DIF results", f"Cycle {cycle.name}"], dtype="str")
    return render_sheets([Sheet("summary", front, wrap=True, filters=False), *sheets])


def _views(cycle: CycleResults) -> Iterator[tuple[str, pd.DataFrame | None]]:
    """The sheets that are not a table as it stands."""
    flags, items, pooled, impact = (cycle.tables[name] for name in ("flags", "items", "pooled", "impact"))
    signed = with_signs(flags)
    listed = flags["verdict"] == Verdict.REVIEW
    for name, rows in (("review", listed), ("not listed", unlisted(flags))):
        table = signed.loc[rows, ROW + IN_FULL]
        if len(decisions := cycle.tables["decisions"]):
            table = table.merge(decisions[[*FLAG_KEY, "decision"]], how="left", on=FLAG_KEY)
        yield name, with_labels(table, items)
    yield "flags", signed[ROW + BRIEF]
    if len(bundles := cycle.tables["bundles"]):
        on_list = bundles["verdict"] == Verdict.REVIEW
        bundles = bundles.assign(explanation=bundles["explanation"].where(on_list, ""))
        yield "bundles", pd.concat([bundles[on_list], bundles[~on_list]])
    yield "changes", cycle.changes
    yield "comparisons", by_comparison(in_config_order(flags, cycle.tables["sizes"]))
    yield "counts", _counts(cycle)
    yield "pooled", pooled[pooled["listed"]]
    headline = flags.groupby("test")["mimic_method"].first()
    yield "impact", impact[impact["method"] == impact["test"].map(headline)]


def _counts(cycle: CycleResults) -> pd.DataFrame:
    counts = cycle.tables["counts"]
    if len(cycle.tests) > 1:
        counts = pd.concat([counts.assign(test=ALL_TESTS), counts])
    return side_by_side(counts, ["test", "role", "item_type", "method", *COMPARISON_KEY])
