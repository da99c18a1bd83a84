"""Maximum likelihood with each anchor's shift held at slope × impact. No anchors give the saturated fit."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from scipy.linalg import cho_solve

from difpipe.core.arrays import Array
from difpipe.models.algebra import cholesky
from difpipe.models.estimation.ascent import Ascent, Preconditioner
from difpipe.models.likelihood import Likelihood
from difpipe.models.parameters import SLOPE
from difpipe.models.quadrature.population import shape_information

Closeness = Literal["rough", "telling", "usual", "fine"]
# Squared distances from the maximum, in SEs over all parameters. A telling fit serves for tests of misfit.
SHORT_OF = {"rough": 1.0, "telling": 0.1}

NEWTON_REACH = 2e-3  # From this near, in logits, the caller's Newton step ends the search.
RIDGE_TOLERANCE = 0.01  # Along a ridge the last tenth of an SE is slow, and the Newton step takes it.
PRECISE_ENOUGH = 100_000  # People. With more, the search stops as many logits short as it does with these.
STALE, STALE_ON_RIDGE = 0.8, 0.25  # The moves that outdate the curvature. A ridge bends.
STALE_GUIDE = 0.04  # A huge sample's ridges are narrow, and its guide is cheap.
SPREAD_INFORMATION = 1.6  # A person's, on log σ: 2 × reliability², for a reliability of .9.


@dataclass(frozen=True)
class Maximum:
    """`values` and `gradient` are (parameters,), and `impact` is (comparisons,).

    `gradient` is that of the saturated model, so it is not zero at the anchors. One Newton step is left.
    `log_likelihood` is without the priors.
    """

    values: Array
    impact: Array
    gradient: Array
    log_likelihood: float
    converged: bool


class _Anchored:
    """A point is the parameter vector, in which anchors' shifts are ignored, followed by the impact."""

    def __init__(self, likelihood: Likelihood, anchors: Array, guide: Array | None) -> None:
        self.likelihood, self.index, self.anchors, self.guide = likelihood, likelihood.index, anchors, guide
        self.guides_itself = likelihood.has_ridges and not anchors.any() and likelihood.is_huge
        self.last_total, self.last_gradient = 0.0, np.zeros(self.index.size)

    def split(self, point: Array) -> tuple[Array, Array]:
        values, impact = point[: self.index.size].copy(), point[self.index.size :]
        values[self.index.shift[self.anchors]] = np.outer(values[self.index.slope], impact)[self.anchors]
        return values, impact

    def evaluate(self, point: Array) -> tuple[float, Array]:
        index, (values, impact) = self.index, self.split(point)
        self.last_total, self.last_gradient = self.likelihood.evaluate(values)
        held = self.last_gradient[index.shift] * self.anchors
        gradient = np.concatenate([self.last_gradient, values[index.slope] @ held])
        gradient[index.shift] -= held
        gradient[index.slope] += held @ impact
        return self.last_total, gradient

    def regrid(self, point: Array) -> bool:
        return self.likelihood.adapt(self.split(point)[0])

    def precondition(self, point: Array) -> Preconditioner:
        """The guide serves until the search has moved far from its start."""
        guide, self.guide = self.guide, None
        if self.guides_itself:
            guide = self.likelihood.guide(self.split(point)[0])
        if guide is not None:
            with suppress(np.linalg.LinAlgError):  # Rounding can outweigh a vague prior.
                return partial(_guided_step, cholesky(guide))
        return self._expanded_em(point)

    def _expanded_em(self, point: Array) -> Preconditioner:
        """One step of parameter-expanded EM: the items' own step, plus that of ability's mean and spread."""
        index, likelihood, size = self.index, self.likelihood, self.index.size
        values, impact = self.split(point)
        slope, solve_items = values[index.slope], self._item_solver(values, impact)
        moments = (likelihood.x.T * likelihood.mass) @ likelihood.x
        free = np.column_stack([np.ones(len(slope)), ~self.anchors]) * slope[:, None]
        scaled = self.anchors.any(axis=0)
        rescales = likelihood.fixed[index.spread[0]]
        prior = likelihood.precision[index.spread] * np.r_[not rescales, np.ones(len(impact))]
        mean_step = np.linalg.inv(moments + np.eye(len(moments)))
        spread_step = np.linalg.inv(SPREAD_INFORMATION * moments + np.diag(prior + 1))
        shape_steps = self._shape_steps(values)

        def solve(gradient: Array) -> Array:
            step = solve_items(gradient)
            mean = mean_step @ ((gradient[index.location] * free).sum(0) + np.r_[0, gradient[size:] * scaled])
            step[index.location] += free * mean
            step[size:] += mean[1:] * scaled
            pull = gradient[index.spread]
            if rescales:
                pull[0] = gradient[index.slope] @ slope - gradient[size:] @ impact
            spread = spread_step @ pull
            if rescales:
                step[index.slope] += spread[0] * slope
                step[size:] -= spread[0] * impact
                spread[0] = 0
            step[index.spread] = spread
            step[index.population[1:]] = np.vecdot(shape_steps, gradient[index.population[1:]][:, None])
            return step

        return solve

    def _shape_steps(self, values: Array) -> Array:
        """(terms − 1, x, x) the inverse of the rough information on each further term of the population."""
        likelihood, places = self.likelihood, self.index.population
        answers = likelihood.item_counts.frequency.sum() / likelihood.mass.sum()
        each = shape_information(likelihood.x @ values[places].T, answers) * likelihood.mass
        prior = likelihood.precision[places[1:], None] * np.eye(places.shape[1])
        return np.linalg.inv((likelihood.x.T * each[:, None]) @ likelihood.x + prior)

    def _item_solver(self, values: Array, impact: Array) -> Preconditioner:
        """Solve the complete information: a block per item, bordered by the impact that anchors share."""
        index, anchors = self.index, self.anchors
        blocks = self.likelihood.curvature(values)
        n_items, width = index.item.shape
        comparisons = np.arange(len(impact))
        shifts = 2 + comparisons
        own = np.tile(np.eye(width), (n_items, 1, 1))
        own[:, shifts, shifts], own[:, shifts, SLOPE] = ~anchors, anchors * impact
        shared = np.zeros((n_items, width, len(impact)))
        shared[:, shifts, comparisons] = anchors * values[index.slope][:, None]
        inner, border = own.mT @ blocks @ own, own.mT @ blocks @ shared
        inner[:, shifts, shifts] += anchors
        inverses = np.linalg.inv(inner)
        reach = inverses @ border
        corner = (shared.mT @ blocks @ shared - border.mT @ reach).sum(axis=0)
        corner_inverse = np.linalg.inv(corner + np.diag(~anchors.any(axis=0)))

        def solve(gradient: Array) -> Array:
            step, items = np.zeros_like(gradient), gradient[index.item]
            step[index.size :] = corner_inverse @ (gradient[index.size :] - np.tensordot(items, reach, 2))
            step[index.item] = (inverses @ items[:, :, None])[:, :, 0] - reach @ step[index.size :]
            return step

        return solve


def _guided_step(factor: Array, gradient: Array) -> Array:
    step = np.zeros(len(gradient))
    step[: len(factor)] = cho_solve((factor, True), gradient[: len(factor)], check_finite=False)
    return step


class Maximiser:
    """`guide` is about the information of the live parameters, for a fit without anchors."""

    @np.errstate(all="ignore")
    def __init__(
        self, likelihood: Likelihood, values: Array, anchors: Array, impact: Array, guide: Array | None = None
    ) -> None:
        self._problem = problem = _Anchored(likelihood, anchors, guide)
        point = np.concatenate([values, impact])
        problem.regrid(point)
        stale, index = np.full(len(point), STALE), likelihood.index
        if likelihood.has_ridges:
            stale[index.extra] = stale[index.slope] = STALE_GUIDE if problem.guides_itself else STALE_ON_RIDGE
        self._ascent = Ascent(
            problem.evaluate, problem.precondition, problem.regrid, point, stale, not likelihood.has_ridges
        )

    @np.errstate(all="ignore")  # A step too far overflows, and is halved.
    def reach(self, closeness: Closeness = "usual") -> Maximum:
        """Asked again, it goes on from where it stopped."""
        problem, likelihood = self._problem, self._problem.likelihood
        # About 1e-4 logits, and never more than 3% of an SE.
        tolerance = float(np.clip(1e-9 * likelihood.mass.sum(), 1e-6, 1e-3))
        if closeness != "fine" and likelihood.has_ridges:
            tolerance = RIDGE_TOLERANCE * max(likelihood.mass.sum() / PRECISE_ENOUGH, 1)
        near = NEWTON_REACH if likelihood.in_logits and closeness != "fine" else 0.0
        converged = self._ascent.climb(max(tolerance, SHORT_OF.get(closeness, 0)), near)
        values, impact = problem.split(self._ascent.point)
        total = problem.last_total - likelihood.prior(values)[0]
        return Maximum(values, impact, problem.last_gradient, total, converged)
