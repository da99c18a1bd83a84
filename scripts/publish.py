"""Put a finished run's files in the results folder."""

from difpipe.workflow.manifest import Manifest
from difpipe.workflow.results import publish_cycle
from difpipe.workflow.task import Task


def run(task: Task) -> None:
    task.check_files(task.plan.basis.inputs)
    publish_cycle(
        task.plan, task.load("report", Manifest), task.folder_of("report"), task.folder_of("workbook")
    )
