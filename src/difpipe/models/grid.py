"""Posteriors on one even grid, where many rows share a pattern and their items, and so their chances."""

from functools import cached_property

import numpy as np

from difpipe.core.arrays import Array
from difpipe.models.chances import Chances
from difpipe.models.layout import Chunk
from difpipe.models.posterior import ItemTerms, Posterior

LARGEST_EXPONENT = 300.0


class GridPosterior(Posterior):
    """In memory the patterns come first, so that one batched product serves them all."""

    def __init__(self, terms: ItemTerms, chunk: Chunk, x: Array, weight: Array, nodes: Array) -> None:
        self.chunk, self.x, self.weight, self.nodes = chunk, x, weight, nodes[:, None, None]
        self._powers = nodes ** np.arange(3)[:, None]
        self._scores = chunk.scores.astype(np.float64)
        self.scores = self._scores.transpose(2, 0, 1)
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
        """Find each row's joint density at the nodes, as `factor` (p, q) times `kernel` (p, q, n)."""
        t = self._scores @ terms.slope
        if np.abs(terms.slope) @ terms.span / 2 * nodes[-1] < LARGEST_EXPONENT:
            middle = terms.slope @ terms.span / 2
            shared += middle * nodes
            level = shared.max(axis=1, keepdims=True)
            self._factor, self._kernel = np.exp(shared - level), _exponentials(t - middle, nodes)
        else:
            logits = shared[:, :, None] + nodes[:, None] * t[:, None, :]
            level = logits.max(axis=1)
            logits -= level[:, None, :]
            # The floor keeps subnormal numbers, which are slow, out of the products.
            np.maximum(logits, -100.0, out=logits)
            self._factor, self._kernel = np.ones_like(shared), np.exp(logits, out=logits)
        sums = (self._factor[:, None, :] * self._powers[:2]) @ self._kernel
        self._total, self.theta = sums[:, 0], sums[:, 1] / sums[:, 0]
        self.log_integral = np.log(self._total) + level
        self._counts = self._factor * (self._kernel @ (self.weight / self._total)[:, :, None])[:, :, 0]
        self.counts = self._counts.T[:, :, None]

    @cached_property
    def density(self) -> Array:
        density = self._kernel * self._factor[:, :, None]
        density *= 1 / self._total[:, None, :]
        return density.transpose(1, 0, 2)

    def weigh(self, table: Array, powers: int) -> Array:
        return (table[..., 0].transpose(2, 0, 1) @ (self._counts[:, None] * self._powers[:powers]).mT).T

    def average(self, table: Array, weights: Array) -> Array:
        return (table[..., 0].transpose(2, 0, 1) @ weights.transpose(1, 0, 2)).transpose(1, 0, 2)

    def seen(self) -> Array:
        weights = np.empty((len(self.weight), 2, self.weight.shape[1]))
        weights[:, 0], weights[:, 1] = self.weight, self.weight * self.theta
        return (weights @ self._scores).transpose(1, 2, 0)


def _exponentials(t: Array, nodes: Array) -> Array:
    """exp(t θ) as (p, q, n). Nodes are evenly spaced, so products can stand in for nearly every exp."""
    table = np.empty((len(nodes), t.size))
    np.exp(t.ravel() * nodes[0], out=table[0])
    ratio, done = np.exp(t.ravel() * (nodes[1] - nodes[0])), 1
    while done < len(nodes):
        if done > 1:
            ratio *= ratio
        count = min(done, len(nodes) - done)
        np.multiply(table[:count], ratio, out=table[done : done + count])
        done += count
    return table.reshape(-1, *t.shape).transpose(1, 0, 2)
