"""Generalized partial credit items, of which the two-parameter logistic item is the binary case.

P(k) ∝ exp(k η + step_k), where the lowest and the highest score have the step 0.
"""

from functools import cached_property

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.responses import Items
from difpipe.models.items.counts import ItemCounts
from difpipe.models.items.model import ABSENT, ItemCurves, ItemModel
from difpipe.models.parameters import Parameters

LOWEST_LOG = -60.0  # Keeps subnormal numbers, which are slow, out of the products.


class PartialCreditCurves(ItemCurves):
    """An exponential family, whose statistics are the score and an indicator for each step."""

    def __init__(self, predictor: Array, steps: Array, span: int) -> None:
        scores = np.arange(span + 1, dtype=predictor.dtype)
        self.statistics = np.eye(span + 1, span, dtype=predictor.dtype)  # (k, b)
        self.statistics[:, 0] = scores
        logits = scores[:, None, None, None] * predictor
        logits[1:] += steps.T[:span, None, :, None].astype(predictor.dtype)
        logits -= logits.max(axis=0)
        self._odds = odds = np.maximum(logits, LOWEST_LOG)
        self._total = np.exp(odds, out=odds).sum(axis=0)
        self.log_probabilities = np.subtract(logits, np.log(self._total), out=logits)

    @cached_property
    def probabilities(self) -> Array:
        return np.divide(self._odds, self._total, out=self._odds)

    def _totals(self, by_score: Array) -> Array:
        flat = self.statistics.T @ by_score.reshape(len(by_score), -1)
        return flat.reshape(-1, *by_score.shape[1:])

    def derivatives(self) -> Array:
        return self.statistics[:, :, None, None, None] - self._totals(self.probabilities)

    def gradient(self, counts: Array) -> Array:
        return self._totals(counts - counts.sum(axis=0) * self.probabilities)

    def curvature(self, counts: Array) -> Array:
        mean = self._totals(self.probabilities)
        products = self.statistics[:, :, None] * self.statistics[:, None, :]
        second = np.tensordot(products, self.probabilities, (0, 0))
        return (second - mean[:, None] * mean) * counts.sum(axis=0)


class PartialCredit(ItemModel):
    has_sufficient_score = True

    def __init__(self, items: Items, counts: ItemCounts) -> None:
        super().__init__(items, counts)
        scores = np.arange(1, counts.by_score.shape[1])
        self.live = (counts.by_score[:, 1:] > 0) & (scores < self.span[:, None])

    def set_start(self, index: Parameters, values: Array) -> None:
        counts, span, varies = self.counts.by_score, np.maximum(self.span, 1), self.span > 0
        scores = np.arange(1, counts.shape[1])
        odds = np.log((counts[:, 1:] + 0.5) / (counts[:, :1] + 0.5))
        trend = odds[np.arange(len(span)), span - 1] / span
        slope = varies * 1.1 / np.sqrt(span)
        # Averaging over ability flattens the marginal logits, and most at the extreme scores.
        values[index.slope], values[index.intercept] = slope, 1.2 * trend * varies
        bulge = scores * (span[:, None] - scores) * (0.3 * slope**2)[:, None]
        constant = np.where(scores == span[:, None], 0.0, ABSENT)
        values[index.extra] = np.where(self.live, odds - scores * trend[:, None] + bulge, constant)

    def thresholds(self, extra: Array) -> Array:
        """They are NaN beside a score that nobody has."""
        steps = np.where(self.span[:, None] == 1, 0, extra)
        seen = (self.counts.by_score[:, 1:] > 0) & (self.span[:, None] > 0)
        return -np.diff(np.where(seen, steps, np.nan), prepend=0)

    def curves(self, predictor: Array, extra: Array, span: int) -> ItemCurves:
        return PartialCreditCurves(predictor, extra, span)
