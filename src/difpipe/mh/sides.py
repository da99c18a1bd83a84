"""The people of one comparison, laid out once for all its passes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from difpipe.core.arrays import Array
from difpipe.mh.counts import Counts, count_cells, narrow
from difpipe.mh.replicates import ReplicateSums
from difpipe.mh.sheets import Sheet
from difpipe.mh.strata import Cells
from difpipe.mh.sums import Margins
from difpipe.mh.survey import Weighting


@dataclass(frozen=True)
class Part:
    """Some of a pool's people, as positions in the test, and their sheets."""

    people: Array | slice
    sheets: list[Sheet]

    def only(self, wanted: Array) -> Part:
        """Without the people who are not `wanted`, if they are the greater part. A few do no harm."""
        if 2 * np.count_nonzero(wanted) >= len(wanted):
            return self
        rows = np.flatnonzero(wanted)
        people = rows if isinstance(self.people, slice) else self.people[rows]
        return Part(people, [sheet.rows(rows) for sheet in self.sheets] if len(rows) else [])


@dataclass(frozen=True)
class Sides:
    """`group` is (people,): REFERENCE, FOCAL or LEFT_OUT. There is a part for each pool."""

    group: Array
    parts: list[Part]
    weighting: Weighting | None = None

    def count(self, part: Part, cells: Cells) -> Iterator[Counts]:
        weights = None if self.weighting is None else self.weighting.weights[part.people]
        return (
            count_cells(own, cells, weights) for sheet in part.sheets for own in narrow(sheet, cells.n_rows)
        )

    def replicates(self, n_items: int) -> ReplicateSums | None:
        if self.weighting is None or self.weighting.design.multipliers is None:
            return None
        return ReplicateSums(self.weighting.design, self.weighting.weights, n_items)

    def margins(self, n_items: int) -> Margins:
        margins, none = Margins(n_items), np.empty(0, dtype=np.intp)
        for part in self.parts:
            unmatched = Cells(self.group[part.people].astype(np.intp), none, none, none)
            for counts in self.count(part, unmatched):
                margins.add(counts)
        return margins
