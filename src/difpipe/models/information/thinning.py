"""The information is slow to sum, and where groups are huge, a random part of their people gives it.

A pattern of groups keeps 1/k of its people, where k is the most that leaves each of its groups enough at
every item. Those who stay carry the whole pattern's weight.
"""

import numpy as np

from difpipe.core.arrays import Array
from difpipe.models.cases import Rows
from difpipe.models.items.counts import ItemCounts

ENOUGH_PEOPLE, ENOUGH_RARE_ANSWERS = 40_000, 2500  # Of a group, at an item. SEs then err by about 1%.
FEWEST_IN_PATTERN = 40
FEWEST_WITH_A_SCORE = 200  # The scores' outer product knows nothing of a score that nobody in the part has.


def thin_rows(rows: Rows, counts: ItemCounts, outer: bool) -> tuple[Rows, Rows] | None:
    """The rows of the patterns that stay whole, and a part of the others', if that saves half the work.

    `outer` says that the part is for the scores' outer product.
    """
    sizes = np.bincount(rows.pattern, minlength=len(rows.x))
    reference = _surplus(counts, counts.n_reference, counts.reference_sum).min()
    focal = np.where(rows.x[:, 1:] != 0, _surplus(counts, counts.n_focal, counts.focal_sum), np.inf)
    surplus = np.minimum(np.minimum(focal.min(axis=1), reference), sizes / FEWEST_IN_PATTERN)
    if outer:
        frequency = counts.by_score[counts.span > 0]
        surplus = np.minimum(
            surplus, frequency.min(where=frequency > 0, initial=np.inf) / FEWEST_WITH_A_SCORE
        )
    share = 1 / np.where(surplus >= 2, surplus, 1)
    if 2 * sizes @ share >= len(rows):
        return None
    share = share[rows.pattern]
    part = rows.take((share < 1) & (np.random.default_rng(0).random(len(rows)) < share))
    whole, kept = (np.bincount(each.pattern, each.weight, len(rows.x)) for each in (rows, part))
    weight = part.weight * whole[part.pattern] / kept[part.pattern]
    return rows.take(share == 1), Rows(part.person, part.pattern, weight, part.share, part.x)


def _surplus(counts: ItemCounts, people: Array, sums: Array) -> Array:
    """(comparisons,) how many times enough one side has, at the modelled item where it has least."""
    above_floor = sums - people * counts.lowest[:, None]
    rare = np.minimum(above_floor, people * counts.span[:, None] - above_floor)
    times = np.minimum(people / ENOUGH_PEOPLE, rare / ENOUGH_RARE_ANSWERS)
    return times.min(axis=0, where=(counts.span[:, None] > 0) & (people > 0), initial=np.inf)
