"""One replication of Chen et al.'s study of several grouping variables."""

from collections.abc import Iterator

import numpy as np

from difpipe.anchors.selection import Request
from difpipe.anchors.strategies import strategy_of
from difpipe.core.arrays import Array
from difpipe.core.classes import ALPHA
from difpipe.mimic_analysis.choice import ranked, select
from difpipe.mimic_analysis.fits import likelihoods
from difpipe.mimic_analysis.outcome import Outcome
from difpipe.models.estimation.fitting import Fit, fit_likelihood
from difpipe.models.likelihood import Likelihood
from difpipe.simulate.generate import Simulated
from difpipe.simulate.studies.config import ChenStudy
from difpipe.simulate.studies.tally import Tally, tally

STRATEGY = {"SG.PA": "constant", "MG.DFTD": "dftd", "MG.SP": "sp", "MG.PA": "constant", "TM": "constant"}


def replicate(study: ChenStudy, sample: Simulated, rng: np.random.Generator) -> Iterator[Tally]:
    dif = sample.truth.dif != 0
    pure = sample.truth.pure_anchors(study.anchors, rng)
    percents = np.round(100 * dif.mean(axis=0)).astype(int)
    joint = Likelihood(sample, study.fit)
    joint_fit = fit_likelihood(joint)
    for method in study.methods:
        if method == "SG.PA":
            alone = enumerate(likelihoods(sample, study.fit, single=True))
            parts = [_test(study, method, one, fit_likelihood(one), pure[:, [g]]) for g, one in alone]
            anchors, significant = (np.hstack(arrays) for arrays in zip(*parts, strict=True))
        else:
            anchors, significant = _test(study, method, joint, joint_fit, ~dif if method == "TM" else pure)
        # The paper's constant-item test says nothing of its anchors. p-SP and the true model test every item.
        untested = anchors & (method not in ("MG.SP", "TM"))
        for percent in np.unique(percents):
            subset, chosen = f"{percent}% DIF", percents == percent
            yield tally(method, subset, "type1", significant[~dif & ~untested & chosen])
            if percent:
                yield tally(method, subset, "power", (significant & ~untested)[dif & chosen])
            if percent and method == "MG.DFTD":
                yield tally(method, subset, "anchor_accuracy", ~dif[anchors & chosen])


def _test(
    study: ChenStudy, method: str, likelihood: Likelihood, fit: Fit, given: Array
) -> tuple[Array, Array]:
    """The anchors, and which effects are significant. A fit that fails finds nothing."""
    strategy = strategy_of(STRATEGY[method])
    ranks = ranked(fit, study.ranking)[1] if strategy.ranked else None
    selection = select(fit, STRATEGY[method], Request(study.anchors, given, ranks))
    return selection.anchors, Outcome(likelihood, fit, selection, strategy.whole_items).columns["p"] < ALPHA
