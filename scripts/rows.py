"""Write one test's rows of the workbook, so that a change to another test does not repeat it.

The MIMIC sheet has half of the cells and need not wait for the review, so it is a job of its own.
"""

from difpipe.mimic_analysis.analysis import MimicResult
from difpipe.report.sheets import WrittenRows
from difpipe.report.workbook import write_mimic_rows, write_test_rows
from difpipe.verdicts.findings import Findings
from difpipe.workflow.task import Task


def run(task: Task) -> WrittenRows:
    cycle, test = task.job.settings["cycle"], task.job.part
    if results := task.load_all("effects", MimicResult):
        return write_mimic_rows(cycle, test, [result.table for result in results])
    return write_test_rows(cycle, test, task.load("review", Findings))
