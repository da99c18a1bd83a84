"""Non-uniform DIF: a score test that an item's slope is the same in both groups, given the other variables.

The alternative gives one item the slope a × exp(x'λ). One Newton step from the saturated fit estimates λ
together with the item's other parameters and with the distribution of ability. Only people whose groups
are all known take part.

The information is the mean of the observed information and the scores' outer product. Both estimate
Fisher's, and in a small group either alone is often far too small, which makes false slopes significant.
With many variables the observed information can even be negative in some direction, and there counts as 0.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from difpipe.core.arrays import Array
from difpipe.core.classes import ALPHA, adjust, two_sided_p
from difpipe.core.rules import ETS, ClassRules
from difpipe.core.sample import Sample
from difpipe.core.tables import Status, row_keys
from difpipe.mimic_analysis.fits import Fits, LaidOut
from difpipe.mimic_analysis.sizes import Scores
from difpipe.models.cases import usable
from difpipe.models.covariates import x_pairs
from difpipe.models.estimation.fitting import fit_likelihood, sound_slopes
from difpipe.models.information.features import Features
from difpipe.models.items.counts import count_items
from difpipe.models.likelihood import Likelihood
from difpipe.models.quadrature.engine import Quadrature
from difpipe.models.quadrature.share import StackPosterior
from difpipe.models.registry import MODELS

SMALLEST_LOG_RATIO, LARGEST_LOG_RATIO = 1e-6, 2.0  # One step is no guide to the size beyond the second.
RIDGE, HELD = (
    0.01,
    1e6,
)  # Precisions that hold the terms which an item lacks, and those which the model fixes.


def test_slopes(sample: Sample, fits: Fits, classes: ClassRules = ETS) -> pd.DataFrame:
    """`size` is the root mean square change in the focal group's expected score, in item SDs.

    `size_se` is the SE of λ on that scale, so that `size` with the sign of λ is about normal.
    """
    settings = replace(fits.settings, model=MODELS[fits.settings.model].with_free_slopes, spread="free")
    likelihood = LaidOut.of(sample).joint(settings, None if fits.single else fits.parts[0])
    fit = fits.parts[0] if fits.settings == settings and not fits.single else fit_likelihood(likelihood)
    ratio, se, size, size_se = np.full((4, *fit.status.shape), np.nan)
    if fit.saturated is not None and isinstance(likelihood.known, Quadrature):
        likelihood.adapt(fit.values)
        ratio, se = _one_step(likelihood, likelihood.known, fit.values)
        se *= np.sqrt(np.maximum(fit.design_effects, fit.saturated.design_effect))
        se[~(sound_slopes(likelihood, fit.values) & _varies_enough(likelihood))] = np.nan
        scores = Scores(likelihood, fit.values, fit.saturated.distance.impact, fit.saturated.rough_dif)
        bounded = np.clip(np.abs(np.nan_to_num(ratio)), SMALLEST_LOG_RATIO, LARGEST_LOG_RATIO)
        size = scores.crossing(np.copysign(bounded, ratio)) / likelihood.item_counts.moments[1][:, None]
        size_se = size * se / bounded
    status = fit.status
    if likelihood.summed:
        status = np.where(status == Status.OK.value, _status_of_known(likelihood), status)
    status = np.where((status == Status.OK.value) & np.isnan(se), Status.NOT_IDENTIFIED.value, status)
    ratio, se, size, size_se = np.where(status == Status.OK.value, (ratio, se, size, size_se), np.nan)
    p = two_sided_p(ratio / se, fit.df)
    adjusted = adjust(p)
    columns = {
        "log_slope_ratio": ratio,
        "se": se,
        "p": p,
        "p_adjusted": adjusted,
        "size": size,
        "size_se": size_se,
        "sizeable": (adjusted < ALPHA) & (size > classes.smd[0]),
        "status": status,
    }
    keys = row_keys(fits.items, likelihood.covariates.comparisons)
    return pd.DataFrame({**keys, **{name: values.ravel() for name, values in columns.items()}})


def _varies_enough(likelihood: Likelihood) -> Array:
    """(items,) whether the people who lack the commonest score outnumber the item's slopes and shifts."""
    frequency = likelihood.item_counts.frequency
    return frequency.sum(axis=1) - frequency.max(axis=1) > 2 * likelihood.x.shape[1]


def _status_of_known(likelihood: Likelihood) -> Array:
    """(items, comparisons) the status among the people who take part."""
    sample, covariates = likelihood.sample, likelihood.covariates
    known = likelihood.included & usable(sample.groups, keep_unknown=False)
    item_counts = count_items(sample.responses, sample.groups.codes, covariates, known * 1.0)
    return item_counts.status(likelihood.settings.min_group, covariates.parents)


def _block_informations(
    features: Features, posteriors: Iterator[StackPosterior], x: Array, mean: Array, place: Array
) -> Array:
    """One block's two informations (2, items, f, f, pairs of x).

    `place` is (items, f): each item's features among the block's. These are followed by ability's mean,
    which is the combination `mean` of them, and by one that is 0.
    """
    size, (first, second) = features.size, x_pairs(x.shape[1])[0]
    low, high = (pick(place[:, :, None], place[:, None, :]) for pick in (np.minimum, np.maximum))
    within, entry = np.unique((low * size + high)[high < size], return_inverse=True)
    sums = np.zeros((2, len(first), len(within) + size + 2))
    for posterior in posteriors:
        real, own_x = posterior.chunk.real, x[posterior.chunk.patterns]
        entries = np.zeros((2, len(own_x), sums.shape[2]), real)
        for kind, parts in zip(entries, (posterior.information, posterior.outer_product), strict=True):
            for part, blocks in parts(features):
                with_mean = blocks @ mean.astype(blocks.dtype)
                kind[part, :-2] = np.hstack([blocks.reshape(len(blocks), -1).take(within, axis=1), with_mean])
                kind[part, -2] = with_mean @ mean
        sums += (own_x[:, first] * own_x[:, second]).T.astype(real) @ entries
    where = np.where(high == size, len(within) + low, -1)
    where[high < size] = entry
    return sums.mT[:, where]


def _totals(likelihood: Likelihood, known: Quadrature, values: Array) -> tuple[Array, Array]:
    """The gradient (items, features, x), and the informations (2, items, features, features, x, x).

    An item's features are the population's terms, ability's mean, and its slope, intercept and extras.
    """
    index, x = likelihood.index, likelihood.x
    shared = len(index.population) + 1
    n_items, n_features = len(index.slope), shared + 2 + index.live.shape[1]
    (first, _), products = x_pairs(x.shape[1])
    information = np.zeros((2, n_items, n_features, n_features, len(first)))
    gradient = np.zeros((n_items, n_features, x.shape[1]))

    def blocks(engine: Quadrature) -> Iterator[tuple[Features, Iterator[StackPosterior], Array, Array]]:
        for features, posteriors in engine.posteriors(values, engine.rows.weight, "fine"):
            n_own = len(features.owner)
            # Each item's features, as rows of a block with one row added for the mean and one of zeros.
            place = np.full((len(features.items), n_features), features.size + 1)
            place[:, :shared] = np.arange(n_own, features.size + 1)
            place[features.owner, shared + features.basis] = np.arange(n_own)
            mean = np.zeros(features.size)
            mean[place[:, shared + 1]] = values[index.slope[features.items]]
            yield features, posteriors, mean, place

    # Ability's distribution rests on everyone, as those routed to an item are a biased sample.
    for features, posteriors, mean, place in blocks(known):
        pulls = np.sum([each.pattern_scores(features).T @ x[each.chunk.patterns] for each in posteriors], 0)
        pulls = np.vstack([pulls, mean @ pulls, np.zeros(x.shape[1])])[place]
        gradient[:, :shared] += pulls[0, :shared]
        gradient[features.items, shared:] += pulls[:, shared:]
    for engine, _ in likelihood.informing(values):
        assert isinstance(engine, Quadrature)
        for features, posteriors, mean, place in blocks(engine):
            own = _block_informations(features, posteriors, x, mean, place)
            information[:, :, :shared, :shared] += own[:, :1, :shared, :shared]
            own[:, :, :shared, :shared] = 0
            information[:, features.items] += own
    return gradient, information[..., products]


def _prior(likelihood: Likelihood, values: Array) -> Array:
    """(2, items, features, x) the gradient and precision of the priors on the features' coefficients."""
    index, n_terms = likelihood.index, len(likelihood.index.population)
    both = np.where(likelihood.fixed, 0, likelihood.prior(values)[1:])
    held = index.population[1:][likelihood.fixed[index.population[1:]]]
    both[1, held] = HELD
    laid_out = np.zeros((2, len(index.slope), n_terms + 3 + index.live.shape[1], len(index.spread)))
    laid_out[:, :, :n_terms] = both[:, None, index.population]
    laid_out[:, :, n_terms + 1, 0], laid_out[:, :, n_terms + 2] = (
        both[:, index.slope],
        both[:, index.location],
    )
    laid_out[:, :, n_terms + 3 :, 0] = both[:, index.extra]
    return laid_out


def _one_step(likelihood: Likelihood, model: Quadrature, values: Array) -> tuple[Array, Array]:
    """λ and its model-based SE, each (items, comparisons)."""
    gradient, information = _totals(likelihood, model, values)
    n_items, n_features, n_x = gradient.shape
    shared, (pull, precision) = len(likelihood.index.population) + 1, _prior(likelihood, values)
    gradient += pull
    free = np.ones((n_features, n_x), dtype=bool)
    free[shared + 2 :, 1:] = False
    kept = np.flatnonzero(free)
    matrices = information.swapaxes(3, 4).reshape(2, n_items, free.size, free.size)[..., kept[:, None], kept]
    observed, outer = matrices + (RIDGE + precision[:, free, None]) * np.eye(len(kept))
    # In the directions that both share, the outer product is 1 and the observed information is `sizes`.
    scales, axes = np.linalg.eigh(outer)
    whitener = axes / np.sqrt(np.maximum(scales, RIDGE))[:, None, :]
    sizes, directions = np.linalg.eigh(whitener.mT @ observed @ whitener)
    root = whitener @ directions / np.sqrt((np.maximum(sizes, 0) + 1) / 2)[:, None, :]
    tested = root[:, shared * n_x + 1 : (shared + 1) * n_x]
    step = np.vecdot(tested, gradient[:, free][:, None, :] @ root)
    slope = values[likelihood.index.slope][:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        return step / slope, np.linalg.norm(tested, axis=2) / np.abs(slope)
