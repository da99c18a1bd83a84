"""Nothing that describes fewer than 10 people goes into the results.

The config's floor on `min_group` sees to it that no item is estimated on so few. What is left is head counts,
figures on whole groups, and the cards' score levels and answers.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from difpipe.core.arrays import Array
from difpipe.core.privacy import FEWEST
from difpipe.core.tables import COMPARISON_KEY

OTHERS = "all others"
SIZES = ["n_reference", "n_focal"]
COMPARISON = ["test", *COMPARISON_KEY]
MISSING = ["omitted", "not_reached", "blank"]


def protect(exact: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Blank what is too small to share. `levels` and `options` are merged by the functions below instead."""
    tables = dict(exact)
    flags = tables["flags"]
    large = flags.loc[flags[SIZES].min(axis=1) >= FEWEST, COMPARISON]
    for name in ("impact", "test_effect"):
        tables[name] = _blank(tables[name], ~_among(tables[name], large), _figures(tables[name]))
    for name in ("flags", "mh", "mimic"):
        if len(table := tables[name]):
            tables[name] = without_small_sizes(table)
    tables["mh"] = _blank(tables["mh"], tables["mh"]["n_focal"].isna(), _figures(tables["mh"]))
    for name in ("booklets", "exclusions"):
        tables[name] = _blank(tables[name], _too_few(tables[name]["n_people"]), ["n_people"])
    tables["associations"] = _correlations(tables["associations"], large)
    tables["groups"] = _groups(tables["groups"][tables["groups"]["n_people"] > 0])
    tables["sizes"] = tables["sizes"][COMPARISON]
    return tables


def without_small_sizes(table: pd.DataFrame) -> pd.DataFrame:
    """Both go, since either would give the other away by subtraction from the item's people."""
    return _blank(table, _too_few(table[SIZES]).any(axis=1), SIZES)


def _correlations(pairs: pd.DataFrame, large: pd.DataFrame) -> pd.DataFrame:
    """Exact figures would give away how few people are in both focal groups."""
    others = large.add_prefix("other_").rename(columns={"other_test": "test"})
    shown = _among(pairs, large) & _among(pairs, others) & (pairs["n"] >= FEWEST)
    correlation = pairs["correlation"].round(2).where(shown)
    return pairs.drop(columns=["n", "share", "share_difference"]).assign(correlation=correlation)


def _groups(groups: pd.DataFrame) -> pd.DataFrame:
    """Each group's size and its shares of missing responses."""

    def hidden(people: pd.Series) -> pd.Series:
        by_variable = people.groupby([groups["test"], groups["variable"]])
        return by_variable.transform(lambda counts: _hidden(counts.to_numpy()[:, None])).astype(bool)

    people = groups["n_people"]
    shares = {name: (groups[f"n_{name}"] / groups["n_cells"]).mask(hidden(people)) for name in MISSING}
    # A few blanks in a grouping variable are usual, and no reason to withhold the size of a real group.
    named = people.where(groups["role"] != "unknown", 0)
    uncounted = _too_few(people) | (hidden(named) & (named > 0))
    return _blank(groups.loc[:, :"n_people"], uncounted, ["n_people"]).assign(**shares)


def merge_bands(bands: Iterable[tuple[int, float, float]]) -> list[tuple[float, float]]:
    """A group's rising (people, position, mean score) bands, as (position, mean score) of 10 or more."""
    sums: list[list[float]] = []
    for people, position, score in bands:
        if people:
            if not sums or sums[-1][0] >= FEWEST:
                sums.append([0, 0, 0])
            sums[-1] = [sums[-1][0] + people, sums[-1][1] + people * position, sums[-1][2] + people * score]
    if sums and sums[-1][0] < FEWEST:
        rest = sums.pop()
        sums[-1:] = [[a + b for a, b in zip(last, rest, strict=True)] for last in sums[-1:]]
    return [(position / people, score / people) for people, position, score in sums]


def merge_options(options: list[str], counts: Array) -> Iterator[tuple[str, Array]]:
    """Each option that can be shown, with its share of each group. `counts` is (options, groups)."""
    totals, merged = counts.sum(axis=0), _hidden(counts)
    if merged.all() or not totals.all():
        return
    yield from ((options[row], counts[row] / totals) for row in np.flatnonzero(~merged & counts.any(axis=1)))
    if merged.any():
        yield OTHERS, counts[merged].sum(axis=0) / totals


def _hidden(counts: Array) -> Array:
    """The rows with a small count, and enough of the next rarest that none follows by subtraction."""
    hidden = _too_few(counts).any(axis=1)
    for rarest in np.argsort(counts.sum(axis=1), kind="stable"):
        if not _too_few(counts[hidden].sum(axis=0)).any():
            break
        hidden[rarest] = True
    return hidden


def _figures(table: pd.DataFrame) -> list[str]:
    return [name for name in table.select_dtypes("float") if name != "max_score"]


def _too_few(counts: Any) -> Any:
    """Nobody is described by a count of 0."""
    return (counts > 0) & (counts < FEWEST)


def _among(table: pd.DataFrame, rows: pd.DataFrame) -> Array:
    return pd.MultiIndex.from_frame(table[rows.columns]).isin(pd.MultiIndex.from_frame(rows))


def _blank(table: pd.DataFrame, rows: Any, names: list[str]) -> pd.DataFrame:
    """Whole numbers stay whole."""
    table = table.astype({name: "Int64" for name in names if table[name].dtype.kind in "iu"})
    return table.assign(**{name: table[name].mask(rows) for name in names})
