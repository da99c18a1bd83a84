"""Bring the cycle's tests together."""

from dataclasses import replace

import pandas as pd

from difpipe.consequences.analysis import Consequences
from difpipe.report.cycle import CycleResults, gather_cycle
from difpipe.verdicts.findings import Findings
from difpipe.workflow.publishing.results import planned_run
from difpipe.workflow.task import Task


def run(task: Task) -> CycleResults:
    tests = zip(
        task.load_all("review", Findings),
        task.load_all("consequences", Consequences),
        task.load_all("bundles", pd.DataFrame),
        strict=True,
    )
    findings = [
        replace(own, consequences=found.table, gaps=found.gaps, bundles=sums) for own, found, sums in tests
    ]
    return gather_cycle(planned_run(task.plan, findings))
