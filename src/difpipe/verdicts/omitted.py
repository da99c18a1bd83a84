"""Which omitted variable accounts for the gap between a one-variable and an all-variable estimate.

The one-variable estimate is about the controlled estimate plus, for each other variable, its effect on the
item times its regression coefficient on the studied variable.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from difpipe.core.arrays import Array
from difpipe.core.tables import COMPARISON_KEY, text_column

MOST = 0.5
CLOSE = 0.2


class Omitted:
    """The omitted-variable terms of the rows of `keys`, which holds ROW_KEY."""

    def __init__(self, keys: pd.DataFrame, associations: pd.DataFrame) -> None:
        places: dict[tuple[str, ...], int] = {}
        self._comparison = np.array([places.setdefault(key, len(places)) for key in _tuples(keys)])
        self._item = pd.factorize(keys["item"])[0]
        names, _, self._focal = np.array(list(places), dtype=object).T
        self._variable, self._names = pd.factorize(names)
        self._slopes = np.zeros((len(places), len(places)))
        shares = np.nan_to_num(associations[["share_difference", "share"]].to_numpy(dtype=float))
        pairs = zip(_tuples(associations), _tuples(associations, "other_"), shares, strict=True)
        for this, other, (difference, share) in pairs:
            self._slopes[places[this], places[other]] = difference
            # An interaction of the studied variable applies to the part of its focal group that is in both.
            for first, second in ((this, other), (other, this)):
                crossed = tuple(f"{a} × {b}" for a, b in zip(first, second, strict=True))
                if crossed in places:
                    self._slopes[places[this], places[crossed]] = share

    def _by_level(self, controlled: Array) -> Array:
        effects = np.zeros((self._item.max() + 1, len(self._slopes)))
        effects[self._item, self._comparison] = np.where(np.isfinite(controlled), controlled, 0.0)
        return effects[self._item] * self._slopes[self._comparison]

    def total(self, controlled: Array) -> Array:
        """For each row, the sum of all the other variables' terms."""
        return self._by_level(controlled).sum(axis=1)

    def terms(self, controlled: Array, gap: Array) -> pd.DataFrame:
        """For each row, the other variable whose term goes furthest in the direction of `gap`, and that term.

        `controlled` holds the all-variable effects, and `gap` the one-variable effects less those.
        `omitted_focal` is the group that brings most of the term.
        """
        direction = np.sign(np.nan_to_num(gap))
        by_level = self._by_level(controlled) * direction[:, None]
        by_variable = by_level @ np.eye(len(self._names))[self._variable]
        best, term = by_variable.argmax(axis=1), by_variable.max(axis=1)
        level, found = (by_level * (self._variable == best[:, None])).argmax(axis=1), term > 0
        return pd.DataFrame(
            {
                "omitted_variable": text_column(np.where(found, self._names[best], "")),
                "omitted_focal": text_column(np.where(found, self._focal[level], "")),
                "omitted_bias": np.where(found, term * direction, np.nan),
            }
        )


def _tuples(table: pd.DataFrame, prefix: str = "") -> Iterator[tuple[str, ...]]:
    return zip(*(table[prefix + name].tolist() for name in COMPARISON_KEY), strict=True)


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
        return "The other grouping variables do not explain why the two estimates differ."
    return (
        f"The two estimates differ because {variable} goes with {omitted}: taken alone, {variable} "
        f"picks up the item's effect on {omitted}."
    )
