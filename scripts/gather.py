"""Bring the cycle's tests together."""

from difpipe.report.cycle import CycleResults, gather_cycle
from difpipe.verdicts.findings import Findings
from difpipe.workflow.publishing.results import planned_run
from difpipe.workflow.task import Task


def run(task: Task) -> CycleResults:
    return gather_cycle(planned_run(task.plan, task.load_all("review", Findings)))
