"""The columns x of a MIMIC model: one per focal group, and one per interaction asked for."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.core.groups import Comparison, Groups
from difpipe.core.tables import listed
from difpipe.models.algebra import triangle


@dataclass(frozen=True)
class Covariates:
    """`columns` and `levels` are (comparisons, 2): x is 1 where both columns of codes hold these levels.

    A main effect names the same column twice.
    """

    comparisons: tuple[Comparison, ...]
    columns: Array
    levels: Array

    def focal(self, codes: Array) -> Array:
        """(people, comparisons) whether each person is known to be in the focal group."""
        first, second = (codes[:, self.columns[:, side]] == self.levels[:, side] for side in (0, 1))
        return first & second

    def compared(self, codes: Array) -> tuple[Array, Array]:
        """The known members of the reference and the focal group, each (people, comparisons).

        A variable that interacts with another is compared within that other's reference group.
        """
        first, second = self.columns.T
        reference, focal = (codes[:, first] == 0) & (codes[:, second] == 0), self.focal(codes)
        for pair in {(a, b) for a, b in self.columns.tolist() if a != b}:
            for own, other in (pair, pair[::-1]):
                for side in (reference, focal):
                    side[:, (first == own) & (second == own)] &= codes[:, [other]] == 0
        return reference, focal

    @property
    def parents(self) -> Array:
        """(comparisons, 2) the main effects that an interaction crosses. A main effect names itself twice."""
        mains = self.columns[:, 0] == self.columns[:, 1]
        same = (self.columns[:, :, None] == self.columns[mains, 0]) & (
            self.levels[:, :, None] == self.levels[mains, 0]
        )
        return same.argmax(axis=2)

    def matrix(self, codes: Array) -> Array:
        """(people, 1 + comparisons) a constant, then x."""
        return np.column_stack([np.ones(len(codes)), self.focal(codes)])


def covariates_of(groups: Groups, interactions: tuple[tuple[str, str], ...] = ()) -> Covariates:
    mains = groups.comparisons
    names = [variable.name for variable in groups.variables]
    pairs = [(g, g) for g in range(len(mains))]
    for pair in dict.fromkeys(frozenset(pair) for pair in interactions):
        if len(pair) != 2 or not pair <= set(names):
            raise InputError(
                f"The interaction of {listed(sorted(pair))} must name two different grouping variables, "
                f"from {listed(names, 30)}."
            )
        sides = ([g for g, main in enumerate(mains) if main.variable == n] for n in names if n in pair)
        pairs += [(g, h) for g, h in product(*sides)]
    crossed = tuple(
        Comparison(
            f"{mains[g].variable} × {mains[h].variable}",
            f"{mains[g].reference} × {mains[h].reference}",
            f"{mains[g].focal} × {mains[h].focal}",
        )
        for g, h in pairs[len(mains) :]
    )
    index = np.array(pairs, dtype=np.intp).reshape(-1, 2)
    return Covariates(mains + crossed, groups.columns[index], groups.levels[index])


@cache
def x_pairs(n_x: int) -> tuple[tuple[Array, Array], Array]:
    """The pairs of x's columns whose products differ, and (n_x, n_x) where each product stands among them.

    The first column is 1 and the others are 0 or 1, so a column's square is its product with the first.
    """
    (first, second), places = triangle(n_x)
    kept = (first != second) | (first == 0)
    places = (np.cumsum(kept) - 1)[places]
    np.fill_diagonal(places, places[0])
    return (first[kept], second[kept]), places
