"""An item's effects in earlier cycles, and their pooled estimate."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from difpipe.core.classes import FLAGGED, binary_class, polytomous_class, two_sided_p
from difpipe.core.rules import ETS
from difpipe.core.tables import ROW_KEY
from difpipe.verdicts.changes import FLAG_KEY
from difpipe.verdicts.flags import Verdict

POOLED_KEY = ["test", *ROW_KEY]
METHODS = ("mh", "mimic")
COLUMNS = {
    **dict.fromkeys([*POOLED_KEY, "method", "scale"], "str"),
    **dict.fromkeys(["n_cycles", "n_reference", "n_focal"], "int64"),
    **dict.fromkeys(["effect", "se", "p", "heterogeneity_p"], "float64"),
    **dict.fromkeys(["dif_class", "favours"], "str"),
}


def match_history(flags: pd.DataFrame, earlier: pd.DataFrame) -> pd.DataFrame:
    """The rows of earlier `flags` tables that this cycle has too, turned round if the groups were swapped."""
    swapped = earlier.rename(
        columns={
            "reference": "focal",
            "focal": "reference",
            "n_reference": "n_focal",
            "n_focal": "n_reference",
        }
    )
    signed = ["mh_effect", "mimic_effect", "score_difference"]
    swapped[signed] = -swapped[signed]
    past = pd.concat([earlier, swapped]).sort_index(kind="stable")
    return past.merge(flags[POOLED_KEY], on=POOLED_KEY).drop_duplicates(["cycle", *FLAG_KEY])


def pool(flags: pd.DataFrame, past: pd.DataFrame) -> pd.DataFrame:
    """Each method's inverse-variance mean over this cycle and the past ones, classed by the usual rules.

    `heterogeneity_p` is from Cochran's Q. A row needs estimates from two cycles.
    """
    cycles = pd.concat([flags, past], ignore_index=True)
    pooled = pd.concat([_pool_method(cycles, method) for method in METHODS], ignore_index=True)
    effect, se = pooled["effect"].to_numpy(), pooled["se"].to_numpy()
    p = two_sided_p(effect / se)
    pooled = pooled.assign(
        p=p,
        dif_class=np.where(
            pooled["scale"] == "smd", polytomous_class(ETS, effect, p), binary_class(ETS, effect, se, p)
        ),
        favours=np.select([effect < 0, effect > 0], [pooled["reference"], pooled["focal"]], ""),
    )
    return pooled[list(COLUMNS)].astype(COLUMNS)


def _pool_method(cycles: pd.DataFrame, method: str) -> pd.DataFrame:
    effect, se = cycles[f"{method}_effect"], cycles[f"{method}_se"]
    weight = se**-2
    terms = cycles[[*POOLED_KEY, "scale", "n_reference", "n_focal"]].assign(
        n_cycles=1, weight=weight, first=weight * effect, second=weight * effect**2
    )
    usable = np.isfinite(effect) & np.isfinite(weight) & (weight > 0)
    sums = terms[usable].groupby([*POOLED_KEY, "scale"], sort=False, as_index=False).sum()
    sums = sums[sums["n_cycles"] > 1]
    mean = sums["first"] / sums["weight"]
    cochran = (sums["second"] - mean * sums["first"]).clip(lower=0)
    return sums.assign(
        method=method,
        effect=mean,
        se=sums["weight"] ** -0.5,
        heterogeneity_p=chdtrc(sums["n_cycles"] - 1, cochran),
    )


def come_to_light(flags: pd.DataFrame, pooled: pd.DataFrame) -> pd.Series:
    """Which flags are not under review in this cycle, but are class B or C when the cycles are pooled."""
    found = pooled.loc[pooled["dif_class"].isin(FLAGGED), FLAG_KEY]
    is_found = pd.MultiIndex.from_frame(flags[FLAG_KEY]).isin(pd.MultiIndex.from_frame(found))
    return (flags["verdict"] != Verdict.REVIEW) & is_found
