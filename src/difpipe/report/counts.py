"""Signed classes, and how many items have each."""

import numpy as np
import pandas as pd

from difpipe.core.classes import FLAGGED, NO_CLASS
from difpipe.core.tables import COMPARISON_KEY

UNCLASSED = "none"
SIGNED = ["C-", "B-", "A", "B+", "C+", UNCLASSED]
KEY = ["cycle", "test", *COMPARISON_KEY, "method", "role", "item_type"]


def signed_class(classes: pd.Series, effects: pd.Series) -> pd.Series:
    """B and C with the effect's sign, where minus is harder for the focal group."""
    signs = np.select([effects < 0, effects > 0], ["-", "+"], "")
    return classes + pd.Series(signs, index=classes.index, dtype="str").where(classes.isin(FLAGGED), "")


def with_signs(flags: pd.DataFrame) -> pd.DataFrame:
    return flags.assign(
        **{f"{by}_class": signed_class(flags[f"{by}_class"], flags[f"{by}_effect"]) for by in ("mh", "mimic")}
    )


def in_config_order(rows: pd.DataFrame, sizes: pd.DataFrame) -> pd.DataFrame:
    """By comparison as in `sizes`, with interactions last. The order of `flags` changes with the list."""
    key = ["test", *COMPARISON_KEY]
    place = rows[key].merge(sizes[key].assign(place=range(len(sizes))), how="left", on=key)["place"]
    names = [pd.factorize(rows[name], sort=True)[0] for name in ("focal", "variable")]
    return rows.iloc[np.lexsort([*names, place, pd.Index(sizes["test"].unique()).get_indexer(rows["test"])])]


def counts_table(flags: pd.DataFrame, sizes: pd.DataFrame) -> pd.DataFrame:
    """The `counts` table. A class that no item has gets a row with 0, so that the table pivots whole."""
    rows = in_config_order(with_signs(flags), sizes)
    methods = {"mh": rows, "mimic": rows[rows["mimic_method"] != ""]}
    classed = pd.concat(
        part.assign(method=method, signed=part[f"{method}_class"])[[*KEY, "signed"]]
        for method, part in methods.items()
    )
    signed = classed.pop("signed").replace(NO_CLASS, UNCLASSED)
    wide = classed.assign(**{name: signed == name for name in SIGNED}).groupby(KEY, sort=False).sum()
    long = wide.rename_axis(columns="signed_class").stack().rename("n_items").reset_index()
    long = long.sort_values(["role", "item_type"], ascending=[False, True], kind="stable", ignore_index=True)
    return long.astype({"signed_class": "str", "n_items": "int64"})


def side_by_side(counts: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """`counts` summed to a row for each value of `by`, with a column for each signed class, and `total`."""
    rows = counts[by].assign(
        **{name: counts["n_items"] * (counts["signed_class"] == name) for name in SIGNED}
    )
    return rows.assign(total=counts["n_items"]).groupby(by, sort=False, as_index=False).sum()
