"""Run Mantel-Haenszel on every item and comparison."""

from difpipe.core.rules import ClassRules
from difpipe.inputs.assemble import Assembly
from difpipe.mh.analysis import MHResult, analyse
from difpipe.mh.matching import Matching
from difpipe.mh.settings import MHSettings
from difpipe.workflow.task import Task


def run(task: Task) -> MHResult:
    sample = task.load("sample", Assembly).sample
    return analyse(
        sample,
        task.setting("mh", MHSettings),
        task.load("matching", Matching),
        task.setting("classes", ClassRules),
    )
