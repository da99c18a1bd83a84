"""Responses as dense arrays: by the items answered, then by covariate pattern."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.numbering import number_rows
from difpipe.core.responses import Booklet, Responses
from difpipe.models.cases import Rows
from difpipe.models.items.counts import ItemCounts

# A set of answered items gets its own block when it has this many people, or saves this many cells.
OWN_BLOCK_PEOPLE = 2000
OWN_BLOCK_SAVING, FEWEST_IN_BLOCK = 5000, 30
CHUNK_CELLS = 2**18  # Small enough to stay in the processor's cache.
SMALL_CHUNK_CELLS = 2**13  # In a smaller chunk, double precision and more nodes cost next to nothing.
FEWEST_CHUNK_ROWS = 256
USUAL_GRID_NODES, USUAL_ADAPTIVE_NODES = 32, 6
FEWEST_ROWS_ON_GRID = 20  # A pattern with fewer is quicker on each row's own nodes.
FREE_PADDING = 400  # Padding this many rows costs less than another round of array calls.


@dataclass(frozen=True)
class Block:
    """Rows that share `items`, which run from the most score categories to the fewest.

    `scores` is int8 (rows, items), counted from each item's lowest score and 0 where not `answered`.
    `answered` is None when there are no gaps.
    """

    items: Array
    rows: Array
    scores: Array
    answered: Array | None

    @cached_property
    def length(self) -> int:
        """The most items that a row answered."""
        return len(self.items) if self.answered is None else int(self.answered.sum(axis=1).max())


@dataclass(frozen=True)
class Stack:
    """Rows of a block. `rows` is (patterns, width), padded with -1. Each answered at most `length` items."""

    patterns: Array
    rows: Array
    length: int

    @property
    def is_small(self) -> bool:
        return self.rows.size * self.length < SMALL_CHUNK_CELLS

    @property
    def real(self) -> Any:
        """The type of its arithmetic. Single precision rounds by a hundredth of what the integrals err by."""
        return np.float64 if self.is_small else np.float32


@dataclass(frozen=True)
class ScoredStack(Stack):
    """A stack with its `scores` and `answered`, each (patterns, width, items)."""

    scores: Array
    answered: Array | None

    @property
    def on_grid(self) -> bool:
        return _on_grid(self.answered, self.rows.shape[1])


def _on_grid(answered: Array | None, width: int) -> bool:
    return answered is None and width >= FEWEST_ROWS_ON_GRID


def split_blocks(responses: Responses, rows: Rows, item_counts: ItemCounts) -> Iterator[Block]:
    """Items that do not vary are left out, and so a row may be in no block."""
    booklet_of, place = np.empty((2, responses.n_people), dtype=np.int32)
    for number, booklet in enumerate(responses.booklets):
        booklet_of[booklet.people], place[booklet.people] = number, np.arange(len(booklet.people))
    for number, members in _members(booklet_of[rows.person]):
        booklet = responses.booklets[number]
        span = item_counts.span[booklet.items]
        columns = np.argsort(-span, kind="stable")[: np.count_nonzero(span)]
        items = booklet.items[columns]
        if not len(items):
            continue
        codes, places = np.ascontiguousarray(booklet.codes), place[rows.person[members]]
        if not np.array_equal(places, np.arange(len(codes))):
            codes = codes.take(places, axis=0)
        if not np.array_equal(items, booklet.items):
            codes = codes.take(columns, axis=1)
        scores = Booklet(booklet.name, members, items, codes).scores()
        answered = scores >= 0 if scores.min() < 0 else None
        if item_counts.lowest.any():
            scores = scores - item_counts.lowest[items].astype(np.int8)
        if answered is None:
            yield Block(items, members, scores, None)
            continue
        scores = scores * answered
        for _, part in _members(_large_sets(answered)):
            mask, kept = answered[part], scores[part]
            if not (used := mask.any(axis=0)).all():
                mask, kept = mask.compress(used, axis=1), kept.compress(used, axis=1)
            if used.any():
                yield Block(items[used], members[part], kept, None if mask.all() else mask)


def _members(labels: Array) -> Iterator[tuple[int, Array]]:
    """Each label that occurs, and its positions."""
    sizes = np.bincount(labels)
    order, ends = _order(labels), np.cumsum(sizes)
    return ((int(k), order[ends[k] - sizes[k] : ends[k]]) for k in np.flatnonzero(sizes))


def _order(labels: Array) -> Array:
    # NumPy sorts 16-bit keys in linear time.
    return np.argsort(labels.astype(np.uint16) if labels.max(initial=0) < 2**16 else labels, kind="stable")


def _large_sets(answered: Array) -> Array:
    """Label the rows by their set of answered items, with 0 for all the small sets together."""
    numbers, examples = number_rows(answered)
    sizes = np.bincount(numbers)
    large = sizes >= FEWEST_IN_BLOCK
    saving = sizes[large] * (~answered[examples[large]]).sum(axis=1)
    large[large] = (sizes[large] >= OWN_BLOCK_PEOPLE) | (saving >= OWN_BLOCK_SAVING)
    return (np.cumsum(large) * large)[numbers]


def split_chunks(block: Block, pattern: Array) -> Iterator[ScoredStack]:
    """The fast engine's stacks."""
    # A row on the grid has one array over items and one over nodes. On its own nodes it has two over both.
    grid_rows = max(2 * CHUNK_CELLS // max(block.length, USUAL_GRID_NODES), FEWEST_CHUNK_ROWS)
    adaptive_rows = max(CHUNK_CELLS // (block.length * USUAL_ADAPTIVE_NODES), FEWEST_CHUNK_ROWS)

    def most_patterns(width: int) -> int:
        if _on_grid(block.answered, width):
            return grid_rows // max(width, 4 * USUAL_GRID_NODES)
        return adaptive_rows // width

    return stack_patterns(
        block, pattern, grid_rows if block.answered is None else adaptive_rows, most_patterns
    )


def stack_patterns(
    block: Block, pattern: Array, widest: int, most_patterns: Callable[[int], int]
) -> Iterator[ScoredStack]:
    """Stack patterns of like size, so that one batched product serves them all."""
    labels = pattern[block.rows]
    order, sizes = _order(labels), np.bincount(labels)
    pieces = -(-sizes // widest)
    patterns = np.repeat(np.arange(len(sizes)), pieces)
    skipped = (np.arange(len(patterns)) - (np.cumsum(pieces) - pieces)[patterns]) * widest
    starts = (np.cumsum(sizes) - sizes)[patterns] + skipped
    lengths = np.minimum(sizes[patterns] - skipped, widest)
    left = np.argsort(-lengths, kind="stable")
    while len(left):
        width = lengths[left[0]]
        real = np.cumsum(lengths[left[: max(most_patterns(width), 1)]])
        padding = width * np.arange(1, len(real) + 1) - real
        taken, left = np.split(left, [np.flatnonzero(padding <= FREE_PADDING + real // 8)[-1] + 1])
        inside = np.arange(width) < lengths[taken, None]
        local = order[starts[taken, None] + np.arange(width) * inside]
        yield ScoredStack(
            patterns[taken],
            np.where(inside, block.rows[local], -1),
            block.length,
            block.scores.take(local, axis=0),
            None if block.answered is None else block.answered.take(local, axis=0),
        )
