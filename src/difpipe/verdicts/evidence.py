"""Each method's evidence on an item and comparison, side by side, with what it says of the true effect."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from difpipe.core.arrays import Array
from difpipe.core.classes import ALPHA, FLAGGED, NO_CLASS, two_sided_p
from difpipe.core.rules import ClassRules
from difpipe.core.tables import COMPARISON_KEY, ROW_KEY, Status
from difpipe.core.true_effects import NONUNIFORM_PRIOR, TrueEffects
from difpipe.verdicts.scale import effect_and_se, margin, scales

# These come with their origin: the user's anchors set it, or its uncertainty is already in the SEs.
ORIGIN_KNOWN = ("constant", "sparse")
# In a small group the slope test has the tails of t: with guessing and 200 people, 1 z in 300 passes 3.5.
PEOPLE_PER_DF, FEWEST_DF = 15, 4
LUCKY_PART, MOST_LUCK = 0.4, 1.0  # Of the lead in log odds, and the most lead that counts.
POSTERIOR = ["probability", "probability_c", "expected_effect", "expected_low", "expected_high"]


def gather(
    mh: pd.DataFrame, mimic: pd.DataFrame | None, slopes: pd.DataFrame | None, classes: ClassRules
) -> pd.DataFrame:
    """Columns begin with `mh_`, `mimic_` or `slopes_`. Interactions have rows in MIMIC alone."""
    keys = pd.concat([mh[ROW_KEY], *([] if mimic is None else [mimic[ROW_KEY]])]).drop_duplicates()
    keys = keys.iloc[np.argsort(pd.factorize(keys["item"])[0], kind="stable")].reset_index(drop=True)
    method = "" if mimic is None else mimic["method"].iloc[0]
    sides = [
        _uniform(keys, mh, classes, on_outside_score(mh)).add_prefix("mh_"),
        _uniform(keys, mh[:0] if mimic is None else mimic, classes, method in ORIGIN_KNOWN).add_prefix(
            "mimic_"
        ),
    ]
    fewest = pd.concat(sides, axis=1).filter(regex="_n_(reference|focal)$").min(axis=1)
    sides.append(_nonuniform(keys, slopes, fewest, classes).add_prefix("slopes_"))
    rows = pd.concat([keys, *sides], axis=1).assign(mimic_method=method, scale=scales(keys))
    both = ["mh_probability", "mimic_probability"]
    rows[both] = _less_selection(rows[both].to_numpy())
    return rows


def _less_selection(probabilities: Array) -> Array:
    """The larger of two methods' (rows, 2) probabilities is partly luck, so it moves towards the smaller.

    The move is bounded, as methods that differ widely measure different effects. It grows with
    the probability, as the prior already keeps small ones low.
    """
    log_odds = logit(probabilities.clip(1e-12, 1 - 1e-12))
    lead = np.nan_to_num(log_odds - log_odds[:, ::-1]).clip(0, MOST_LUCK)
    return np.where(lead > 0, expit(log_odds - LUCKY_PART * lead * probabilities), probabilities)


def on_outside_score(mh: pd.DataFrame) -> bool:
    """An outside score sets MH's origin, so that all items can lean one way."""
    return not mh["in_total"].any()


def posterior(
    table: pd.DataFrame, polytomous: Array, classes: ClassRules, origin_known: bool
) -> pd.DataFrame:
    """The POSTERIOR columns, from each comparison's `effect`, `se`, `p` and `df`."""
    figures = np.full((len(POSTERIOR), len(table)), np.nan)
    for rows, effects in _by_comparison(table, polytomous, origin_known=origin_known):
        figures[:, rows] = [*effects.at_least(classes), *effects.expected()]
    return pd.DataFrame(figures.T, columns=POSTERIOR, index=table.index)


def _by_comparison(
    table: pd.DataFrame, polytomous: Array, **beliefs: Any
) -> Iterator[tuple[Array, TrueEffects]]:
    effect, se, p, df = table[["effect", "se", "p", "df"]].to_numpy(dtype=float).T
    for rows in table.groupby(COMPARISON_KEY, sort=False).indices.values():
        yield rows, TrueEffects(effect[rows], se[rows], p[rows], df[rows], polytomous[rows], **beliefs)


def _uniform(
    keys: pd.DataFrame, table: pd.DataFrame, classes: ClassRules, origin_known: bool
) -> pd.DataFrame:
    table = keys.merge(table, how="left", on=ROW_KEY, validate="one_to_one")
    effect, se = effect_and_se(table)
    evidence = table[[*COMPARISON_KEY, "n_reference", "n_focal", "score_difference", "p", "df"]].assign(
        effect=effect, se=se, margin=margin(table, se), status=table["status"].fillna("")
    )
    evidence["note"] = table["note"].fillna("")
    evidence["class"] = (
        table["dif_class"].fillna(NO_CLASS).mask(table["status"] == Status.NOT_CONVERGED, NO_CLASS)
    )
    # Figures that earn no class, such as the linear model's, must not earn one later by being pooled.
    evidence.loc[evidence["class"] == NO_CLASS, ["effect", "se", "margin", "score_difference"]] = np.nan
    evidence["flagged"] = evidence["class"].isin(FLAGGED)
    evidence["holds"] = evidence["flagged"] & (table["p_adjusted"] < ALPHA)
    scale = pd.Series(scales(keys))
    evidence["inside"] = (evidence["effect"].abs() + evidence["margin"] < scale.map(classes.large)) & (
        evidence["status"] == Status.OK
    )
    return evidence.join(posterior(evidence, (scale == "smd").to_numpy(), classes, origin_known))


def _nonuniform(
    keys: pd.DataFrame, slopes: pd.DataFrame | None, fewest: pd.Series, classes: ClassRules
) -> pd.DataFrame:
    """The effect is the slope difference's size in item SDs, whatever the item's type."""
    if slopes is None:
        return pd.DataFrame({"flagged": False, "log_ratio": np.nan, "probability": np.nan}, index=keys.index)
    table = keys.merge(slopes, how="left", on=ROW_KEY)
    effect = np.sign(table["log_slope_ratio"]) * table["size"]
    df = np.fmax(fewest / PEOPLE_PER_DF, FEWEST_DF)
    p = np.fmax(table["p"], two_sided_p(effect / table["size_se"], df))
    figures = table.assign(effect=effect, se=table["size_se"], p=p, df=df)
    probability = np.full(len(keys), np.nan)
    in_sds = np.ones(len(keys), dtype=bool)
    for rows, effects in _by_comparison(figures, in_sds, origin_known=True, prior=NONUNIFORM_PRIOR):
        probability[rows] = effects.at_least(classes)[0]
    return pd.DataFrame(
        {
            "flagged": table["sizeable"].eq(True),
            "log_ratio": table["log_slope_ratio"],
            "probability": probability,
        }
    )
