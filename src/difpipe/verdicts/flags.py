"""The one list that a team acts on: a verdict for each item and comparison."""

from collections.abc import Iterable
from enum import StrEnum

import numpy as np
import pandas as pd

from difpipe.core.classes import NO_CLASS
from difpipe.core.rules import BY_PROBABILITY, ETS, ClassRules, ReviewRule
from difpipe.core.tables import ROW_KEY, Status
from difpipe.verdicts.evidence import gather, on_outside_score
from difpipe.verdicts.explanation import explain
from difpipe.verdicts.omitted import MOST, Omitted, explains

HEADLINE_ORDER = ("sparse", "dftd", "dsp", "sp", "constant")
MOST_DOUBT = 0.05  # The probability of class C that a clear row may have.
COULD_NOT_RUN = [Status.TOO_FEW, Status.INFINITE, Status.NO_OVERLAP]
EXPECTED = ["expected_effect", "expected_low", "expected_high"]
UNSUPPORTED = 0.25  # The share of MH's effect that the model's total effect may lack.
COLUMNS = [
    *ROW_KEY,
    *("role", "verdict", "probability", *EXPECTED, "favours"),
    *("mh_class", "mimic_class", "mimic_method", "explanation"),
    *("n_reference", "n_focal", "score_difference", "expected_score_difference", "scale"),
    *("mh_effect", "mh_se", "mh_margin", "mimic_effect", "mimic_se", "mimic_margin"),
    *("uniform", "uniform_probability", "nonuniform", "nonuniform_probability", "holds_adjusted"),
    *("omitted_variable", "omitted_bias", "explained_away", "under_variable", "under_focal"),
]


class Verdict(StrEnum):
    REVIEW = "review"
    CLEAR = "clear"
    INCONCLUSIVE = "inconclusive"
    NOT_ANALYSED = "not_analysed"


def headline_method(methods: Iterable[str]) -> str:
    """The MIMIC method that speaks in the verdict. It is empty if none took all variables together."""
    run = set(methods)
    return next((method for method in HEADLINE_ORDER if method in run), "")


def flag_items(
    mh: pd.DataFrame,
    mimic: pd.DataFrame | None,
    slopes: pd.DataFrame | None,
    associations: pd.DataFrame,
    field_test: Iterable[str] = (),
    classes: ClassRules = ETS,
    rule: ReviewRule = BY_PROBABILITY,
) -> pd.DataFrame:
    """The `flags` table, from the `mh` table and the headline method's `mimic` table, the list first."""
    rows = gather(mh, mimic, slopes, classes)
    rows["role"] = np.where(rows["item"].isin(list(field_test)), "field_test", "operational")
    rows["moderate"] = rows["scale"].map(classes.moderate)
    for method in ("mh", "mimic"):
        rows[f"{method}_lists"] = rule.lists(method, rows[f"{method}_class"], rows[f"{method}_probability"])
    slope_class = pd.Series(np.where(rows["slopes_flagged"], "B", "A"))
    rows["nonuniform"] = rule.lists("slopes", slope_class, rows["slopes_probability"])
    _trace_disputes(rows, associations)
    rows["unsupported"] &= rule.by == "probability" and "mimic" in rule.methods and not on_outside_score(mh)
    if rule.by == "probability":
        rows["mh_lists"] &= ~(rows["explained_away"] | rows["unsupported"])
    rows["uniform"] = rows["mh_lists"] | rows["mimic_lists"]
    _take_leading_method(rows, rule)
    rows["verdict"] = _verdicts(rows)
    rows["favours"] = _favoured(rows)
    rows["holds_adjusted"] = rows["mh_holds"] | rows["mimic_holds"] | rows["slopes_flagged"]
    for size in ("n_reference", "n_focal"):
        rows[size] = rows[f"mh_{size}"].fillna(rows[f"mimic_{size}"]).fillna(0).astype("int64")
    rows["explanation"] = pd.Series([explain(row) for row in rows.astype(object).itertuples()], dtype="str")
    rank = -rows["probability"].fillna(0).where(rows["verdict"] == Verdict.REVIEW)
    order = np.lexsort([-(rows["expected_effect"] / rows["moderate"]).abs().where(rank.notna()), rank])
    return rows[COLUMNS].iloc[order].reset_index(drop=True)


def _trace_disputes(rows: pd.DataFrame, associations: pd.DataFrame) -> None:
    """Where the methods disagree, add the variable that accounts for it, and the listed row that does."""
    classed = (rows["mh_class"] != NO_CLASS) & (rows["mimic_class"] != NO_CLASS)
    opposed = rows["mh_lists"] & (rows["mh_effect"] * rows["mimic_effect"] < 0)
    apart = (rows["mh_lists"] != rows["mimic_lists"]) | (rows["mh_flagged"] != rows["mimic_flagged"])
    rows["gap"] = (rows["mh_effect"] - rows["mimic_effect"]).where(classed & (apart | opposed))
    direct, gap = rows["mimic_effect"], rows["gap"].to_numpy()
    omitted = Omitted(rows, associations)
    terms = omitted.terms(direct.to_numpy(), gap)
    under = omitted.terms(direct.where(rows["mimic_lists"]).to_numpy(), gap)
    bias = under["omitted_bias"]
    explained = (rows["mh_lists"] | rows["mh_flagged"]) & ~rows["mimic_lists"] & ~rows["nonuniform"]
    explained &= explains(bias, rows["gap"], rows["moderate"]) & (bias / rows["mh_effect"] >= MOST)
    rows["explained_away"] = explained
    # Guessing, skew and random responders bias a match on the total. MH then shows what no variable has.
    total = direct + omitted.total(direct.to_numpy())
    missing = (rows["mh_effect"] - total) * np.sign(rows["mh_effect"])
    rows["unsupported"] = classed & rows["mh_lists"] & ~rows["mimic_lists"] & ~explained
    rows["unsupported"] &= (missing > UNSUPPORTED * rows["mh_effect"].abs()) & (missing > rows["mimic_se"])
    rows["under_variable"] = under["omitted_variable"].where(explained, "")
    rows["under_focal"] = under["omitted_focal"].where(explained, "")
    for name in ("omitted_variable", "omitted_bias"):
        rows[name] = terms[name].mask(explained, under[name])


def _take_leading_method(rows: pd.DataFrame, rule: ReviewRule) -> None:
    """A row's figures come from a method that lists it, and then from the one that is surer of an effect.

    What is left of an explained row is its direct effect, which is MIMIC's.
    """
    mh, mimic = (
        (rows[f"{name}_probability"] + 2 * (name in rule.methods) + 4 * rows[f"{name}_lists"]).fillna(-1)
        for name in ("mh", "mimic")
    )
    by_mimic = (mimic > mh) | (rows["explained_away"] & ~rows["mh_lists"]) | rows["unsupported"]
    for name in ("probability", "effect", "score_difference", *EXPECTED):
        rows[name] = rows[f"mh_{name}"].mask(by_mimic, rows[f"mimic_{name}"])
    rows["uniform_probability"] = rows["probability"]
    rows["nonuniform_probability"] = rows["slopes_probability"]
    if "slopes" in rule.methods:
        rows["probability"] = np.fmax(rows["probability"], rows["slopes_probability"])
    # Score points are about in proportion to the effect, but an estimate near zero does not show the rate.
    part = (rows["expected_effect"] / rows["effect"]).mask(np.isinf(rows["effect"]), 1.0)
    sound = rows["effect"].abs() >= rows["moderate"] / 2
    rows["expected_score_difference"] = (part * rows["score_difference"]).where(sound)


def _verdicts(rows: pd.DataFrame) -> pd.Series:
    has_mh, has_mimic = rows["mh_class"] != NO_CLASS, rows["mimic_class"] != NO_CLASS
    inside = (rows["mh_inside"] | ~has_mh) & (rows["mimic_inside"] | ~has_mimic)
    doubt = rows["mh_status"].isin(COULD_NOT_RUN) | (rows["mimic_status"] == Status.NOT_CONVERGED)
    doubt |= rows[["mh_flagged", "mimic_flagged", "slopes_flagged", "explained_away"]].any(axis=1)
    doubt |= (rows[["mh_probability_c", "mimic_probability_c"]] > MOST_DOUBT).any(axis=1)
    # Under a rule that does not list it, a probable effect is still no clear one.
    probabilities = rows[["mh_probability", "mimic_probability", "slopes_probability"]]
    doubt |= (probabilities > BY_PROBABILITY.probability).any(axis=1)
    verdicts = np.select(
        [rows["uniform"] | rows["nonuniform"], ~has_mh & ~has_mimic, inside & ~doubt],
        [Verdict.REVIEW.value, Verdict.NOT_ANALYSED.value, Verdict.CLEAR.value],
        Verdict.INCONCLUSIVE.value,
    )
    return pd.Series(verdicts, dtype="str")


def _favoured(rows: pd.DataFrame) -> pd.Series:
    """No group is named where there is no sign of a uniform effect, or where two point opposite ways."""
    signs = pd.DataFrame(
        {
            name: rows[f"{name}_expected_effect"]
            .where(rows[f"{name}_lists"], rows[f"{name}_effect"])
            .where(rows[f"{name}_lists"] | (rows[f"{name}_flagged"] & (rows["verdict"] != Verdict.REVIEW)))
            for name in ("mh", "mimic")
        }
    )
    favoured = np.select(
        [signs.max(axis=1) < 0, signs.min(axis=1) > 0], [rows["reference"], rows["focal"]], ""
    )
    return pd.Series(favoured, dtype="str")
