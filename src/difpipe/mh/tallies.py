"""Count once for all comparisons: people who share form, groups and matching score are always together."""

from dataclasses import dataclass, replace

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.numbering import adder_for, examples_of, renumber
from difpipe.mh.sheets import DenseSheet, Sheet, count_type


@dataclass(frozen=True)
class Tally:
    """A sheet whose rows are kinds of people. `counts` is (scores, kinds, items), and `sizes` (kinds,)."""

    items: Array
    max_score: int
    counts: Array
    sizes: Array

    def columns(self, start: int, stop: int) -> "Tally":
        return replace(self, items=self.items[start:stop], counts=self.counts[:, :, start:stop])

    def count(self, row: Array, n_rows: int) -> Array:
        """(scores, rows, items) counts of the people whose kind `row` puts in each row."""
        adder = adder_for(row, n_rows, np.ones(len(row), count_type(np.bincount(row, self.sizes))))
        return np.array([adder @ own for own in self.counts])


def tally(sheets: list[Sheet], *traits: Array) -> tuple[Array, list[Tally]] | None:
    """One person of each kind, and the sheets counted by kind. None where that would not make them smaller.

    People of one kind share all `traits`, which are (people,) whole numbers.
    """
    kind = np.zeros(len(traits[0]), dtype=np.intp)
    for trait in traits:
        lowest = trait.min()
        if span := trait.max() - lowest:
            kind = renumber(kind * (span + 1) + (trait - lowest))[1]
    sizes = np.bincount(kind)
    if any(not isinstance(s, DenseSheet) or 2 * (s.max_score + 1) * len(sizes) > len(kind) for s in sheets):
        return None
    return examples_of(kind), [Tally(s.items, s.max_score, s.count(kind, len(sizes)), sizes) for s in sheets]
