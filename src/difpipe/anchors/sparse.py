"""Sparse DIF: most effects are small, so a test need not pay for controlling all the other variables.

Each effect is tested against what is left when every other effect, and the impact, is averaged over its
posterior (`core.posterior`). The effect's own prior never enters its estimate or its test.
"""

import numpy as np

from difpipe.anchors.selection import Doubt, Effects, Request, Selection, rank
from difpipe.anchors.sparse_propagation import Summary, propagate
from difpipe.core.arrays import Array
from difpipe.core.classes import ALPHA, two_sided_p
from difpipe.core.posterior import Posterior
from difpipe.models.saturated import SaturatedFit

FEWEST_ANCHORS = 2
FLATTEST_SLOPE = 0.3  # Of the median slope.
# Misfit too slight to be seen (see sparse_posterior.MISFITS) still adds false flags, so every SE allows for
# some. The allowance is capped, as it would otherwise hide real DIF in large samples.
USUAL_MISFIT = 0.05  # Of slope × impact.
MOST_MISFIT = 0.08  # Of the variance.
RIVAL_DISTANCE = 2.0  # In SEs of one item: far enough to change which items look fair.
CLEAR_CHANCE = 0.85
WORRYING_SHARE = 0.45


def select(fit: SaturatedFit, request: Request) -> Selection:
    """Nothing in `request` applies: the method has no settings."""
    unit = _units(fit)
    dif, scale = fit.rough_dif / unit[:, None], unit[:, None] / np.sqrt(fit.design_effect)
    summary = Summary(dif, fit.distance.precision, scale, fit.slope / unit, fit.anchorable)
    estimate, variance, probability, in_best = np.full((4, *fit.shift.shape), np.nan)
    doubts: list[Doubt] = []
    for g, posterior in propagate(summary).items():
        estimate[:, g], variance[:, g] = posterior.tests()
        probability[:, g] = posterior.stands_out()
        in_best[:, g] = posterior.stands_out(posterior.best)
        doubts += _doubts(g, posterior)
    estimate, variance = estimate * unit[:, None], variance * unit[:, None] ** 2
    misfit = (USUAL_MISFIT * np.outer(fit.slope, fit.distance.impact)) ** 2
    se = np.sqrt(variance + np.minimum(misfit, MOST_MISFIT * variance))
    p = two_sided_p(estimate / se)
    fair = fit.anchorable & (in_best < 0.5) & (p >= ALPHA)
    anchors = fair | (rank(-in_best, fit.anchorable) <= FEWEST_ANCHORS)
    return Selection(anchors, tuple(doubts), Effects(estimate, se, p, probability))


def _units(fit: SaturatedFit) -> Array:
    """(items,) a like effect in each item: midway between equal in logits and equal in ability."""
    typical = np.median(fit.slope[fit.anchorable.any(axis=1)])
    return np.sqrt(np.maximum(fit.slope / typical, FLATTEST_SLOPE))


def _doubts(comparison: int, posterior: Posterior) -> list[Doubt]:
    remedy = "If some items are known to be fair, name them in `anchors` and run the `constant` method."
    near = posterior.probability @ (posterior.apart[posterior.best] <= RIVAL_DISTANCE)
    if near < CLEAR_CHANCE:
        text = (
            "two readings fit about equally well, and they disagree on which items are the fair ones. The "
            f"likelier has a chance of {near:.0%}, and the results lean towards it. {remedy}"
        )
        return [Doubt(comparison, "two_readings", text)]
    share = np.mean(posterior.stands_out(posterior.best)[posterior.evidence.informative] > 0.5)
    if share > WORRYING_SHARE:
        text = (
            f"{share:.0%} of the items seem to have DIF. The method takes most items to be fair, so it may "
            f"have mistaken which are. {remedy}"
        )
        return [Doubt(comparison, "few_fair_items", text)]
    return []
