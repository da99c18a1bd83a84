"""How few people can lie between groups that are each large. Their answers would show in a difference."""

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.groups import CHUNK_PEOPLE, UNKNOWN, Groups
from difpipe.core.numbering import distinct_codes

INFLATION = 4.0  # Of an effect's variance by the other variables, from which they nearly determine its group.
NOBODY = 0.1  # One person leaves a sum of squares of at least a half; less is rounding.


def isolable(groups: Groups, counts: Array) -> float:
    """A lower bound on the people left by any sum or difference of groups, whichever variables they are of.

    Such a remainder is a vector in the span of X, the constant and the groups' indicators. If it holds k
    people, one of them has a leverage x'(X'X)⁺x of at least 1/k. `counts` is the groups' cross table.
    """
    inverse = np.linalg.pinv(_with_constant(counts, len(groups.codes)), rcond=1e-12, hermitian=True)
    columns = np.repeat(np.arange(len(groups.variables)), groups.widths)
    levels = (np.arange(len(columns)) - groups.starts[columns]).astype(np.int8)
    highest, kinds = 0.0, distinct_codes(groups.codes)[1]
    for start in range(0, len(kinds), CHUNK_PEOPLE):
        member = kinds[start : start + CHUNK_PEOPLE, columns] == levels
        x = np.column_stack([np.ones(len(member)), member])
        highest = max(highest, np.einsum("ij,ij->i", x @ inverse, x).max())
    return round(1 / highest, 3)


def separating(groups: Groups, counts: Array) -> Array:
    """(comparisons,) the people who tell a focal group from other variables that predict it, or else 0.

    It is the residual sum of squares of its indicator, among those whose groups are all known.
    """
    if (groups.codes == UNKNOWN).any():
        counts = Groups(groups.variables, groups.codes[(groups.codes != UNKNOWN).all(axis=1)]).cross_table()
    focal = groups.starts[groups.columns] + groups.levels
    sizes, n = counts.diagonal()[focal], counts.diagonal()[: groups.widths[0]].sum()
    squares = counts[np.ix_(focal, focal)] - np.outer(sizes, sizes) / max(n, 1) + 1e-6 * np.eye(len(focal))
    own = groups.columns[:, None] == groups.columns
    residual, alone = (1 / np.linalg.inv(matrix).diagonal() for matrix in (squares, squares * own))
    return np.where((residual > NOBODY) & (alone > INFLATION * residual), residual, 0.0)


def from_twin(groups: Groups, counts: Array) -> Array:
    """(comparisons,) the people in whom each differs from an earlier one that is much the same, or 0."""
    reference = groups.starts[groups.columns]
    sides = reference, reference + groups.levels
    a, b, c, d = (counts[np.ix_(first, second)] for first in sides for second in sides)
    sizes = counts.diagonal()[np.array(sides)]
    apart = np.add.outer(sizes.sum(axis=0), sizes.sum(axis=0)) - (a + b + c + d) - np.maximum(a + d, b + c)
    alike = (apart > 0) & (2 * apart < np.minimum.outer(sizes.min(axis=0), sizes.min(axis=0)))
    least = np.where(np.tril(alike, -1), apart, np.inf).min(axis=1)
    return np.where(np.isfinite(least), least, 0.0)


def varied(groups: Groups, counts: Array) -> Array:
    """(comparisons,) the most people of a comparison that another variable parts from its commonest value."""
    reference = groups.starts[groups.columns]
    focal = reference + groups.levels
    among, size = (
        counts[reference] + counts[focal],
        counts.diagonal()[[reference, focal]].sum(axis=0)[:, None],
    )
    unknown = size - np.add.reduceat(among, groups.starts, axis=1)
    parted = size - np.maximum(np.maximum.reduceat(among, groups.starts, axis=1), unknown)
    parted[np.arange(len(parted)), groups.columns] = 0
    return parted.max(axis=1)


def _with_constant(counts: Array, n_people: int) -> Array:
    sizes = counts.diagonal()
    return np.block([[n_people, sizes], [sizes[:, None], counts]])
