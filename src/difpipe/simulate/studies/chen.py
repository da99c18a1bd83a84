"""One replication of Chen et al.'s study of several grouping variables."""

from collections.abc import Iterator

import numpy as np

from difpipe.anchors.selection import Request
from difpipe.core.classes import ALPHA
from difpipe.mimic_analysis.analysis import analyse
from difpipe.mimic_analysis.settings import AnchorSettings
from difpipe.simulate.generate import Simulated
from difpipe.simulate.studies.config import ChenStudy
from difpipe.simulate.studies.tally import Tally, tally

METHODS = {
    "SG.PA": "single_constant",
    "MG.DFTD": "dftd",
    "MG.SP": "sp",
    "MG.PA": "constant",
    "TM": "constant",
}


def replicate(study: ChenStudy, sample: Simulated, rng: np.random.Generator) -> Iterator[Tally]:
    dif = sample.truth.dif != 0
    pure = sample.truth.pure_anchors(study.anchors, rng)
    percents = np.round(100 * dif.mean(axis=0)).astype(int)
    chosen_by_data = AnchorSettings(study.anchors, study.ranking)
    asked = {"SG.PA": Request(given=pure), "MG.PA": Request(given=pure), "TM": Request(given=~dif)}
    requests = [asked.get(method, chosen_by_data) for method in study.methods]
    analysis = analyse(sample, study.fit, [METHODS[method] for method in study.methods], requests)
    for method, result in zip(study.methods, analysis.results, strict=True):
        anchors = result.table["anchor"].to_numpy().reshape(dif.shape)
        significant = result.table["p"].to_numpy().reshape(dif.shape) < ALPHA  # A failed fit finds nothing.
        # The paper's constant-item test says nothing of its anchors. p-SP and the true model test every item.
        untested = anchors & (method not in ("MG.SP", "TM"))
        for percent in np.unique(percents):
            subset, chosen = f"{percent}% DIF", percents == percent
            yield tally(method, subset, "type1", significant[~dif & ~untested & chosen])
            if percent:
                yield tally(method, subset, "power", (significant & ~untested)[dif & chosen])
            if percent and method == "MG.DFTD":
                yield tally(method, subset, "anchor_accuracy", ~dif[anchors & chosen])
