"""Responses laid out for counting: one sheet for the items of a pool that share a score range."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from difpipe.core.arrays import Array
from difpipe.core.numbering import adder_for
from difpipe.core.responses import NOT_ADMINISTERED, Items
from difpipe.mh.pools import Pool

SPARSE_SHARE = 0.15  # With fewer responses per cell than this, a list of them is quicker than the matrix.
CHUNK_RESPONSES = 2**21  # A chunk stays in the processor's cache.


@dataclass(frozen=True)
class DenseSheet:
    """`scores` is int8 (people, items), negative where there is no response."""

    items: Array
    max_score: int
    scores: Array
    complete: bool

    def columns(self, start: int, stop: int) -> "DenseSheet":
        return replace(self, items=self.items[start:stop], scores=self.scores[:, start:stop])

    def count(self, row: Array, n_rows: int, weights: Array | None = None) -> Array:
        """(scores, rows, items) counts, or sums of weights, of the people that `row` puts in each row."""
        if weights is None:
            sizes = np.bincount(row, minlength=n_rows)
            weights = np.ones(len(row), count_type(sizes))
        # Whole numbers can be subtracted exactly; sums of weights would leave a residue in empty cells.
        by_subtraction = self.complete and weights.dtype.kind != "f"
        is_own_mask = by_subtraction and self.max_score == 1
        counts = np.zeros((self.max_score + 1, n_rows, len(self.items)), weights.dtype)
        for chunk in self._chunks(n_rows, CHUNK_RESPONSES):
            adder = adder_for(row[chunk], n_rows, weights[chunk])
            for score in range(1 if by_subtraction else 0, self.max_score + 1):
                found = self.scores[chunk] if is_own_mask else self.scores[chunk] == score
                counts[score] += adder @ found.astype(weights.dtype)
        if by_subtraction:
            counts[0] = sizes.astype(counts.dtype)[:, None] - counts[1:].sum(axis=0, dtype=counts.dtype)
        return counts

    def total(self, values: Array, row: Array, unit: Array, n_units: int, weights: Array) -> Array:
        """Weighted sums (units, items, m) of each response's entry in `values` (scores, rows, items, m)."""
        # Single precision is ample for a standard error, and halves the memory traffic.
        lookup = np.ascontiguousarray(values.swapaxes(2, 3), dtype=np.float32)
        lookup[1:] -= lookup[0]
        totals = np.zeros((n_units, lookup[0, 0].size))
        for chunk in self._chunks(n_units, CHUNK_RESPONSES // 8):
            scores = self.scores[chunk, None]
            found = lookup[0].take(row[chunk], axis=0)
            if not self.complete:
                found *= (scores >= 0).astype(np.float32)
            for score in range(1, len(lookup)):
                extra = lookup[score].take(row[chunk], axis=0)
                extra *= (scores == score).astype(np.float32)
                found += extra
            adder = adder_for(unit[chunk], n_units, weights[chunk].astype(np.float32))
            totals += adder @ found.reshape(len(found), -1)
        return totals.reshape(n_units, -1, len(self.items)).swapaxes(1, 2)

    def _chunks(self, n_rows: int, n_responses: int) -> Iterator[slice]:
        """Each chunk fills a whole result, so it takes several people for every row of that."""
        size = max(n_responses // len(self.items), 4 * n_rows)
        return (slice(start, start + size) for start in range(0, len(self.scores), size))


@dataclass(frozen=True)
class SparseSheet:
    """The same for an adaptive test: `person`, `column` and `score` are (responses,), by rising column."""

    items: Array
    max_score: int
    person: Array
    column: Array
    score: Array

    def columns(self, start: int, stop: int) -> "SparseSheet":
        part = slice(*np.searchsorted(self.column, np.array([start, stop], self.column.dtype)))
        responses = self.person[part], self.column[part] - start, self.score[part]
        return SparseSheet(self.items[start:stop], self.max_score, *responses)

    def count(self, row: Array, n_rows: int, weights: Array | None = None) -> Array:
        shape = self.max_score + 1, n_rows, len(self.items)
        if weights is not None:
            return np.bincount(self._index(row, n_rows), weights.take(self.person), np.prod(shape)).reshape(
                shape
            )
        counts = np.zeros(shape, count_type(np.bincount(row)))
        np.add.at(counts.ravel(), self._index(row, n_rows), counts.dtype.type(1))
        return counts

    def total(self, values: Array, row: Array, unit: Array, n_units: int, weights: Array) -> Array:
        _, n_rows, n_items, depth = values.shape
        found = values.reshape(-1, depth).take(self._index(row, n_rows), axis=0)
        target = unit.take(self.person) * np.intp(n_items) + self.column
        totals = adder_for(target, n_units * n_items, weights.take(self.person)) @ found
        return totals.reshape(n_units, n_items, depth)

    def _index(self, row: Array, n_rows: int) -> Array:
        return (self.score.astype(np.intp) * n_rows + row.take(self.person)) * len(self.items) + self.column


Sheet = DenseSheet | SparseSheet


def make_sheets(pool: Pool, items: Items) -> list[Sheet]:
    """Items that only some of the booklets carry, as field-test items are, get sheets of their own."""
    carriers = np.bincount(np.concatenate([booklet.items for booklet in pool.booklets]), minlength=len(items))
    kinds = 2 * items.max_score.astype(np.intp) + (carriers < len(pool.booklets))
    scores = [booklet.scores() for booklet in pool.booklets]
    sheets: list[Sheet] = []
    for kind in np.unique(kinds[carriers > 0]).tolist():
        chosen = np.flatnonzero((kinds == kind) & (carriers > 0))
        parts = []
        for booklet, own in zip(pool.booklets, scores, strict=True):
            carried = kinds[booklet.items] == kind
            columns = np.searchsorted(chosen, booklet.items[carried])
            parts.append((columns, own if carried.all() else own.compress(carried, axis=1)))
        n_responses = sum(p.size if p.min(initial=0) >= 0 else np.count_nonzero(p >= 0) for _, p in parts)
        n_cells = len(pool.people) * len(chosen)
        if n_responses > SPARSE_SHARE * n_cells:
            sheets.append(DenseSheet(chosen, kind // 2, _stack(parts, len(chosen)), n_responses == n_cells))
        elif n_responses:
            sheets.append(_list_responses(chosen, kind // 2, parts))
    return sheets


def _stack(parts: list[tuple[Array, Array]], n_items: int) -> Array:
    """Each part holds a booklet's columns in the sheet, and its scores on them."""
    blocks = []
    for columns, scores in parts:
        blocks.append(scores)
        if len(columns) < n_items:
            blocks[-1] = np.full((len(scores), n_items), NOT_ADMINISTERED, dtype=np.int8)
            blocks[-1][:, columns] = scores
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)


def _list_responses(items: Array, max_score: int, parts: list[tuple[Array, Array]]) -> SparseSheet:
    found, n_people = [], 0
    for columns, scores in parts:
        positions = np.flatnonzero(scores >= 0)
        person, column = np.divmod(positions, max(len(columns), 1))
        found.append((scores.ravel()[positions], columns[column], person + n_people))
        n_people += len(scores)
    score, column, person = (np.concatenate(values) for values in zip(*found, strict=True))
    places = column.astype(np.int32), person.astype(np.int32)
    by_item = csr_array((score, places), shape=(len(items), n_people)).tocoo()
    return SparseSheet(items, max_score, by_item.col, by_item.row, by_item.data)


def count_type(sizes: Array) -> type[np.integer]:
    """Counting is bound by memory traffic, so it uses the narrowest type that holds the largest row."""
    return np.uint16 if sizes.max() <= np.iinfo(np.uint16).max else np.uint32
