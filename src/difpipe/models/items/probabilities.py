"""The probabilities of each score of some items, at some values of ability.

Score k of an item has the logit k × predictor + step[k]. Items are the first axis of every array.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from difpipe.core.arrays import Array

# Sums a table over the nodes, times the people there and each of the first few powers of ability.
Weigher = Callable[[Array, int], Array]
ROOM_IN_EXPONENT = 0.9  # The share of a number type's exponents that the odds may take up.


class Probabilities:
    """Overwrites `predictor`. `steps[k − 1]` covers the items that have score k, which come first."""

    def __init__(self, predictor: Array, steps: list[Array]) -> None:
        self.largest_log = len(steps) * max(float(predictor.max()), 0.0) + np.log(len(steps) + 1)
        if len(steps) > 1:
            self.largest_log += max(float(step.max()) for step in steps)
        if self.largest_log > _room(predictor):
            predictor = predictor.astype(np.float64)
        if len(steps) == 1:
            odds = [np.exp(predictor, out=predictor)]
        else:
            odds = [k * predictor[: len(step)] for k, step in enumerate(steps, 1)]
            for each, step in zip(odds, steps, strict=True):
                each += step.reshape(step.shape + (1,) * (each.ndim - step.ndim))
                np.exp(each, out=each)
        self.normaliser = 1 + odds[0]
        for each in odds[1:]:
            self.normaliser[: len(each)] += each
        for each in odds:
            each /= self.normaliser[: len(each)]
        self.of_score = odds  # From score 1 up.

    def log_normaliser(self) -> Array:
        """The sum over items of the log of the denominator, with one log for as many as fit."""
        factors = self.normaliser
        run = int(np.fmax(_room(factors) / self.largest_log, 1))
        total = np.log(factors[:run].prod(axis=0))
        for first in range(run, len(factors), run):
            total += np.log(factors[first : first + run].prod(axis=0))
        return total

    @cached_property
    def expected(self) -> Array:
        return self._moment(1)

    def variance(self) -> Array:
        return self._moment(2) - self.expected**2

    def _moment(self, order: int) -> Array:
        first, *others = self.of_score
        moment = first.copy(order="K") if others else first
        for score, each in enumerate(others, 2):
            moment[: len(each)] += score**order * each
        return moment

    def complete_information(self, weigh: Weigher) -> Array:
        """(b, b, items, cells) for the slope, the intercept and each step, were ability observed."""
        moments = weigh(self.variance(), 3)[::-1]
        width = 1 + len(self.of_score)
        blocks = np.zeros((width, width, *moments.shape[1:]), moments.dtype)
        blocks[0, :2], blocks[1, :2] = moments[:2], moments[1:]
        for k in range(1, len(self.of_score)):
            count = len(self.of_score[k])  # An item's highest score has no step.
            probability = self.of_score[k - 1][:count]
            with_score = weigh(probability * (k - self.expected[:count]), 2)[::-1]
            blocks[k + 1, :2, :count] = blocks[:2, k + 1, :count] = with_score
            for other in range(1, k + 1):
                total = weigh(probability * ((other == k) - self.of_score[other - 1][:count]), 1)[0]
                blocks[k + 1, other + 1, :count] = blocks[other + 1, k + 1, :count] = total
        return blocks


def _room(array: Array) -> float:
    return ROOM_IN_EXPONENT * np.log(2) * np.finfo(array.dtype).maxexp
