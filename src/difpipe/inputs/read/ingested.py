"""One file as read: its responses, not yet scored, and its other columns.

A response is kept as a token, its position among the file's distinct values. Scoring then is a look-up,
and a change of key or missing codes reads no file again.
"""

from dataclasses import dataclass, field, replace
from pathlib import PurePath

import numpy as np
import pyarrow as pa

from difpipe.core.arrays import Array
from difpipe.inputs.formats.table import Codebook

EMPTY = 0
SPARSE_BELOW = 0.2


@dataclass(frozen=True)
class TokenBlock:
    """The responses of some of the people in one booklet, to the items that any of them has.

    `people` and `items` are rising positions in the file's. `stored` is the (items, people) tokens, or,
    where most are EMPTY as in an adaptive test, the others alone, item after item. Then `places` has the
    person of each, as a position in `people`, and `bounds` (items + 1,) where each item's start.
    """

    booklet: str
    people: Array
    items: Array
    stored: Array
    places: Array | None = None
    bounds: Array | None = None

    @classmethod
    def of(cls, booklet: str, people: Array, tokens: Array) -> TokenBlock:
        items = np.flatnonzero(tokens.any(axis=1))
        if len(items) < len(tokens):
            tokens = tokens[items]
        if np.count_nonzero(tokens) >= SPARSE_BELOW * tokens.size:
            return cls(booklet, people, items, tokens)
        places = [np.flatnonzero(row != EMPTY).astype(np.min_scalar_type(len(people))) for row in tokens]
        stored = np.concatenate([row.take(own) for row, own in zip(tokens, places, strict=True)])
        return cls(booklet, people, items, stored, np.concatenate(places), np.cumsum([0, *map(len, places)]))

    def tokens(self, row: int) -> Array:
        """An item's tokens, for the people of `holders`. Everyone else's is EMPTY."""
        return self.stored[self._span(row)]

    def holders(self, row: int) -> Array | slice:
        """The block's people whose token for an item is stored."""
        return slice(None) if self.places is None else self.places[self._span(row)].astype(np.intp)

    def row(self, row: int) -> Array:
        """An item's tokens for all of the block's people."""
        if self.places is None:
            return self.stored[row]
        tokens = np.zeros(len(self.people), dtype=self.stored.dtype)
        tokens[self.holders(row)] = self.tokens(row)
        return tokens

    def dense(self) -> Array:
        """The (items, people) tokens."""
        return self.stored if self.places is None else np.stack([*map(self.row, range(len(self.items)))])

    def only(self, kept: Array, positions: Array) -> TokenBlock:
        """The people who are `kept` of the file's, at their new `positions`."""
        inside = kept[self.people]
        if inside.all():
            return replace(self, people=positions[self.people])
        block = TokenBlock.of(
            self.booklet, positions[self.people[inside]], self.dense().compress(inside, axis=1)
        )
        return replace(block, items=self.items[block.items])

    def _span(self, row: int) -> int | slice:
        return row if self.bounds is None else slice(*self.bounds[row : row + 2])


@dataclass(frozen=True)
class Ingested:
    """`columns` and `rows` have an entry per person: their other columns, and their row in the file.

    In a long file a person's row is their first, the EMPTY token stands for no row at all, and `varying`
    has the columns that were left out because they change within a person, with a row where each does.
    `keys` has the items' keys, where a long file gives them. A long file has several entries for a person
    whose rows differ in a column that is filtered on. Where columns were placed by position, `by_form` has
    the items that they hold in each form.
    """

    file: str
    rows: Array
    columns: pa.Table
    codebook: Codebook
    items: tuple[str, ...] = ()
    values: tuple[str, ...] = ()
    blocks: tuple[TokenBlock, ...] = ()
    long: bool = False
    varying: dict[str, int] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)
    by_form: dict[str, list[str]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """For a note in the results, which show no folder of the user's."""
        return PurePath(self.file).name

    def only(self, kept: Array) -> Ingested:
        """The file with the people of a mask."""
        if kept.all():
            return self
        positions = np.cumsum(kept, dtype=np.int32) - 1
        blocks = tuple(block.only(kept, positions) for block in self.blocks if kept[block.people].any())
        return replace(self, rows=self.rows[kept], columns=self.columns.filter(kept), blocks=blocks)

    def in_booklet(self, name: str) -> Ingested:
        """The file with all its people in one booklet."""
        return replace(self, blocks=tuple(replace(block, booklet=name) for block in self.blocks))

    def tokens_of(self, people: Array) -> Array:
        """The (items, people) tokens of a few people."""
        tokens = np.zeros((len(self.items), len(people)), dtype=np.int32)
        for block in self.blocks:
            at = np.searchsorted(block.people, people).clip(max=len(block.people) - 1)
            inside = block.people[at] == people
            tokens[np.ix_(block.items, inside)] = block.dense().take(at[inside], axis=1)
        return tokens

    def n_responses(self) -> Array:
        """How many of each person's cells are not empty."""
        counts = np.zeros(len(self.rows), dtype=np.int32)
        for block in self.blocks:
            counts[block.people] = np.count_nonzero(block.dense(), axis=0)
        return counts

    def where(self, person: int, column: str = "") -> str:
        """The place of a person's cell, for a message."""
        row = f"{'the person who starts in ' if self.long else ''}row {self.rows[person]}"
        kind = "item" if (self.long or self.by_form) and column in self.items else "column"
        return f"{self.file}, {row}" + (f", {kind} '{column}'" if column else "")
