"""A share of one block's rows, and the sums over them that every quadrature engine needs.

Axes: j items, q nodes, p patterns, n rows of a pattern. A cell is the rows that share their nodes and
probabilities, so an array by cell is (p, 1) on a common grid and (p, n) otherwise. Flattened, that axis is c.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from difpipe.core.arrays import Array
from difpipe.models.covariates import x_pairs
from difpipe.models.information.crossing import Crossing
from difpipe.models.information.features import Features
from difpipe.models.information.louis import minus_gram
from difpipe.models.layout import Stack
from difpipe.models.parameters import INTERCEPT, SLOPE, Parameters

Detail = Literal["rough", "usual", "fine"]  # For the curvature, the likelihood and the information.
ROUGH_STRIDE = 2  # The curvature only steers the search, so a coarser grid will do.


@dataclass(frozen=True)
class Sweep:
    """One pass over the rows. `weights` is (rows + 1,), and its last entry, 0, weighs the padding."""

    values: Array
    weights: Array
    grid: Array
    detail: Detail

    @property
    def nodes(self) -> Array:
        return self.grid[::ROUGH_STRIDE] if self.detail == "rough" else self.grid


class StackPosterior(ABC):
    """The posteriors of ability in one stack of rows."""

    chunk: Stack
    x: Array  # (c, 1 + comparisons)
    weight: Array  # (p, n)

    @abstractmethod
    def row_likelihood(self) -> Array:
        """(p, n) up to a term that does not depend on the covariates."""

    @abstractmethod
    def complete_information(self) -> Array:
        """(b, b, j, c) for the slope, the intercept and each extra, were ability observed."""

    def sum_cells(self, array: Array, columns: Array) -> Array:
        """(..., items, m) the sums over the cells of `array` (..., j, c) times each of `columns` (c, m)."""
        return array @ columns

    @abstractmethod
    def row_scores(self, features: Features) -> Array:
        """(p, n, features) each row's scores."""

    def pattern_scores(self, features: Features) -> Array:
        """(p, features) the weighted sums of each pattern's scores."""
        scores = self.row_scores(features)
        return (self.weight.astype(scores.dtype)[:, None] @ scores)[:, 0].astype(np.float64)

    @abstractmethod
    def information(self, features: Features) -> Iterator[tuple[slice, Array]]:
        """Some patterns at a time, with the observed information (patterns, features, features) of each."""

    def outer_product(self, features: Features) -> Iterator[tuple[slice, Array]]:
        """The same, with the weighted sum of each row's scores times their transpose."""
        root = np.sqrt(self.weight).astype(self.chunk.real)[:, :, None]
        rooted = np.multiply(self.row_scores(features), root, order="C", dtype=root.dtype)
        return ((part, -minus_gram(rooted[part], root.shape[1])) for part in features.parts(len(root)))


class Share(ABC):
    """`x` is (patterns, 1 + comparisons)."""

    on_grid: bool

    def __init__(self, items: Array, chunks: Sequence[Stack], x: Array, index: Parameters) -> None:
        self.items, self.x, self.index = items, x, index
        self.n_patterns = sum(len(chunk.patterns) for chunk in chunks)
        self.n_responses = sum(chunk.rows.size * chunk.length for chunk in chunks)

    @cached_property
    def features(self) -> Features:
        return Features(self.index, self.items)

    def adapt(self, values: Array) -> bool:
        """Make any nodes of its own fine enough. True if that changed them."""
        return False

    @abstractmethod
    def posteriors(self, at: Sweep) -> Iterator[StackPosterior]: ...

    @abstractmethod
    def evaluate(self, at: Sweep) -> tuple[float, Array]:
        """The log-likelihood and its gradient."""

    def curvature(self, at: Sweep) -> Array:
        """(items, n, n) over each item's slope, intercept, shifts and the block's extras."""
        n_x = self.x.shape[1]
        (first, second), places = x_pairs(n_x)
        with_x, with_products = np.zeros(1), np.zeros((len(self.items), len(first)))
        for posterior in self.posteriors(at):
            complete, x = posterior.complete_information(), np.ascontiguousarray(posterior.x.T)
            with_x = with_x + posterior.sum_cells(complete, x.T)
            with_products += posterior.sum_cells(complete[INTERCEPT, INTERCEPT], (x[first] * x[second]).T)
        # A slope or an extra multiplies only the constant, which is the first column of x.
        basis = np.array([SLOPE] + [INTERCEPT] * n_x + list(range(2, len(with_x))))
        column = np.array([0, *range(n_x)] + [0] * (len(with_x) - 2))
        blocks = with_x[basis[:, None], basis, :, np.maximum.outer(column, column)].transpose(2, 0, 1)
        blocks[:, INTERCEPT : INTERCEPT + n_x, INTERCEPT : INTERCEPT + n_x] = with_products[:, places]
        return blocks

    def information(self, at: Sweep, outer: bool) -> Crossing:
        """The observed information, or the scores' `outer` product."""
        crossing = Crossing(self.features, self.n_patterns, self.n_responses / len(self.items))
        for posterior in self.posteriors(at):
            x = self.x[posterior.chunk.patterns]
            for part, blocks in (posterior.outer_product if outer else posterior.information)(self.features):
                crossing.take(blocks, x[part])
        crossing.finish()
        return crossing
