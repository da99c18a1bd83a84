"""What an effect means in score points, with each group's ability taken as normal."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtri

from difpipe.core.arrays import Array
from difpipe.models.likelihood import Likelihood

NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(13)
NODE_WEIGHTS /= NODE_WEIGHTS.sum()
CURVE_POSITIONS = np.linspace(0.05, 0.95, 10)
SMALLEST_EFFECT = 1e-6
TURNING_STEPS, LONGEST_TURNING_STEP = 5, 2.0  # Newton steps, in logits.


@dataclass(frozen=True)
class Scores:
    """Expected item scores under a fit. `dif` is (items, comparisons), and `impact` is (comparisons,)."""

    likelihood: Likelihood
    values: Array
    impact: Array
    dif: Array

    def _ability(self, member: Array) -> tuple[Array, Array, Array]:
        """Ability's mean and SD in the patterns of `member` (patterns, comparisons), and their mean x."""
        likelihood, x = self.likelihood, self.likelihood.x
        shares = member.T * likelihood.mass
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)
        means = x[:, 1:] @ self.impact
        mean, squares = shares @ means, means**2 + np.exp(2 * x @ self.values[likelihood.index.spread])
        return mean, np.sqrt(np.maximum(shares @ squares - mean**2, 1e-12)), shares @ x[:, 1:]

    def _both_groups(self) -> Array:
        """(patterns, comparisons) who is in the reference or the focal group."""
        variable = self.likelihood.covariates.columns
        rivals = (variable[:, None] == variable).all(axis=2) & ~np.eye(len(variable), dtype=bool)
        return self.likelihood.x[:, 1:] @ rivals == 0

    def _predictor(self, member: Array, z: Array) -> tuple[Array, Array]:
        """(items, comparisons, z) the predictor z SDs from the mean ability of the patterns in `member`.

        It has the other comparisons' DIF at its mean for these people. The second array is the part that
        ability above that mean adds.
        """
        index, (mean, sd, x) = self.likelihood.index, self._ability(member)
        others = x * (1 - np.eye(len(mean)))
        slope = self.values[index.slope][:, None]
        centre = self.values[index.intercept][:, None] + slope * mean + self.dif @ others.T
        rise = (slope * sd)[:, :, None] * z
        return centre[:, :, None] + rise, rise

    def _response(self, predictor: Array) -> tuple[Array, Array]:
        return self.likelihood.model.response(predictor, self.values[self.likelihood.index.extra])

    def difference(self, effect: Array) -> tuple[Array, Array]:
        """What the effect adds to the focal group's mean score, and the ratio of its SE to the effect's.

        All three are (items, comparisons).
        """
        without = self._predictor(self.likelihood.x[:, 1:], NODES)[0]
        focal, focal_rate = np.array(self._response(without + effect[:, :, None])) @ NODE_WEIGHTS
        reference, reference_rate = np.array(self._response(without)) @ NODE_WEIGHTS
        # Each group's share of the effect's error moves the score at that group's own rate.
        item_counts = self.likelihood.item_counts
        focal_error, reference_error = (
            item_counts.n_reference * reference_rate,
            item_counts.n_focal * focal_rate,
        )
        squared = focal_rate**2 * focal_error + reference_rate**2 * reference_error
        return focal - reference, np.sqrt(squared / np.maximum(focal_error + reference_error, 1e-300))

    def compression(self, effect: Array) -> tuple[Array, Array]:
        """By how much guessing shrinks the effect and its SE in observed log odds, each (items, comparisons).

        The odds ratio is Mantel and Haenszel's, Σ w P_F (1 − P_R) / Σ w P_R (1 − P_F) over ability, where
        w = n_R n_F / (n_R + n_F). The SE takes the larger of the tangent and the secant, as near the
        asymptote the curve is flat.
        """
        likelihood, focal = self.likelihood, self.likelihood.x[:, 1:]
        guessed = ~np.isnan(likelihood.model.asymptotes(self.values[likelihood.index.extra]))[:, None]
        if not guessed.any():
            return np.ones(effect.shape), np.ones(effect.shape)
        reference = self._both_groups() & (focal == 0)
        (mean, sd), (other_mean, other_sd) = (
            np.array(self._ability(each)[:2])[..., None] for each in (focal, reference)
        )
        sizes = [np.maximum(likelihood.mass @ each, 1e-12)[:, None] for each in (focal, reference)]
        z = (mean + sd * NODES - other_mean) / other_sd
        weights = NODE_WEIGHTS * expit(np.log(sizes[1] * sd / (sizes[0] * other_sd)) + (NODES**2 - z**2) / 2)
        effect = np.where(np.abs(effect) < SMALLEST_EFFECT, SMALLEST_EFFECT, effect)
        without = self._predictor(focal, NODES)[0]
        fair, (shifted, rate) = self._response(without)[0], self._response(without + effect[:, :, None])
        with np.errstate(divide="ignore", invalid="ignore"):
            above, below = np.vecdot(shifted * (1 - fair), weights), np.vecdot(fair * (1 - shifted), weights)
            secant = np.log(above / below) / effect
            tangent = np.vecdot(rate * (1 - fair), weights) / above + np.vecdot(rate * fair, weights) / below
        return np.where(guessed, secant, 1.0), np.where(guessed, np.maximum(secant, tangent), 1.0)

    def crossing(self, log_slope_ratio: Array) -> Array:
        """The root mean square change in the focal group's expected score when its slope changes.

        The curve turns about the point that leaves the group's mean score as it is.
        """
        predictor, rise = self._predictor(self.likelihood.x[:, 1:], NODES)
        predictor += self.dif[:, :, None]
        before, turned = (
            self._response(predictor)[0],
            predictor + rise * np.expm1(log_slope_ratio)[:, :, None],
        )
        for _ in range(TURNING_STEPS):
            after, rate = self._response(turned)
            step = (before - after) @ NODE_WEIGHTS / np.maximum(rate @ NODE_WEIGHTS, 1e-12)
            turned += step.clip(-LONGEST_TURNING_STEP, LONGEST_TURNING_STEP)[:, :, None]
        change = self._response(turned)[0] - before
        change -= (change @ NODE_WEIGHTS)[:, :, None]
        return np.sqrt(change**2 @ NODE_WEIGHTS)

    def curves(self, effect: Array) -> tuple[Array, Array]:
        """(items, comparisons, CURVE_POSITIONS) both groups' expected scores, by quantile of ability."""
        without = self._predictor(self._both_groups(), ndtri(CURVE_POSITIONS))[0]
        lowest = self.likelihood.item_counts.lowest[:, None, None]
        return self._response(without)[0] + lowest, self._response(without + effect[:, :, None])[0] + lowest
