"""The categorical MIMIC model: two-parameter logistic items, and generalized partial credit ones."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.responses import Responses
from difpipe.models.cases import Rows
from difpipe.models.information.louis import Features
from difpipe.models.items.counts import Census
from difpipe.models.layout import split_blocks, split_chunks
from difpipe.models.model import Model
from difpipe.models.parameters import Parameters
from difpipe.models.quadrature.posterior import Detail, Posterior
from difpipe.models.share import Pass, Share
from difpipe.models.threads import count_shares, side_by_side

T = TypeVar("T")

ABSENT = -300.0  # The step of a score that nobody has.
# The trapezoid rule errs by 2 exp(−2π² (SD / spacing)²) on a normal posterior: 2e-5 at this ratio.
SPACING_IN_POSTERIOR_SDS = 1.3
WIDEST_SPACING = 0.5
SPACING_IN_LOGITS = 1.5  # A steep item's curve is nearly a step, which must not fall between two nodes.
RANGE_IN_SDS = 5.0
MOST_NODES = 201
GRID_SLACK = 1.08


class Categorical(Model):
    def __init__(self, responses: Responses, rows: Rows, census: Census, index: Parameters) -> None:
        super().__init__(responses, rows, census, index)
        self.shares: list[Share] = []
        self.step_counts, weights = np.zeros(index.live.shape), rows.weight * rows.share
        for block in split_blocks(responses, rows, census):
            chunks = list(split_chunks(block, rows.pattern))
            count = min(count_shares(len(block.rows) * chunks[0].length, index.n_live), len(chunks))
            self.shares += [
                Share(block.items, chunks[k::count], rows.x, index, census.span) for k in range(count)
            ]
            self.item_sets.append(block.items)
            weight = weights[block.rows]
            for column, step in zip(*np.nonzero(index.live[block.items]), strict=True):
                self.step_counts[block.items[column], step] += weight @ (block.scores[:, column] == step + 1)
        self.nodes = np.empty(0)

    @staticmethod
    def start(census: Census, n_comparisons: int) -> tuple[Parameters, Array]:
        counts, span = census.counts, np.maximum(census.span, 1)
        scores = np.arange(1, counts.shape[1])
        live = (counts[:, 1:] > 0) & (scores < span[:, None])
        index = Parameters(n_comparisons, live)
        values = np.zeros(index.size)
        odds = np.log((counts[:, 1:] + 0.5) / (counts[:, :1] + 0.5))
        trend = odds[np.arange(len(span)), span - 1] / span
        slope = (census.span > 0) * 1.1 / np.sqrt(span)
        # Averaging over ability flattens the marginal logits, and most at the extreme scores.
        values[index.slope], values[index.intercept] = slope, 1.2 * trend * (census.span > 0)
        bulge = scores * (span[:, None] - scores) * (0.3 * slope**2)[:, None]
        constant = np.where(scores == span[:, None], 0.0, ABSENT)
        values[index.extra] = np.where(live, odds - scores * trend[:, None] + bulge, constant)
        return index, values

    @staticmethod
    def unit(census: Census) -> Array:
        return np.ones(len(census.span))

    @staticmethod
    def response(predictor: Array, extra: Array) -> tuple[Array, Array]:
        scores = np.arange(extra.shape[1] + 1.0)[:, None, None]
        steps = np.vstack([np.zeros(len(extra)), extra.T])[:, :, None]
        logits = scores * predictor.reshape(len(extra), -1) + steps
        chances = np.exp(logits - logits.max(axis=0))
        chances /= chances.sum(axis=0)
        mean = (scores * chances).sum(axis=0)
        variance = ((scores - mean) ** 2 * chances).sum(axis=0)
        return mean.reshape(predictor.shape), variance.reshape(predictor.shape)

    def adapt(self, values: Array) -> bool:
        changes = [self._adapt_grid(values), *side_by_side(lambda share: share.adapt(values), self.shares)]
        return any(changes)

    def _adapt_grid(self, values: Array) -> bool:
        """Cover the widest group, with nodes close enough for the narrowest posterior."""
        index, tests = self.index, [share.items for share in self.shares if share.on_grid]
        if not tests:
            return False
        sigma = np.exp(self.rows.x @ values[index.spread])
        slope, reach = values[index.slope][:, None], RANGE_IN_SDS * sigma.max()
        predictor = slope * np.linspace(-reach, reach, 41) + values[index.intercept][:, None]
        information = slope**2 * self.response(predictor, values[index.extra])[1]
        most = max(information[items].sum(axis=0).max() for items in tests)
        spacing = min(SPACING_IN_POSTERIOR_SDS / np.sqrt(most + sigma.min() ** -2), WIDEST_SPACING)
        spacing = min(spacing, SPACING_IN_LOGITS / max(np.abs(slope).max(), 1.0))
        spacing = max(spacing, 2 * reach / (MOST_NODES - 1))
        nodes = self.nodes
        if len(nodes) and nodes[-1] * GRID_SLACK >= reach and nodes[1] - nodes[0] <= spacing * GRID_SLACK:
            return False
        self.nodes = np.linspace(-reach, reach, int(np.ceil(2 * reach / spacing)) + 1)
        return True

    def posteriors(
        self, values: Array, weights: Array, detail: Detail = "usual"
    ) -> Iterator[tuple[Array, Iterator[Posterior]]]:
        """Each share's items, and its chunks' posteriors."""
        at = Pass(values, np.append(weights, 0.0), self.nodes, detail)
        return ((share.items, share.posteriors(at)) for share in self.shares)

    def _of_shares(
        self, method: Callable[[Share, Pass], T], values: Array, weights: Array, detail: Detail
    ) -> Iterator[T]:
        at = Pass(values, np.append(weights, 0.0), self.nodes, detail)
        return side_by_side(lambda share: method(share, at), self.shares)

    def row_likelihood(self, values: Array) -> Array:
        likelihood = np.zeros(len(self.rows) + 1)
        for _, posteriors in self.posteriors(values, self.rows.weight):
            for posterior in posteriors:
                likelihood[posterior.chunk.rows] = posterior.row_likelihood()
        return likelihood[:-1]

    def evaluate(self, values: Array, weights: Array) -> tuple[float, Array]:
        index, gradient = self.index, np.zeros(self.index.size)
        total, gradient[index.extra] = float(np.vdot(self.step_counts, values[index.extra])), self.step_counts
        for value, part in self._of_shares(Share.evaluate, values, weights, "usual"):
            total, gradient = total + value, gradient + part
        gradient[index.n_live :] = 0
        return total, gradient

    def curvature(self, values: Array, weights: Array) -> Array:
        n_items, width = self.index.item.shape
        blocks = np.zeros((n_items, width, width))
        parts = self._of_shares(Share.curvature, values, weights, "rough")
        for share, part in zip(self.shares, parts, strict=True):
            blocks[share.items, : part.shape[1], : part.shape[1]] += part
        live = self.index.item < self.index.n_live
        return blocks * live[:, :, None] * live[:, None, :]

    def add_information(self, values: Array, weights: Array, information: Array) -> None:
        for crossing in self._of_shares(Share.information, values, weights, "fine"):
            crossing.add_to(information)

    def row_parts(self, values: Array) -> Array:
        parts = self.index.empty_parts(len(self.rows) + 1)
        for items, posteriors in self.posteriors(values, self.rows.weight):
            features = Features(self.index, items)
            columns = np.concatenate([features.plain, features.crossed[:, 0]])
            for posterior in posteriors:
                parts[posterior.chunk.rows[:, :, None], columns] = features.scores(posterior)
        return parts[:-1]
