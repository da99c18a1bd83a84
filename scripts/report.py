"""Write the cycle's tables and HTML report into the work folder."""

from difpipe.report.cycle import CycleResults
from difpipe.report.results import write_report
from difpipe.workflow.manifest import Manifest
from difpipe.workflow.results import draft_manifest
from difpipe.workflow.task import Task


def run(task: Task) -> Manifest:
    cycle = task.load("cycle", CycleResults)
    with task.writing() as folder:
        return draft_manifest(task.plan, cycle.provenance, write_report(folder, cycle))
