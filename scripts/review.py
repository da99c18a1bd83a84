"""Bring one test's results together and flag its items."""

import pandas as pd

from difpipe.core.rules import ClassRules, ReviewRule
from difpipe.inputs.assemble import Assembly
from difpipe.mh.analysis import MHResult
from difpipe.mimic_analysis.analysis import AnchorChoice, MimicResult
from difpipe.verdicts.findings import Findings, review_test
from difpipe.verdicts.groups import summarise_groups
from difpipe.workflow.task import Task


def run(task: Task) -> Findings:
    assembly = task.load("sample", Assembly)
    anchor_notes = [choice.notes for choice in task.load_all("anchors", AnchorChoice)]
    return review_test(
        summarise_groups(assembly.sample),
        assembly.summary,
        task.load("mh", MHResult),
        task.load_all("effects", MimicResult),
        slopes=task.load_optional("slopes", pd.DataFrame),
        ranking=task.load_optional("ranking", pd.DataFrame),
        notes=[*task.load_all("diagnostics", pd.DataFrame), *anchor_notes],
        classes=task.setting("classes", ClassRules),
        rule=task.setting("review", ReviewRule),
    )
