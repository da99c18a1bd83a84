"""Three-parameter logistic items, beside partial credit ones.

A binary item has P(1) = g + (1 − g) logistic(η) = (g + e^η) / (1 + e^η). Its extra parameter is logit g,
which all groups share. An item that is known to be a constructed response has g = 0.
"""

import numpy as np
from scipy.special import expit, logit

from difpipe.core.arrays import Array
from difpipe.core.responses import Items
from difpipe.models.items.counts import ItemCounts
from difpipe.models.items.model import ABSENT, ItemCurves
from difpipe.models.items.partial_credit import PartialCredit
from difpipe.models.parameters import Parameters

USUAL_ASYMPTOTE, ASYMPTOTE_SD = 0.18, 1.0  # The prior is normal on logit g.
# Where a group answers at chance, the likelihood is flat all the way down in η, so these priors are felt.
USUAL_SLOPE, SLOPE_SD, LOCATION_SD = 1.3, 1.0, 4.0
WIDEST_PREDICTOR = 30.0
# At the start, at most this share of an item's right answers is luck, and no slope is raised beyond this.
MOST_BY_LUCK, STEEPEST_START = 0.65, 3.0
LOW_ABILITY, LEAST_FLOOR = -1.5, 0.03  # Nor is an asymptote above the logistic curve there, or this.


class GuessingCurves(ItemCurves):
    """With L = logistic(η), and R = e^η / (g + e^η) the share of right answers that are not luck."""

    def __init__(self, predictor: Array, logit_asymptote: Array) -> None:
        self.g = g = expit(logit_asymptote).astype(predictor.dtype)[:, None]
        self.odds = np.exp(predictor.clip(-WIDEST_PREDICTOR, WIDEST_PREDICTOR))
        self.total, self.right = self.odds + 1, self.odds + g
        self.log_probabilities = logs = np.empty((2, *predictor.shape), predictor.dtype)
        np.divide(1 - g, self.total, out=logs[0])
        np.divide(self.right, self.total, out=logs[1])
        np.log(logs, out=logs)

    def derivatives(self) -> Array:
        g, both = self.g, np.empty((2, 2, *self.odds.shape), self.odds.dtype)
        both[0, 0], both[0, 1] = -self.odds / self.total, -g
        both[1, 0], both[1, 1] = self.odds / self.right + both[0, 0], g * (1 - g) / self.right
        return both

    def gradient(self, counts: Array) -> Array:
        g, (wrong, right) = self.g, counts
        per_odds, both = right / self.right, np.empty_like(counts)
        np.multiply(per_odds - (wrong + right) / self.total, self.odds, out=both[0])
        np.subtract(g * (1 - g) * per_odds, g * wrong, out=both[1])
        return both

    def curvature(self, counts: Array) -> Array:
        g, (wrong, right) = self.g, counts
        luck = right * g / self.right
        doubt = luck * self.odds / self.right  # The right answers × R (1 − R).
        by_predictor = (wrong + right) * self.odds / self.total / self.total - doubt
        by_asymptote = g * (1 - g) * (wrong + luck) - (1 - g) ** 2 * doubt
        mixed = (1 - g) * doubt
        return np.array([[by_predictor, mixed], [mixed, by_asymptote]])


class Guessing(PartialCredit):
    has_sufficient_score = False
    simpler = "2pl"
    with_free_slopes = "3pl"

    def __init__(self, items: Items, counts: ItemCounts) -> None:
        super().__init__(items, counts)
        self.guessable = guessable(items, counts)
        self.live[self.guessable, 0] = True

    def set_start(self, index: Parameters, values: Array) -> None:
        super().set_start(index, values)
        self._start_asymptotes(index, values)

    def _start_asymptotes(self, index: Parameters, values: Array) -> Array:
        floor = expit(values[index.intercept] + LOW_ABILITY * values[index.slope]).clip(LEAST_FLOOR)
        g = np.minimum(self.counts.moments[0] * MOST_BY_LUCK, floor).clip(1e-4, USUAL_ASYMPTOTE)
        binary = self.span <= 1
        values[index.extra[binary, 0]] = np.where(self.guessable, logit(g), ABSENT)[binary]
        return g

    def refine_start(self, index: Parameters, values: Array) -> None:
        """Give each curve the height and rise of the logistic one, where that is at the item's mean."""
        g = self._start_asymptotes(index, values)[self.guessable]
        p = np.clip(self.counts.moments[0][self.guessable], g / MOST_BY_LUCK, 0.99)
        slope = np.abs(values[index.slope[self.guessable]]).clip(0.1, STEEPEST_START)
        steeper = np.minimum(p * (1 - g) / (p - g), STEEPEST_START / slope)
        intercept = index.intercept[self.guessable]
        values[intercept] -= logit(p)
        values[index.item[self.guessable, : 1 + index.location.shape[1]]] *= steeper[:, None]
        values[intercept] += logit((p - g) / (1 - g))

    def set_prior(self, index: Parameters, centre: Array, sd: Array) -> None:
        slope, location = index.slope[self.guessable], index.location[self.guessable]
        asymptote = index.extra[self.guessable, 0]
        centre[asymptote], sd[asymptote] = logit(USUAL_ASYMPTOTE), ASYMPTOTE_SD
        centre[slope], sd[slope] = USUAL_SLOPE, SLOPE_SD
        centre[location], sd[location] = 0, np.minimum(sd[location], LOCATION_SD)

    def curves(self, predictor: Array, extra: Array, span: int) -> ItemCurves:
        return GuessingCurves(predictor, extra[:, 0]) if span == 1 else super().curves(predictor, extra, span)

    def asymptotes(self, extra: Array) -> Array:
        return np.where(self.guessable, expit(extra[:, 0]), np.nan)


def guessable(items: Items, counts: ItemCounts) -> Array:
    """(items,) the binary items that are not known to be constructed responses."""
    binary = (counts.span == 1) & ~items.polytomous
    return binary if items.constructed is None else binary & ~items.constructed
