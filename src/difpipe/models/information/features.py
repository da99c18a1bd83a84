"""Within a covariate pattern, every score is one of a few features, or a feature times x.

In order, they are each item's slope, the live extras, each item's intercept, and the population's terms.
"""

import numpy as np

from difpipe.core.arrays import Array
from difpipe.models.parameters import Parameters

BLOCK_CELLS = 2**18


class Features:
    """The features of one block. `plain` and `crossed` (features, 1 + comparisons) are their positions.

    An item's feature has an `owner` among the items, and a `basis`: 0 slope, 1 intercept, 2 + k extra k.
    """

    def __init__(self, index: Parameters, items: Array) -> None:
        self.items, self.n_items = items, len(items)
        extra, with_extra = np.nonzero(index.live[items].T)
        self.plain = np.concatenate([index.slope[items], index.extra[items[with_extra], extra]])
        self.crossed = np.vstack([index.location[items], index.population])
        self.size = len(self.plain) + len(self.crossed)
        each = np.arange(self.n_items)
        self.owner = np.concatenate([each, with_extra, each])
        self.basis = np.concatenate([np.zeros_like(each), extra + 2, np.ones_like(each)])
        self.items_with_extra = [(k, with_extra[extra == k]) for k in dict.fromkeys(extra.tolist())]
        self._pairs = np.nonzero(self.owner[:, None] == self.owner)
        terms = np.arange(len(self.owner), self.size)
        self._places = np.append(
            self._pairs[0] * self.size + self._pairs[1], terms[:, None] * self.size + terms
        )

    def places(self, slots: Array, n_extras: int) -> Array:
        """Where the slopes, extras and intercepts of some items (j, c) stand, or −1, and then the spread."""
        table = np.full((2 + n_extras, self.n_items), -1)
        table[self.basis, self.owner] = np.arange(len(self.owner))
        own = table[[0, *range(2, 2 + n_extras), 1]][:, slots].reshape(-1, slots.shape[1])
        return np.vstack([own, np.full(slots.shape[1], len(self.owner))])

    def parts(self, n_patterns: int) -> list[slice]:
        """Runs of patterns whose (features, features) blocks stay in the processor's cache."""
        step = max(BLOCK_CELLS // self.size**2, 1)
        return [slice(start, start + step) for start in range(0, n_patterns, step)]

    def own_entries(self, items: Array, population: Array) -> Array:
        """(entries, c) the complete information, from the items' (b, b, items, c) and (terms, terms, c)."""
        first, second = self._pairs
        of_items = items[self.basis[first], self.basis[second], self.owner[first]]
        return np.concatenate([of_items, population.reshape(-1, population.shape[2])])

    def add_own(self, blocks: Array, entries: Array) -> None:
        """Add `own_entries`, as (patterns, entries), to (patterns, features, features)."""
        blocks.reshape(len(blocks), -1)[:, self._places] += entries
