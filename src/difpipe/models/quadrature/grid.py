"""Posteriors on one even grid, where many rows share a pattern and their items, and so their chances."""

from functools import cached_property

import numpy as np

from difpipe.core.arrays import Array
from difpipe.models.items.probabilities import Chances
from difpipe.models.layout import Chunk
from difpipe.models.quadrature.posterior import ItemTerms, Posterior

COARSE_STRIDE = 3  # The highest of these nodes is near enough to the highest of all to prevent overflow.
LOGIT_RANGE = -40.0, 80.0  # The floor keeps subnormal numbers, which are slow, out of the products.


class GridPosterior(Posterior):
    """In memory the patterns come first, so that one batched product serves them all."""

    def __init__(self, terms: ItemTerms, chunk: Chunk, x: Array, weight: Array, nodes: Array) -> None:
        self.chunk, self.x, self.weight = chunk, x, weight.astype(chunk.real)
        self._powers = nodes ** np.arange(3)[:, None]
        self._scores = chunk.scores.astype(chunk.real)
        self.nodes, self.scores = nodes[:, None, None], self._scores.transpose(2, 0, 1)
        offset = x @ terms.location.T
        self.offset = offset.T[:, :, None]
        predictor = offset[:, :, None] + terms.slope[:, None] * nodes
        self.chances = Chances(predictor.transpose(1, 2, 0)[..., None], terms.leading_steps)

        squares = np.exp(-2 * x @ terms.spread)[:, None] * self._powers[2]
        prior = np.exp(-0.5 * squares)
        mass = prior.sum(axis=1, keepdims=True)
        self.squares = squares.T[:, :, None]
        self.spread_score = (squares - np.vecdot(prior, squares)[:, None] / mass).T[:, :, None]
        self._integrate(terms, nodes, -0.5 * squares - np.log(mass) - self.chances.log_normaliser()[..., 0].T)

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
