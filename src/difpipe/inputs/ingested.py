"""One file as read: its responses, not yet scored, and its other columns.

A response is kept as a token, its position among the file's distinct values. Scoring then is a look-up,
and a change of key or missing codes reads no file again.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from difpipe.core.arrays import Array
from difpipe.inputs.formats.table import Codebook

EMPTY = 0
SPARSE_BELOW = 0.25


@dataclass(frozen=True)
class Block:
    """The responses of some of the people in one booklet, to the items that any of them has.

    `people` and `items` are rising positions in the file's. `stored` is the (items, people) tokens, or,
    where most are EMPTY as in an adaptive test, the others alone, with `filled` their packed mask.
    """

    booklet: str
    people: Array
    items: Array
    stored: Array
    filled: Array | None = None

    @classmethod
    def of(cls, booklet: str, people: Array, tokens: Array) -> "Block":
        items = np.flatnonzero(tokens.any(axis=1))
        if len(items) < len(tokens):
            tokens = tokens[items]
        if np.count_nonzero(tokens) >= SPARSE_BELOW * tokens.size:
            return cls(booklet, people, items, tokens)
        stored = np.concatenate([row.take(np.flatnonzero(row != EMPTY)) for row in tokens])
        return cls(booklet, people, items, stored, np.packbits(tokens, axis=1))

    def tokens(self, row: int) -> Array:
        """An item's tokens, for the people of `holders`. Everyone else's is EMPTY."""
        return self.stored[row if self.filled is None else slice(*self._bounds[row : row + 2])]

    def holders(self, row: int) -> Array | slice:
        """The block's people whose token for an item is stored."""
        if self.filled is None:
            return slice(None)
        return np.flatnonzero(np.unpackbits(self.filled[row]).view(bool))

    @cached_property
    def _bounds(self) -> Array:
        assert self.filled is not None
        return np.append(0, np.bitwise_count(self.filled).sum(axis=1, dtype=np.intp).cumsum())


@dataclass(frozen=True)
class Ingested:
    """`columns` and `rows` have an entry per person: their other columns, and their row in the file.

    In a long file a person's row is their first, the EMPTY token stands for no row at all, and `varying`
    has the columns that were left out because they change within a person, with a row where each does.
    """

    file: str
    rows: Array
    columns: pa.Table
    codebook: Codebook
    items: tuple[str, ...] = ()
    values: tuple[str, ...] = ()
    blocks: tuple[Block, ...] = ()
    long: bool = False
    varying: dict[str, int] = field(default_factory=dict)

    def where(self, person: int, column: str = "") -> str:
        """The place of a person's cell, for a message."""
        row = f"{'the person who starts in ' if self.long else ''}row {self.rows[person]}"
        kind = "item" if self.long and column in self.items else "column"
        return f"{self.file}, {row}" + (f", {kind} '{column}'" if column else "")
