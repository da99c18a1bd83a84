"""Find the saturated maximum through ever richer models, and make the choices that `auto` leaves open."""

from typing import NamedTuple

import numpy as np

from difpipe.core.arrays import Array
from difpipe.models.estimation.anchored import Closeness, Maximiser, Maximum
from difpipe.models.estimation.misfit import find_misfit
from difpipe.models.likelihood import Likelihood
from difpipe.models.settings import WITH_GUESSING, FitSettings

THINNED_SHARE = 1 / 20
DOUBTFUL_ASYMPTOTE = 0.14


def from_start(likelihood: Likelihood, start: Array, guide: Array | None = None) -> Maximiser:
    anchors = np.zeros(likelihood.index.shift.shape, dtype=bool)
    return Maximiser(likelihood, start, anchors, np.zeros(anchors.shape[1]), guide)


def from_afar(likelihood: Likelihood, start: Array | None = None) -> Maximiser:
    """A large sample is first fitted on a few of its people."""
    if start is None:
        start = likelihood.start
        if likelihood.model.simpler is not None:
            simpler = likelihood.under(model=likelihood.model.simpler, ability="normal")
            start = _carried_over(simpler, from_afar(simpler).reach("rough"), likelihood)
    # An item that is constant among the few would send the linear model's residual variance to zero.
    if likelihood.in_logits and (thinned := likelihood.thinned(THINNED_SHARE)):
        first = from_start(thinned, start).reach("rough")
        start = first.values if first.converged else start
    return from_start(likelihood, start)


class Maximised(NamedTuple):
    likelihood: Likelihood
    maximum: Maximum


def search(likelihood: Likelihood, asked: FitSettings, closeness: Closeness = "usual") -> Maximised:
    """From the likelihood of `asked.simplest`, the model that the data call for, at its maximum."""
    if not asked.chooses_model:
        return Maximised(likelihood, from_afar(likelihood).reach(closeness))

    def enrich(simpler: Maximised, **choices: str) -> Maximised:
        richer = simpler.likelihood.under(**choices)
        return Maximised(richer, from_afar(richer, _carried_over(*simpler, richer)).reach(closeness))

    likelihood = likelihood.under(ability="normal")
    maximiser = from_afar(likelihood)
    best = logistic = Maximised(likelihood, maximiser.reach("rough" if closeness == "rough" else "telling"))
    misfit = find_misfit(likelihood, logistic.maximum.values)
    if misfit.guessing:
        best = _likelier(logistic, enrich(logistic, model=WITH_GUESSING))
        if best is not logistic and asked.chooses_ability:
            misfit = find_misfit(best.likelihood, best.maximum.values)
    guessed = best is not logistic
    if not guessed and logistic.maximum.converged:
        best = Maximised(likelihood, maximiser.reach(closeness))
    if asked.ability != "flexible" and not (asked.chooses_ability and misfit.shape):
        return best
    flexible = enrich(best, ability="flexible")
    # Skew can pass for guessing, and the asymptotes then fall once it is in the model.
    if guessed and _median_asymptote(flexible) < DOUBTFUL_ASYMPTOTE:
        flexible = _likelier(enrich(logistic, ability="flexible"), flexible)
    # Among items that nearly repeat each other, a flexible ability can turn into their common score.
    is_sound = flexible.maximum.converged and _at_ceiling(flexible) <= _at_ceiling(best)
    return flexible if is_sound or not asked.chooses_ability else best


def _likelier(simpler: Maximised, richer: Maximised) -> Maximised:
    """The asymptotes' prior holds them above 0, so without guessing they make the data less likely."""
    return richer if richer.maximum.log_likelihood > simpler.maximum.log_likelihood else simpler


def _median_asymptote(fitted: Maximised) -> float:
    likelihood, maximum = fitted
    return float(np.nanmedian(likelihood.model.asymptotes(maximum.values[likelihood.index.extra])))


def _at_ceiling(fitted: Maximised) -> int:
    return int(fitted.likelihood.at_ceiling(fitted.maximum.values).sum())


def _carried_over(simpler: Likelihood, maximum: Maximum, richer: Likelihood) -> Array:
    """A start for the richer model."""
    values, index = richer.start.copy(), richer.index
    if maximum.converged:
        values[index.spread] = maximum.values[simpler.index.spread]
        values[index.item] = maximum.values[simpler.index.item]
        if type(richer.model) is not type(simpler.model):
            richer.model.refine_start(index, values)
    return values
