"""Find what should lower trust in the MIMIC model, and describe its items."""

from difpipe.inputs.assemble import Assembly
from difpipe.mimic_analysis.analysis import Fits, ModelCheck, check_model
from difpipe.workflow.task import Task


def run(task: Task) -> ModelCheck:
    return check_model(task.load("sample", Assembly).sample, task.load("fit", Fits))
