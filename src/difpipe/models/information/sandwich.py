"""How much the gradient of a fit varies over repeated samples of a design."""

from dataclasses import replace

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.degrees import credible
from difpipe.core.design import Design
from difpipe.core.numbering import adder_for, renumber
from difpipe.models.likelihood import Likelihood

MOST_TOTAL_CELLS = 2**25


def score_deviations(likelihood: Likelihood, design: Design, values: Array) -> Array:
    """D (live parameters, draws), whose DD' is the design's covariance of the gradient.

    Estimates are linear in D's columns, so a replicate covariance is never inverted.
    """
    size, units = likelihood.index.n_live, design.unit_of
    if design.multipliers is not None:
        deviations = np.zeros((len(design.multipliers), size))
        for people, scores in likelihood.weighted_scores(values):
            present, totals = _totals(units[people], scores)
            deviations += replace(design, multipliers=design.multipliers[:, present]).deviations(totals)
        return deviations.T
    # Joining independent units into many thousands leaves the variance unbiased, and bounds the memory.
    count = min(design.n_units, MOST_TOTAL_CELLS // size)
    sums = np.zeros((count, size))
    for people, scores in likelihood.weighted_scores(values):
        present, totals = _totals(units[people] % count, scores)
        sums[present] += totals
    deviations = design.deviations(sums)
    if count <= 3 * size:
        return deviations.T
    variances, directions = np.linalg.eigh(deviations.T @ deviations)
    return directions * np.sqrt(np.maximum(variances, 0))


def design_effects(likelihood: Likelihood, ratios: Array, df: Array) -> Array:
    """(items, comparisons) from the `ratios` of the design's variances to the model's.

    Where a group answers at chance, its scores hardly vary although its effect is barely known. So with
    ridges, a ratio is at least 1, or its comparison's median if that is lower.
    """
    effects = credible_ratio(ratios, df)
    if not likelihood.has_ridges:
        return effects
    return np.maximum(effects, np.minimum(np.median(np.nan_to_num(effects, nan=1.0), axis=0), 1))


def _totals(units: Array, scores: Array) -> tuple[Array, Array]:
    """The units present, and the sums (those units, live parameters) of their rows' scores."""
    present, place = renumber(units)
    return present, adder_for(place, len(present), np.ones(len(units))) @ scores


def credible_ratio(ratio: Array, df: Array) -> Array:
    """A design-based over a model-based variance, r, as max(r, 1 − r).

    Where a group lies at an item's floor or ceiling, its scores hardly vary and the prior holds the estimate.
    The sandwich then tends to 0, as it lacks the prior's part of the variance. No design saves that much.
    """
    return credible(np.maximum(ratio, 1 - ratio), 1.0, df)
