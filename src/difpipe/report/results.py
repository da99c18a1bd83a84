"""Writing a cycle's results."""

from pathlib import Path

import pandas as pd

from difpipe.report.chapter import render_chapter
from difpipe.report.cycle import CycleResults
from difpipe.report.document import render_report
from difpipe.report.overview import summarise
from difpipe.report.run import CHANGES, CHAPTER, REPORT, TABLES, WORKBOOK, CycleSummary
from difpipe.report.tables import write_parquet, write_table
from difpipe.report.workbook import render_workbook
from difpipe.verdicts.changes import CHANGE_COLUMNS


def write_report(folder: Path, cycle: CycleResults) -> CycleSummary:
    """The tables and the page."""
    for name in TABLES:
        write_table(cycle.tables[name], folder, name)
    none = pd.DataFrame(columns=CHANGE_COLUMNS, dtype="str")
    write_parquet(none if cycle.changes is None else cycle.changes, folder / CHANGES)
    summary = summarise(cycle)
    (folder / REPORT).write_text(render_report(cycle, summary), encoding="utf-8")
    return summary


def write_workbook(folder: Path, cycle: CycleResults) -> None:
    """The OFFICE_FILES."""
    (folder / WORKBOOK).write_bytes(render_workbook(cycle))
    (folder / CHAPTER).write_bytes(render_chapter(cycle))
