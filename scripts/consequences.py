"""Score everyone again without the listed items, and without those that the board dropped."""

from difpipe.consequences.analysis import Consequences, consequences, item_sets
from difpipe.inputs.assemble import Assembly
from difpipe.mh.matching import Matching
from difpipe.report.decisions import read_decisions
from difpipe.verdicts.findings import Findings
from difpipe.workflow.task import Task


def run(task: Task) -> Consequences:
    workbook, cycle, name = (task.job.params[key] for key in ("decisions", "cycle", "test"))
    made = read_decisions(task.plan.folder / workbook if workbook else None, cycle)
    return consequences(
        task.load("sample", Assembly).sample,
        item_sets(task.load("review", Findings).flags, made[made["test"] == name]),
        task.setting("cuts", dict[str, float | dict[str, float]]),
        task.load("matching", Matching),
    )
