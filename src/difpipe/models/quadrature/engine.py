"""The marginal likelihood of scored items: L = ∫ Π_j P(y_j | a_j θ + d_j + c_j'x) f(θ | x) dθ, by quadrature.

Rows are taken in stacks. How a stack's posteriors are found is left to the plain engine or the fast one.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.responses import Responses
from difpipe.models.cases import Rows
from difpipe.models.engine import Engine
from difpipe.models.information.features import Features
from difpipe.models.items.model import ItemModel
from difpipe.models.layout import Block, split_blocks
from difpipe.models.parameters import Parameters
from difpipe.models.quadrature.population import extent
from difpipe.models.quadrature.share import Detail, Share, StackPosterior, Sweep
from difpipe.models.threads import side_by_side

# The trapezoid rule errs by 2 exp(−2π² (SD / spacing)²) on a normal posterior: 2e-5 at this ratio.
SPACING_IN_POSTERIOR_SDS = 1.3
WIDEST_SPACING = 0.5
SPACING_IN_LOGITS = 1.5  # A steep item's curve is nearly a step, which must not fall between two nodes.
RANGE_IN_SDS = 5.0
MOST_NODES = 201
GRID_SLACK = 1.08


class Quadrature(Engine):
    def __init__(self, model: ItemModel, responses: Responses, rows: Rows, index: Parameters) -> None:
        super().__init__(rows, index)
        self.model, self.nodes = model, np.empty(0)
        self.shares: list[Share] = []
        for block in split_blocks(responses, rows, model.counts):
            self.shares += self.share_out(block)
            self.item_sets.append(block.items)

    @abstractmethod
    def share_out(self, block: Block) -> Iterator[Share]:
        """The block's rows, in shares that threads can take."""

    def adapt(self, values: Array) -> bool:
        changes = [self._adapt_grid(values), *side_by_side(lambda share: share.adapt(values), self.shares)]
        return any(changes)

    def _adapt_grid(self, values: Array) -> bool:
        """Cover the widest group, with nodes close enough for the narrowest posterior."""
        index, tests = self.index, [share.items for share in self.shares if share.on_grid]
        if not tests:
            return False
        low, high, narrowest = extent(self.rows.x @ values[index.population].T, RANGE_IN_SDS)
        slope = values[index.slope][:, None]
        predictor = slope * np.linspace(low, high, 41) + values[index.intercept][:, None]
        information = slope**2 * self.model.information(predictor, values[index.extra])
        most = max(information[items].sum(axis=0).max() for items in tests)
        spacing = min(SPACING_IN_POSTERIOR_SDS / np.sqrt(most + narrowest**-2), WIDEST_SPACING)
        spacing = min(spacing, SPACING_IN_LOGITS / max(np.abs(slope).max(), 1.0))
        spacing = max(spacing, (high - low) / (MOST_NODES - 1))
        nodes = self.nodes
        covered = len(nodes) and nodes[0] * GRID_SLACK <= low and nodes[-1] * GRID_SLACK >= high
        if covered and nodes[1] - nodes[0] <= spacing * GRID_SLACK:
            return False
        self.nodes = np.linspace(low, high, int(np.ceil((high - low) / spacing)) + 1)
        return True

    def sweep(self, values: Array, weights: Array, detail: Detail = "usual") -> Sweep:
        return Sweep(values, np.append(weights, 0.0), self.nodes, detail)

    def posteriors(
        self, values: Array, weights: Array, detail: Detail = "usual"
    ) -> Iterator[tuple[Features, Iterator[StackPosterior]]]:
        """Each share's features, and its stacks' posteriors."""
        at = self.sweep(values, weights, detail)
        return ((share.features, share.posteriors(at)) for share in self.shares)

    def _of_shares[T](self, method: Callable[[Share], T]) -> Iterator[T]:
        return side_by_side(method, self.shares)

    def row_likelihood(self, values: Array) -> Array:
        likelihood = np.zeros(len(self.rows) + 1)
        for _, posteriors in self.posteriors(values, self.rows.weight):
            for posterior in posteriors:
                likelihood[posterior.chunk.rows] = posterior.row_likelihood()
        return likelihood[:-1]

    def evaluate(self, values: Array, weights: Array) -> tuple[float, Array]:
        at, total, gradient = self.sweep(values, weights), 0.0, np.zeros(self.index.size)
        for value, part in self._of_shares(lambda share: share.evaluate(at)):
            total, gradient = total + value, gradient + part
        gradient[self.index.n_live :] = 0
        return total, gradient

    def curvature(self, values: Array, weights: Array) -> Array:
        n_items, width = self.index.item.shape
        at, blocks = self.sweep(values, weights, "rough"), np.zeros((n_items, width, width))
        for share, part in zip(self.shares, self._of_shares(lambda share: share.curvature(at)), strict=True):
            blocks[share.items, : part.shape[1], : part.shape[1]] += part
        live = self.index.item < self.index.n_live
        return blocks * live[:, :, None] * live[:, None, :]

    def add_information(self, values: Array, weights: Array, information: Array, outer: bool = False) -> None:
        at = self.sweep(values, weights, "fine")
        for crossing in self._of_shares(lambda share: share.information(at, outer)):
            crossing.add_to(information)

    def row_parts(self, values: Array) -> Array:
        parts = self.index.empty_parts(len(self.rows) + 1)
        for features, posteriors in self.posteriors(values, self.rows.weight):
            columns = np.concatenate([features.plain, features.crossed[:, 0]])
            for posterior in posteriors:
                parts[posterior.chunk.rows[:, :, None], columns] = posterior.row_scores(features)
        return parts[:-1]
