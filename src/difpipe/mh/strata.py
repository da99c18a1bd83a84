"""Who is compared with whom: the cells that are counted, and the strata that cells are merged into."""

from dataclasses import dataclass

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.numbering import examples_of, renumber
from difpipe.mh.settings import Thickness

REFERENCE, FOCAL, LEFT_OUT = 0, 1, 2
QUANTILES = {"quartiles": 4, "deciles": 10}
WIDTHS = {"thin": 1, "two_adjacent": 2, "four_adjacent": 4}


@dataclass(frozen=True)
class Cells:
    """One pool's people, sorted by family and matching score.

    A form is a set of answered items, and a family is the people of one form who, in controlled MH, also
    share their other groups. `family`, `form` and `score` are (cells,), by rising family and score.
    `row` is (people,) and gives each person's row of counts: the reference group's cells and then its
    people who cannot be matched; the same for the focal group; and last those left out.
    """

    row: Array
    family: Array
    form: Array
    score: Array

    @property
    def n_rows(self) -> int:
        return 2 * (len(self.score) + 1) + 1

    def by_group(self, counts: Array) -> Array:
        """View (scores, rows, ...) as (scores, groups, cells + 1, ...)."""
        return counts[:, :-1].reshape(len(counts), 2, len(self.score) + 1, *counts.shape[2:])


@dataclass(frozen=True)
class Strata:
    """`of_cell` is (item scores, cells): the stratum of those in a cell who have that score on the item.

    `family` and `level` are (strata,).
    """

    of_cell: Array
    family: Array
    level: Array

    def merge(self, counts: Array) -> Array:
        """Add (scores, groups, cells + 1, ...) up by strata, unless each cell is one already."""
        n_strata = len(self.level)
        if n_strata + 1 == counts.shape[2] and (self.of_cell == np.arange(n_strata)).all():
            return counts
        counts = counts[:, :, :-1]
        merged = np.zeros((len(counts), 2, n_strata, *counts.shape[3:]), np.result_type(counts, np.uint32))
        for score, stratum in enumerate(self.of_cell):
            starts = run_starts(stratum)
            if len(starts) == len(stratum):
                merged[score][:, stratum] = counts[score]
            else:
                merged[score][:, stratum[starts]] = np.add.reduceat(
                    counts[score], starts, axis=1, dtype=merged.dtype
                )
        return merged


class Bands:
    """The levels of thin or thick matching. Quantiles are those of everyone with the same form."""

    def __init__(self, thickness: Thickness, form: Array, score: Array) -> None:
        self.thickness = thickness
        if thickness in QUANTILES:
            self._span = int(score.max()) + 1
            self._ranked = np.sort((form * self._span + score)[score >= 0])

    def reach(self, added: int) -> int | None:
        """How far apart two scores in one level can be, before an item adds up to `added` to one of them."""
        return WIDTHS[self.thickness] - 1 + added if self.thickness in WIDTHS else None

    def level(self, form: Array, score: Array) -> Array:
        if self.thickness in WIDTHS:
            return score // WIDTHS[self.thickness]
        start, stop = np.searchsorted(self._ranked, [form * self._span, (form + 1) * self._span])
        below = np.searchsorted(self._ranked, form * self._span + np.minimum(score, self._span)) - start
        return quantile_band(below, stop - start, QUANTILES[self.thickness])


def quantile_band(below: Array, size: Array | int, n_bands: int) -> Array:
    """The band of a score with `below` of `size` people under it. Ties stay together, as in pandas.qcut."""
    return np.clip((below * n_bands - 1) // np.maximum(size - 1, 1), 0, n_bands - 1)


def assign_cells(
    form: Array, score: Array, group: Array, pattern: Array | None = None, reach: int | None = None
) -> Cells:
    """The arrays are (people,). `pattern` numbers the combinations of other groups, in controlled MH.

    People can share a stratum if they are of one family and their scores are within `reach`, if that is
    known. Cells with nobody of the other group in reach are set aside. In controlled MH, where most are
    with many variables, their people are left out.
    """
    n_patterns = 1 if pattern is None else int(pattern.max(initial=0)) + 1
    top = int(score.max(initial=0))
    span = top + (reach or 0) + 1
    family = form if pattern is None else form * n_patterns + pattern
    keys, row = renumber(family * span + np.maximum(score, 0))
    row += group * np.intp(len(keys))
    present = np.zeros((3, len(keys)), dtype=bool)
    present.ravel()[row] = True
    if reach is None:
        families = renumber(keys // span)[1]
        near = [np.bincount(families, own)[families] > 0 for own in present[:LEFT_OUT]]
    else:
        near = [_near(keys, own, reach) for own in present[:LEFT_OUT]]
    kept = near[REFERENCE] & near[FOCAL] & (present[REFERENCE] | present[FOCAL])

    n_cells = np.count_nonzero(kept)
    rows, own = np.full((3, len(keys)), 2 * n_cells + 2), np.flatnonzero(kept)
    for side in (REFERENCE, FOCAL):
        if pattern is None:
            rows[side] = side * (n_cells + 1) + n_cells
        rows[side, own] = side * (n_cells + 1) + np.arange(n_cells)
    row = rows.take(row)
    cell_family, cell_score = np.divmod(keys[own], span)
    return Cells(row, cell_family, cell_family // n_patterns, cell_score)


def _near(keys: Array, present: Array, reach: int) -> Array:
    """Whether one of the sorted keys that are `present` is within reach of each."""
    near = present.copy()
    for step in range(1, reach + 1):
        close = keys[step:] - keys[:-step] <= reach
        if not close.any():
            break
        near[step:] |= close & present[:-step]
        near[:-step] |= close & present[step:]
    return near


def stratify(cells: Cells, bands: Bands | None, max_score: int, add_item: bool) -> Strata:
    """With `add_item`, for an item outside the total, the item's score is added to the cell's."""
    score = cells.score + np.arange(max_score + 1)[:, None] * add_item
    level = score if bands is None else bands.level(cells.form, score)
    span = int(level.max(initial=0)) + 1
    # Closing the gaps that no score can bridge leaves keys that are dense, and so need no sort.
    rise, lowest = level - level[0], cells.family * span + level[0]
    steps = np.minimum(np.diff(lowest, prepend=lowest[:1]), rise.max(initial=0) + 1)
    of_cell = renumber(np.cumsum(steps) + rise)[1]
    example = examples_of(of_cell.ravel())
    return Strata(of_cell, cells.family[example % max(len(lowest), 1)], level.take(example))


def run_starts(values: Array) -> Array:
    """Where each run of equal values begins."""
    begins = np.ones(len(values), dtype=bool)
    begins[1:] = values[1:] != values[:-1]
    return np.flatnonzero(begins)
