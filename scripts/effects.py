"""Test the items against one method's anchors."""

from difpipe.core.rules import ClassRules
from difpipe.inputs.assemble import Assembly
from difpipe.mimic_analysis.analysis import AnchorChoice, Fits, MimicResult, test_items
from difpipe.workflow.task import Task


def run(task: Task) -> MimicResult:
    sample = task.load("sample", Assembly).sample
    return test_items(
        sample,
        task.load("fit", Fits),
        task.load("anchors", AnchorChoice),
        task.job.part,
        task.setting("classes", ClassRules),
    )
