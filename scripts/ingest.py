"""Read one file of responses or of background."""

from difpipe.config.inputs import BackgroundConfig, Reading
from difpipe.inputs.read.ingest import ingest, ingest_background
from difpipe.inputs.read.ingested import Ingested
from difpipe.workflow.task import Task


def run(task: Task) -> Ingested:
    if task.job.wildcards["kind"] == "background":
        return ingest_background(task.job.part, task.setting("reading", BackgroundConfig), task.plan.folder)
    return ingest(task.job.part, task.setting("reading", Reading), task.plan.folder)
