"""The linear MIMIC model of Chen et al.: y = intercept + shift'x + slope θ + error, by normal-theory ML.

With slopes a and residual variances ψ, the inverse covariance of any set of answered items is
diag(1/ψ) − v uu', where u = a/ψ and v = 1/(1 + a'u) is the posterior variance of θ. So booklets and gaps
need no matrix inverse.
"""

from dataclasses import dataclass

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.responses import Items, Responses
from difpipe.models.cases import Rows
from difpipe.models.engine import Engine
from difpipe.models.items.counts import ItemCounts
from difpipe.models.layout import split_blocks
from difpipe.models.measurement import FIXED_SD, Measurement
from difpipe.models.parameters import INTERCEPT, SLOPE, Parameters

ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class _Slice:
    """`answered` is (rows, items), or a single row of ones where there are no gaps."""

    items: Array
    rows: Array
    scores: Array
    answered: Array
    x: Array


class Linear(Measurement):
    """An item's extra parameter is log ψ."""

    def __init__(self, items: Items, counts: ItemCounts) -> None:
        super().__init__(items, counts)
        self.live, self.unit = np.ones((len(self.span), 1), dtype=bool), 0.5 * counts.moments[1]

    def set_start(self, index: Parameters, values: Array) -> None:
        mean, sd = self.counts.moments
        values[index.intercept] = mean
        values[index.slope] = 0.45 * sd * (self.span > 0)
        values[index.extra[:, 0]] = np.log(0.8 * sd**2)

    def set_prior(self, index: Parameters, centre: Array, sd: Array) -> None:
        sd[index.spread] = FIXED_SD

    def response(self, predictor: Array, extra: Array) -> tuple[Array, Array]:
        return predictor, np.ones_like(predictor)


class LinearEngine(Engine):
    def __init__(self, model: Measurement, responses: Responses, rows: Rows, index: Parameters) -> None:
        super().__init__(rows, index)
        self.slices = [
            _Slice(
                block.items,
                block.rows[part],
                block.scores[part],
                np.ones((1, len(block.items)), bool) if block.answered is None else block.answered[part],
                rows.x[rows.pattern[block.rows[part]]],
            )
            for block in split_blocks(responses, rows, model.counts)
            for part in (slice(k, k + ROWS_AT_ONCE) for k in range(0, len(block.rows), ROWS_AT_ONCE))
        ]
        self.item_sets = [part.items for part in self.slices]

    def _terms(self, values: Array, part: _Slice) -> tuple[Array, Array, Array, Array]:
        """a, ψ, and by row u and v."""
        a, psi = values[self.index.slope[part.items]], np.exp(values[self.index.extra[part.items, 0]])
        u = part.answered * (a / psi)
        return a, psi, u, 1 / (1 + u @ a)

    def _scores(self, values: Array, part: _Slice) -> tuple[Array, Array, Array, Array]:
        """By row: the log-likelihood, and the scores of the intercepts, slopes and log ψ."""
        a, psi, u, v = self._terms(values, part)
        residual = part.scores - part.x @ values[self.index.location[part.items]].T
        if len(part.answered) > 1:
            residual *= part.answered
        scaled = residual / psi
        theta = v * (scaled @ a)
        scaled -= theta[:, None] * u
        likelihood = -0.5 * (part.answered @ np.log(psi) - np.log(v) + np.vecdot(residual, scaled))
        shrunk = u * v[:, None]
        variance = scaled**2 * (psi / 2) - (part.answered - a * shrunk) / 2
        return likelihood, scaled, scaled * theta[:, None] - shrunk, variance

    def row_likelihood(self, values: Array) -> Array:
        likelihood = np.zeros(len(self.rows))
        for part in self.slices:
            likelihood[part.rows] = self._scores(values, part)[0]
        return likelihood

    def evaluate(self, values: Array, weights: Array) -> tuple[float, Array]:
        total, gradient = 0.0, np.zeros(self.index.size)
        for part in self.slices:
            weight = weights[part.rows]
            likelihood, intercept, slope, variance = self._scores(values, part)
            total += weight @ likelihood
            gradient[self.index.location[part.items]] += intercept.T @ (part.x * weight[:, None])
            gradient[self.index.slope[part.items]] += weight @ slope
            gradient[self.index.extra[part.items, 0]] += weight @ variance
        return total, gradient

    def row_parts(self, values: Array) -> Array:
        index, parts = self.index, self.index.empty_parts(len(self.rows))
        for part in self.slices:
            positions = index.intercept, index.slope, index.extra[:, 0]
            for position, scores in zip(positions, self._scores(values, part)[1:], strict=True):
                parts[np.ix_(part.rows, position[part.items])] = scores
        return parts

    @staticmethod
    def _roots(part: _Slice, weights: Array) -> tuple[Array, Array]:
        """Rows r whose r'r is the weighted x'x, as few as will do, and their answered items."""
        roots = part.x * np.sqrt(weights[part.rows])[:, None]
        if len(part.answered) == 1:
            roots = np.asarray(np.linalg.qr(roots, mode="r"))
        return roots, np.broadcast_to(part.answered, (len(roots), len(part.items)))

    def curvature(self, values: Array, weights: Array) -> Array:
        n_items, width = self.index.item.shape
        blocks = np.zeros((n_items, width, width))
        for part in self.slices:
            roots, answered = self._roots(part, weights)
            products = (roots[:, :, None] * roots[:, None, :]).reshape(len(roots), -1)
            blocks[part.items, INTERCEPT:-1, INTERCEPT:-1] += (answered.T @ products).reshape(
                -1, width - 2, width - 2
            )
        people = blocks[:, INTERCEPT, INTERCEPT].copy()
        blocks[:, SLOPE, SLOPE] = people
        blocks /= np.exp(values[self.index.extra])[:, :, None]
        blocks[:, -1, -1] = people / 2
        return blocks

    def add_information(self, values: Array, weights: Array, information: Array) -> None:
        """By Louis's identity. Scores are quadratic in θ, so two Hermite factors give their covariance."""
        for part in self.slices:
            a, psi, u, v = self._terms(values, part)
            _, e, slope_score, _ = self._scores(values, part)
            v, theta = v[:, None], (e @ a)[:, None]
            weight, x = weights[part.rows, None], part.x
            own = self.index.item[part.items]
            design = np.hstack([theta, x])
            precision = weight * part.answered / psi
            complete = np.zeros((*own.shape, own.shape[1]))
            complete[:, :-1, :-1] = np.tensordot(precision, design[:, :, None] * design[:, None, :], (0, 0))
            complete[:, SLOPE, SLOPE] += (precision * v).sum(axis=0)
            mixed = np.column_stack([(weight * slope_score).sum(axis=0), (weight * e).T @ x])
            complete[:, -1, :-1] = complete[:, :-1, -1] = mixed
            complete[:, -1, -1] = (weight * (e**2 + u**2 * v)).sum(axis=0) * psi / 2
            information[own[:, :, None], own[:, None, :]] += complete

            linear = np.dstack([u * theta - e, u[:, :, None] * x[:, None, :], psi * e * u])
            linear = linear.reshape(len(x), -1) * np.sqrt(weight * v)
            information[np.ix_(own.ravel(), own.ravel())] -= linear.T @ linear
            quadratic = np.hstack([-u, psi * u**2 / 2]) * v * np.sqrt(2 * weight)
            both = own[:, [SLOPE, -1]].T.ravel()
            information[np.ix_(both, both)] -= quadratic.T @ quadratic

    def add_usual_information(self, values: Array, weights: Array, information: Array) -> None:
        """The expected information, which is what lavaan reports."""
        location = self.index.location
        information[location[:, :, None], location[:, None, :]] += self.curvature(values, weights)[
            :, INTERCEPT:-1, INTERCEPT:-1
        ]
        for part in self.slices:
            _, psi, u, v = self._terms(values, part)
            roots, answered = self._roots(part, weights)
            u, v = np.broadcast_to(u, answered.shape), np.broadcast_to(v, len(roots))
            factor = ((u * np.sqrt(v)[:, None])[:, :, None] * roots[:, None, :]).reshape(len(roots), -1)
            means = location[part.items].ravel()
            information[np.ix_(means, means)] -= factor.T @ factor

            n, h = roots[:, 0] ** 2, u**2 * psi
            slopes = np.diag((n * (1 - v)) @ answered / psi) + (u.T * (n * v * (2 * v - 1))) @ u
            mixed = np.diag((n * v) @ u) - (u.T * (n * v**2)) @ h
            variances = (np.diag(n @ answered - 2 * (n * v) @ h) + (h.T * (n * v**2)) @ h) / 2
            both = np.concatenate([self.index.slope[part.items], self.index.extra[part.items, 0]])
            information[np.ix_(both, both)] += np.block([[slopes, mixed], [mixed.T, variances]])
