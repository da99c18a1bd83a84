"""The constant-item test: an exact fit with the anchors held, and SEs from the model or the sample design."""

import numpy as np

from difpipe.anchors.selection import Effects
from difpipe.core.arrays import Array
from difpipe.core.classes import two_sided_p
from difpipe.models.estimation.anchored import Maximiser, Maximum
from difpipe.models.estimation.distance import Distance
from difpipe.models.estimation.fitting import Fit
from difpipe.models.estimation.restriction import Restriction
from difpipe.models.information.sandwich import design_effects, score_deviations
from difpipe.models.likelihood import Likelihood
from difpipe.models.parameters import Parameters
from difpipe.models.saturated import rough_impact

# If holding the anchors moves the parameters less than this, in logits, the saturated fit's information
# serves. SEs then change by under 1%, and those of tested effects by about 0.3% at most.
NEAR_RMS, NEAR_MOST = 0.015, 0.2
NEAR_MOST_UNDER_DESIGN = 0.02  # A sandwich needs its scores and its information to be of one point.
LARGE_MODEL, ROOM_IN_LARGE_MODELS = 1200, 5  # Among so many parameters, each anchor counts for little.
FEWEST_PEOPLE_PER_ITEM = 5  # With fewer, the anchored fit's information overstates the impact's SE.
MOST_NEWTON_STEPS = 3
LONGEST_RIDGE_STEP = 0.1  # Squared, in SEs. A longer last step comes of curvature that does not fit.
SETTLED = 1e-3  # A Newton step's squared length, in SEs. It leaves an error far smaller than itself.


class AnchoredFit:
    """Raises LinAlgError if it finds no true maximum."""

    # (effects, 1 + draws) the DIF's gradient in this sample, and its deviations under a design.
    _pulls: Array

    def __init__(self, likelihood: Likelihood, fit: Fit, anchors: Array) -> None:
        self.index, self.scaled = likelihood.index, anchors.any(axis=0)
        self._likelihood, self._fit, self._anchors = likelihood, fit, anchors
        values, impact = _start(self.index, fit, anchors)
        is_thin = likelihood.mass.sum() < FEWEST_PEOPLE_PER_ITEM * len(anchors) and not _is_large(likelihood)
        self._from_saturated = likelihood.has_ridges or is_thin
        if not self._from_saturated:
            try:
                self._fit_concave(likelihood, values, impact)
            except np.linalg.LinAlgError:
                self._from_saturated = True
        if self._from_saturated:
            self._search_ridges(likelihood, values, impact)
        self._free_deviations = np.empty(0)
        if (design := likelihood.sample.design) is not None:
            deviations = score_deviations(
                likelihood, design, fit.values if self._from_saturated else self.values
            )
            self._free_deviations, pulls = self._distance.project(deviations)
            self._pulls = np.hstack([self._pulls, pulls])

    @property
    def dif(self) -> Array:
        """(items, comparisons), zero at the anchors."""
        return self.values[self.index.shift] - np.outer(self.values[self.index.slope], self.impact)

    def _search(self, likelihood: Likelihood, values: Array, impact: Array) -> Maximum:
        maximum = Maximiser(likelihood, values, self._anchors, impact).reach()
        if not maximum.converged:
            raise np.linalg.LinAlgError("the fit did not converge")
        return maximum

    def _fit_concave(self, likelihood: Likelihood, values: Array, impact: Array) -> None:
        # Newton steps alone fail among the many thinly answered items of a large model.
        is_near, is_large = _is_near(likelihood, self._fit, values), _is_large(likelihood)
        if is_large or not (is_near and self._settle_nearby(likelihood, values, impact)):
            maximum = self._search(likelihood, values, impact)
            self._expand(maximum.values, maximum.impact, anew=not (is_near and is_large))
            self._step(maximum.gradient)

    def _search_ridges(self, likelihood: Likelihood, values: Array, impact: Array) -> None:
        """With asymptotes, skew or few people per item, the anchored likelihood need not be concave.

        So SEs take the saturated fit's information, and an anchor is freed by minimum distance from that fit.
        """
        maximum, saturated, index = self._search(likelihood, values, impact), self._fit.values, self.index
        self._expand(saturated, maximum.impact)
        self.values = maximum.values.copy()
        if self._step(maximum.gradient) > LONGEST_RIDGE_STEP:
            self.values, self.impact = maximum.values, maximum.impact
        own = saturated[index.shift] - np.outer(saturated[index.slope], self.impact)
        self._pulls = self._distance.precision @ own.reshape(-1, 1)

    def _settle_nearby(self, likelihood: Likelihood, values: Array, impact: Array) -> bool:
        """Newton steps on the saturated fit's information, from its minimum-distance solution."""
        assert self._fit.saturated is not None
        rows, left = self._fit.profiled, self._fit.saturated.information
        self._expand(values, impact)
        back = (self._fit.values - values)[: self.index.n_live]
        gradient = rows @ back @ rows
        gradient[len(rows) :] += left @ back[len(rows) :]
        self._step(gradient)
        likelihood.adapt(self.values)
        return any(
            self._step(likelihood.evaluate(self.values)[1]) < SETTLED for _ in range(MOST_NEWTON_STEPS)
        )

    def _expand(self, values: Array, impact: Array, anew: bool = False) -> None:
        """Take the likelihood as quadratic about this point, with its information or the saturated fit's."""
        assert self._fit.saturated is not None
        self.values, self.impact = values.copy(), impact.copy()
        slope = values[self.index.slope]
        if anew:
            information = self._likelihood.information(values)
            self._item_covariance = self.index.item_covariance(information)
            self._distance = Distance(information, slope, impact, self._anchors)
            del information  # The largest array of a fit.
        else:
            self._item_covariance = self._fit.item_covariance
            self._distance = Distance(self._fit.saturated.information, slope, impact, self._anchors)
            self._distance.restore(self._fit.profiled)
        self._restriction = Restriction(self._distance, self._anchors)

    def _step(self, gradient: Array) -> float:
        """Take a Newton step with the anchors held, and return its squared length in SEs."""
        index, distance, dif = self.index, self._distance, self.dif
        free_pulls, pulls = distance.project(gradient[: index.n_live, None])
        free, step = self._restriction.step(free_pulls, pulls)
        self.values[: distance.first_shift] += free[: distance.first_shift, 0]
        self.impact[self.scaled] += free[distance.first_shift :, 0]
        explained = np.outer(self.values[index.slope], self.impact)
        self.values[index.shift] = explained + dif + step.reshape(dif.shape)
        self._pulls = pulls - distance.precision @ step
        return float(np.vdot(free_pulls, free_pulls) + np.vdot(pulls, step))

    def effects(self, whole_items: bool = False) -> Effects:
        freed = self._restriction.release(self._pulls, whole_items)
        stepped = self._anchors.any(axis=1, keepdims=True) if whole_items else self._anchors
        first = self.dif + freed.estimates[:, :, 0], freed.variance
        deviations = freed.estimates[:, :, 1:]
        with np.errstate(divide="ignore", invalid="ignore"):
            if self._from_saturated:
                estimate, variance = (
                    np.where(stepped, freed.estimates[:, :, 0], self.dif),
                    freed.variance.copy(),
                )
            else:
                estimate, variance = np.where(stepped, self._completed(*first), first)
            if deviations.size:
                ratios = np.vecdot(deviations, deviations) / freed.variance
                variance *= design_effects(self._likelihood, ratios, self._fit.df)
            se = np.sqrt(variance)
            return Effects(estimate, se, two_sided_p(estimate / se, self._fit.df))

    def _completed(self, estimate: Array, variance: Array) -> tuple[Array, Array]:
        """Take the curvature out of a freed anchor's Newton step, without a refit.

        A freed item's own parameters go to about their saturated values, which are known. Only the change
        in the impact is left to the step, and it acts through the item's saturated slope.
        """
        saturated, distance = self._fit.values, self._distance
        slope = saturated[self.index.slope]
        own = saturated[self.index.shift] - np.outer(slope, self.impact)
        missed = distance.precision @ (own - self.dif).ravel() - self._pulls[:, 0]
        shortfall = np.linalg.solve(distance.item_precision(), missed.reshape(*own.shape, 1))[:, :, 0]
        ratio = np.clip(slope / distance.slope, 0.5, 2.0)[:, None]
        before, after = (
            each.diagonal(0, 1, 2)[:, 2:] - 2 * self.impact * each[:, 0, 2:] + self.impact**2 * each[:, :1, 0]
            for each in (self._item_covariance, self._fit.item_covariance)
        )
        return own + (estimate + shortfall - own) * ratio, after + np.maximum(variance - before, 0) * ratio**2

    def ability(self) -> tuple[Array, Array, Array, Array]:
        """By comparison: the mean difference in reference SDs, the log spread ratio, and their SEs."""
        spread, count = self.values[self.index.spread], len(self.impact)
        difference = self.impact * np.exp(-spread[0])
        weights = np.zeros((len(self._distance.root), 2 * count))
        weights[self._distance.first_shift :, np.flatnonzero(self.scaled)] = np.exp(-spread[0]) * np.eye(
            self.scaled.sum()
        )
        weights[self.index.spread[0], :count] = -difference
        weights[self.index.spread[1:], count:] = np.eye(count)
        se = self._se(weights, np.zeros((self.dif.size, 2 * count)))
        return difference, spread[1:], se[:count], se[count:]

    def sum_se(self, weights: Array) -> Array:
        """(comparisons,) the SE of each comparison's weighted sum of free effects."""
        count = len(self.impact)
        on_dif = (weights[:, :, None] * np.eye(count)).reshape(-1, count)
        return self._se(np.zeros((len(self._distance.root), count)), on_dif)

    def _se(self, on_free: Array, on_dif: Array) -> Array:
        """SEs of linear combinations, one per column, of the always free parameters and the DIF."""
        if self._pulls.shape[1] > 1:
            free, dif = self._restriction.step(self._free_deviations, self._pulls[:, 1:])
            return np.linalg.norm(on_free.T @ free + on_dif.T @ dif, axis=1)
        whitened = self._distance.whiten(on_free)
        free, dif = self._restriction.step(whitened, on_dif - self._distance.coupling.T @ whitened)
        return np.sqrt(np.maximum((on_free * free).sum(axis=0) + (on_dif * dif).sum(axis=0), 0))


def _is_near(likelihood: Likelihood, fit: Fit, values: Array) -> bool:
    moved = (values - fit.values)[likelihood.index.location] / likelihood.unit[:, None]
    room, most = 1, NEAR_MOST if likelihood.sample.design is None else NEAR_MOST_UNDER_DESIGN
    if _is_large(likelihood) and likelihood.sample.design is None:
        answers = likelihood.item_counts.frequency.sum(axis=1, keepdims=True)
        room, moved = ROOM_IN_LARGE_MODELS, moved * np.sqrt(np.minimum(answers / answers.mean(), 1))
    return np.mean(moved**2) <= (NEAR_RMS * room) ** 2 and np.abs(moved).max() <= most * room


def _is_large(likelihood: Likelihood) -> bool:
    return likelihood.index.n_live >= LARGE_MODEL


def _start(index: Parameters, fit: Fit, anchors: Array) -> tuple[Array, Array]:
    """The values and the impact when each anchor moves, by the least distance, onto the anchors' line."""
    values, width = fit.values.copy(), anchors.shape[1]
    slope, shift = values[index.slope], values[index.shift]
    impact = rough_impact(slope, shift, anchors)
    # From an item's slope, intercept and shifts to its held effects.
    contrasts = anchors[:, :, None] * np.column_stack([-impact, np.zeros(width), np.eye(width)])
    leverage = fit.item_covariance @ contrasts.mT
    weights = np.linalg.inv(contrasts @ leverage + ~anchors[:, :, None] * np.eye(width)) * anchors[:, :, None]
    normal = np.einsum("j,jgh->gh", slope**2, weights) + np.diag(~anchors.any(axis=0))
    impact = np.linalg.solve(normal, np.einsum("j,jgh,jh->g", slope, weights, shift))
    dif = shift - np.outer(slope, impact)
    values[index.item[:, : 2 + width]] -= (leverage @ weights @ dif[:, :, None])[:, :, 0]
    values[index.shift[anchors]] = np.outer(values[index.slope], impact)[anchors]
    return values, impact
