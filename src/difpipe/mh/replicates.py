"""The estimates in every replicate, from one count by stratum and sampling unit.

A variance is factor × Σ (replicate's estimate − sample's estimate)².
"""

from collections.abc import Iterator

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.design import Design
from difpipe.core.numbering import renumber
from difpipe.mh.counts import Counts, Tables, narrow
from difpipe.mh.sheets import Sheet
from difpipe.mh.strata import Cells, run_starts
from difpipe.mh.sums import Sums, effect_terms


class ReplicateSums:
    """One pass's sums in each replicate. `weights` (people,) are the design's, on any scale."""

    def __init__(self, design: Design, weights: Array, n_items: int) -> None:
        assert design.multipliers is not None
        self._factor, self._weights = design.factor, weights
        self._units = design.unit_of
        self._by_unit = np.ascontiguousarray(design.multipliers.T)
        self._terms = np.zeros((4, n_items, len(design.multipliers)))
        self._latest = np.empty(0)

    def count(self, people: Array | slice, sheets: list[Sheet], cells: Cells) -> Iterator[Counts]:
        """The sample's counts. The tables of each go to `add`, before the next is counted."""
        n_units, n_replicates = self._by_unit.shape
        pairs, pair = renumber(cells.row * n_units + self._units[people])
        row, unit = np.divmod(pairs, n_units)
        starts = run_starts(row).tolist()
        for sheet in (
            own for whole in sheets for own in narrow(whole, max(cells.n_rows * n_replicates, len(row)))
        ):
            by_pair = sheet.count(pair, len(pairs) + 1, self._weights[people]).swapaxes(1, 2)
            weighted = np.zeros((sheet.max_score + 1, cells.n_rows, len(sheet.items)))
            replicated = np.zeros((*weighted.shape, n_replicates))
            for start, stop in zip(starts, [*starts[1:], len(row)], strict=True):
                own = by_pair[:, :, start:stop]
                np.matmul(own, self._by_unit[unit[start:stop]], out=replicated[:, row[start]])
                own.sum(axis=2, out=weighted[:, row[start]])
            self._latest = cells.by_group(replicated)
            yield Counts(
                sheet, cells, cells.by_group(weighted), cells.by_group(sheet.count(cells.row, cells.n_rows))
            )

    def add(self, parts: list[Tables]) -> None:
        for tables in parts:
            tables.add_by_item(effect_terms(tables.index.pick(self._latest)), self._terms)

    @np.errstate(divide="ignore", invalid="ignore")
    def variances(self, sums: Sums) -> Array:
        """(2, items): of the log odds ratio, and of the score difference."""
        terms = self._terms
        replicates = np.array([np.log(terms[0] / terms[1]), terms[3] / terms[2]])
        sample = np.array([np.log(sums.for_reference / sums.for_focal), sums.difference / sums.focal])
        return self._factor * ((replicates - sample[:, :, None]) ** 2).sum(axis=2)
