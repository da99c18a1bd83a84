"""Fit the saturated model once, for every anchor strategy to use."""

from dataclasses import dataclass, field

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.degrees import credible
from difpipe.core.sample import Sample
from difpipe.core.tables import Status
from difpipe.models.algebra import profile_out, solve_profiled
from difpipe.models.estimation.anchored import Maximum, maximise
from difpipe.models.estimation.distance import Distance
from difpipe.models.estimation.restriction import Restriction
from difpipe.models.information.sandwich import score_deviations
from difpipe.models.likelihood import STEEPEST_SLOPE, Likelihood
from difpipe.models.parameters import SLOPE
from difpipe.models.saturated import SaturatedFit, rough_impact
from difpipe.models.settings import FitSettings

FEWEST_ITEMS = 3
LONGEST_LAST_STEP = 0.1  # A longer one runs along a ridge, where the likelihood is not quadratic.
THINNED_SHARE = 1 / 20
MOST_PARAMETERS = 15_000  # Their information takes 1.8 GB.
FLATTEST_SLOPE = 0.15  # In logits per SD of ability, over the item's whole range.
WIDEST_SE = 5.0  # In logits. Beyond it the prior, not the data, gives the shift.


@dataclass(frozen=True)
class Fit:
    """`status`, `n_reference`, `n_focal`, `df` and `design_effects` are (items, comparisons).

    A design effect is the design-based over the model-based variance, testing against all other items.
    `item_covariance` is that of Parameters, and `profiled` is what `saturated.information` lacks of the
    whole. Where the model could not be fitted, these three are empty, `saturated` is None and `problem`
    says why.
    """

    values: Array
    status: Array
    n_reference: Array
    n_focal: Array
    df: Array
    saturated: SaturatedFit | None = None
    design_effects: Array = field(default_factory=lambda: np.empty(0))
    item_covariance: Array = field(default_factory=lambda: np.empty(0))
    profiled: Array = field(default_factory=lambda: np.empty(0))
    problem: str = ""


def fit_model(sample: Sample, settings: FitSettings) -> Fit:
    return fit_likelihood(Likelihood(sample, settings))


def maximise_saturated(likelihood: Likelihood, rough: bool = False) -> Maximum:
    anchors = np.zeros(likelihood.index.shift.shape, dtype=bool)
    start, impact = likelihood.start, np.zeros(anchors.shape[1])
    # An item that is constant among the few would send the linear model's residual variance to zero.
    if likelihood.settings.model != "linear" and (thinned := likelihood.thinned(THINNED_SHARE)):
        first = maximise(thinned, start, anchors, impact, rough=True)
        start = first.values if first.converged else start
    return maximise(likelihood, start, anchors, impact, rough)


def fit_likelihood(likelihood: Likelihood) -> Fit:
    census, index, status = likelihood.census, likelihood.index, likelihood.status
    df = likelihood.degrees_of_freedom()

    def failed(values: Array, why: Status, problem: str) -> Fit:
        marked = np.where(status == Status.OK.value, why.value, status)
        return Fit(values, marked, census.n_reference, census.n_focal, df, problem=problem)

    if np.count_nonzero(census.span) < FEWEST_ITEMS:
        return failed(likelihood.start, Status.NOT_IDENTIFIED, f"fewer than {FEWEST_ITEMS} items vary")
    if not (status == Status.OK.value).any():
        return failed(likelihood.start, Status.NOT_IDENTIFIED, "no item has enough people in both groups")
    if index.n_live > MOST_PARAMETERS:
        problem = f"it has {index.n_live:,} parameters, and the limit is {MOST_PARAMETERS:,}"
        return failed(likelihood.start, Status.NOT_IDENTIFIED, problem)
    maximum = maximise_saturated(likelihood)
    if not maximum.converged:
        return failed(maximum.values, Status.NOT_CONVERGED, "the fit did not converge")
    try:
        return _summarise(likelihood, maximum, df)
    except np.linalg.LinAlgError:
        return failed(maximum.values, Status.NOT_IDENTIFIED, "the data do not determine its parameters")


def standard_slopes(likelihood: Likelihood, values: Array) -> Array:
    """(items,) slopes in about logits per SD of the reference group's ability."""
    return values[likelihood.index.slope] * np.exp(values[likelihood.index.spread[0]]) / likelihood.unit


def sound_slopes(likelihood: Likelihood, values: Array) -> Array:
    """(items,) whether a slope is neither negative, near zero, nor at its ceiling."""
    slopes = standard_slopes(likelihood, values)
    span = 1 if likelihood.settings.model == "linear" else likelihood.census.span
    return (slopes * span >= FLATTEST_SLOPE) & (slopes < STEEPEST_SLOPE)


def _summarise(likelihood: Likelihood, maximum: Maximum, df: Array) -> Fit:
    index, census, values = likelihood.index, likelihood.census, maximum.values.copy()
    full = likelihood.information(values)
    slope, shift = values[index.slope], values[index.shift]
    own = index.item_covariance(full)
    precise = own.diagonal(0, 1, 2)[:, 2:] < (WIDEST_SE * likelihood.unit[:, None]) ** 2
    estimable = (likelihood.status == Status.OK.value) & precise & (df >= 1)
    operational = ~likelihood.sample.responses.items.field_test
    # An item answered with no other keeps its starting slope, which looks sound.
    scales = sound_slopes(likelihood, values) & (own[:, SLOPE, SLOPE] < (WIDEST_SE * likelihood.unit) ** 2)
    anchorable = estimable & (operational & scales)[:, None]
    anchorable &= anchorable.sum(axis=0) > 1
    each = credible(_design_effects(likelihood, values, full, anchorable), 1.0, df)
    design_effect = np.array(
        [e[ok].mean() if ok.any() else 1.0 for e, ok in zip(each.T, anchorable.T, strict=True)]
    )
    profiled, left = profile_out(full, index.slope[0])
    fit = SaturatedFit(slope, shift, left, estimable, anchorable, design_effect)
    del full  # The largest array of a fit.
    # The last Newton step. The covariance raises unless the point is a true maximum.
    step = solve_profiled(profiled, fit.covariance, maximum.gradient[: index.n_live])
    if np.abs(step).max() < LONGEST_LAST_STEP:
        values[: index.n_live] += step
        slope[:], shift[:] = values[index.slope], values[index.shift]
    lost = (likelihood.status == Status.OK.value) & ~(estimable & anchorable.any(axis=0))
    status = np.where(lost, Status.NOT_IDENTIFIED.value, likelihood.status)
    return Fit(values, status, census.n_reference, census.n_focal, df, fit, each, own, profiled)


def _design_effects(likelihood: Likelihood, values: Array, information: Array, anchorable: Array) -> Array:
    if likelihood.sample.design is None:
        return np.ones(anchorable.shape)
    slope = values[likelihood.index.slope]
    impact = rough_impact(slope, values[likelihood.index.shift], anchorable)
    distance = Distance(information, slope, impact, anchorable)
    pulls = distance.project(score_deviations(likelihood, likelihood.sample.design, values))[1]
    freed = Restriction(distance, anchorable).release(pulls)
    return (freed.estimates**2).sum(axis=2) / freed.variance
