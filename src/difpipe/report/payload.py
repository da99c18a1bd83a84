"""The data that the report's script draws the item table, the cards, the map and the plots from."""

import json
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from difpipe.report.cautions import warnings_on
from difpipe.report.counts import signed_class
from difpipe.report.cycle import About, CycleResults
from difpipe.report.merging import card_options, card_points
from difpipe.report.unanalysed import lacking
from difpipe.report.words import comparison_name
from difpipe.verdicts.changes import FLAG_KEY
from difpipe.verdicts.findings import item_labels
from difpipe.verdicts.flags import Verdict
from difpipe.verdicts.scale import effect_and_se

INFINITE = 999.0
SHOWN = [
    *FLAG_KEY,
    *("item_type", "scale", "verdict", "probability", "expected_effect", "expected_low", "expected_high"),
    *("expected_score_difference", "favours", "explanation", "n_reference", "n_focal", "nonuniform"),
    *("mh_class", "mh_effect", "mh_margin", "mimic_class", "mimic_effect", "mimic_margin", "mimic_method"),
    *("parent", "card", "by_pooling", "unlisted", "lacking", "harder", "claim", "size", "rank"),
    *("sure", "percent"),
]
EVIDENCE = ["method", "dif_class", "effect", "se", "p", "p_adjusted", "note"]
PAST = ["cycle", "n_focal", "mh_class", "mh_effect", "mimic_class", "mimic_effect", "decision", "reason"]


def page_data(cycle: CycleResults, rows: pd.DataFrame, comparisons: pd.DataFrame) -> Markup:
    """JSON for a script element, from `listing.page_rows`. Only rows with a card bring their details."""
    tables = cycle.tables
    flags = rows.assign(lacking=lacking(tables)["method"])
    if len(tables["ranking"]):
        flags = flags.merge(tables["ranking"][[*FLAG_KEY, "rank"]], how="left", on=FLAG_KEY)
    decisions = tables["decisions"].merge(flags[[*FLAG_KEY, "row"]], on=FLAG_KEY)
    every, carded = flags[[*FLAG_KEY, "row"]], flags.loc[flags["card"], [*FLAG_KEY, "row"]]
    # Answers give the key away, so only an item on the list has them.
    on_list = every[flags["verdict"] == Verdict.REVIEW]

    def attach(table: pd.DataFrame | None, rows: pd.DataFrame, columns: list[str]) -> dict[str, Any]:
        if table is None or table.empty:
            return {"row": []}
        return _columns(
            _signed(table.merge(rows, on=FLAG_KEY)[["row", "item_type", *columns]]).drop(columns="item_type")
        )

    labels = item_labels(tables["items"])
    data = {
        "infinite": INFINITE,
        "tests": [[name, _rules(test)] for name, test in cycle.tests.items()],
        "flags": _columns(_signed(flags).filter(SHOWN)),
        "comparisons": list(map(comparison_name, comparisons.to_dict("records"))),
        "warnings": _columns(warnings_on(carded, tables["notes"], comparisons)),
        "items": _columns(tables["items"][["test", "item", "role", "max_score"]]),
        "labels": [
            [name.removesuffix(" (item)"), _column(tables["items"][name].fillna(""))] for name in labels
        ],
        "decisions": _columns(decisions[["row", "decision", "reason", "decided_by"]]),
        "evidence": attach(_evidence(tables["mh"], tables["mimic"], carded), carded, EVIDENCE),
        "matched": attach(tables["mh"], carded, ["matched_reference", "matched_focal"]),
        "levels": _columns(card_points(tables["levels"], carded)),
        "curves": attach(tables["curves"], carded, ["position", "reference_score", "focal_score"]),
        "options": _columns(card_options(tables["options"], on_list)),
        "pooled": attach(
            tables["pooled"],
            every,
            ["method", "n_cycles", "dif_class", "effect", "se", "heterogeneity_p", "favours", "listed"],
        ),
        "past": attach(cycle.past, every, PAST),
    }
    # No "<" is left, so no label can close the script element.
    return Markup(
        json.dumps(data, separators=(",", ":"), ensure_ascii=False, allow_nan=False).replace("<", "\\u003c")
    )


def _rules(test: About) -> dict[str, Any]:
    boundaries = {"moderate": test.classes.moderate, "large": test.classes.large}
    return boundaries | {"rule": test.rule.describe(), "methods": test.rule.methods}


def _signed(table: pd.DataFrame) -> pd.DataFrame:
    """Classes as the report writes them: with their sign, and doubled for polytomous items."""
    pairs = {"mh_class": "mh_effect", "mimic_class": "mimic_effect", "dif_class": "effect"}
    written = {}
    for name in pairs.keys() & set(table):
        first = table[name].where(table["item_type"] == "polytomous", "")
        written[name] = first + signed_class(table[name], table[pairs[name]]).str.replace("-", "−")
    return table.assign(**written)


def _evidence(mh: pd.DataFrame, mimic: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """MH, controlled MH and each MIMIC method, one under another."""
    mh = mh.merge(rows[FLAG_KEY], on=FLAG_KEY)
    parts = [_on_scale(mh).assign(method="MH")]
    if "controlled_class" in mh and mh["controlled_p"].notna().any():
        lost = (
            mh["controlled_lost"]
            .map("{:.0%} of people had no match.".format)
            .where(mh["controlled_lost"] >= 0.005)
        )
        parts.append(
            _on_scale(mh, "controlled_").assign(
                method="MH, controlled",
                dif_class=mh["controlled_class"],
                p=mh["controlled_p"],
                p_adjusted=np.nan,
                note=lost.astype("str").fillna(""),
            )
        )
    if len(mimic):
        mimic = mimic.merge(rows[FLAG_KEY], on=FLAG_KEY)
        anchor = pd.Series("an anchor, freed for this test.", index=mimic.index).where(mimic["anchor"], "")
        note = mimic["note"].mask(mimic["note"] == "", anchor)
        parts.append(_on_scale(mimic).assign(method="MIMIC " + mimic["method"], note=note))
    return pd.concat([part[[*FLAG_KEY, "item_type", *EVIDENCE]] for part in parts], ignore_index=True)


def _on_scale(table: pd.DataFrame, prefix: str = "") -> pd.DataFrame:
    effect, se = effect_and_se(table, prefix)
    return table.assign(effect=effect, se=se)


def _columns(table: pd.DataFrame) -> dict[str, Any]:
    return {name: _column(column) for name, column in table.items()}


def _column(column: pd.Series) -> Any:
    """Text as its distinct values and a code per row."""
    if column.dtype.kind not in "biuf":
        codes, values = pd.factorize(column.fillna(""))
        return {"values": values.tolist(), "codes": codes.tolist()}
    if column.dtype.kind == "f":
        column = column.clip(-INFINITE, INFINITE).round(4)
    elif column.dtype.kind == "b":
        column = column.astype("int64")
    return column.to_numpy(dtype=object, na_value=None).tolist()
