"""Compute each person's matching score."""

from difpipe.config.inputs import InputsConfig
from difpipe.inputs.assemble import Assembly, outside_score
from difpipe.inputs.read.ingested import Ingested
from difpipe.mh.matching import Matching, match
from difpipe.mh.settings import MHSettings
from difpipe.workflow.task import Task


def run(task: Task) -> Matching:
    assembly, settings = task.load("sample", Assembly), task.setting("mh", MHSettings)
    outside = None
    if settings.outside_score:
        files, background = task.load_all("responses", Ingested), task.load_all("background", Ingested)
        inputs = task.setting("inputs", InputsConfig)
        outside = outside_score(
            files, background, inputs, assembly.kept, settings.outside_score, task.plan.folder
        )
    return match(assembly.sample.responses, settings, outside)
