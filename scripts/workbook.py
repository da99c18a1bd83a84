"""Write the cycle's workbook into the work folder."""

from difpipe.report.cycle import CycleResults
from difpipe.report.results import write_workbook
from difpipe.workflow.task import Task


def run(task: Task) -> None:
    write_workbook(task.folder, task.load("cycle", CycleResults))
