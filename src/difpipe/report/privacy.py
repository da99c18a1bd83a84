"""Nothing that describes fewer than 10 people goes into the results, directly or by subtraction.

An item is *exposed* if some sum or difference of its groups may leave 1 to 9 people. Its sizes are then
rounded, and whatever holds a group's total score is blurred. docs/privacy.md has the reasons.
"""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from difpipe.consequences.analysis import WITHHELD
from difpipe.core.arrays import Array
from difpipe.core.privacy import FEWEST, may_be_few, too_few
from difpipe.core.tables import COMPARISON_KEY, Note
from difpipe.report.blur import IN_TOTAL, Noise
from difpipe.report.keys import listed_options, without_keys
from difpipe.report.merging import hidden_rows
from difpipe.verdicts.changes import FLAG_KEY, ITEM_KEY

SIZES, MATCHED = ["n_reference", "n_focal"], ["matched_reference", "matched_focal"]
COMPARISON = ["test", *COMPARISON_KEY]
MISSING = ["omitted", "not_reached", "blank"]
ROUNDED = Note(
    "sizes_rounded",
    f"Where subtraction could leave fewer than {FEWEST} people, counts are given in tens, and the "
    "figures that hold a group's total score are blurred by a few people. No class or verdict is affected.",
)


class Protection:
    """Made from the tables of Findings over all tests."""

    def __init__(self, exact: Mapping[str, pd.DataFrame]) -> None:
        self._exact, sizes = exact, exact["sizes"]
        self._exposed = _exposed_items(exact)
        self._rounded_tests = set(sizes.loc[sizes["n_isolable"] < FEWEST, "test"])
        self._large = sizes.loc[~too_few(sizes[SIZES]).any(axis=1), COMPARISON]
        self._noise = Noise(exact["levels"], self._exposed)

    def n_people(self, test: str, count: int) -> int:
        return _tens(count) if test in self._rounded_tests else count

    def tables(self) -> tuple[dict[str, pd.DataFrame], dict[str, list[Note]]]:
        """The tables as they may be shared, and notes by test. Cards still merge `levels` and `options`."""
        exact, tables = self._exact, dict(self._exact)
        tables |= {name: self._noise.deviations(exact[name], name) for name in ("mh", "mimic")}
        tables["flags"] = _with_blurred_points(exact, tables)
        tables["mh"] = self._mh(tables["mh"])
        for name in ("flags", "mh", "mimic"):
            tables[name] = self._item_sizes(tables[name])
        for name in ("flags", "agreement"):
            tables[name] = _without_small_overlaps(tables[name], exact["associations"])
        tables["test_effect"] = self._test_effect(exact["test_effect"])
        tables |= {name: _without_unions(exact[name], exact["sizes"]) for name in ("consequences", "gaps")}
        tables["levels"] = self._noise.levels(exact["levels"])
        tables["options"] = listed_options(self._noise.options(exact["options"]), exact["flags"])
        tables["items"], withheld_labels = without_keys(exact["items"], exact["options"])
        tables["associations"] = self._correlations(exact["associations"])
        tables["groups"] = self._groups(exact["groups"][exact["groups"]["n_people"] > 0])
        booklets, exclusions, notes = exact["booklets"], exact["exclusions"], exact["notes"]
        tables["booklets"] = self._head_counts(booklets, _hidden(booklets, ["test"]))
        tables["exclusions"] = self._head_counts(exclusions, too_few(exclusions["n_people"]))
        tables["sizes"] = exact["sizes"][COMPARISON]
        in_tens = notes["message"].str.replace(
            r"(?<!than )(?<![\w,])\d[\d,]*\d(?= people)", _in_tens, regex=True
        )
        tables["notes"] = notes.assign(message=notes["message"].mask(self._is_rounded(notes), in_tens))
        return tables, {"": withheld_labels} | {test: [ROUNDED] for test in self._exposed["test"].unique()}

    def _is_rounded(self, table: pd.DataFrame) -> pd.Series:
        return table["test"].isin(self._rounded_tests)

    def _mh(self, mh: pd.DataFrame) -> pd.DataFrame:
        """The shares that controlled MH loses are counts too."""
        n, exposed, shares = mh[SIZES].sum(axis=1), _among(mh, self._exposed[ITEM_KEY]), {}
        for name in ("controlled_lost", "controlled_unknown"):
            people = mh[name] * n + IN_TOTAL * self._noise.normal(mh["test"], name)
            shares[name] = mh[name].mask(exposed, (_tens(people) / n).clip(0, 1).round(2))
        return _blank(mh.assign(**shares), too_few(mh.filter(SIZES + MATCHED)).any(axis=1), _figures(mh))

    def _test_effect(self, table: pd.DataFrame) -> pd.DataFrame:
        """With one flagged item, it would repeat the score points that were blurred."""
        rows = table["test"].isin(self._exposed.loc[self._exposed["max_score"] > 1, "test"])
        return table.assign(
            **{name: table[name].mask(rows, table[name].round(2)) for name in _figures(table)}
        )

    def _item_sizes(self, table: pd.DataFrame) -> pd.DataFrame:
        """A small group's zeros go too, or they would show which items its members skipped."""
        if table.empty:
            return table
        names = [name for name in SIZES + MATCHED if name in table]
        tiny = _among(table, self._exact["sizes"][COMPARISON]) & ~_among(table, self._large)
        small, exposed = too_few(table[SIZES]).any(axis=1) | tiny, _among(table, self._exposed[ITEM_KEY])
        whole = table[COMPARISON].merge(self._exact["sizes"], how="left").set_axis(table.index)
        rounded = table.copy()
        for name in names:
            # Rounding those who are missing keeps one absent person from tipping a full count over a step.
            everyone = whole[f"n_{name.partition('_')[2]}"].fillna(table[name]).astype("int64")
            rounded[name] = table[name].mask(exposed, _tens(everyone) - _tens(everyone - table[name]))
        return _blank(_blank(rounded, too_few(table[names]).any(axis=1), names[2:]), small, names)

    def _correlations(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """Exact figures would give away how few people are in two of the groups."""
        shown = (pairs["n"] >= FEWEST) & ~too_few(pairs["n_smallest"])
        return pairs.loc[:, :"other_focal"].assign(correlation=pairs["correlation"].round(2).where(shown))

    def _head_counts(self, table: pd.DataFrame, hidden: pd.Series) -> pd.DataFrame:
        people = table["n_people"].mask(self._is_rounded(table), _tens(table["n_people"]))
        return _blank(table.assign(n_people=people), hidden, ["n_people"])

    def _groups(self, groups: pd.DataFrame) -> pd.DataFrame:
        """Each group's size, and its shares of missing responses, in steps of at least one person's."""
        hidden, shares = _hidden(groups, ["test", "variable"]), {}
        steps = 10 ** np.floor(np.log10(groups["n_people"].clip(lower=100)))
        for name in MISSING:
            share = groups[f"n_{name}"] / groups["n_cells"]
            shares[name] = share.mask(self._is_rounded(groups), (share * steps).round() / steps).mask(hidden)
        return self._head_counts(groups.loc[:, :"n_people"], too_few(groups["n_people"])).assign(**shares)


def _exposed_items(exact: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """By the groups of the whole test, and by the sizes of the item's own rows."""
    rows = exact["mh"][[*FLAG_KEY, *SIZES]].merge(exact["sizes"], on=COMPARISON, suffixes=("_item", ""))
    share = (rows["n_reference_item"] + rows["n_focal_item"]) / rows[SIZES].sum(axis=1)
    found = [rows.loc[may_be_few(rows["n_isolable"], share.fillna(1)) & (share > 0), ITEM_KEY]]
    found.append(rows.loc[rows["n_isolable"] < FEWEST, ITEM_KEY])
    methods = [exact["mh"].assign(method="mh"), *[exact["mimic"]] * bool(len(exact["mimic"]))]
    sizes = pd.concat(table[[*FLAG_KEY, "method", *SIZES]] for table in methods)
    found.append(sizes.loc[too_few(sizes[SIZES]).any(axis=1), ITEM_KEY])
    by_variable = sizes.groupby([*ITEM_KEY, "method", "variable"])
    known = (by_variable["n_reference"].max() + by_variable["n_focal"].sum()).sort_values()
    found.append(known.index[too_few(known.groupby(ITEM_KEY).diff())].to_frame(index=False)[ITEM_KEY])
    return exact["items"][[*ITEM_KEY, "max_score"]].merge(pd.concat(found).drop_duplicates())


def _with_blurred_points(
    exact: Mapping[str, pd.DataFrame], blurred: Mapping[str, pd.DataFrame]
) -> pd.DataFrame:
    """A flag's score points are MH's or the headline method's, and take on their noise."""
    flags, key = exact["flags"], [*FLAG_KEY, "score_difference"]
    methods = [name for name in ("mh", "mimic") if len(exact[name])]
    factors = pd.concat(
        exact[name][key].assign(factor=blurred[name]["score_difference"] / exact[name]["score_difference"])
        for name in methods
    )
    factor = (
        flags[key].merge(factors.dropna().drop_duplicates(key), how="left")["factor"].fillna(1).to_numpy()
    )
    return flags.assign(**{name: flags[name] * factor for name in flags if name.endswith("score_difference")})


def _without_small_overlaps(table: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """`omitted_bias` over the other variable's effect counts the people who are in both focal groups."""
    small = pairs.loc[too_few(pairs["n_smallest"]), [*COMPARISON, "other_variable"]]
    rows = _among(table, small.rename(columns={"other_variable": "omitted_variable"}))
    return table.assign(omitted_bias=table["omitted_bias"].mask(rows, table["omitted_bias"].round(2)))


def _without_unions(table: pd.DataFrame, sizes: pd.DataFrame) -> pd.DataFrame:
    """These tables look after pairs of groups themselves, but not a group that is nearly a sum of others."""
    twinned = sizes["test"].isin(sizes.loc[too_few(sizes["n_from_twin"]), "test"])
    close = sizes[too_few(sizes["n_separating"]) & ~twinned]
    if table.empty or close.empty:
        return table
    rows = _among(table, close.drop_duplicates("test", keep="last")[["test", "variable"]])
    figures = [name for name in table if name.startswith(("reference_", "focal_", "gap"))]
    return _blank(table, rows, figures).assign(note=table["note"].mask(rows, WITHHELD))


def _hidden(table: pd.DataFrame, by: list[str]) -> pd.Series:
    return table.groupby(by)["n_people"].transform(lambda counts: hidden_rows(counts.to_numpy())).astype(bool)


def _tens(counts: Any) -> Any:
    return counts // FEWEST * FEWEST


def _in_tens(count: re.Match[str]) -> str:
    return f"{_tens(int(count[0].replace(',', ''))):,}"


def _figures(table: pd.DataFrame) -> list[str]:
    return [name for name in table.select_dtypes("float") if name != "max_score"]


def _among(table: pd.DataFrame, rows: pd.DataFrame) -> Array:
    return pd.MultiIndex.from_frame(table[rows.columns]).isin(pd.MultiIndex.from_frame(rows))


def _blank(table: pd.DataFrame, rows: Any, names: list[str]) -> pd.DataFrame:
    """Whole numbers stay whole."""
    table = table.astype({name: "Int64" for name in names if table[name].dtype.kind in "iu"})
    return table.assign(**{name: table[name].mask(rows) for name in names})
