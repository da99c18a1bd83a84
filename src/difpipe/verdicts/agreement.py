"""Chen et al.'s empirical analysis: the union of `dftd` and `sp` beside `single_dftd`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from difpipe.core.classes import ALPHA
from difpipe.core.tables import ROW_KEY
from difpipe.verdicts.omitted import Omitted, omitted_sentence
from difpipe.verdicts.scale import NAMES, effect_and_se, scales, signed

UNION = ("dftd", "sp")
COLUMNS = {
    **dict.fromkeys([*ROW_KEY, "found_by", "all_methods", "single_method", "scale"], "str"),
    **dict.fromkeys(["all_effect", "all_p", "single_effect", "single_p"], "float64"),
    "omitted_variable": "str",
    "omitted_bias": "float64",
    "explanation": "str",
}


def compare_methods(tables: Mapping[str, pd.DataFrame], associations: pd.DataFrame) -> pd.DataFrame:
    """The effects that are significant with all variables together, or one at a time, and why they differ.

    `tables` holds each method's `mimic` table. Where the paper's methods were not run, `constant` is set
    beside `single_constant`; with no such pair, the result is empty.
    """
    together, alone = [method for method in UNION if method in tables], "single_dftd"
    if not together or alone not in tables:
        together, alone = ["constant"], "single_constant"
    if not {alone, *together} <= tables.keys():
        return pd.DataFrame(columns=list(COLUMNS)).astype(COLUMNS)

    keys = tables[together[0]][ROW_KEY].reset_index(drop=True)
    single = keys.merge(tables[alone], how="left", on=ROW_KEY)
    # A model whose effects are not in logits has no deltas.
    scale = np.where(tables[together[0]]["delta"].isna().all(), "estimate", scales(keys))
    single_effect, single_se = _effects(single, scale)
    # The first method speaks for the union, except on an effect that only a later one finds.
    parts = [_against(tables[method], single_effect, scale, associations) for method in together]
    joint = parts[0]
    for part in parts[1:]:
        later = ~(joint["all_p"] < ALPHA) & ((part["all_p"] < ALPHA) | joint["all_p"].isna())
        joint = joint.mask(later, part, axis=0)
    in_all, in_single = joint["all_p"] < ALPHA, single["p"] < ALPHA
    table = pd.concat([keys, joint], axis=1).assign(
        found_by=np.select([in_all & in_single, in_all], ["both", "all_variables"], "one_variable"),
        all_methods=", ".join(together),
        single_method=alone,
        scale=scale,
        single_effect=single_effect,
        single_se=single_se,
        single_p=single["p"],
    )
    table = table[(in_all | in_single) & table["all_p"].notna() & table["single_p"].notna()]
    table = table.assign(explanation=[_explain(row) for row in table.itertuples()])
    agreed = table["found_by"] == "both"
    table.loc[agreed, ["omitted_variable", "omitted_bias"]] = ["", np.nan]
    return table[list(COLUMNS)].astype(COLUMNS).reset_index(drop=True)


def _effects(table: pd.DataFrame, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    effect, se = effect_and_se(table)
    linear = scale == "estimate"
    return np.where(linear, table["estimate"], effect), np.where(linear, table["se"], se)


def _against(
    table: pd.DataFrame, single_effect: np.ndarray, scale: np.ndarray, associations: pd.DataFrame
) -> pd.DataFrame:
    effect, _ = _effects(table, scale)
    terms = Omitted(table, associations).terms(effect, single_effect - effect)
    return terms.assign(all_effect=effect, all_p=table["p"].to_numpy())


def _explain(row: pd.Series) -> str:
    if row.found_by == "both":
        return ""
    size = NAMES[row.scale]
    alone = f"with {row.variable} taken alone ({row.single_method}: {size} {signed(row.single_effect)})"
    together = f"with all variables together ({row.all_methods}: {size} {signed(row.all_effect)})"
    found, missed = (alone, together) if row.found_by == "one_variable" else (together, alone)
    gap = row.single_effect - row.all_effect
    # What matters here is significance, so the gap is judged against the SE.
    why = omitted_sentence(row.variable, row.omitted_variable, row.omitted_bias, gap, 2 * row.single_se)
    return f"The effect is significant {found} but not {missed}. {why}".strip()
