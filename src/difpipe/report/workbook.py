"""report.xlsx: the result tables and the report's summaries, one to a sheet."""

from collections.abc import Mapping

import pandas as pd

from difpipe.core.privacy import FEWEST
from difpipe.report.cycle import CycleResults
from difpipe.report.overview import by_comparison, class_counts, summarise
from difpipe.report.run import TABLES
from difpipe.report.sheets import Sheet, render_sheets

DESCRIPTIVE = ("groups", "associations", "booklets", "exclusions", "rules")


def render_workbook(cycle: CycleResults) -> bytes:
    summary = summarise(cycle)
    lines = [
        summary.headline,
        *(f"Warning: {warning}" for warning in summary.warnings),
        "A negative effect means harder for the focal group. Classes and verdicts use the raw p.",
        f"A count of people is empty where it is under {FEWEST}, or would give such a count away.",
        "A rerun replaces this file. Record decisions in the workbook that `difpipe decisions` writes.",
    ]
    about = pd.DataFrame({f"DIF results, cycle {cycle.name}": lines}, dtype="str")
    added = {
        "comparisons": by_comparison(cycle.tables["flags"]),
        "counts": class_counts(cycle.tables["flags"]),
        "history": cycle.past,
        "changes": cycle.changes,
    }
    sheets = [Sheet("summary", about, wrap=True), *_sheets({**cycle.tables, **added})]
    return render_sheets(sheets)


def _sheets(tables: Mapping[str, pd.DataFrame | None]) -> list[Sheet]:
    """A table with no rows gets no sheet."""
    order = ("comparisons", "counts", *TABLES, *DESCRIPTIVE, "history", "changes")
    return [Sheet(name, table) for name in order if (table := tables.get(name)) is not None and len(table)]
