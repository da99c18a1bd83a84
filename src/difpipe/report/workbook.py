"""report.xlsx: the result tables and the report's summaries, one to a sheet."""

from collections.abc import Mapping, Sequence

import pandas as pd

from difpipe.core.privacy import FEWEST
from difpipe.report.cycle import Cycle, keyed, stack_tests
from difpipe.report.overview import by_comparison, class_counts, summarise
from difpipe.report.privacy import protect, without_small_sizes
from difpipe.report.run import TABLES
from difpipe.report.sheets import Sheet, WrittenRows, render_sheets, write_ahead
from difpipe.verdicts.findings import Findings

DESCRIPTIVE = ("groups", "associations", "booklets", "exclusions", "rules")


def render_workbook(cycle: Cycle, written: WrittenRows | None = None) -> bytes:
    """`written` holds what the two functions below gave for any of the tests."""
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
    return render_sheets(sheets, written)


def write_test_rows(cycle: str, test: str, findings: Findings) -> WrittenRows:
    """One test's rows of all sheets but `mimic`. They serve for as long as its findings do."""
    tables = protect(stack_tests(cycle, {test: findings}))
    return write_ahead(_sheets(tables | {"counts": class_counts(tables["flags"]), "mimic": None}))


def write_mimic_rows(cycle: str, test: str, by_method: Sequence[pd.DataFrame]) -> WrittenRows:
    table = keyed(cycle, {test: pd.concat(by_method, ignore_index=True)})
    return write_ahead(_sheets({"mimic": without_small_sizes(table)}))


def _sheets(tables: Mapping[str, pd.DataFrame | None]) -> list[Sheet]:
    """A table with no rows gets no sheet."""
    order = ("comparisons", "counts", *TABLES, *DESCRIPTIVE, "history", "changes")
    return [Sheet(name, table) for name in order if (table := tables.get(name)) is not None and len(table)]
