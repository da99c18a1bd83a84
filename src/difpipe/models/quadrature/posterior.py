"""One chunk's posteriors of ability, however the nodes of the integral are placed.

An item's predictor is slope θ + intercept + shift'x, and θ is N(0, σ(x)²). Among people who answered the
same items, the posterior depends on the responses only through t = Σ slope × score.

Axes: j items, q nodes, p patterns, n rows of a pattern. A cell is the rows that share their nodes and
chances, so an array by cell is (p, 1) on a common grid and (p, n) otherwise. Flattened, that axis is c.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Literal

import numpy as np

from difpipe.core.arrays import Array
from difpipe.models.items.probabilities import Chances
from difpipe.models.layout import Stack
from difpipe.models.parameters import Parameters

Detail = Literal["rough", "usual", "fine"]  # For the curvature, the likelihood and the information.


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

    def distance(self, earlier: "ItemTerms") -> float:
        """About the most, in logits, that anyone's mean predictor or log σ has moved."""
        return np.abs(self._summary - earlier._summary).sum()

    @cached_property
    def _summary(self) -> Array:
        items = np.concatenate([2 * self.slope, self.location.ravel(), self.steps.ravel()])
        return np.concatenate([items / len(self.slope), self.spread])


class Posterior(ABC):
    """Arrays over j may hold only the items that each row answered, until `by_item` spreads them out."""

    chunk: Stack
    chances: Chances  # (j, q, cell)
    nodes: Array  # (q, cell), or (q, 1, 1)
    x: Array  # (c, 1 + comparisons)
    offset: Array  # (j, cell) the predictor at θ = 0
    scores: Array  # (j, p, n)
    weight: Array  # (p, n)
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

    def by_item(self, array: Array) -> Array:
        """An array (..., j, c), with a place for each of the block's items."""
        return array

    def row_likelihood(self) -> Array:
        """(p, n) without the steps' term."""
        return self.log_integral + np.einsum("jpn,jpn->pn", self.scores, self.offset)

    def totals(self) -> tuple[float, Array, Array, Array]:
        """The log-likelihood without the steps' term, and its gradients by location, slope and spread."""
        seen = self.seen()
        value = float(np.vdot(self.weight, self.log_integral))
        value += float(np.vecdot(seen[0], self.offset.reshape(seen[0].shape)).sum(dtype=np.float64))
        seen -= self.weigh(self.chances.expected, 2)
        location, slope = self.by_item(seen)
        spread = (self.counts * self.spread_score).sum(axis=0).ravel()
        return value, location @ self.x, slope.sum(axis=1), spread @ self.x

    def complete_information(self) -> Array:
        """(b, b, items, c) for the slope, the intercept and each step, were ability observed."""
        return self.by_item(self.chances.complete_information(self.weigh))
