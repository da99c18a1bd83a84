"""A share of one block's rows in the categorical model, and its sums over them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from difpipe.core.arrays import Array
from difpipe.models.covariates import x_pairs
from difpipe.models.information.crossing import Crossing
from difpipe.models.information.louis import Features
from difpipe.models.layout import Chunk
from difpipe.models.parameters import INTERCEPT, SLOPE, Parameters
from difpipe.models.quadrature.adaptive import OwnNodes, OwnPosterior
from difpipe.models.quadrature.grid import GridPosterior
from difpipe.models.quadrature.posterior import Detail, ItemTerms, Posterior

ROUGH_STRIDE = 2  # The curvature only steers the search, so a coarser grid will do.


@dataclass(frozen=True)
class Pass:
    """One pass over the rows. `weights` is (rows + 1,), and its last entry, 0, weighs the padding."""

    values: Array
    weights: Array
    grid: Array
    detail: Detail


class Share:
    """`x` is (patterns, 1 + comparisons), and `span` is each of the test's items' highest score."""

    def __init__(self, items: Array, chunks: list[Chunk], x: Array, index: Parameters, span: Array) -> None:
        self.items, self.x, self.index, self.span = items, x, index, span
        self.on_grid = [chunk for chunk in chunks if chunk.on_grid]
        self.own = [OwnNodes(chunk, x[chunk.patterns]) for chunk in chunks if not chunk.on_grid]
        self.n_patterns = sum(len(chunk.patterns) for chunk in chunks)
        self.n_responses = sum(chunk.rows.size * chunk.length for chunk in chunks)

    def adapt(self, values: Array) -> bool:
        """Give the rows that have nodes of their own enough of them."""
        if not self.own:
            return False
        terms = ItemTerms(values, self.index, self.items, self.span)
        changes = [own.adapt(terms) for own in self.own]
        return any(changes)

    def posteriors(self, at: Pass) -> Iterator[Posterior]:
        terms = ItemTerms(at.values, self.index, self.items, self.span)
        grid = at.grid[::ROUGH_STRIDE] if at.detail == "rough" else at.grid
        for chunk in self.on_grid:
            yield GridPosterior(terms, chunk, self.x[chunk.patterns], at.weights[chunk.rows], grid)
        for own in self.own:
            yield OwnPosterior(terms, own, at.weights[own.chunk.rows], at.detail)

    def evaluate(self, at: Pass) -> tuple[float, Array]:
        """The log-likelihood and its gradient, without the term that is linear in the steps."""
        index, items, total, gradient = self.index, self.items, 0.0, np.zeros(self.index.size)
        places = index.location[items], index.slope[items], index.spread
        for posterior in self.posteriors(at):
            value, *gradients = posterior.totals()
            total += value
            for place, part in zip(places, gradients, strict=True):
                gradient[place] += part
            for k, chance in enumerate(posterior.chances.of_score[:-1]):
                expected = posterior.by_item(posterior.weigh(chance, 1)[0]).sum(axis=1)
                gradient[index.extra[items[: len(expected)], k]] -= expected
        return total, gradient

    def curvature(self, at: Pass) -> Array:
        """(items, n, n) over each item's slope, intercept, shifts and the block's steps."""
        n_x = self.x.shape[1]
        (first, second), places = x_pairs(n_x)
        with_x, with_products = np.zeros(1), np.zeros((len(self.items), len(first)))
        for posterior in self.posteriors(at):
            complete, x = posterior.complete_information(), np.ascontiguousarray(posterior.x.T)
            with_x = with_x + complete @ x.T
            with_products += complete[INTERCEPT, INTERCEPT] @ (x[first] * x[second]).T
        # A slope or a step multiplies only the constant, which is the first column of x.
        basis = np.array([SLOPE] + [INTERCEPT] * n_x + list(range(2, len(with_x))))
        column = np.array([0, *range(n_x)] + [0] * (len(with_x) - 2))
        blocks = with_x[basis[:, None], basis, :, np.maximum.outer(column, column)].transpose(2, 0, 1)
        blocks[:, INTERCEPT : INTERCEPT + n_x, INTERCEPT : INTERCEPT + n_x] = with_products[:, places]
        return blocks

    def information(self, at: Pass) -> Crossing:
        features = Features(self.index, self.items)
        crossing = Crossing(features, self.n_patterns, self.n_responses / len(self.items))
        for posterior in self.posteriors(at):
            x = self.x[posterior.chunk.patterns]
            for part, blocks in features.information(posterior):
                crossing.take(blocks, x[part])
        crossing.finish()
        return crossing
