"""What an effect means in score points, with each group's ability taken as normal."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from difpipe.core.arrays import Array
from difpipe.models.likelihood import Likelihood

NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(13)
NODE_WEIGHTS /= NODE_WEIGHTS.sum()
CURVE_POSITIONS = np.linspace(0.05, 0.95, 10)


@dataclass(frozen=True)
class Scores:
    """Expected item scores under a fit. `dif` is (items, comparisons), and `impact` is (comparisons,)."""

    likelihood: Likelihood
    values: Array
    impact: Array
    dif: Array

    def _predictor(self, member: Array, z: Array) -> tuple[Array, Array]:
        """(items, comparisons, z) the predictor z SDs from the mean ability of the patterns in `member`.

        It has the other comparisons' DIF at its mean for these people. The second array is the part that
        ability above that mean adds.
        """
        likelihood, index, x = self.likelihood, self.likelihood.index, self.likelihood.x
        shares = member.T * likelihood.mass
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)
        means = x[:, 1:] @ self.impact
        mean = shares @ means
        sd = np.sqrt(np.maximum(shares @ (means**2 + np.exp(2 * x @ self.values[index.spread])) - mean**2, 0))
        others = shares @ x[:, 1:] * (1 - np.eye(len(mean)))
        slope = self.values[index.slope][:, None]
        centre = self.values[index.intercept][:, None] + slope * mean + self.dif @ others.T
        rise = (slope * sd)[:, :, None] * z
        return centre[:, :, None] + rise, rise

    def _response(self, predictor: Array) -> tuple[Array, Array]:
        return self.likelihood.kind.response(predictor, self.values[self.likelihood.index.extra])

    def difference(self, effect: Array) -> tuple[Array, Array]:
        """What the effect adds to the focal group's mean score, and the ratio of its SE to the effect's.

        All three are (items, comparisons).
        """
        without = self._predictor(self.likelihood.x[:, 1:], NODES)[0]
        focal, focal_rate = np.array(self._response(without + effect[:, :, None])) @ NODE_WEIGHTS
        reference, reference_rate = np.array(self._response(without)) @ NODE_WEIGHTS
        # Each group's share of the effect's error moves the score at that group's own rate.
        census = self.likelihood.census
        focal_error, reference_error = census.n_reference * reference_rate, census.n_focal * focal_rate
        squared = focal_rate**2 * focal_error + reference_rate**2 * reference_error
        return focal - reference, np.sqrt(squared / np.maximum(focal_error + reference_error, 1e-300))

    def crossing(self, log_slope_ratio: Array) -> Array:
        """The root mean square change in the focal group's expected score when its slope changes."""
        predictor, rise = self._predictor(self.likelihood.x[:, 1:], NODES)
        predictor += self.dif[:, :, None]
        change = self._response(predictor + rise * np.expm1(log_slope_ratio)[:, :, None])[0]
        change -= self._response(predictor)[0]
        change -= (change @ NODE_WEIGHTS)[:, :, None]
        return np.sqrt(change**2 @ NODE_WEIGHTS)

    def curves(self, effect: Array) -> tuple[Array, Array]:
        """(items, comparisons, CURVE_POSITIONS) both groups' expected scores, by quantile of ability."""
        x, variable = self.likelihood.x[:, 1:], self.likelihood.covariates.columns
        rivals = (variable[:, None] == variable).all(axis=2) & ~np.eye(len(variable), dtype=bool)
        without = self._predictor(x @ rivals == 0, ndtri(CURVE_POSITIONS))[0]
        lowest = self.likelihood.census.lowest[:, None, None]
        return self._response(without)[0] + lowest, self._response(without + effect[:, :, None])[0] + lowest
