"""Bring one test's results together and flag its items."""

import pandas as pd

from difpipe.core.rules import ClassRules, ReviewRule
from difpipe.inputs.assemble import Assembly
from difpipe.mh.analysis import MHResult
from difpipe.mimic_analysis.analysis import AnchorChoice, MimicResult, ModelCheck
from difpipe.verdicts.findings import Findings, review_test
from difpipe.verdicts.groups import summarise_groups
from difpipe.workflow.task import Task


def run(task: Task) -> Findings:
    assembly = task.load("sample", Assembly)
    anchor_notes = [choice.notes for choice in task.load_all("anchors", AnchorChoice)]
    check = task.load_optional("diagnostics", ModelCheck)
    return review_test(
        summarise_groups(assembly.sample),
        assembly.summary,
        task.load("mh", MHResult),
        task.load_all("effects", MimicResult),
        slopes=task.load_optional("slopes", pd.DataFrame),
        ranking=task.load_optional("ranking", pd.DataFrame),
        item_parameters=check.item_parameters if check else None,
        notes=[check.notes, *anchor_notes] if check else anchor_notes,
        classes=task.setting("classes", ClassRules),
        rule=task.setting("review", ReviewRule),
    )
