"""The one list that a team acts on: a verdict for each item and comparison."""

from collections.abc import Iterable
from enum import StrEnum

import numpy as np
import pandas as pd

from difpipe.core.classes import ALPHA, FLAGGED, NO_CLASS
from difpipe.core.tables import ROW_KEY, Status
from difpipe.verdicts.explanation import explain
from difpipe.verdicts.omitted import MOST, explains, omitted_terms
from difpipe.verdicts.scale import LARGE, MODERATE, effect_and_se, margin, scales

HEADLINE_ORDER = ("sparse", "dftd", "dsp", "sp", "constant")
COLUMNS = [
    *ROW_KEY,
    *("mh_class", "mimic_class", "mimic_method", "verdict", "favours", "explanation"),
    *("n_reference", "n_focal", "score_difference", "scale"),
    *("mh_effect", "mh_se", "mh_margin", "mimic_effect", "mimic_se", "mimic_margin"),
    *("nonuniform", "holds_adjusted", "omitted_variable", "omitted_bias", "explained_away"),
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
    agreement: pd.DataFrame,
) -> pd.DataFrame:
    """The `flags` table, from the `mh` table and the headline method's `mimic` table."""
    rows = _gather(mh, mimic, slopes, agreement)
    rows["verdict"] = _verdicts(rows)
    rows["favours"] = _favoured(rows)
    rows["holds_adjusted"] = rows["mh_holds"] | rows["mimic_holds"] | rows["nonuniform"]

    classed = (rows["mh_class"] != NO_CLASS) & (rows["mimic_class"] != NO_CLASS)
    rows["disputed"] = classed & (rows["mh_flagged"] != rows["mimic_flagged"])
    rows["disputed"] |= classed & rows["mh_flagged"] & (rows["favours"] == "")
    rows["gap"] = (rows["mh_effect"] - rows["mimic_effect"]).where(rows["disputed"])
    terms = omitted_terms(rows, rows["mimic_effect"].to_numpy(), rows["gap"].to_numpy(), associations)
    rows[terms.columns] = terms
    rows["explained_away"] = (rows["mh_flagged"] & ~rows["mimic_flagged"] & ~rows["nonuniform"]) & (
        explains(rows["omitted_bias"], rows["gap"], rows["scale"].map(MODERATE))
        & (rows["omitted_bias"] / rows["mh_effect"] >= MOST)
    )

    # Sizes and score points come from the method that sent the item to review, and from MH if both did.
    by_mimic = rows["mh_effect"].isna() | (rows["mimic_flagged"] & ~rows["mh_flagged"])
    rows["score_difference"] = rows["mh_score_difference"].mask(by_mimic, rows["mimic_score_difference"])
    for size in ("n_reference", "n_focal"):
        rows[size] = rows[f"mh_{size}"].fillna(rows[f"mimic_{size}"]).fillna(0).astype("int64")
    rows["explanation"] = pd.Series([explain(row) for row in rows.astype(object).itertuples()], dtype="str")
    return rows[COLUMNS]


def _gather(
    mh: pd.DataFrame, mimic: pd.DataFrame | None, slopes: pd.DataFrame | None, agreement: pd.DataFrame
) -> pd.DataFrame:
    """Each method's evidence side by side. Interactions have rows in MIMIC alone."""
    keys = pd.concat([mh[ROW_KEY], *([] if mimic is None else [mimic[ROW_KEY]])]).drop_duplicates()
    keys = keys.iloc[np.argsort(pd.factorize(keys["item"])[0], kind="stable")].reset_index(drop=True)
    sides = {"mh_": mh, "mimic_": mh.iloc[:0] if mimic is None else mimic}
    rows = pd.concat(
        [keys, *(_evidence(keys, table).add_prefix(name) for name, table in sides.items())], axis=1
    )
    rows["mimic_method"] = "" if mimic is None else mimic["method"].iloc[0]
    rows["scale"] = scales(keys)
    rows["nonuniform"], rows["log_slope_ratio"] = False, np.nan
    if slopes is not None:
        aligned = keys.merge(slopes, how="left", on=ROW_KEY)
        rows["nonuniform"] = aligned["sizeable"].eq(True)
        rows["log_slope_ratio"] = aligned["log_slope_ratio"]
    rows["one_variable"] = keys.merge(agreement, how="left", on=ROW_KEY)["explanation"].fillna("")
    return rows


def _evidence(keys: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    table = keys.merge(table, how="left", on=ROW_KEY, validate="one_to_one")
    effect, se = effect_and_se(table)
    evidence = table[["n_reference", "n_focal", "score_difference"]].assign(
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
    boundary = pd.Series(scales(keys)).map(LARGE)
    evidence["inside"] = (evidence["effect"].abs() + evidence["margin"] < boundary) & (
        evidence["status"] == Status.OK
    )
    # An infinite odds ratio has no estimate to take a sign from, but the mean scores still differ.
    direction = evidence["effect"].fillna(table["smd"].where(evidence["flagged"]))
    evidence["sign"] = np.sign(direction)
    return evidence


def _verdicts(rows: pd.DataFrame) -> pd.Series:
    has_mh, has_mimic = rows["mh_class"] != NO_CLASS, rows["mimic_class"] != NO_CLASS
    review = rows["mh_flagged"] | rows["mimic_flagged"] | rows["nonuniform"]
    inside = (rows["mh_inside"] | ~has_mh) & (rows["mimic_inside"] | ~has_mimic)
    doubt = rows["mh_status"].isin([Status.TOO_FEW, Status.INFINITE])
    verdicts = np.select(
        [review, ~has_mh & ~has_mimic, inside & ~doubt],
        [Verdict.REVIEW.value, Verdict.NOT_ANALYSED.value, Verdict.CLEAR.value],
        Verdict.INCONCLUSIVE.value,
    )
    return pd.Series(verdicts, dtype="str")


def _favoured(rows: pd.DataFrame) -> pd.Series:
    signs = rows[["mh_sign", "mimic_sign"]]
    favoured = np.select(
        [signs.max(axis=1) < 0, signs.min(axis=1) > 0], [rows["reference"], rows["focal"]], ""
    )
    return pd.Series(favoured, dtype="str").mask(rows["verdict"] == Verdict.NOT_ANALYSED, "")
