"""What bundles of items cost one focal group, and whether their items lean one way.

With d_j an item's MH score difference, x_j the share of the bundle's takers who answered it, and v_j its
points per logit, the bundle B costs Σ_B x d − Σ_A x d × Σ_B x v / Σ_A x v against the anchors A outside it.
The second term undoes the shift that the bundle's own DIF gave the matching total.

It leans if that sum, without its largest term, stands out in a t test. The test's variance adds τ² Σ (c v)²
to the sampling variance, where c are the sum's coefficients and τ² is the variance of the anchors' true
effects in logits, by DerSimonian and Laird's moments.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.classes import two_sided_p
from difpipe.mh.sums import ratio

LEAN_ALPHA = 0.01
MOST_OF_TEST = 2.0  # A bundle's items for each anchor
FEWEST_ITEMS, FEWEST_ANCHORS = 2, 4


@dataclass(frozen=True)
class ItemEffects:
    """One comparison. The arrays are (items,), with an SE of 0 where MH gave no figure.

    `anchor` marks the operational items that refinement left in the total. `errors` turns contrasts of
    `difference` (items, m) into SEs. `class_c` is the points that a typical class C item costs.
    """

    difference: Array
    se: Array
    df: Array
    per_logit: Array
    anchor: Array
    errors: Callable[[Array], Array]
    class_c: float


class Leans(NamedTuple):
    """Each is (bundles,). `cost` is NaN for a bundle with too few items or anchors."""

    cost: Array
    se: Array
    df: Array
    p: Array
    logits: Array  # The mean effect of its items
    size: Array  # Beside that of its anchors


def list_bundles(effects: ItemEffects, members: Array, exposure: Array) -> tuple[Leans, Array]:
    """The figures, and which bundles are listed. `members` and `exposure` are (items, bundles).

    An unfair bundle makes the others seem to lean the other way. So the one that leans most is listed first,
    and the rest are measured again without it among their anchors. One that then has too few anchors is its
    mirror image. Either could be at fault, so it is listed too, unless it is most of the test.
    """
    anchor, listed = effects.anchor, np.zeros(members.shape[1], dtype=bool)
    leans = fresh = _measure(effects, members, exposure, anchor)
    while (found := ~listed & (fresh.p < LEAN_ALPHA) & (np.abs(fresh.cost) >= effects.class_c)).any():
        minor = found & (fresh.size <= MOST_OF_TEST)
        first = np.where(minor if minor.any() else found, np.abs(fresh.logits), -1).argmax()
        listed[first], anchor = True, anchor & ~members[:, first]
        fresh = _measure(effects, members, exposure, anchor)
        listed |= minor & np.isnan(fresh.cost)
        leans = Leans(*np.where(listed | np.isnan(fresh.cost), leans, fresh))
    return leans, listed


def _measure(effects: ItemEffects, members: Array, exposure: Array, anchor: Array) -> Leans:
    d, v, known = effects.difference, effects.per_logit, (effects.se > 0) & (effects.per_logit > 0)
    inside, outside = exposure * (members & known[:, None]), exposure * (~members & (known & anchor)[:, None])
    n_anchors = np.count_nonzero(outside, axis=0)
    enough = (np.count_nonzero(inside, axis=0) >= FEWEST_ITEMS) & (n_anchors >= FEWEST_ANCHORS)

    def against_anchors(own: Array) -> Array:
        return own - outside * ratio(v @ own, v @ outside)

    whole = against_anchors(inside)
    cost, origin = d @ whole, ratio(d @ outside, v @ outside)
    terms = np.where(inside > 0, inside * (d[:, None] - np.outer(v, origin)) * np.sign(cost), -np.inf)
    rest = against_anchors(inside * (np.arange(len(d))[:, None] != terms.argmax(axis=0)))
    se, rest_se = np.split(effects.errors(np.hstack([whole, rest])), 2)

    small = _true_variance(ratio(d, v), ratio(v**2, effects.se**2)[:, None] * (outside > 0))
    statistic = ratio(
        np.maximum(np.sign(cost) * (d @ rest), 0), np.sqrt(rest_se**2 + small * (v**2 @ rest**2))
    )
    df = np.where(inside > 0, effects.df[:, None], np.inf).min(axis=0)
    p = two_sided_p(statistic, np.minimum(df, np.maximum(n_anchors - 1, 1)))
    return Leans(
        *np.where(enough, [cost, se, df, p, ratio(cost, v @ inside), ratio(v @ inside, v @ outside)], np.nan)
    )


def _true_variance(logits: Array, precision: Array) -> Array:
    """(bundles,) τ². `precision` is (items, bundles), and 0 for the items that are no anchors."""
    total = precision.sum(axis=0)
    squares = logits**2 @ precision - ratio((logits @ precision) ** 2, total)
    surplus = np.maximum(squares - (np.count_nonzero(precision, axis=0) - 1), 0)
    return ratio(surplus, total - ratio((precision**2).sum(axis=0), total))
