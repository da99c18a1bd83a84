"""What the responses say of each item before any model is fitted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.responses import Responses
from difpipe.core.rules import MinGroup
from difpipe.core.tables import Status
from difpipe.models.covariates import Covariates
from difpipe.models.items.copies import find_originals

CELLS_AT_ONCE = 2**19


@dataclass(frozen=True)
class ItemCounts:
    """`frequency` is (items, scores), weighted. `original` is (items,): the item that each repeats, or
    itself. The others are (items, comparisons), in people.
    """

    frequency: Array
    original: Array
    n_reference: Array
    n_focal: Array
    reference_sum: Array
    focal_sum: Array

    @cached_property
    def lowest(self) -> Array:
        return np.argmax(self.frequency > 0, axis=1)

    @property
    def is_copy(self) -> Array:
        return self.original != np.arange(len(self.original))

    @cached_property
    def span(self) -> Array:
        """(items,) the highest score seen less the lowest. Span 0, as for a copy, is not modelled."""
        highest = ((self.frequency > 0) * np.arange(self.frequency.shape[1])).max(axis=1)
        return (highest - self.lowest) * ~self.is_copy

    @cached_property
    def by_score(self) -> Array:
        """(items, largest span + 1) `frequency`, from each item's lowest score up."""
        width = max(self.span.max(), 1) + 1
        padded = np.pad(self.frequency, ((0, 0), (0, width)))
        return np.take_along_axis(padded, self.lowest[:, None] + np.arange(width), axis=1)

    @cached_property
    def moments(self) -> tuple[Array, Array]:
        """Each item's mean above its lowest score, and its SD, which is 1 if it does not vary."""
        shares = self.by_score / np.maximum(self.by_score.sum(axis=1, keepdims=True), 1e-300)
        scores = np.arange(shares.shape[1])
        mean = shares @ scores
        variance = (shares * (scores - mean[:, None]) ** 2).sum(axis=1)
        return mean, np.sqrt(np.where(self.span > 0, variance, 1.0))

    def status(self, min_group: int | MinGroup, parents: Array) -> Array:
        """(items, comparisons) whether the data can give each effect.

        An interaction needs all four of its groups, and so needs its `parents` (comparisons, 2).
        """
        low, high = self.lowest[:, None], (self.lowest + self.span)[:, None]
        sides = (self.reference_sum, self.n_reference), (self.focal_sum, self.n_focal)
        floor, ceiling = (np.array([total == n * end for total, n in sides]) for end in (low, high))
        least = MinGroup.of(min_group)
        too_few = (self.n_reference < least.reference) | (self.n_focal < least.focal)
        extreme = (floor | ceiling).any(axis=0)
        return np.select(
            [
                self.is_copy[:, None],
                too_few | too_few[:, parents].any(axis=2),
                floor.all(axis=0) | ceiling.all(axis=0),
                extreme | extreme[:, parents].any(axis=2),
            ],
            [
                Status.NOT_IDENTIFIED.value,
                Status.TOO_FEW.value,
                Status.NO_VARIATION.value,
                Status.INFINITE.value,
            ],
            Status.OK.value,
        ).astype("U16")


def count_items(responses: Responses, codes: Array, covariates: Covariates, weights: Array) -> ItemCounts:
    """Count the people whose weight is above 0."""
    n_items, n_comparisons = len(responses.items), len(covariates.comparisons)
    frequency = np.zeros((n_items, int(responses.items.max_score.max()) + 1))
    people, sums = np.zeros((2, n_items, 2 * n_comparisons))
    member = np.vstack([side.T for side in covariates.compared(np.asfortranarray(codes))]) & (weights > 0)
    for booklet in responses.booklets:
        all_scores, step = booklet.scores(), CELLS_AT_ONCE // len(booklet.items) + 1
        for first in range(0, len(booklet.people), step):
            who, scores = booklet.people[first : first + step], all_scores[first : first + step]
            columns = np.vstack([weights[who], member.take(who, axis=1)], dtype=np.float32)
            for score in range(scores.max() + 1):
                totals = (columns @ (scores == score).astype(np.float32)).T
                frequency[booklet.items, score] += totals[:, 0]
                people[booklet.items] += totals[:, 1:]
                sums[booklet.items] += score * totals[:, 1:].astype(np.float64)
    n_reference, n_focal = np.hsplit(people.astype(np.int64), 2)
    reference_sum, focal_sum = np.hsplit(sums, 2)
    return ItemCounts(frequency, find_originals(responses), n_reference, n_focal, reference_sum, focal_sum)
