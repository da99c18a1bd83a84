"""The pass over the responses, and the stratified tables that every statistic is taken from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from difpipe.core.arrays import Array
from difpipe.mh.sheets import Sheet
from difpipe.mh.strata import Bands, Cells, Strata, run_starts, stratify

MOST_COUNTS = 2**24  # A sheet with more is counted a few items at a time.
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
        merged, positions = _merge(counts, self.strata, self.columns)
        return _take(merged, self.stratum * merged.shape[3] + positions[self.column])

    def put(self, values: Array, into: Array) -> None:
        """The reverse of `pick`: give each cell the values of the table that it was counted in.

        `values` is (scores, groups, m, tables), and `into` (scores, groups, m, the sheet's items, cells + 1).
        """
        n_strata = len(self.strata.level)
        table = np.full(len(self.columns) * n_strata, len(self.stratum))
        table[self.column * n_strata + self.stratum] = np.arange(len(self.stratum))
        padded = np.concatenate([values, np.zeros((*values.shape[:3], 1))], axis=3, dtype=into.dtype)
        for score, stratum in enumerate(self.strata.of_cell):
            of_cell = table.reshape(-1, n_strata).take(stratum, axis=1)
            into[score][:, :, self.columns, :-1] = padded[score].take(of_cell, axis=2)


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
            people, positions = _merge(self.people, strata, columns)
            weighted = people if self.weighted is self.people else _merge(self.weighted, strata, columns)[0]
            reference, focal = people[:, :, : len(strata.level)].max(axis=0) > 0
            if families is None:
                kept = reference & focal
            else:
                kept = (reference | focal) & np.isin(strata.family, families)[:, None]
            kept = np.ascontiguousarray(kept.T)[positions]
            sizes = np.count_nonzero(kept, axis=1)
            starts = run_starts((np.cumsum(sizes) - sizes) // BLOCK_TABLES).tolist()
            for start, stop in zip(starts, [*starts[1:], len(columns)], strict=True):
                column = np.repeat(np.arange(stop - start), sizes[start:stop])
                if len(column):
                    stratum = np.flatnonzero(kept[start:stop]) - column * len(strata.level)
                    index = TableIndex(strata, columns[start:stop], stratum, column)
                    places = stratum * people.shape[3] + positions[start:stop].take(column)
                    heads = _take(people, places)
                    counts = heads if weighted is people else _take(weighted, places)
                    yield Tables(counts, heads, self.sheet.items[index.columns].take(column), index)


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


def _merge(counts: Array, strata: Strata, columns: Array) -> tuple[Array, Array]:
    """(scores, groups, strata or one more, items, ...), and where the columns are among those items."""
    if 2 * len(columns) > counts.shape[3]:  # Taking them out would cost more than carrying the rest.
        return strata.merge(counts), columns
    return strata.merge(counts.take(columns, axis=3)), np.arange(len(columns))


def _take(merged: Array, places: Array) -> Array:
    """(scores, groups, places, ...), where a place counts through the strata and, within each, the items."""
    flat = merged.reshape(len(merged), 2, merged.shape[2] * merged.shape[3], *merged.shape[4:])
    taken = np.empty((len(flat), 2, len(places), *flat.shape[3:]))
    for score, own in enumerate(flat):
        taken[score] = own.take(places, axis=1)
    return taken
