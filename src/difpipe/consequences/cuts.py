"""Cut scores: each booklet's own, and where they move to when items are left out."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.core.responses import Responses
from difpipe.core.tables import listed

Cuts = Mapping[str, float | Mapping[str, float]]


def cut_scores(responses: Responses, cuts: Cuts) -> Array:
    """(cuts, booklets) the lowest operational total that meets each cut."""
    if cuts and responses.items.recounted:
        raise InputError(
            "cuts cannot be applied, as difpipe's total would not be yours: it counts "
            f"{listed(responses.items.recounted)} from 0, in steps of 1 point. Remove cuts; the change in "
            "each gap is given without them."
        )
    names = [booklet.name for booklet in responses.booklets]
    points = responses.items.max_score.astype(np.intp) * ~responses.items.field_test
    highest = np.array([points[booklet.items].sum() for booklet in responses.booklets])
    scores = np.empty((len(cuts), len(names)), dtype=np.intp)
    for row, (name, cut) in enumerate(cuts.items()):
        given = cut if isinstance(cut, Mapping) else dict.fromkeys(names, cut)
        if lacking := [booklet for booklet in names if booklet not in given]:
            raise InputError(
                f"cuts.{name} has no cut for the booklets {listed(lacking)}. Give one for each of "
                f"{listed(names)}, or one number for all."
            )
        own = np.array([given[booklet] for booklet in names])
        if (beyond := np.flatnonzero((own <= 0) | (own > highest))).size:
            first = beyond[0]
            where = f" in booklet {names[first]}" if len(names) > 1 else ""
            raise InputError(
                f"cuts.{name} is {own[first]:g}, but operational totals{where} run from 0 to "
                f"{highest[first]}. Give the lowest raw total that meets the cut, and not a scale score."
            )
        scores[row] = np.ceil(own)
    return scores


def moved_cuts(responses: Responses, cuts: Array, left_out: Array, totals: Array, weights: Array) -> Array:
    """(cuts, booklets) whole cuts for the shorter total that keep the share at or above each most nearly.

    `totals` is (2, people): as scored, and without the items marked in `left_out`. Booklets that lose the
    same items move together. A translated form that moved alone would keep its own group's share.
    """
    together = defaultdict(list)
    for number, booklet in enumerate(responses.booklets):
        together[tuple(booklet.items[left_out[booklet.items]])].append(number)
    moved = cuts.copy()
    for lost, numbers in together.items():
        members = [responses.booklets[number].people for number in numbers]
        people, most = np.concatenate(members), int(responses.items.max_score[list(lost)].sum())
        scored, shorter = totals[:, people]
        for row, cut in enumerate(np.repeat(cuts[:, numbers], [len(own) for own in members], axis=1)):
            shortfall = np.clip(cut - shorter, 0, most + 1)
            passing = np.cumsum(np.bincount(shortfall, weights[people], most + 1))[: most + 1]
            moved[row, numbers] -= np.abs(passing - weights[people] @ (scored >= cut)).argmin()
    return moved
