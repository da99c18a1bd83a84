"""Which omitted variable accounts for the gap between a one-variable and an all-variable estimate.

The one-variable estimate is about the controlled estimate plus, for each other variable, its effect on the
item times its regression coefficient on the studied variable.
"""

from typing import Any

import numpy as np
import pandas as pd

from difpipe.core.arrays import Array
from difpipe.core.tables import COMPARISON_KEY

MOST = 0.5
CLOSE = 0.2


def omitted_terms(
    keys: pd.DataFrame, controlled: Array, gap: Array, associations: pd.DataFrame
) -> pd.DataFrame:
    """For each row, the other variable whose term goes furthest in the direction of `gap`, and that term.

    `omitted_focal` is the group that brings most of it.

    `keys` holds ROW_KEY, `controlled` the all-variable effects, and `gap` the one-variable effects less
    those.
    """
    item, _ = pd.factorize(keys["item"])
    comparison, comparisons = pd.MultiIndex.from_frame(keys[COMPARISON_KEY]).factorize()
    variable, variables = pd.factorize(comparisons.get_level_values(0))
    effects = np.zeros((item.max() + 1, len(comparisons)))
    effects[item, comparison] = np.where(np.isfinite(controlled), controlled, 0.0)

    this, other = (
        comparisons.get_indexer(pd.MultiIndex.from_frame(associations[[side + k for k in COMPARISON_KEY]]))
        for side in ("", "other_")
    )
    slopes = np.zeros((len(comparisons), len(comparisons)))
    slopes[this, other] = associations["share_difference"].fillna(0.0)
    # An interaction of the studied variable applies to the part of its focal group that is in both.
    for first, second in (("", "other_"), ("other_", "")):
        names = [associations[first + k] + " × " + associations[second + k] for k in COMPARISON_KEY]
        crossed = comparisons.get_indexer(pd.MultiIndex.from_arrays(names))
        slopes[this[crossed >= 0], crossed[crossed >= 0]] = associations["share"].fillna(0.0)[crossed >= 0]
    by_level, direction = effects[item] * slopes[comparison], np.sign(np.nan_to_num(gap))[:, None]
    terms = by_level @ np.eye(len(variables))[variable]
    best, rows = (terms * direction).argmax(axis=1), np.arange(len(keys))
    found = (terms * direction)[rows, best] > 0
    level = (by_level * direction * (variable == best[:, None])).argmax(axis=1)
    focal = comparisons.get_level_values(2).to_numpy()
    return pd.DataFrame(
        {
            "omitted_variable": pd.Series(np.where(found, variables.to_numpy()[best], ""), dtype="str"),
            "omitted_focal": pd.Series(np.where(found, focal[level], ""), dtype="str"),
            "omitted_bias": np.where(found, terms[rows, best], np.nan),
        }
    )


def explains(bias: Any, gap: Any, unit: Any) -> Any:
    """Whether a gap is worth explaining, and the omitted variable accounts for most of it."""
    return (abs(gap) >= CLOSE * unit) & (abs(bias) >= MOST * abs(gap))


def omitted_sentence(variable: str, omitted: str, bias: float, gap: float, unit: float) -> str:
    """Why two estimates differ by `gap`. `unit` is an effect of a size that matters, on the same scale."""
    if not np.isfinite(gap):
        return ""
    if abs(gap) < CLOSE * unit:
        return "The two estimates are close, so this is a borderline case."
    if not explains(bias, gap, unit):
        return "No one other grouping variable accounts for the difference between the two estimates."
    return (
        f"The two estimates differ because {variable} goes with {omitted}: taken alone, {variable} "
        f"picks up the item's effect on {omitted}."
    )
