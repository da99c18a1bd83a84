"""Empirical Bayes probabilities that an item's true effect lies in each class."""

import numpy as np
from scipy.special import ndtr

from difpipe.core.arrays import Array
from difpipe.core.rules import ClassRules
from difpipe.mh.estimates import Estimates

FEWEST_ITEMS = 3


def class_probabilities(estimates: Estimates, polytomous: Array, classes: ClassRules) -> Array:
    """(3, items) for A, B and C: from delta for a binary item, and from the SMD for a polytomous one."""
    by_delta = _posterior(estimates.delta, estimates.se, *classes.delta)
    if not polytomous.any():
        return by_delta
    return np.where(polytomous, _posterior(estimates.smd, estimates.smd_se, *classes.smd), by_delta)


def _posterior(effect: Array, se: Array, moderate: float, large: float) -> Array:
    """The prior is normal, with the items' mean and the part of their variance that is not sampling error.

    With a small group that part often comes out near zero, which would make every item certain to be
    class A. So the prior's SD is at least half the class B boundary.
    """
    probabilities = np.full((3, len(effect)), np.nan)
    known = np.isfinite(effect) & (se > 0)
    if known.sum() < FEWEST_ITEMS:
        return probabilities
    effect, error = effect[known], se[known] ** 2
    prior = max(effect.var(ddof=1) - error.mean(), (moderate / 2) ** 2)
    trust = prior / (prior + error)
    mean, deviation = trust * effect + (1 - trust) * effect.mean(), np.sqrt(trust * error)
    b_or_c, c = (
        ndtr((mean - cut) / deviation) + ndtr((-cut - mean) / deviation) for cut in (moderate, large)
    )
    probabilities[:, known] = 1 - b_or_c, b_or_c - c, c
    return probabilities
