"""An item's effects in earlier cycles, and their pooled estimate."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from difpipe.core.classes import FLAGGED, binary_class, polytomous_class, two_sided_p
from difpipe.core.rules import BY_PROBABILITY, ETS, ClassRules, ReviewRule
from difpipe.core.tables import ROW_KEY
from difpipe.verdicts.changes import FLAG_KEY
from difpipe.verdicts.evidence import posterior
from difpipe.verdicts.flags import EXPECTED, Verdict

POOLED_KEY = ["test", *ROW_KEY]
METHODS = ("mh", "mimic")
COLUMNS = {
    **dict.fromkeys([*POOLED_KEY, "method", "scale"], "str"),
    **dict.fromkeys(["n_cycles", "n_reference", "n_focal"], "int64"),
    **dict.fromkeys(["effect", "se", "p", "heterogeneity_p", "probability", *EXPECTED], "float64"),
    **dict.fromkeys(["dif_class", "favours"], "str"),
    "listed": "bool",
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


def pool(
    flags: pd.DataFrame, past: pd.DataFrame, classes: ClassRules = ETS, rule: ReviewRule = BY_PROBABILITY
) -> pd.DataFrame:
    """Each method's inverse-variance mean over one test's cycles, judged as a single cycle's would be.

    `heterogeneity_p` is from Cochran's Q. A row needs estimates from two cycles.
    """
    cycles = pd.concat([flags, past], ignore_index=True)
    pooled = pd.concat([_judged(cycles, method, classes, rule) for method in METHODS], ignore_index=True)
    return pooled.loc[pooled["n_cycles"] > 1, list(COLUMNS)].astype(COLUMNS).reset_index(drop=True)


def _judged(cycles: pd.DataFrame, method: str, classes: ClassRules, rule: ReviewRule) -> pd.DataFrame:
    """Items of a single cycle are still here, as they tell of the comparison's usual effects."""
    pooled = _pool_method(cycles, method)
    effect, se, polytomous = pooled["effect"], pooled["se"], (pooled["scale"] == "smd").to_numpy()
    p = two_sided_p(effect / se)
    pooled = pooled.assign(
        p=p,
        df=np.inf,
        dif_class=np.where(
            polytomous, polytomous_class(classes, effect, p), binary_class(classes, effect, se, p)
        ),
        favours=np.select([effect < 0, effect > 0], [pooled["reference"], pooled["focal"]], ""),
    )
    pooled = pooled.join(posterior(pooled, polytomous, classes, origin_known=False))
    return pooled.assign(listed=rule.lists(method, pooled["dif_class"], pooled["probability"]))


def _pool_method(cycles: pd.DataFrame, method: str) -> pd.DataFrame:
    effect, se = cycles[f"{method}_effect"], cycles[f"{method}_se"]
    weight = se**-2
    terms = cycles[[*POOLED_KEY, "scale", "n_reference", "n_focal"]].assign(
        n_cycles=1, weight=weight, first=weight * effect, second=weight * effect**2
    )
    usable = np.isfinite(effect) & np.isfinite(weight) & (weight > 0)
    sums = terms[usable].groupby([*POOLED_KEY, "scale"], sort=False, as_index=False).sum()
    mean = sums["first"] / sums["weight"]
    cochran = (sums["second"] - mean * sums["first"]).clip(lower=0)
    return sums.assign(
        method=method,
        effect=mean,
        se=sums["weight"] ** -0.5,
        heterogeneity_p=chdtrc(sums["n_cycles"] - 1, cochran),
    )


def come_to_light(flags: pd.DataFrame, pooled: pd.DataFrame) -> pd.Series:
    """Which flags are not under review in this cycle, but meet the review rule when the cycles are pooled."""
    # Results of format 1 have no `listed`: their rule was class B or C.
    found = pooled.loc[pooled.get("listed", pooled["dif_class"].isin(FLAGGED)), FLAG_KEY]
    is_found = pd.MultiIndex.from_frame(flags[FLAG_KEY]).isin(pd.MultiIndex.from_frame(found))
    return (flags["verdict"] != Verdict.REVIEW) & ~flags["explained_away"] & is_found
