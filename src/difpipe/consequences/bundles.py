"""The `bundles` table: DIF summed over the items of a passage, a content area or an item type."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from difpipe.consequences.lean import FEWEST_ANCHORS, FEWEST_ITEMS, ItemEffects, list_bundles
from difpipe.consequences.residuals import Residuals
from difpipe.core.arrays import Array
from difpipe.core.classes import DELTA_PER_LOGIT, critical_value
from difpipe.core.errors import InputError
from difpipe.core.responses import Items
from difpipe.core.rules import ETS, ClassRules
from difpipe.core.sample import Sample
from difpipe.core.tables import COMPARISON_KEY, listed
from difpipe.mh.matching import Matching
from difpipe.verdicts.flags import Verdict

ITEM_TYPE = "item_type"
_COLUMNS = (
    dict.fromkeys(["label", "bundle", "role", *COMPARISON_KEY], "str")
    | {"n_items": "int64"}
    | dict.fromkeys(["score_difference", "se", "low", "high", "class_c_points", "p"], "float64")
    | dict.fromkeys(["verdict", "favours", "explanation"], "str")
)


def bundle_labels(items: Items, item_labels: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """The columns that `names` ask for, in any case, with a row per item. An empty value is in no bundle."""
    labels = item_labels.set_index("item").reindex(items.names)
    columns = {ITEM_TYPE: pd.Series(items.types, labels.index)}
    columns |= {name.casefold(): labels[name] for name in labels}
    if lacking := [f"'{name}'" for name in names if name.casefold() not in columns]:
        raise InputError(
            f"bundles: the item table has no label column {listed(lacking)}. Choose from "
            f"{listed(dict.fromkeys([*labels, ITEM_TYPE]), 20)}, or set `bundles` for each test."
        )
    return (
        pd.DataFrame({name: columns[name.casefold()] for name in names}, labels.index)
        .fillna("")
        .astype("str")
    )


def no_bundles() -> pd.DataFrame:
    return pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)


def bundles(
    sample: Sample, matching: Matching, mh: pd.DataFrame, labels: pd.DataFrame, classes: ClassRules = ETS
) -> pd.DataFrame:
    """`mh` is the test's `mh` table, and `labels` comes from `bundle_labels`."""
    items, comparisons = sample.responses.items, sample.groups.comparisons
    found = {label: values for label in labels if (values := _members(items, labels[label]))}
    if not found:
        return no_bundles()
    residuals = Residuals(sample, matching)
    members = {label: np.column_stack(list(own.values())) for label, own in found.items()}
    exposure = {label: residuals.exposure(own) for label, own in members.items()}
    parts = []
    for number, comparison in enumerate(comparisons):
        effects = _effects(items, residuals, number, mh.iloc[number :: len(comparisons)], classes)
        for label, own in members.items():
            leans, review = list_bundles(effects, own, exposure[label])
            margin = critical_value(leans.df) * leans.se
            verdict = np.select(
                [review, np.isnan(leans.cost), np.abs(leans.cost) + margin < effects.class_c],
                [Verdict.REVIEW.value, Verdict.NOT_ANALYSED.value, Verdict.CLEAR.value],
                Verdict.INCONCLUSIVE.value,
            )
            columns = {
                "label": label,
                "bundle": list(found[label]),
                "role": np.where(items.field_test @ own, "field_test", "operational"),
                **vars(comparison),
                "n_items": np.count_nonzero(own[effects.se > 0], axis=0),
                "score_difference": leans.cost,
                "se": leans.se,
                "low": leans.cost - margin,
                "high": leans.cost + margin,
                "class_c_points": round(effects.class_c, 2),  # Exactly, it could be an item's SD.
                "p": leans.p,
                "verdict": verdict,
                "favours": np.where(
                    review, np.where(leans.cost < 0, comparison.reference, comparison.focal), ""
                ),
            }
            parts.append(pd.DataFrame(columns))
    table = pd.concat(parts, ignore_index=True)
    table["explanation"] = [_explain(row) for row in table.itertuples()]
    urgency = (-table["score_difference"].abs()).where(table["verdict"] == Verdict.REVIEW, 0)
    return table.iloc[np.argsort(urgency, kind="stable")].reset_index(drop=True).astype(_COLUMNS)


def _members(items: Items, values: pd.Series) -> dict[str, Array]:
    """Each value's operational items, which make the score; or its field-test items, if it has too few."""
    members, codes = {}, values.to_numpy()
    for value in filter(None, values.unique()):
        operational, trial = (codes == value) & ~items.field_test, (codes == value) & items.field_test
        members[value] = operational if operational.sum() >= min(FEWEST_ITEMS, max(trial.sum(), 1)) else trial
    return members


def _effects(
    items: Items, residuals: Residuals, comparison: int, rows: pd.DataFrame, classes: ClassRules
) -> ItemEffects:
    difference, se, smd_se = (
        rows[["score_difference", "score_difference_se", "smd_se"]].fillna(0).to_numpy().T
    )
    deviation = se / np.where(smd_se > 0, smd_se, 1)
    class_c = np.where(
        items.polytomous, classes.smd[1] * deviation, classes.delta[1] / DELTA_PER_LOGIT * residuals.variance
    )[(se > 0) & ~items.field_test]
    in_total = rows["in_total"].to_numpy()
    # An outside score has no items in it, and leaves none out.
    anchor = in_total if in_total.any() else ~items.field_test & (rows["dif_class"] != "C").to_numpy()
    errors, typical = residuals.errors(comparison, se), float(np.median(class_c)) if len(class_c) else np.nan
    return ItemEffects(difference, se, rows["df"].to_numpy(), residuals.variance, anchor, errors, typical)


def _explain(row: Any) -> str:
    if row.verdict == Verdict.NOT_ANALYSED:
        return (
            f"Mantel-Haenszel has figures for fewer than {FEWEST_ITEMS} of its items, or for fewer than "
            f"{FEWEST_ANCHORS} operational items outside it."
        )
    way, one_item = "lower" if row.score_difference < 0 else "higher", f"{row.class_c_points:.2f}"
    size = (
        f"On these {row.n_items} items, the group {row.focal} scores {abs(row.score_difference):.2f} points "
        f"{way} than people of the group {row.reference} who do as well on the other items."
    )
    if row.verdict == Verdict.REVIEW:
        return f"{size} The items lean the same way, and one class C item would be worth {one_item}."
    if row.verdict == Verdict.CLEAR:
        return f"{size} That is less than the {one_item} of one class C item."
    return (
        f"{size} Chance, one item, another bundle or the small effects that all items have could explain it."
    )
