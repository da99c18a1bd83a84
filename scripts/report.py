"""Write the cycle's tables and HTML report into the work folder."""

from difpipe.report.cycle import CycleResults
from difpipe.report.results import write_report
from difpipe.workflow.publishing.results import write_summary
from difpipe.workflow.task import Task


def run(task: Task) -> None:
    cycle = task.load("cycle", CycleResults)
    write_summary(task.folder / "summary.json", cycle.provenance, write_report(task.folder, cycle))
