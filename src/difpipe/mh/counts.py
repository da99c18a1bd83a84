"""The pass over the responses, and the stratified tables that every statistic is taken from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from difpipe.core.arrays import Array
from difpipe.mh.sheets import Sheet
from difpipe.mh.strata import Bands, Cells, Strata, run_starts, stratify

MOST_COUNTS = 2**23  # A sheet with more is counted a few items at a time.
BLOCK_TABLES = 2**13  # Arithmetic on so many tables stays in the processor's cache.


@dataclass(frozen=True)
class TableIndex:
    """Picks tables out of a sheet's counts, ordered by item.

    `columns` are the sheet's columns that share these strata. `stratum` and `column`, a position in
    `columns`, are (tables,).
    """

    strata: Strata
    columns: Array
    stratum: Array
    column: Array

    def pick(self, counts: Array) -> Array:
        """From (scores, groups, cells + 1, the sheet's items, ...) to (scores, groups, tables, ...)."""
        merged = _merge(counts, self.strata, self.columns)
        flat = merged.reshape(len(merged), 2, len(self.strata.level) * len(self.columns), *merged.shape[4:])
        return flat.take(self.stratum * len(self.columns) + self.column, axis=2)

    def put(self, values: Array, into: Array) -> None:
        """The reverse of `pick`: give each cell the values of the table that it was counted in."""
        merged = np.zeros((len(values), 2, len(self.strata.level), len(self.columns), *values.shape[3:]))
        merged[:, :, self.stratum, self.column] = values
        for score, stratum in enumerate(self.strata.of_cell):
            into[score][:, :-1, self.columns] = merged[score].take(stratum, axis=1)


@dataclass(frozen=True)
class Tables:
    """Group by score tables, one per item and stratum.

    `counts` is (scores, groups, tables), weighted, with the reference group first. `people` is the same
    without weights. `item` is (tables,), and rises.
    """

    counts: Array
    people: Array
    item: Array
    index: TableIndex

    def add_by_item(self, values: Iterable[Array], into: Array) -> None:
        """Add (m, tables, ...) to (m, the test's items, ...)."""
        starts = run_starts(self.item)
        into[:, self.item[starts]] += [np.add.reduceat(own, starts) for own in values]


@dataclass(frozen=True)
class Counts:
    """`weighted` and `people` are (scores, groups, cells + 1, the sheet's items)."""

    sheet: Sheet
    cells: Cells
    weighted: Array
    people: Array

    def tables(self, bands: Bands | None, add_item: Array, families: Array | None = None) -> Iterator[Tables]:
        """The tables that hold both groups or, given `families`, all of theirs that hold anyone.

        `add_item` is (the test's items,) and marks those whose score is not yet in the matching score.
        """
        for added in (False, True):
            columns = np.flatnonzero(add_item[self.sheet.items] == added)
            if not len(columns):
                continue
            strata = stratify(self.cells, bands, self.sheet.max_score, added)
            # With items first, each one's tables lie together in memory.
            people = _merge(self.people, strata, columns).swapaxes(2, 3).copy()
            weighted = (
                people
                if self.weighted is self.people
                else _merge(self.weighted, strata, columns).swapaxes(2, 3)
            )
            reference, focal = people.max(axis=0) > 0
            kept = (
                reference & focal
                if families is None
                else (reference | focal) & np.isin(strata.family, families)
            )
            step = max(BLOCK_TABLES // max(len(strata.level), 1), 1)
            for run in (slice(start, start + step) for start in range(0, len(columns), step)):
                chosen = np.flatnonzero(kept[run])
                if len(chosen):
                    column = np.repeat(np.arange(len(kept[run])), np.count_nonzero(kept[run], axis=1))
                    index = TableIndex(strata, columns[run], chosen - column * len(strata.level), column)
                    sizes = _take(people[:, :, run], chosen)
                    counts = sizes if weighted is people else _take(weighted[:, :, run], chosen)
                    yield Tables(counts, sizes, self.sheet.items[columns[run]].take(column), index)


def count_cells(sheet: Sheet, cells: Cells, weights: Array | None = None) -> Counts:
    people = weighted = cells.by_group(sheet.count(cells.row, cells.n_rows))
    if weights is not None:
        weighted = cells.by_group(sheet.count(cells.row, cells.n_rows, weights))
    return Counts(sheet, cells, weighted, people)


def narrow(sheet: Sheet, n_rows: int) -> Iterator[Sheet]:
    """The sheet, in parts whose counts for so many rows are sure to fit in memory."""
    width = max(MOST_COUNTS // (n_rows * (sheet.max_score + 1)), 1)
    if width >= len(sheet.items):
        yield sheet
    else:
        yield from (sheet.columns(start, start + width) for start in range(0, len(sheet.items), width))


def _merge(counts: Array, strata: Strata, columns: Array) -> Array:
    """(scores, groups, strata, columns, ...). A run of columns needs no copy."""
    is_run = columns[-1] - columns[0] + 1 == len(columns)
    chosen = counts[:, :, :, columns[0] : columns[-1] + 1] if is_run else counts.take(columns, axis=3)
    return strata.merge(chosen[:, :, :-1])


def _take(counts: Array, chosen: Array) -> Array:
    return counts.reshape(len(counts), 2, -1).take(chosen, axis=2).astype(float, copy=False)
