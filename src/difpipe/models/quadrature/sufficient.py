"""The fast engine, for partial credit items and normal ability.

There log P(y | θ) = θ Σ slope × score + terms in y alone and in θ alone. So a row's posterior needs one
number from its responses, and is smooth enough for a few adaptive nodes where few rows share a pattern.
"""

from collections.abc import Iterator

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.responses import Responses
from difpipe.models.cases import Rows
from difpipe.models.items.model import ItemModel
from difpipe.models.layout import Block, ScoredStack, split_chunks
from difpipe.models.parameters import Parameters
from difpipe.models.quadrature.adaptive import AdaptiveNodes, AdaptivePosterior
from difpipe.models.quadrature.engine import Quadrature
from difpipe.models.quadrature.grid import GridPosterior
from difpipe.models.quadrature.posterior import ItemTerms, SufficientPosterior
from difpipe.models.quadrature.share import Share, Sweep
from difpipe.models.threads import count_shares


class SufficientEngine(Quadrature):
    def __init__(self, model: ItemModel, responses: Responses, rows: Rows, index: Parameters) -> None:
        self.step_counts = np.zeros(
            index.live.shape
        )  # The likelihood has a term that is linear in the steps.
        super().__init__(model, responses, rows, index)

    def share_out(self, block: Block) -> Iterator[Share]:
        rows, index = self.rows, self.index
        weight = rows.weight[block.rows] * rows.share[block.rows]
        for column, step in zip(*np.nonzero(index.live[block.items]), strict=True):
            self.step_counts[block.items[column], step] += weight @ (block.scores[:, column] == step + 1)
        chunks = list(split_chunks(block, rows.pattern))
        count = min(count_shares(len(block.rows) * chunks[0].length, index.n_live), len(chunks))
        for first in range(count):
            yield SufficientShare(block.items, chunks[first::count], rows.x, index, self.model.span)

    def evaluate(self, values: Array, weights: Array) -> tuple[float, Array]:
        total, gradient = super().evaluate(values, weights)
        gradient[self.index.extra] += self.step_counts
        return total + float(np.vdot(self.step_counts, values[self.index.extra])), gradient


class SufficientShare(Share):
    """`span` is each of the test's items' highest score."""

    def __init__(
        self, items: Array, chunks: list[ScoredStack], x: Array, index: Parameters, span: Array
    ) -> None:
        super().__init__(items, chunks, x, index)
        self.span = span
        self.gridded = [chunk for chunk in chunks if chunk.on_grid]
        self.adaptive = [AdaptiveNodes(chunk, x[chunk.patterns]) for chunk in chunks if not chunk.on_grid]
        self.on_grid = bool(self.gridded)

    def adapt(self, values: Array) -> bool:
        if not self.adaptive:
            return False
        terms = ItemTerms(values, self.index, self.items, self.span)
        changes = [nodes.adapt(terms) for nodes in self.adaptive]
        return any(changes)

    def posteriors(self, at: Sweep) -> Iterator[SufficientPosterior]:
        terms = ItemTerms(at.values, self.index, self.items, self.span)
        for chunk in self.gridded:
            yield GridPosterior(terms, chunk, self.x[chunk.patterns], at.weights[chunk.rows], at.nodes)
        for nodes in self.adaptive:
            yield AdaptivePosterior(terms, nodes, at.weights[nodes.chunk.rows], at.detail)

    def evaluate(self, at: Sweep) -> tuple[float, Array]:
        """The log-likelihood and its gradient, without the term that is linear in the steps."""
        index, items, total, gradient = self.index, self.items, 0.0, np.zeros(self.index.size)
        places = index.location[items], index.slope[items], index.spread
        for posterior in self.posteriors(at):
            value, *gradients = posterior.totals()
            total += value
            for place, part in zip(places, gradients, strict=True):
                gradient[place] += part
            for k, probability in enumerate(posterior.probabilities.of_score[:-1]):
                expected = posterior.sum_cells(posterior.weigh(probability, 1)[0], posterior.x[:, :1])[:, 0]
                gradient[index.extra[items[: len(expected)], k]] -= expected
        return total, gradient
