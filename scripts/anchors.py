"""Choose one method's anchors."""

import pandas as pd

from difpipe.mimic_analysis.analysis import AnchorChoice, Fits, choose_anchors
from difpipe.mimic_analysis.settings import AnchorSettings
from difpipe.workflow.task import Task


def run(task: Task) -> AnchorChoice:
    fits, ranking = task.load("fit", Fits), task.load_optional("ranking", pd.DataFrame)
    return choose_anchors(fits, ranking, task.job.part, task.setting("anchors", AnchorSettings))
