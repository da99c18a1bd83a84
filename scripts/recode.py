"""Score the responses, join the background and recode the groups."""

from difpipe.config.inputs import InputsConfig
from difpipe.inputs.assemble import Assembly, assemble
from difpipe.inputs.read.ingested import Ingested
from difpipe.workflow.task import Task


def run(task: Task) -> Assembly:
    files, background = task.load_all("responses", Ingested), task.load_all("background", Ingested)
    assembly = assemble(files, background, task.setting("inputs", InputsConfig), task.plan.folder)
    task.tell(assembly.private_notes["message"])
    return assembly
