"""Find what should lower trust in the MIMIC model."""

import pandas as pd

from difpipe.inputs.assemble import Assembly
from difpipe.mimic_analysis.analysis import Fits, diagnose
from difpipe.workflow.task import Task


def run(task: Task) -> pd.DataFrame:
    return diagnose(task.load("sample", Assembly).sample, task.load("fit", Fits))
