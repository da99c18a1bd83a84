"""Each item's fitted parameters and its fit, to be held against an item bank.

They are on the scale where the whole sample's ability has the mean 0 and the SD 1, with each item's DIF
averaged over the groups. The fit is the root mean square deviation (RMSD) of the observed from the expected
score, as a share of the item's range: RMSD² = Σ_b n_b (observed_b − expected_b)² / Σ_b n_b. The bands b of
ability are half an SD wide, and each person is spread over them by their posterior.
"""

import numpy as np
import pandas as pd

from difpipe.core.arrays import Array
from difpipe.core.privacy import FEWEST
from difpipe.core.sample import Sample
from difpipe.core.tables import text_column
from difpipe.mimic_analysis.fits import Fits, LaidOut
from difpipe.models.likelihood import Likelihood
from difpipe.models.quadrature.plain import PlainPosterior
from difpipe.models.saturated import rough_impact

BANDS = np.linspace(-3, 3, 13)  # Their centres, in SDs.


def describe_items(sample: Sample, fits: Fits) -> pd.DataFrame:
    """The `item_parameters` table, from the fit with all variables."""
    items, fit = fits.items, fits.parts[0]
    n = np.zeros(len(items), dtype=np.int64)
    for booklet in sample.responses.booklets:
        n[booklet.items] += (booklet.scores() >= 0).sum(axis=0)
    figures, thresholds = np.full((4, len(items)), np.nan), np.full((len(items), 1), np.nan)
    if fit.saturated is not None and not fits.single:
        likelihood, saturated = LaidOut.of(sample).joint(fits.settings, fit), fit.saturated
        impact = rough_impact(saturated.slope, saturated.shift, saturated.anchorable)
        figures, thresholds = _figures(likelihood, fit.values, impact)
        figures[:, (likelihood.model.span == 0) | (n < FEWEST)] = np.nan
    slope, difficulty, guessing, rmsd = figures
    texts = [
        f"[{', '.join('null' if np.isnan(each) else f'{each:.3f}' for each in row[:top])}]"
        * bool(top > 1 and shown)
        for row, top, shown in zip(thresholds, items.max_score, ~np.isnan(difficulty), strict=True)
    ]
    return pd.DataFrame(
        {
            "item": text_column(items.names),
            "item_type": text_column(items.types),
            "model": text_column([fits.settings.model] * len(items)),
            "ability": text_column([fits.settings.ability] * len(items)),
            "slope": slope,
            "difficulty": difficulty,
            "guessing": guessing,
            "thresholds": text_column(texts),
            "rmsd": rmsd,
        }
    )


def _figures(likelihood: Likelihood, values: Array, impact: Array) -> tuple[Array, Array]:
    """The slope, difficulty, asymptote and RMSD (4, items), and the thresholds (items, scores above 0)."""
    index, model, x = likelihood.index, likelihood.model, likelihood.x
    shares = likelihood.mass / likelihood.mass.sum()
    means = (x - shares @ x)[:, 1:] @ impact
    sd = np.sqrt(shares @ (means**2 + np.exp(2 * x @ values[index.spread])))
    slope, intercept, extra = (
        values[index.slope] * sd,
        values[index.location] @ (shares @ x),
        values[index.extra],
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        difficulty = -intercept / slope if likelihood.in_logits else np.full(len(slope), np.nan)
        above_lowest = np.pad(
            model.thresholds(extra) / slope[:, None], ((0, 0), (0, 1)), constant_values=np.nan
        )
        place = (
            np.arange(likelihood.item_counts.frequency.shape[1] - 1) - likelihood.item_counts.lowest[:, None]
        )
        thresholds = np.take_along_axis(above_lowest, place.clip(-1, above_lowest.shape[1] - 1), axis=1)
        rmsd = _rmsd(likelihood, values, means, sd)
        return np.array([slope, difficulty, model.asymptotes(extra), rmsd]), thresholds + difficulty[:, None]


def _rmsd(likelihood: Likelihood, values: Array, means: Array, sd: float) -> Array:
    """`means` is each pattern's mean ability."""
    people, residuals = np.zeros((2, len(likelihood.model.span), len(BANDS)))
    if (engine := likelihood.plain_engine()) is not None:
        engine.adapt(values)
        for features, posteriors in engine.posteriors(values, engine.rows.weight * engine.rows.share):
            for posterior in posteriors:
                assert isinstance(posterior, PlainPosterior)
                ability = ((means[posterior.chunk.patterns, None] + posterior.nodes) / sd).clip(
                    BANDS[0], BANDS[-1]
                )
                # A node is shared between the two nearest bands.
                bands = np.maximum(1 - np.abs(ability[:, :, None] - BANDS) / (BANDS[1] - BANDS[0]), 0)
                for group, curves in posterior.curves:
                    counts, items = posterior.by_score(group), features.items[group.items]
                    answers = counts.sum(axis=0)
                    excess = counts - answers * np.exp(curves.log_probabilities)
                    points = np.tensordot(np.arange(len(counts), dtype=excess.dtype), excess, 1)
                    people[items] += np.tensordot(answers, bands, ((0, 2), (0, 1)))
                    residuals[items] += np.tensordot(points, bands, ((0, 2), (0, 1)))
    squares = (residuals**2 / np.maximum(people, 1e-3)).sum(axis=1)
    return np.sqrt(squares / people.sum(axis=1)) / likelihood.model.span
