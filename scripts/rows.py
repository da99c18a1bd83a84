"""Write one test's rows of the workbook, so that a change to another test does not repeat it."""

from difpipe.report.sheets import WrittenRows
from difpipe.report.workbook import write_test_rows
from difpipe.review.findings import Findings
from difpipe.workflow.task import Task


def run(task: Task) -> WrittenRows:
    return write_test_rows(task.job.settings["cycle"], task.job.part, task.load("review", Findings))
