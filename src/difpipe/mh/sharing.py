"""Match groups that took partly different forms on the items that they share.

A form strands its people of one group when it holds hardly anyone of the other. Each such form suggests a
shorter total: the items that it shares with the other group's nearest form. On that total, forms that differ
only in the other items are one form, and those items are studied as field-test items are.

Each item takes the total that tells most of it: Σ n_r n_f / (n_r + n_f) over the forms that carry it, with n
a group's people, discounted for the share of people's items that the total leaves out.
"""

from typing import NamedTuple

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.numbering import adder_for, number_rows
from difpipe.core.privacy import FEWEST
from difpipe.mh.matching import FEWEST_SHARED
from difpipe.mh.passes import Counter
from difpipe.mh.strata import LEFT_OUT
from difpipe.mh.sums import ratio

LEAST_SHARE = 0.01  # Of a group, for its people in one form to be worth a shorter total
SCARCE = 0.1  # Of the other group's people that a form would hold if forms were dealt at random
FEWEST_EXPECTED = 5  # With fewer expected, chance alone can leave a form without them
DISCOUNT = (0.0, 0.8, 1.0), (0.5, 0.99, 1.0)  # The share of items kept, and what such a total is worth


class SharedTotal(NamedTuple):
    """`counted` marks the items in a total, and `studied` those that are matched on it. Both are (items,)."""

    counted: Array
    studied: Array


def choose_totals(counter: Counter, group: Array) -> list[SharedTotal]:
    """The totals of one comparison, each item being studied on exactly one. `group` is (people,)."""
    operational = ~counter.items.field_test
    whole = [SharedTotal(operational, np.ones(len(operational), dtype=bool))]
    if len(counter.forms.size) == 1:
        return whole
    sizes = counter.forms.by_group(group)[:LEFT_OUT]
    stranded = _stranded(sizes)
    if not stranded.any():
        return whole
    common = counter.forms.size >= FEWEST
    sizes, stranded, answered = sizes[:, common], stranded[:, common], counter.forms.answered
    carried = (answered > 0) & operational
    totals = [operational, *_suggested(sizes, stranded, carried)]
    people = sizes[:, :, None] * answered
    worth = np.array([_information(people), *(_worth(people, carried, counted) for counted in totals[1:])])
    choice = worth.argmax(axis=0)
    possible = worth.any(axis=0) & (people.sum(axis=1).min(axis=0) >= FEWEST)
    if possible.any():  # The other items need no pass of their own to say why not.
        choice[~possible] = np.bincount(choice[possible]).argmax()
    return [SharedTotal(totals[number], choice == number) for number in np.unique(choice)]


def _stranded(sizes: Array) -> Array:
    """(groups, forms), as `sizes` is."""
    everyone, others = sizes.sum(axis=1, keepdims=True), sizes[::-1]
    expected = ratio(sizes * everyone[::-1], everyone)
    scarce = (others < SCARCE * expected) & (others < sizes / SCARCE) & (expected >= FEWEST_EXPECTED)
    return scarce & (sizes >= np.maximum(FEWEST, LEAST_SHARE * everyone))


def _suggested(sizes: Array, stranded: Array, carried: Array) -> list[Array]:
    """What each stranded form shares with its partner, and the one total that joins all those pairs."""
    pairs = []
    for side, form in np.argwhere(stranded):
        overlap = np.count_nonzero(carried & carried[form], axis=1)
        able = (sizes[1 - side] >= FEWEST) & ~stranded[side] & (overlap >= FEWEST_SHARED)
        likeness = ratio(overlap, np.count_nonzero(carried | carried[form], axis=1))
        if able.any():
            pairs.append((carried[form], carried[np.lexsort([sizes[1 - side], likeness * able])[-1]]))
    if not pairs:
        return []
    own, partner = np.swapaxes(pairs, 0, 1)
    joint = carried.any(axis=0) & ~(own ^ partner).any(axis=0)
    return [counted for counted in [joint, *np.unique(own & partner, axis=0)] if counted.any()]


def _worth(people: Array, carried: Array, counted: Array) -> Array:
    """(items,). `people` is (groups, forms, items), and `carried` (forms, items)."""
    length = np.count_nonzero(carried & counted, axis=1)
    people = people * (length >= FEWEST_SHARED)[:, None]
    joined, examples = number_rows(carried & counted)
    adder = adder_for(joined, len(examples), np.ones(len(joined)))
    both = people.sum(axis=0)
    kept = ratio(ratio(length, carried.sum(axis=1)) @ both, both.sum(axis=0))
    return _information(np.array([adder @ own for own in people])) * np.interp(kept, *DISCOUNT)


def _information(people: Array) -> Array:
    return ratio(people[0] * people[1], people[0] + people[1]).sum(axis=0)
