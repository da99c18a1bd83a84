"""Test for non-uniform DIF."""

import pandas as pd

from difpipe.core.rules import ClassRules
from difpipe.inputs.assemble import Assembly
from difpipe.mimic_analysis.analysis import Fits, test_slopes
from difpipe.workflow.task import Task


def run(task: Task) -> pd.DataFrame:
    return test_slopes(
        task.load("sample", Assembly).sample, task.load("fit", Fits), task.setting("classes", ClassRules)
    )
