"""Sum the Mantel-Haenszel effects of the items that share a label."""

import pandas as pd

from difpipe.consequences.bundles import bundle_labels, bundles, no_bundles
from difpipe.inputs.assemble import Assembly
from difpipe.mh.matching import Matching
from difpipe.verdicts.findings import Findings
from difpipe.workflow.task import Task


def run(task: Task) -> pd.DataFrame:
    if not (names := task.setting("bundles", list[str])):
        return no_bundles()
    assembly, findings = task.load("sample", Assembly), task.load("review", Findings)
    labels = bundle_labels(assembly.sample.responses.items, assembly.summary.item_labels, names)
    # The findings' table lacks the rows that would tell of a few people, so no sum holds them either.
    return bundles(assembly.sample, task.load("matching", Matching), findings.mh, labels, findings.classes)
