"""Fit the saturated MIMIC model."""

from difpipe.inputs.assemble import Assembly
from difpipe.mimic_analysis.analysis import Fits, fit_sample
from difpipe.mimic_analysis.settings import FitSettings
from difpipe.workflow.task import Task


def run(task: Task) -> Fits:
    sample = task.load("sample", Assembly).sample
    single, joint = task.job.wildcards["model"] == "single", task.load_optional("joint", Fits)
    return fit_sample(sample, task.setting("fit", FitSettings), single, joint)
