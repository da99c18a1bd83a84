"""The sums over strata that the Mantel-Haenszel statistics are made of.

In a table, A and B are the reference group's right and wrong counts, C and D the focal group's, and N is
their sum. A polytomous item has these at each cut between two scores, right meaning above the cut.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from difpipe.core.arrays import Array
from difpipe.mh.counts import Counts, Tables


class Sums(NamedTuple):
    """Each is (items,), and adds up the tables that hold both groups."""

    for_reference: Array  # AD/N, the odds ratio's numerator
    for_focal: Array  # BC/N, its denominator
    focal: Array  # The focal group's size
    difference: Array  # That times the focal mean less the reference mean
    difference_variance: Array
    excess: Array  # The focal group's points, less those expected without DIF
    excess_variance: Array
    # With α the odds ratio, the variance of ln α is (v0 + v1 α + v2 α²) / for_reference².
    v0: Array
    v1: Array
    v2: Array
    matched_reference: Array  # People, without weights
    matched_focal: Array


class Margins:
    """Each item's responses, matched or not: `people` (groups, items) and weighted `moments` (3, items)."""

    def __init__(self, n_items: int) -> None:
        self.people = np.zeros((2, n_items))
        self.moments = np.zeros((3, n_items))

    def add(self, counts: Counts) -> None:
        people = np.einsum("kgcj->kgj", counts.people, dtype=np.int64)
        weighted = people if counts.weighted is counts.people else counts.weighted.sum(axis=2)
        self.people[:, counts.sheet.items] += people.sum(axis=0)
        powers = np.arange(len(people)) ** np.arange(3)[:, None]
        self.moments[:, counts.sheet.items] += powers @ weighted.sum(axis=1)

    def deviation(self) -> Array:
        """The SD of the item's scores in both groups together."""
        size, first, second = self.moments
        n = self.people.sum(axis=0)
        variance = ratio(second, size) - ratio(first, size) ** 2
        return np.sqrt(np.where(variance > 1e-12, variance, 0.0) * ratio(n, n - 1))


def add_up(parts: Iterable[Tables], n_items: int) -> Sums:
    sums = np.zeros((len(Sums._fields), n_items))
    for tables in parts:
        tables.add_by_item(_terms(tables), sums)
    return Sums(*sums)


def effect_terms(counts: Array) -> list[Array]:
    """The first four fields of Sums, which give the estimates, for each of (scores, groups, tables, ...)."""
    (a, c), (b, d) = cuts(counts)
    n_reference, n_focal = a[0] + b[0], c[0] + d[0]
    inverse = ratio(1.0, n_reference + n_focal)
    for_reference, for_focal = _over_cuts(a, d), _over_cuts(b, c)
    # n_reference * n_focal * (focal mean - reference mean) is BC - AD, summed over the cuts.
    difference = ratio(for_focal - for_reference, n_reference)
    return [for_reference * inverse, for_focal * inverse, n_focal * (n_reference > 0), difference]


def cuts(counts: Array) -> tuple[Array, Array]:
    """The counts above and below each cut, both (groups, cuts, tables, ...)."""
    if len(counts) == 2:
        return counts[1][:, None], counts[0][:, None]
    below = np.tri(len(counts) - 1, len(counts))
    return np.tensordot(1 - below, counts, 1).swapaxes(0, 1), np.tensordot(below, counts, 1).swapaxes(0, 1)


def ratio(top: Array | float, bottom: Array) -> Array:
    """A quotient that is 0 where there is nobody to divide by."""
    return top / (bottom if bottom.min(initial=1) > 0 else np.where(bottom > 0, bottom, np.inf))


def _terms(tables: Tables) -> Sums:
    """Variances are hypergeometric: those of the focal group's points, given both margins of the table."""
    counts = tables.counts
    for_reference, for_focal, n_focal, difference = effect_terms(counts)
    n_reference, pooled = counts[:, 0].sum(axis=0), counts[:, 0] + counts[:, 1]
    size = n_reference + n_focal
    matched = (n_reference, n_focal) if tables.people is counts else tables.people.sum(axis=0)
    people = size if tables.people is counts else matched[0] + matched[1]
    scores = np.arange(len(counts), dtype=float)
    score_variance = (scores**2 @ pooled) / size - ((scores @ pooled) / size) ** 2
    variance = n_reference * n_focal / size * score_variance * people / (people - 1)
    (a, c), (b, d) = cuts(counts)
    if len(counts) == 2:
        log_variance = _robins_breslow_greenland(for_reference, for_focal, (a[0] + d[0]) / size)
    else:
        log_variance = _liu_agresti(a, b, c, d, size)
    return Sums(
        for_reference,
        for_focal,
        n_focal,
        difference,
        variance * (size / n_reference) ** 2,
        for_focal - for_reference,
        variance,
        *log_variance,
        *matched,
    )


def _robins_breslow_greenland(r: Array, s: Array, p: Array) -> tuple[Array, Array, Array]:
    """r is AD/N, s is BC/N and p is (A + D)/N."""
    half_p = p / 2
    half_q = 0.5 - half_p
    return half_p * r, half_p * s + half_q * r, half_q * s


def _liu_agresti(a: Array, b: Array, c: Array, d: Array, size: Array) -> tuple[Array, Array, Array]:
    """Cuts j ≤ k covary by (α B_j C_k (A_k + α B_k) + D_j A_k (α C_k + D_k)) / N², counted twice if j < k."""
    pairs = 2 * np.tri(len(a)) - np.eye(len(a))
    earlier_b, earlier_d = pairs @ b / size**2, pairs @ d / size**2
    return (
        _over_cuts(earlier_d, a * d),
        _over_cuts(earlier_b + earlier_d, a * c),
        _over_cuts(earlier_b, b * c),
    )


def _over_cuts(first: Array, second: Array) -> Array:
    return first[0] * second[0] if len(first) == 1 else (first * second).sum(axis=0)
