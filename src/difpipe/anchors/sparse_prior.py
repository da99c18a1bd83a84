"""The prior of `sparse`. It is set against the noise and the largest effect, so units do not matter."""

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.prior import Prior, mixture_prior, reweighted

# No share is near a half: only "most items are fair" tells DIF from a difference in ability.
SHARES = {0.03: 0.2, 0.15: 0.3, 0.3: 0.5}
# By the share of the effects that are positive.
DIRECTIONS = {0.0: 0.4, 0.5: 0.2, 1.0: 0.4}
SMALLEST_SIZE = 1.8  # In SEs. Smaller effects cannot be told from none.
LEAST_RANGE = 2.5
STEP = 1.35
MOST_SIZES = 8
WIDTH = 0.7  # A component's SD, in steps of the ladder.
STRAY = 0.02  # The share of a pattern's effects that may have any size and direction.
SMALLEST_SPREAD = 0.7  # In SEs.
SPREAD_STEP = 1.7
MOST_SPREADS = 6
NO_SPREAD = 0.6  # The weight of fair items that do not differ at all.
STANDS_OUT = 2.5  # DIF is at least this many times the fair items' spread.
# In place of SHARES where fair items differ, lest one tail of them pass for DIF.
SHARES_WITH_SPREAD = {0.03: 0.6, 0.15: 0.3, 0.3: 0.1}
ALIKE = 0.95  # The probability that a comparison's DIF is of the same kind as is usual in the test.


def prior_for(se: float, largest: float) -> Prior:
    """Sizes run from just above the noise to the largest effect seen, and spreads nearly half as far."""
    largest = max(largest, LEAST_RANGE * SMALLEST_SIZE * se)
    sizes = _ladder(SMALLEST_SIZE * se, largest, STEP, MOST_SIZES)
    spreads = _ladder(SMALLEST_SPREAD * se, 0.999 * largest / STANDS_OUT, SPREAD_STEP, MOST_SPREADS)
    prior = mixture_prior(
        {0.0: NO_SPREAD, **dict.fromkeys(spreads, (1 - NO_SPREAD) / len(spreads))},
        SHARES,
        dict.fromkeys(sizes, 1.0),
        DIRECTIONS,
        WIDTH * np.log(sizes[1] / sizes[0]),
        STRAY,
    )
    wide = np.where(prior.spread > 0, [SHARES_WITH_SPREAD[s] / SHARES[s] for s in prior.share], 1)
    return reweighted(prior, (prior.size >= STANDS_OUT * prior.spread) * wide)


def _ladder(first: float, last: float, step: float, most: int) -> Array:
    return np.geomspace(first, last, min(most, 1 + round(np.log(last / first) / np.log(step))))


def pooled_weights(prior: Prior, likelihood: Array) -> Array:
    """Each comparison's pattern weights, given the others' likelihoods. Both are (comparisons, patterns).

    Comparisons inform each other's kind: the usual size, whether DIF is one-sided, and whether fair items
    differ. They never inform each other's share or direction, as a pooled direction turns a variable whose
    DIF runs the other way inside out.
    """
    kinds = np.column_stack([prior.size, prior.one_sided, prior.spread > 0])
    kind = np.unique(kinds, axis=0, return_inverse=True)[1]
    members = np.eye(kind.max() + 1)[kind] * prior.weight[:, None]
    base = members.sum(axis=0)
    ratio = likelihood @ members / base / (likelihood @ prior.weight)[:, None]
    support = np.log(ALIKE * ratio + 1 - ALIKE)
    usual = base * np.exp(support.sum(axis=0) - support - support.sum(axis=0).max())
    usual /= usual.sum(axis=1, keepdims=True)
    return prior.weight * (ALIKE * usual / base + 1 - ALIKE)[:, kind]
