"""Rank the items as candidates for anchors."""

import pandas as pd

from difpipe.mimic_analysis.analysis import Fits, rank_items
from difpipe.workflow.task import Task


def run(task: Task) -> pd.DataFrame:
    return rank_items(task.load("fit", Fits), task.job.params["ranking"])
