"""The fast engine's posteriors of ability, however the nodes of the integral are placed.

An item's predictor is slope θ + intercept + shift'x, and θ is N(0, σ(x)²). Among people who answered the
same items, the posterior depends on the responses only through t = Σ slope × score. The axes are a Share's.
"""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from difpipe.core.arrays import Array
from difpipe.models.information.features import Features
from difpipe.models.items.probabilities import Probabilities
from difpipe.models.parameters import Parameters
from difpipe.models.quadrature.share import StackPosterior


class ItemTerms:
    """What all chunks of a block share, at one value of the parameters."""

    def __init__(self, values: Array, index: Parameters, items: Array, span: Array) -> None:
        self.span = span[items]
        self.slope = values[index.slope[items]]
        self.location = values[index.location[items]]
        self.spread = values[index.spread]
        self.steps = values[index.extra[items]].T[: self.span[0]]

    @cached_property
    def leading_steps(self) -> list[Array]:
        """Each score's steps, for the items that have it. They come first in a block."""
        return [step[: np.count_nonzero(self.span > k)] for k, step in enumerate(self.steps)]

    def distance(self, earlier: ItemTerms) -> float:
        """About the most, in logits, that anyone's mean predictor or log σ has moved."""
        return np.abs(self._summary - earlier._summary).sum()

    @cached_property
    def _summary(self) -> Array:
        items = np.concatenate([2 * self.slope, self.location.ravel(), self.steps.ravel()])
        return np.concatenate([items / len(self.slope), self.spread])


class SufficientPosterior(StackPosterior):
    """Arrays over j may hold only the items that each row answered, until `by_item` spreads them out."""

    probabilities: Probabilities  # (j, q, cell)
    nodes: Array  # (q, cell), or (q, 1, 1)
    offset: Array  # (j, cell) the predictor at θ = 0
    scores: Array  # (j, p, n)
    theta: Array  # (p, n) the posterior mean
    log_integral: Array  # (p, n)
    squares: Array  # (q, cell) θ² / σ²
    spread_score: Array  # (q, cell) the log prior's derivative by log σ
    counts: Array  # (q, cell) the expected weight of people at each node

    @property
    @abstractmethod
    def density(self) -> Array:
        """(q, p, n) the posterior."""

    @abstractmethod
    def weigh(self, table: Array, powers: int) -> Array:
        """(powers, j, c) the sum over nodes of `table` (j, q, cell) × counts × 1, θ, θ²..."""

    @abstractmethod
    def average(self, table: Array, weights: Array) -> Array:
        """(j, p, n) the sum over nodes of `table` (j, q, cell) × `weights` (q, p, n)."""

    @abstractmethod
    def seen(self) -> Array:
        """(2, j, c) the weighted sums of the scores, and of the scores × the posterior mean."""

    @abstractmethod
    def lost_information(self, features: Features, parts: list[slice]) -> Iterator[Array]:
        """For each part, minus the posterior covariance of the scores, (patterns, features, features)."""

    def by_item(self, array: Array) -> Array:
        """An array (j, c), with a place for each of the block's items."""
        return array

    def sum_patterns(self, array: Array) -> Array:
        """An array (..., j, c) as (..., items, p)."""
        return array

    def row_likelihood(self) -> Array:
        """(p, n) without the steps' term."""
        return self.log_integral + np.einsum("jpn,jpn->pn", self.scores, self.offset)

    def totals(self) -> tuple[float, Array, Array, Array]:
        """The log-likelihood without the steps' term, and its gradients by location, slope and spread."""
        seen = self.seen()
        value = float(np.vdot(self.weight, self.log_integral))
        value += float(np.vecdot(seen[0], self.offset.reshape(seen[0].shape)).sum(dtype=np.float64))
        seen -= self.weigh(self.probabilities.expected, 2)
        location, slope = self.sum_cells(seen, self.x)
        spread = (self.counts * self.spread_score).sum(axis=0).ravel()
        return value, location, slope[:, 0], spread @ self.x

    def complete_information(self) -> Array:
        return self.probabilities.complete_information(self.weigh)

    def terms(self, weights: Array, observed: bool = False) -> list[Array]:
        """The scores (j, c) of the slopes, each step, the intercepts and the spread, summed over the nodes.

        `weights` is (q, p, n). The part that does not vary with θ is left out unless `observed`.
        """
        probabilities, scores, with_theta = self.probabilities, self.scores, weights * self.nodes

        def less_expected(seen: Array | None, table: Array, weights: Array) -> Array:
            sums = self.average(table, -weights)
            if seen is not None:
                sums += seen[: len(sums)]
            return sums.reshape(len(sums), -1)

        steps = enumerate(probabilities.of_score[:-1], 1)
        return [
            less_expected(scores * with_theta.sum(axis=0), probabilities.expected, with_theta),
            *(less_expected(scores == k if observed else None, each, weights) for k, each in steps),
            less_expected(scores if observed else None, probabilities.expected, weights),
            (self.spread_score * weights).sum(axis=0).reshape(1, -1),
        ]

    def as_features(self, features: Features, terms: list[Array]) -> Array:
        """(features, c)"""
        slopes, *steps, intercepts = map(self.by_item, terms[:-1])
        live = (steps[k][items] for k, items in features.items_with_extra)
        return np.concatenate([slopes, *live, intercepts, terms[-1]])

    def row_scores(self, features: Features) -> Array:
        return self.as_features(features, self.terms(self.density, True)).T.reshape(*self.weight.shape, -1)

    def information(self, features: Features) -> Iterator[tuple[slice, Array]]:
        count = len(self.weight)
        spread = 2 * (self.counts * self.squares).sum(axis=(0, 2)).reshape(1, 1, -1)
        own = np.ascontiguousarray(
            features.own_entries(self.sum_patterns(self.complete_information()), spread).T
        )
        parts = features.parts(count)
        for part, blocks in zip(parts, self.lost_information(features, parts), strict=True):
            features.add_own(blocks, own[part])
            yield part, blocks
