"""The rows of a likelihood: one per person, or one per value that their unknown groups could have."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.groups import UNKNOWN, Groups
from difpipe.core.numbering import distinct_codes, number_rows
from difpipe.core.privacy import FEWEST, too_few
from difpipe.core.rules import MinGroup
from difpipe.models.covariates import Covariates, covariates_of
from difpipe.models.settings import FitSettings

MOST_COMPLETIONS = 64
# Summed out for more people than this, a variable turns into a latent class: it takes up whatever the model
# misses, such as what the items of one passage share, and reports that as DIF.
MOST_UNKNOWN_SHARE = 1 / 3
# Of the people, who may be left out for an unknown value that few share: in a large and in a small sample.
RARE_SHARES = (0.03, 0.1)
# How many people the regression counts for, beside the complete cases who match on all that is known.
REGRESSION_WEIGHT = 10.0
LEAST_PROBABILITY = 0.005


@dataclass(frozen=True)
class Rows:
    """A person's rows are adjacent, and their `share`s, the probabilities given the known groups, sum to 1.

    `weight` is the person's. `pattern` indexes `x`, which is (patterns, 1 + comparisons).
    """

    person: Array
    pattern: Array
    weight: Array
    share: Array
    x: Array

    def __len__(self) -> int:
        return len(self.person)

    def take(self, index: Array | slice) -> Rows:
        return Rows(self.person[index], self.pattern[index], self.weight[index], self.share[index], self.x)

    def starts(self) -> Array:
        """Each person's first row."""
        return np.flatnonzero(np.diff(self.person, prepend=-1))

    def over_person(self, operation: np.ufunc, values: Array) -> Array:
        """For each row, `values` reduced over its person's rows."""
        starts = self.starts()
        return np.repeat(operation.reduceat(values, starts), np.diff(starts, append=len(self)), axis=0)

    def contrasts(self, values: Array, shares: Array) -> Array:
        """C, whose C'C is the weighted sum of each person's covariance of `values` (rows, n) over `shares`.

        Each row is set against the mean of its person's earlier rows, so a person's first row adds none.
        """
        rows = self.starts()
        last = np.append(rows[1:], len(self)) - 1
        mean, mass, contrasts = values[rows], shares[rows], []
        while (more := rows < last).any():
            rows, last, mean, mass = rows[more] + 1, last[more], mean[more], mass[more]
            gap, fraction = values[rows] - mean, shares[rows] / (mass + shares[rows])
            contrasts.append(gap * np.sqrt(self.weight[rows] * mass * fraction).astype(gap.dtype)[:, None])
            mean += gap * fraction.astype(gap.dtype)[:, None]
            mass += shares[rows]
        return np.vstack(contrasts)

    def batches(self, size: int) -> list[slice]:
        """Runs of about `size` rows that split no person."""
        cuts = np.unique(np.searchsorted(self.person, self.person[::size]))
        return [slice(first, last) for first, last in zip(cuts, [*cuts[1:], len(self)], strict=True)]


def often_unknown(groups: Groups) -> Array:
    """(variables,) those that are unknown for too many people to be summed out."""
    return np.array([np.mean(column == UNKNOWN) > MOST_UNKNOWN_SHARE for column in groups.codes.T])


def usable(groups: Groups, keep_unknown: bool) -> Array:
    """(people,) who enters the model: those with all groups known, or with few enough unknown."""
    unknown = groups.codes == UNKNOWN
    if not unknown.any():
        return np.ones(len(unknown), dtype=bool)
    if not keep_unknown:
        return ~unknown.any(axis=1)
    completions = unknown @ np.log2(groups.widths, dtype=np.float32)
    summable = ~unknown.all(axis=1) & (completions <= np.log2(MOST_COMPLETIONS) + 1e-4)
    return summable & ~unknown[:, often_unknown(groups) | _rarely_unknown(unknown)].any(axis=1)


def _rarely_unknown(unknown: Array) -> Array:
    """(variables,) those unknown for so few that, summed out, their answers would show between methods."""
    counts = unknown.sum(axis=0)
    order = np.argsort(counts, kind="stable")
    least, most = np.multiply(RARE_SHARES, len(unknown))
    affordable = np.cumsum(counts[order]) <= np.clip(FEWEST - 1, least, most)
    return too_few(counts) & affordable[np.argsort(order)]


def in_tiny_groups(groups: Groups, min_group: int | MinGroup) -> Array:
    """(people, variables) who is in a focal group of so few that its own effects would be their answers."""
    tiny = np.zeros(groups.codes.shape, dtype=bool, order="F")
    for column, level in zip(groups.columns, groups.levels, strict=True):
        member = groups.codes[:, column] == level
        if np.count_nonzero(member) < min(FEWEST, MinGroup.of(min_group).focal):
            tiny[:, column] |= member
    return tiny


def one_variable(groups: Groups, column: int, settings: FitSettings) -> Groups:
    """A variable alone, less a few people whom the all-variable fit lacks: the two fits would show them."""
    elsewhere = np.delete(in_tiny_groups(groups, settings.min_group), column, axis=1).any(axis=1)
    apart, alone = ~usable(groups, settings.unknown == "keep") | elsewhere, groups.only(column)
    if not too_few(np.count_nonzero(apart & (alone.codes[:, 0] != UNKNOWN))):
        return alone
    return Groups(alone.variables, np.where(apart[:, None], np.int8(UNKNOWN), alone.codes))


def build_rows(groups: Groups, covariates: Covariates, weights: Array) -> tuple[Rows, Rows]:
    """The rows of people with every group known, and of the others. A weight of 0 leaves a person out."""
    people = np.flatnonzero(weights > 0)
    kind, kinds = distinct_codes(groups.codes[people])
    partial = (kinds == UNKNOWN).any(axis=1)
    if not partial.any():
        rows = Rows(people, kind, weights[people], np.ones(len(people)), covariates.matrix(kinds))
        return rows, rows.take(slice(0))
    mass = np.bincount(kind, weights[people], len(kinds))
    source, filled, probability = _completions(groups, kinds, mass)
    pattern, patterns = distinct_codes(filled)
    cases = np.bincount(pattern, (mass * ~partial)[source], len(patterns))
    share = cases[pattern] + REGRESSION_WEIGHT * probability
    share /= np.bincount(source, share)[source]

    counts = np.bincount(source, minlength=len(kinds))
    repeats = counts[kind]
    offset = (np.cumsum(counts) - counts)[kind] - (np.cumsum(repeats) - repeats)
    choice = np.arange(repeats.sum()) + np.repeat(offset, repeats)
    person = np.repeat(people, repeats)
    rows = Rows(person, pattern[choice], weights[person], share[choice], covariates.matrix(patterns))
    summed = partial[source[choice]]
    return rows.take(~summed), rows.take(summed)


def _completions(groups: Groups, kinds: Array, mass: Array) -> tuple[Array, Array, Array]:
    """Every way to fill a kind's unknown codes: the kind, the filled codes, and a regression's probability.

    The regression is linear in the known groups, as omitted-variable bias is.
    """
    unknown = kinds == UNKNOWN
    columns = groups.columns
    known = ~unknown[:, columns] * 1.0
    x = covariates_of(groups).focal(kinds)
    mean = (mass @ x) / np.maximum(mass @ known, 1e-12)
    centred = (x - mean) * known
    covariance = (centred.T * mass) @ centred / np.maximum((known.T * mass) @ known, 1e-12)
    covariance += 1e-4 * np.eye(len(columns))

    sources, fills, probabilities = [], [], []
    mask_of, examples = number_rows(unknown)
    for members in np.split(np.argsort(mask_of, kind="stable"), np.cumsum(np.bincount(mask_of))[:-1]):
        mask = unknown[examples[mask_of[members[0]]]]
        seen = ~mask[columns]
        coefficients = np.linalg.lstsq(covariance[np.ix_(seen, seen)], covariance[seen], rcond=None)[0]
        predicted = mean + centred[members][:, seen] @ coefficients
        open_columns = np.flatnonzero(mask)
        levels = np.array(list(product(*map(range, groups.widths[open_columns]))))
        probability = np.ones((len(members), len(levels)))
        filled = np.repeat(kinds[members, None], len(levels), axis=1)
        for place, column in enumerate(open_columns):
            focal = predicted[:, columns == column]
            each = np.maximum(np.column_stack([1 - focal.sum(axis=1), focal]), LEAST_PROBABILITY)
            probability *= (each / each.sum(axis=1, keepdims=True))[:, levels[:, place]]
            filled[:, :, column] = levels[:, place]
        sources.append(np.repeat(members, len(levels)))
        fills.append(filled.reshape(-1, kinds.shape[1]))
        probabilities.append(probability.ravel())
    source = np.concatenate(sources)
    order = np.argsort(source, kind="stable")
    return source[order], np.concatenate(fills)[order], np.concatenate(probabilities)[order]
