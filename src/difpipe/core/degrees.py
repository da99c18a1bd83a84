"""The degrees of freedom that a sample design leaves to each item and comparison.

A group whose answers to an item come from a few clusters tells no more of its variance than those few can,
however many the design has. From a single cluster it tells nothing: the SE comes out near zero.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.design import Design
from difpipe.core.numbering import adder_for
from difpipe.core.responses import Booklet, is_response

CELLS_AT_ONCE = 2**21
FEW_DEGREES = 5
TOO_FEW_UNITS = (
    "One group's answers come from too few clusters, or weighted people, to give a standard error."
)


def credible(design_based: Array, simple: Array | float, df: Array) -> Array:
    """An SE or variance. From a few units it is often near zero, so there it is at least the simple one."""
    return np.where(df < FEW_DEGREES, np.maximum(design_based, simple), design_based)


def degrees_of_freedom(
    design: Design, booklets: Sequence[Booklet], n_items: int, groups: Iterable[Array]
) -> Array:
    """(items,) the design's, but at most one less than the effective number of units in any of the groups.

    Each group is a (people,) mask.
    """
    fewest = np.min([_effective_units(design, booklets, n_items, group) for group in groups], axis=0)
    return np.minimum(design.df, np.rint(fewest) - 1)


def _effective_units(design: Design, booklets: Sequence[Booklet], n_items: int, group: Array) -> Array:
    """(items,) Kish's (Σw)² / Σw², with w each unit's weight among the group's people who answered."""
    units, weights = design.units, design.weights * group
    # Without units each person is one, so the two sums can be taken directly.
    totals = np.zeros((2 if units is None else int(units.max()) + 1, n_items))
    for booklet in booklets:
        complete = booklet.codes.min(initial=0) >= 0
        members = np.flatnonzero(weights[booklet.people])
        step = max(CELLS_AT_ONCE // (1 if complete else len(booklet.items)), len(totals))
        for rows in np.split(members, range(step, len(members), step)):
            people = booklet.people[rows]
            answered = np.ones((len(rows), 1)) if complete else is_response(booklet.codes[rows])
            weight = weights[people]
            adder = (
                np.array([weight, weight**2])
                if units is None
                else adder_for(units[people], len(totals), weight)
            )
            totals[:, booklet.items] += adder @ answered
    total, squares = totals if units is None else (totals.sum(axis=0), np.vecdot(totals.T, totals.T))
    return total**2 / np.where(squares > 0, squares, np.inf)
