"""Mantel-Haenszel on one complete matrix of scores, with little overhead, for simulation studies."""

from collections.abc import Sequence

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.classes import binary_class
from difpipe.core.rules import ETS, MinGroup
from difpipe.mh.counts import count_cells
from difpipe.mh.estimates import Estimates, estimate
from difpipe.mh.settings import Thickness
from difpipe.mh.sheets import DenseSheet
from difpipe.mh.strata import Bands, assign_cells
from difpipe.mh.sums import Margins, add_up


def estimate_complete(
    scores: Array, focal: Array, matchings: Sequence[Thickness] = ("thin",)
) -> dict[Thickness, Estimates]:
    """Unrefined results under each matching, from one count, with no minimum group size.

    `scores` is (people, items), 0 or 1 with no gaps, and `focal` is (people,) and boolean.
    """
    n_people, n_items = scores.shape
    form, total = np.zeros(n_people, dtype=np.intp), scores.sum(axis=1, dtype=np.intp)
    sheet = DenseSheet(np.arange(n_items), 1, scores, complete=True)
    counts = count_cells(sheet, assign_cells(form, total, focal.astype(np.int8)))
    margins, none = Margins(n_items), np.zeros(n_items, dtype=bool)
    margins.add(counts)
    tables = {matching: counts.tables(Bands(matching, form, total), none) for matching in matchings}
    return {
        name: estimate(add_up(parts, n_items), margins, none, MinGroup(1, 1), ETS)
        for name, parts in tables.items()
    }


def size_class(delta: Array) -> Array:
    """A, B or C by the size of delta alone, as if it had no sampling error."""
    certain = np.zeros(delta.shape)
    return binary_class(ETS, delta, certain, certain)
