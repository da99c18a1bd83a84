"""Responses laid out for counting: one sheet for the items of a pool that share a score range."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array, csr_array

from difpipe.core.arrays import Array
from difpipe.core.numbering import adder_for, renumber, sort_keys
from difpipe.core.responses import NOT_ADMINISTERED, Items
from difpipe.mh.pools import Pool

SPARSE_SHARE = 0.15  # With fewer responses per cell than this, a list of them is quicker than the matrix.
CHUNK_BYTES = 2**22  # A chunk stays in the processor's cache.
ROUNDING = 1e-12


@dataclass(frozen=True)
class DenseSheet:
    """`scores` is int8 (people, items), negative where there is no response."""

    items: Array
    max_score: int
    scores: Array
    complete: bool

    def columns(self, start: int, stop: int) -> DenseSheet:
        return replace(self, items=self.items[start:stop], scores=self.scores[:, start:stop])

    def rows(self, people: Array) -> DenseSheet:
        """The sheet of these rising positions alone."""
        return replace(self, scores=self.scores.take(people, axis=0))

    def count(self, row: Array, n_rows: int, weights: Array | None = None) -> Array:
        """(scores, rows, items) counts, or sums of weights, of the people that `row` puts in each row.

        The last row is for people who are left out, and its counts mean nothing.
        """
        sizes = np.bincount(row, weights, n_rows)
        factors = np.ones(len(row), count_type(sizes)) if weights is None else weights
        counts = np.zeros((self.max_score + 1, n_rows, len(self.items)), factors.dtype)
        for people, scores, rows in self._chunks(row, n_rows, factors.itemsize):
            adder = adder_for(row[people] - rows.start, rows.stop - rows.start, factors[people])
            for score in range(1 if self.complete else 0, self.max_score + 1):
                found = scores if self.complete and self.max_score == 1 else scores == score
                counts[score, rows] += adder @ found.view(np.uint8).astype(factors.dtype, copy=False)
        if self.complete:
            np.subtract(sizes.astype(counts.dtype)[:, None], counts[1], out=counts[0])
            for own in counts[2:]:
                counts[0] -= own
            if weights is not None:  # An empty cell must not keep what rounding left in it.
                counts[0] *= counts[0] > ROUNDING * sizes[:, None]
        return counts

    def total(self, values: Array, row: Array, unit: Array, n_units: int, weights: Array) -> Array:
        """Weighted sums (units, items, m) of each response's entry in `values` (scores, rows, m, items)."""
        n_rows, weights = values.shape[1], weights.astype(np.float32)
        # Everyone is first taken to have scored 0, which needs no look at their scores.
        by_row = coo_array((weights, (unit, row)), shape=(n_units, n_rows))
        totals = (by_row @ values[0].reshape(n_rows, -1)).astype(float)
        changes = [(score, values[score] - values[0]) for score in range(1, len(values))]
        if not self.complete:
            changes.append((-1, -values[0]))
        for people, scores, _ in self._chunks(row, n_rows, 8):
            present, own = renumber(unit[people])
            adder = adder_for(own, len(present), weights[people])
            for score, change in changes:
                found = change.take(row[people], axis=0)
                found *= (scores < 0 if score < 0 else scores == score).astype(np.float32)[:, None]
                totals[present] += adder @ found.reshape(len(found), -1)
        return totals.reshape(n_units, -1, len(self.items)).swapaxes(1, 2)

    def _chunks(self, row: Array, n_rows: int, n_bytes: int) -> Iterator[tuple[Array | slice, Array, slice]]:
        """People, their scores and the rows that they reach, where each response will take so many bytes.

        A chunk of people in their own order reaches every row. Where that would cost more than the chunk
        itself, they are taken in the order of their rows.
        """
        size = max(CHUNK_BYTES // (n_bytes * len(self.items)), 1)
        if n_bytes <= 2 or 4 * n_rows <= size:
            size = max(size, 4 * n_rows)
            for start in range(0, len(row), size):
                yield slice(start, start + size), self.scores[start : start + size], slice(0, n_rows)
            return
        order, ranked = sort_keys(row)
        for start in range(0, len(row), size):
            people, reached = order[start : start + size], ranked[start : start + size]
            yield people, self.scores.take(people, axis=0), slice(reached[0], reached[-1] + 1)


@dataclass(frozen=True)
class SparseSheet:
    """The same for an adaptive test: `person`, `column` and `score` are (responses,), by rising column."""

    items: Array
    max_score: int
    person: Array
    column: Array
    score: Array

    def columns(self, start: int, stop: int) -> SparseSheet:
        part = slice(*np.searchsorted(self.column, np.array([start, stop], self.column.dtype)))
        responses = self.person[part], self.column[part] - start, self.score[part]
        return SparseSheet(self.items[start:stop], self.max_score, *responses)

    def rows(self, people: Array) -> SparseSheet:
        position = np.full(max(self.person.max(initial=0), people.max(initial=0)) + 1, -1, dtype=np.int32)
        position[people] = np.arange(len(people))
        person = position.take(self.person)
        kept = np.flatnonzero(person >= 0)
        return replace(self, person=person[kept], column=self.column[kept], score=self.score[kept])

    def count(self, row: Array, n_rows: int, weights: Array | None = None) -> Array:
        shape = self.max_score + 1, n_rows, len(self.items)
        if weights is not None:
            return np.bincount(self._index(row, n_rows), weights.take(self.person), np.prod(shape)).reshape(
                shape
            )
        counts = np.zeros(shape, count_type(np.bincount(row, minlength=n_rows)))
        np.add.at(counts.ravel(), self._index(row, n_rows), counts.dtype.type(1))
        return counts

    def total(self, values: Array, row: Array, unit: Array, n_units: int, weights: Array) -> Array:
        _, n_rows, depth, n_items = values.shape
        found = values.swapaxes(2, 3).reshape(-1, depth).take(self._index(row, n_rows), axis=0)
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


def count_type(sizes: Array) -> np.dtype:
    """Counting is bound by memory traffic, so it uses the narrowest type that holds the largest row."""
    return np.min_scalar_type(sizes[:-1].max(initial=0))
