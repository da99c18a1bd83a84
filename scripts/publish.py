"""Put a finished run's files in the results folder."""

from difpipe.workflow.publishing.results import publish_cycle
from difpipe.workflow.task import Task


def run(task: Task) -> None:
    task.check_files(task.plan.hashes)
    publish_cycle(task.plan, task.paths("results"), *task.paths("summary"))
    (task.folder / "published.txt").write_text(f"{task.plan.run}\n")
