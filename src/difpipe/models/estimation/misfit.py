"""Whether a fit leaves signs of guessing, of skewed ability, or of people who answer at random.

Each is a score test, from one pass over the people, so that data without such signs cost little more.
The other parameters are only partly allowed to move, which errs towards the simpler model.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from difpipe.core.arrays import Array
from difpipe.models.items.guessing import USUAL_ASYMPTOTE, guessable
from difpipe.models.likelihood import Likelihood
from difpipe.models.parameters import Parameters
from difpipe.models.quadrature.plain import PlainPosterior
from difpipe.models.quadrature.population import FLEXIBLE_TERMS, SKEW, SPREAD, Population, random_scores

GUESSING_Z, SKEW_LEVEL, RANDOM_GAIN = 2.0, 0.001, 7.0
# However many the people, less than this changes no result: of the usual asymptote, and in κ.
LEAST_GUESSING, LEAST_SKEW = 0.05, 0.02
RANDOM_SHARES = 0.004, 0.012, 0.035
LUCKS = 0.0, -1.1  # Right half of the time, and a quarter of it.
TYPICAL_PATTERNS = 32


@dataclass(frozen=True)
class Misfit:
    guessing: bool
    shape: bool  # Ability is skewed, or some answer at random.


def find_misfit(likelihood: Likelihood, values: Array) -> Misfit:
    """`likelihood` has an item model and normal ability. Guessing is sought only in logistic items."""
    engine = likelihood.plain_engine()
    if engine is None or not engine.shares:
        return Misfit(False, False)
    rows = engine.rows
    engine.adapt(values)
    bend = _Bend(likelihood, values)
    signs = np.zeros((4 + len(LUCKS), len(rows) + 1), np.float32)
    for _, posteriors in engine.posteriors(values, rows.weight):
        for posterior in posteriors:
            assert isinstance(posterior, PlainPosterior)
            signs[:, posterior.chunk.rows] = [bend.scores(posterior), *_shape_signs(posterior)]
    guessing, skew, mean, spread, *odds = signs[:, :-1]
    weight = rows.weight * rows.share
    others = np.array([mean, spread], np.float64)
    guessing, skew = (_residual(each, others, weight) for each in (guessing, skew))

    def by_pattern(each: Array) -> Array:
        return np.bincount(rows.pattern, each, len(rows.x))

    pull, variance = guessing.sum(), guessing @ guessing
    is_guessed = pull > max(GUESSING_Z * np.sqrt(variance), LEAST_GUESSING * variance)
    pulls, information = by_pattern(skew) @ rows.x, (rows.x.T * by_pattern(skew**2)) @ rows.x
    covariance = information + LEAST_SKEW**2 * information @ information
    is_skewed = chdtrc(len(pulls), pulls @ np.linalg.lstsq(covariance, pulls)[0]) < SKEW_LEVEL
    # The log-likelihood that each group gains if some share of it answers at random.
    gains = [
        by_pattern(weight * np.log1p(share * (each - 1))) @ rows.x for each in odds for share in RANDOM_SHARES
    ]
    has_random = np.max(gains) * weight.sum() / (weight @ weight) > RANDOM_GAIN
    return Misfit(bool(is_guessed), bool(is_skewed or has_random))


def _residual(scores: Array, others: Array, weight: Array) -> Array:
    """Each row's weighted score, less its regression on the scores of parameters that are estimated."""
    weighted = others * weight
    return (scores - np.linalg.lstsq(weighted @ others.T, weighted @ scores)[0] @ others) * weight


def _shape_signs(posterior: PlainPosterior) -> Iterator[Array]:
    """(p, n) the scores for ability's skew, mean and spread, and the odds on answering at random."""
    terms, real = posterior.terms, posterior.nodes.dtype
    flexible = np.zeros((len(posterior.x), FLEXIBLE_TERMS))
    flexible[:, SPREAD] = posterior.x @ terms.population[SPREAD]
    scores = Population(flexible, terms.nodes).scores[:, :, :-1]
    mean = np.exp(-2 * flexible[:, [SPREAD]]) * terms.nodes
    tables = np.stack([scores[:, SKEW], mean, scores[:, SPREAD]], axis=1).astype(real)
    yield from (tables @ posterior.density).swapaxes(0, 1)
    span, fitted = terms.model.span[terms.columns.items], posterior.row_likelihood()
    for luck in LUCKS:
        at_random = (
            terms.columns.spread_out(luck, random_scores(luck, span)[0]).astype(real) @ posterior.marks
        )
        yield np.exp(np.minimum(at_random - fitted, 60))


class _Bend:
    """How an asymptote g bends an item's logit: b(η) = log(1 + g e^−η) − log(1 − g).

    The item's slope and its shifts can take up a line, so that is removed. A row's score is the posterior
    mean of Σ_j (y_j − P_j) b_j.
    """

    def __init__(self, likelihood: Likelihood, values: Array) -> None:
        model, index = likelihood.model, likelihood.index
        self.items = guessable(model.items, model.counts) & np.isnan(model.asymptotes(values[index.extra]))
        typical = np.argsort(-likelihood.mass)[:TYPICAL_PATTERNS]
        self.tilt = self._tilt(likelihood.x[typical], likelihood.mass[typical], index, values)

    @staticmethod
    def _tilt(x: Array, mass: Array, index: Parameters, values: Array) -> Array:
        """(items,) the regression of b on θ within the patterns, weighted by the item's information."""
        z, weights = np.polynomial.hermite_e.hermegauss(15)
        theta = np.exp(x @ values[index.spread])[:, None, None] * z
        predictor = (x @ values[index.location].T)[:, :, None] + values[index.slope, None] * theta
        right, bend = _bent(predictor)
        weights = right * (1 - right) * weights * mass[:, None, None]
        centred = _centred(theta, weights)
        return (weights * centred * bend).sum(axis=(0, 2)) / ((weights * centred**2).sum(axis=(0, 2)) + 1e-30)

    def scores(self, posterior: PlainPosterior) -> Array:
        """(p, n)"""
        terms, real = posterior.terms, posterior.nodes.dtype
        group = terms.columns.groups[-1]
        items = terms.columns.items[group.items]
        if not self.items[items].any():
            return np.zeros(posterior.weight.shape)
        right, bend = _bent(posterior.predictor(group))
        bend -= self.tilt[items, None].astype(real) * posterior.nodes
        prior = np.exp(posterior.population.log_weights).astype(real)[:, None]
        bend = _centred(bend, right * (1 - right) * prior) * self.items[items, None]
        table = np.zeros((len(bend), terms.columns.count, len(posterior.nodes)), real)
        terms.columns.fill(table, group, np.array([-right * bend, (1 - right) * bend]))
        return np.einsum("pqn,pqn->pn", table.mT @ posterior.marks, posterior.density)


def _bent(predictor: Array) -> tuple[Array, Array]:
    """P, and b up to a constant."""
    against = np.exp(-predictor.clip(-20, 20))
    return 1 / (1 + against), np.log(1 + USUAL_ASYMPTOTE * against)


def _centred(table: Array, weights: Array) -> Array:
    return table - (np.vecdot(table, weights) / (np.einsum("pjq->pj", weights) + 1e-30))[..., None]
