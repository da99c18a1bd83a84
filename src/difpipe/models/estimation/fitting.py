"""Fit the saturated model once, for every anchor strategy to use."""

from dataclasses import dataclass, field

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.sample import Sample
from difpipe.core.tables import Status
from difpipe.models.algebra import profile_out, solve_profiled
from difpipe.models.estimation.anchored import Maximum
from difpipe.models.estimation.distance import Distance
from difpipe.models.estimation.restriction import Restriction
from difpipe.models.estimation.search import from_afar, from_start, search
from difpipe.models.information.sandwich import design_effects, score_deviations
from difpipe.models.items.counts import ItemCounts
from difpipe.models.likelihood import STEEPEST_SLOPE, Likelihood
from difpipe.models.parameters import SLOPE
from difpipe.models.saturated import SaturatedFit, rough_impact
from difpipe.models.settings import FitSettings

FEWEST_ITEMS = 3
LONGEST_LAST_STEP = 0.1  # A longer one runs along a ridge, where the likelihood is not quadratic.
RIDGE_STEPS = 4  # Where a prior holds the ridges, it may be so many times as long.
MOST_PARAMETERS = 15_000  # Their information takes 1.8 GB.
FLATTEST_SLOPE = 0.15  # In logits per SD of ability, over the item's whole range.
SHOULDER_SLOPE = 0.3
WIDEST_SE = 5.0  # In logits. Beyond it the prior, not the data, gives the shift.


@dataclass(frozen=True)
class Fit:
    """`status`, `df` and `design_effects` are (items, comparisons).

    A design effect is the design-based over the model-based variance, testing against all other items.
    `item_covariance` is that of Parameters, and `profiled` is what `saturated.information` lacks of the
    whole. Where the model could not be fitted, these three are empty, `saturated` is None and `problem`
    says why.
    """

    values: Array
    status: Array
    counts: ItemCounts
    df: Array
    saturated: SaturatedFit | None = None
    design_effects: Array = field(default_factory=lambda: np.empty(0))
    item_covariance: Array = field(default_factory=lambda: np.empty(0))
    profiled: Array = field(default_factory=lambda: np.empty(0))
    problem: str = ""

    def information_at(self, places: Array) -> Array:
        """The information of the live parameters at these positions, given all the others."""
        assert self.saturated is not None
        rows, later = self.profiled[:, places], np.flatnonzero(places >= len(self.profiled))
        information, left = rows.T @ rows, places[later] - len(self.profiled)
        information[np.ix_(later, later)] += self.saturated.information[np.ix_(left, left)]
        return information


def fit_model(sample: Sample, settings: FitSettings) -> Fit:
    return choose_and_fit(Likelihood(sample, settings), settings)[1]


def choose_and_fit(likelihood: Likelihood, asked: FitSettings) -> tuple[Likelihood, Fit]:
    """The likelihood of the model that was fitted, whose settings leave no choice open, and its fit."""
    if problem := obstacle(likelihood):
        return likelihood, _failed(likelihood, likelihood.start, Status.NOT_IDENTIFIED, problem)
    likelihood, maximum = search(likelihood, asked)
    return likelihood, _conclude(likelihood, maximum)


def fit_likelihood(likelihood: Likelihood, start: Array | None = None, guide: Array | None = None) -> Fit:
    """A `start` is near the maximum, and a `guide` near the information there."""
    if problem := obstacle(likelihood):
        return _failed(likelihood, likelihood.start, Status.NOT_IDENTIFIED, problem)
    maximiser = from_afar(likelihood) if start is None else from_start(likelihood, start, guide)
    return _conclude(likelihood, maximiser.reach())


def obstacle(likelihood: Likelihood) -> str:
    """Why the model cannot be fitted, if that is plain beforehand."""
    if np.count_nonzero(likelihood.item_counts.span) < FEWEST_ITEMS:
        return f"fewer than {FEWEST_ITEMS} items vary"
    if not (likelihood.status == Status.OK.value).any():
        return "no item has enough people in both groups"
    # Asymptotes are left out of the count, so that the limit does not depend on what `auto` chooses.
    count = likelihood.index.n_live - np.count_nonzero(likelihood.index.live[likelihood.model.span == 1])
    if count > MOST_PARAMETERS:
        return f"it has {count:,} parameters, and the limit is {MOST_PARAMETERS:,}"
    return ""


def _conclude(likelihood: Likelihood, maximum: Maximum, is_fine: bool = False) -> Fit:
    if not maximum.converged:
        return _failed(likelihood, maximum.values, Status.NOT_CONVERGED, "the fit did not converge")
    if not is_fine and _may_be_on_shoulder(likelihood, maximum.values):
        closer = from_start(likelihood, maximum.values).reach("fine")
        maximum, is_fine = (closer, True) if closer.converged else (maximum, False)
    try:
        return _summarise(likelihood, maximum, likelihood.degrees_of_freedom())
    except np.linalg.LinAlgError:
        if likelihood.has_ridges and not is_fine:  # The search may have stopped on a ridge's shoulder.
            return _conclude(likelihood, from_start(likelihood, maximum.values).reach("fine"), is_fine=True)
        return _failed(
            likelihood, maximum.values, Status.NOT_IDENTIFIED, "the data do not determine its parameters"
        )


def _may_be_on_shoulder(likelihood: Likelihood, values: Array) -> bool:
    """An item that is answered near chance can look flat, with a steep and far likelier curve a way off."""
    guessed = ~np.isnan(likelihood.model.asymptotes(values[likelihood.index.extra]))
    return bool((np.abs(likelihood.standard_slopes(values)[guessed]) < SHOULDER_SLOPE).any())


def _failed(likelihood: Likelihood, values: Array, why: Status, problem: str) -> Fit:
    status = np.where(likelihood.status == Status.OK.value, why.value, likelihood.status)
    return Fit(values, status, likelihood.item_counts, likelihood.degrees_of_freedom(), problem=problem)


def sound_slopes(likelihood: Likelihood, values: Array) -> Array:
    """(items,) whether a slope is neither negative, near zero, nor at its ceiling."""
    slopes = likelihood.standard_slopes(values)
    span = likelihood.item_counts.span if likelihood.in_logits else 1
    return (slopes * span >= FLATTEST_SLOPE) & (slopes < STEEPEST_SLOPE)


def _summarise(likelihood: Likelihood, maximum: Maximum, df: Array) -> Fit:
    index, values = likelihood.index, maximum.values.copy()
    full = likelihood.information(values)
    slope, shift = values[index.slope], values[index.shift]
    own = index.item_covariance(full)
    precise = own.diagonal(0, 1, 2)[:, 2:] < (WIDEST_SE * likelihood.unit[:, None]) ** 2
    # A slope at its ceiling scales the item's shifts by an arbitrary amount.
    estimable = (
        (likelihood.status == Status.OK.value) & precise & (df >= 1) & ~likelihood.at_ceiling(values)[:, None]
    )
    operational = ~likelihood.sample.responses.items.field_test
    # An item answered with no other keeps its starting slope, which looks sound.
    scales = sound_slopes(likelihood, values) & (own[:, SLOPE, SLOPE] < (WIDEST_SE * likelihood.unit) ** 2)
    anchorable = estimable & (operational & scales)[:, None]
    anchorable &= anchorable.sum(axis=0) > 1
    each = design_effects(likelihood, _variance_ratios(likelihood, values, full, anchorable), df)
    design_effect = np.array(
        [e[ok].mean() if ok.any() else 1.0 for e, ok in zip(each.T, anchorable.T, strict=True)]
    )
    profiled, left = profile_out(full, index.slope[0])
    fit = SaturatedFit(slope, shift, left, estimable, anchorable, design_effect)
    del full  # The largest array of a fit.
    step = solve_profiled(profiled, left, maximum.gradient[: index.n_live])
    if np.abs(step).max() < LONGEST_LAST_STEP * (RIDGE_STEPS if likelihood.has_ridges else 1):
        values[: index.n_live] += step
        slope[:], shift[:] = values[index.slope], values[index.shift]
    lost = (likelihood.status == Status.OK.value) & ~(estimable & anchorable.any(axis=0))
    status = np.where(lost, Status.NOT_IDENTIFIED.value, likelihood.status)
    return Fit(values, status, likelihood.item_counts, df, fit, each, own, profiled)


def _variance_ratios(likelihood: Likelihood, values: Array, information: Array, anchorable: Array) -> Array:
    if likelihood.sample.design is None:
        return np.ones(anchorable.shape)
    slope = values[likelihood.index.slope]
    impact = rough_impact(slope, values[likelihood.index.shift], anchorable)
    distance = Distance(information, slope, impact, anchorable)
    pulls = distance.project(score_deviations(likelihood, likelihood.sample.design, values))[1]
    freed = Restriction(distance, anchorable).release(pulls)
    return (freed.estimates**2).sum(axis=2) / freed.variance
