"""Writing a cycle's results. The pipeline runs these steps as jobs, side by side."""

from pathlib import Path

from difpipe.report.cycle import CycleResults
from difpipe.report.document import render_report
from difpipe.report.overview import summarise
from difpipe.report.run import REPORT, TABLES, WORKBOOK, CycleSummary
from difpipe.report.tables import write_table
from difpipe.report.workbook import render_workbook


def write_report(folder: Path, cycle: CycleResults) -> CycleSummary:
    """The tables and the page."""
    for name in TABLES:
        write_table(cycle.tables[name], folder, name)
    summary = summarise(cycle)
    (folder / REPORT).write_text(render_report(cycle, summary), encoding="utf-8")
    return summary


def write_workbook(folder: Path, cycle: CycleResults) -> None:
    (folder / WORKBOOK).write_bytes(render_workbook(cycle))
