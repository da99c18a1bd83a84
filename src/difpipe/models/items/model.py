"""What a model of scored items must provide. The plain quadrature engine serves any such model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.responses import Items
from difpipe.models.items.counts import ItemCounts
from difpipe.models.measurement import Measurement

ABSENT = -300.0  # The logit of what cannot happen, such as a score that nobody has.


class ItemCurves(ABC):
    """Some items' curves. The axes are k scores, p patterns, j items, q nodes, and b for η and each extra."""

    log_probabilities: Array  # (k, p, j, q)

    @abstractmethod
    def derivatives(self) -> Array:
        """(k, b, p, j, q) of the log-probabilities."""

    @abstractmethod
    def curvature(self, counts: Array) -> Array:
        """(b, b, p, j, q) minus their second derivatives, summed with `counts` (k, p, j, q)."""

    def gradient(self, counts: Array) -> Array:
        """(b, p, j, q) the derivatives, summed over the scores with `counts`."""
        return np.einsum("kbpjq,kpjq->bpjq", self.derivatives(), counts)


class ItemModel(Measurement):
    # Whether the posterior of ability depends on the responses only through Σ slope × score.
    has_sufficient_score: ClassVar[bool] = False

    def __init__(self, items: Items, counts: ItemCounts) -> None:
        super().__init__(items, counts)
        self.unit = np.ones(len(self.span))

    @abstractmethod
    def curves(self, predictor: Array, extra: Array, span: int) -> ItemCurves:
        """`predictor` is (p, j, q) and `extra` (j, extras), of items whose highest score is at most `span`.

        Binary items never come together with others.
        """

    def score_groups(self, items: Array) -> list[Array]:
        """Positions in `items`, by like numbers of scores: 2, up to 5, up to 17 and so on."""
        level = np.ceil(np.log2(np.maximum(self.span[items], 1)) / 2)
        return [np.flatnonzero(level == each) for each in np.unique(level)[::-1]]

    def each_group(self, predictor: Array, extra: Array) -> Iterator[tuple[Array, ItemCurves]]:
        """The whole test's curves, in one pattern. `predictor` is (items, ...), and its tail is flattened."""
        flat = predictor.reshape(1, len(extra), -1)
        for group in self.score_groups(np.arange(len(extra))):
            yield group, self.curves(flat[:, group], extra[group], max(self.span[group].max(), 1))

    def response(self, predictor: Array, extra: Array) -> tuple[Array, Array]:
        """E = Σ k P(k), and ∂E/∂η = Σ k P(k) ∂ log P(k)/∂η."""
        mean, rate = np.empty((2, len(extra), predictor[0].size))
        for group, curves in self.each_group(predictor, extra):
            logs = curves.log_probabilities
            points = np.exp(logs) * np.arange(len(logs))[:, None, None, None]
            mean[group], rate[group] = points.sum(axis=0)[0], curves.gradient(points)[0, 0]
        return mean.reshape(predictor.shape), rate.reshape(predictor.shape)

    def information(self, predictor: Array, extra: Array) -> Array:
        """One response's Fisher information on η."""
        information = np.empty((len(extra), predictor[0].size))
        for group, curves in self.each_group(predictor, extra):
            information[group] = curves.curvature(np.exp(curves.log_probabilities))[0, 0, 0]
        return information.reshape(predictor.shape)
