"""Noise of a few people's worth, on the figures from which a group's total score could be worked out.

Totals that are exact can be subtracted, and rounded ones still show a difference that crosses a step. The
noise is seeded by figures that are never published, so the same data give the same results, and a reader
cannot take it off.
"""

from hashlib import sha256

import numpy as np
import pandas as pd

from difpipe.core.arrays import Array
from difpipe.core.privacy import FEWEST
from difpipe.verdicts.changes import ITEM_KEY

IN_TOTAL, IN_OPTION, IN_POINT = 3.0, 2.0, 1.0  # The noise's SD, in people.
IN_SDS = ["smd", "smd_se", "controlled_smd", "controlled_smd_se"]
IN_POINTS = ["score_difference", "score_difference_se"]


class Noise:
    """`exposed` has the ITEM_KEY columns and `max_score` of the items to blur."""

    def __init__(self, levels: pd.DataFrame, exposed: pd.DataFrame) -> None:
        self._top = exposed.set_index(ITEM_KEY)["max_score"]
        figures = levels.select_dtypes("number").fillna(0).round(6)
        self._secrets = {
            test: sha256(own.to_numpy(dtype=float).tobytes()).digest()
            for test, own in figures.groupby(levels["test"])
        }

    def normal(self, tests: pd.Series, purpose: str) -> Array:
        """A standard normal number for each row. A test's numbers do not depend on the other tests."""
        drawn = np.zeros(len(tests))
        for test, rows in tests.groupby(tests.to_numpy()).indices.items():
            seed = sha256(self._secrets.get(test, b"") + purpose.encode()).digest()
            drawn[rows] = np.random.default_rng(list(seed)).standard_normal(len(rows))
        return drawn

    def top(self, table: pd.DataFrame) -> Array:
        """Each row's highest score, which is the most that one person can add; 0 if it is not blurred."""
        return self._top.reindex(pd.MultiIndex.from_frame(table[ITEM_KEY])).fillna(0).to_numpy(dtype=float)

    def deviations(self, table: pd.DataFrame, purpose: str) -> pd.DataFrame:
        """An `mh` or `mimic` table in which `score_difference` / `smd`, the item's SD, is blurred.

        A person moves the variance v of n scores by at most m √(m² − 4v) / n, where m is the highest score.
        Rows on the same people get the same noise, or it would average out. A binary item keeps its score
        difference and a polytomous one its `smd`, so that no figure behind a class is touched.
        """
        if "smd" not in table:
            return table
        variance, top = (table["score_difference"] / table["smd"]).to_numpy() ** 2, self.top(table)
        same = table.groupby([*ITEM_KEY, variance.round(10)], dropna=False, sort=False).ngroup().to_numpy()
        noise = self.normal(table["test"].iloc[np.unique(same, return_index=True)[1]], purpose)[same]
        n = (table["n_reference"] + table["n_focal"]).groupby(same).transform("max").to_numpy(dtype=float)
        with np.errstate(invalid="ignore", divide="ignore"):
            reach = top * np.sqrt(np.maximum(top**2 - 4 * variance, 0) + 8 * top**2 / n) / n
            factor = np.nan_to_num(np.exp(np.arcsinh(IN_TOTAL * noise * reach / variance) / 2), nan=1.0)
        polytomous = (table["item_type"] == "polytomous").to_numpy()
        factors = {name: np.where(polytomous, 1, 1 / factor) for name in IN_SDS}
        factors |= {name: np.where(polytomous, factor, 1) for name in IN_POINTS}
        return table.assign(**{name: table[name] * by for name, by in factors.items() if name in table})

    def levels(self, levels: pd.DataFrame) -> pd.DataFrame:
        """A band's noise grows with it, so that bands merged into a point have at least IN_POINT."""
        top, blurred = self.top(levels), {}
        for group in ("reference", "focal"):
            n = levels[f"n_{group}"].clip(lower=1)
            sd = IN_POINT * top * np.sqrt(n.clip(upper=FEWEST) / FEWEST) / n
            blurred[f"{group}_score"] = levels[f"{group}_score"] + sd * self.normal(levels["test"], group)
        # A person moves a band's rank by one in all the people, who are about ten times the band's.
        sd = (top > 0) * IN_POINT / (levels["n_reference"] + levels["n_focal"]).clip(lower=FEWEST) / 10
        position = levels["position"] + sd * self.normal(levels["test"], "position")
        return levels.assign(**blurred, position=position.clip(0, 1), ceiling=np.where(top > 0, top, np.inf))

    def options(self, options: pd.DataFrame) -> pd.DataFrame:
        """With `shown`, the count that a share is taken from."""
        noise = IN_OPTION * (self.top(options) > 0) * self.normal(options["test"], "options")
        return options.drop(columns="share").assign(shown=options["n"] + noise)
