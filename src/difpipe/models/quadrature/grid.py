"""Posteriors on one even grid, where many rows share a pattern and their items."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from difpipe.core.arrays import Array
from difpipe.models.information.features import Features
from difpipe.models.items.probabilities import Probabilities
from difpipe.models.layout import ScoredStack
from difpipe.models.quadrature.posterior import ItemTerms, SufficientPosterior

COARSE_STRIDE = 3  # The highest of these nodes is near enough to the highest of all to prevent overflow.
LOGIT_RANGE = -40.0, 80.0  # The floor keeps subnormal numbers, which are slow, out of the products.


class GridPosterior(SufficientPosterior):
    """In memory the patterns come first, so that one batched product serves them all."""

    def __init__(self, terms: ItemTerms, chunk: ScoredStack, x: Array, weight: Array, nodes: Array) -> None:
        self.chunk, self.x, self.weight = chunk, x, weight.astype(chunk.real)
        self._powers = nodes ** np.arange(3)[:, None]
        self._scores = chunk.scores.astype(chunk.real)
        self.nodes, self.scores = nodes[:, None, None], self._scores.transpose(2, 0, 1)
        offset = x @ terms.location.T
        self.offset = offset.T[:, :, None]
        predictor = offset[:, :, None] + terms.slope[:, None] * nodes
        self.probabilities = Probabilities(predictor.transpose(1, 2, 0)[..., None], terms.leading_steps)

        squares = np.exp(-2 * x @ terms.spread)[:, None] * self._powers[2]
        prior = np.exp(-0.5 * squares)
        mass = prior.sum(axis=1, keepdims=True)
        self.squares = squares.T[:, :, None]
        self.spread_score = (squares - np.vecdot(prior, squares)[:, None] / mass).T[:, :, None]
        self._integrate(
            terms, nodes, -0.5 * squares - np.log(mass) - self.probabilities.log_normaliser()[..., 0].T
        )

    def _integrate(self, terms: ItemTerms, nodes: Array, shared: Array) -> None:
        """A row's log joint density at the nodes is `shared` (p, q) + t θ. `kernel` is (p, q, n)."""
        real, (count, width) = self.chunk.real, self.weight.shape
        middle = terms.slope @ terms.span / 2  # Centring t keeps the logits small.
        by_node, by_row = np.empty((count, len(nodes), 3), real), np.ones((count, 3, width), real)
        by_node[:, :, 0], by_node[:, :, 1], by_node[:, :, 2] = shared + middle * nodes, nodes, -1
        by_row[:, 1] = self._scores @ terms.slope.astype(real) - real(middle)
        by_row[:, 2] = level = (by_node[:, ::COARSE_STRIDE, :2] @ by_row[:, :2]).max(axis=1)
        logits = by_node @ by_row
        self._kernel = np.exp(logits.clip(*LOGIT_RANGE, out=logits), out=logits)
        sums = self._powers[:2].astype(real) @ self._kernel
        self._total, self.theta = sums[:, 0], sums[:, 1] / sums[:, 0]
        self.log_integral = np.log(self._total) + level
        self._counts = (self._kernel @ (self.weight / self._total)[:, :, None])[:, :, 0]
        self.counts = self._counts.T[:, :, None]

    @cached_property
    def density(self) -> Array:
        return (self._kernel / self._total[:, None, :]).transpose(1, 0, 2)

    def weigh(self, table: Array, powers: int) -> Array:
        return (table[..., 0].transpose(2, 0, 1) @ (self._counts[:, None] * self._powers[:powers]).mT).T

    def average(self, table: Array, weights: Array) -> Array:
        return (table[..., 0].transpose(2, 0, 1) @ weights.transpose(1, 0, 2)).transpose(1, 0, 2)

    def seen(self) -> Array:
        weights = np.empty((len(self.weight), 2, self.weight.shape[1]), self.weight.dtype)
        weights[:, 0], weights[:, 1] = self.weight, self.weight * self.theta
        return (weights @ self._scores).astype(np.float64).transpose(1, 2, 0)

    def lost_information(self, features: Features, parts: list[slice]) -> Iterator[Array]:
        """A pattern's rows share their nodes, so sum over the rows first."""
        expected, nodes = self.probabilities.expected, self.nodes[:, 0].astype(self.chunk.real)
        steps = [self.probabilities.of_score[k][items] for k, items in features.items_with_extra]
        subtracted = [expected * self.nodes, *steps, expected, -self.spread_score[None]]
        tables = np.concatenate([table[..., 0].transpose(2, 0, 1) for table in subtracted], axis=1)

        root, theta, count = np.sqrt(self.weight)[:, None, :], self.theta[:, None, :], features.n_items
        density, scores = self.density.transpose(1, 0, 2), self.scores.transpose(1, 2, 0)
        sd = np.sqrt(np.maximum(nodes.T**2 @ density - theta**2, 0))
        rooted = density * root
        between = (rooted @ rooted.mT).astype(np.float64)
        # A row sums to its node's count. Taking that sum itself keeps rounding out of the difference.
        between[:, np.arange(len(nodes)), np.arange(len(nodes))] -= between.sum(axis=2)
        rooted *= (nodes - theta) * root
        with_scores = rooted @ scores
        scaled = scores * (sd * root).mT
        for part in parts:
            blocks = tables[part] @ between[part] @ tables[part].mT
            mixed = tables[part] @ with_scores[part]
            blocks[:, :, :count] += mixed
            blocks[:, :count] += mixed.mT
            blocks[:, :count, :count] -= scaled[part].mT @ scaled[part]
            yield blocks
