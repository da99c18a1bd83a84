"""From the sums over strata to each item's effect, test, class and status.

The odds ratio is α = Σ(AD/N) / Σ(BC/N), and delta = −2.35 ln α. χ² = (|Σ excess| − ½)² / Σ variance, without
the ½ for a polytomous item. The score difference is Σ n_f (focal mean − reference mean) / Σ n_f, and the SMD
is that over the item's SD. With a sample design, χ² is (estimate / its SE)².
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from difpipe.core.arrays import Array
from difpipe.core.classes import (
    ALPHA,
    DELTA_PER_LOGIT,
    NO_CLASS,
    binary_class,
    c_critical,
    polytomous_class,
    two_sided_p,
)
from difpipe.core.degrees import credible
from difpipe.core.rules import ClassRules, MinGroup
from difpipe.core.tables import Status
from difpipe.mh.sums import Margins, Sums

NO_ERROR = 1e-6  # A standard error below this is rounding: the design never varied the estimate.


class DesignErrors(NamedTuple):
    """A sample design's SEs of the log odds ratio and the score difference, and their df, each (items,).

    `least_effect` is the design effect that very uneven weights alone give a test that has no strata.
    """

    log_odds: Array
    difference: Array
    df: Array
    least_effect: float


@dataclass(frozen=True)
class Estimates:
    """One comparison's results, each (items,). Figures are NaN where the status rules them out.

    The `matched` people are those whose stratum holds the other group too, and `lost` is the share of the
    rest. `design_effect` is the variance of delta over what a simple random sample would give.
    """

    n_reference: Array
    n_focal: Array
    matched_reference: Array
    matched_focal: Array
    odds_ratio: Array
    delta: Array
    se: Array
    delta_low: Array
    delta_high: Array
    chi2: Array
    df: Array
    p: Array
    smd: Array
    smd_se: Array
    score_difference: Array
    score_difference_se: Array
    dif_class: Array
    status: Array
    lost: Array
    design_effect: Array


@np.errstate(divide="ignore", invalid="ignore")
def estimate(
    sums: Sums,
    margins: Margins,
    polytomous: Array,
    min_group: MinGroup,
    classes: ClassRules,
    errors: DesignErrors | None = None,
) -> Estimates:
    deviation = margins.deviation()
    df, least_effect = (np.inf, 0.0) if errors is None else (errors.df, errors.least_effect)
    status = _status(sums, margins, deviation, min_group, errors)
    infinite = status == Status.INFINITE.value
    shown = np.where((status == Status.OK.value) | infinite, 1.0, np.nan)

    odds_ratio = shown * sums.for_reference / sums.for_focal
    delta = 0.0 - DELTA_PER_LOGIT * np.log(odds_ratio)
    simple_se = np.sqrt(sums.v0 + odds_ratio * (sums.v1 + odds_ratio * sums.v2)) / sums.for_reference
    difference = shown * sums.difference / sums.focal
    # As in R's mantelhaen.test, the continuity correction never takes the excess past zero.
    excess = np.abs(sums.excess)
    chi2 = shown * (excess - 0.5 * (~polytomous & (excess >= 0.5))) ** 2 / sums.excess_variance
    log_se, difference_se = simple_se, shown * np.sqrt(sums.difference_variance) / sums.focal
    if errors is not None:
        log_se = credible(shown * errors.log_odds, log_se, errors.df)
        difference_se = credible(shown * errors.difference, difference_se, errors.df)
        effect = np.where(polytomous | infinite, difference, np.log(odds_ratio))
        error = np.where(polytomous | infinite, difference_se, log_se)
        wald = (effect / np.maximum(error, NO_ERROR)) ** 2
        # A group that is all wrong shows no sampling variation, so the design alone would overstate the case.
        chi2 = np.where(infinite, np.fmin(chi2, wald), wald)
    se = np.where(infinite, np.nan, DELTA_PER_LOGIT * log_se)
    p = two_sided_p(np.sqrt(chi2), df)

    half_width = stdtrit(df, 1 - ALPHA / 2)
    low, high = delta - half_width * se, delta + half_width * se
    dif_class = binary_class(classes, delta, se, p, df)
    if infinite.any():
        least = _least_delta(chi2, half_width)
        low = np.where(infinite, np.where(delta > 0, least, -np.inf), low)
        high = np.where(infinite, np.where(delta < 0, -least, np.inf), high)
        large = not classes.c_test or _least_delta(chi2, c_critical(classes.c_test, df)) > classes.delta[0]
        dif_class = np.where(infinite & large & (p < ALPHA), "C", dif_class)
    if polytomous.any():
        dif_class = np.where(polytomous, polytomous_class(classes, difference / deviation, p), dif_class)
    n_reference, n_focal = margins.people.astype(np.int64)
    return Estimates(
        n_reference=n_reference,
        n_focal=n_focal,
        matched_reference=sums.matched_reference.astype(np.int64),
        matched_focal=sums.matched_focal.astype(np.int64),
        odds_ratio=odds_ratio,
        delta=delta,
        se=se,
        delta_low=low,
        delta_high=high,
        chi2=chi2,
        df=shown * df,
        p=p,
        smd=difference / deviation,
        smd_se=difference_se / deviation,
        score_difference=difference,
        score_difference_se=difference_se,
        dif_class=np.where(infinite & (dif_class == "A"), NO_CLASS, dif_class),
        status=status,
        lost=1 - (sums.matched_reference + sums.matched_focal) / (n_reference + n_focal),
        design_effect=np.where(infinite, np.nan, np.maximum((log_se / simple_se) ** 2, least_effect)),
    )


def _status(
    sums: Sums, margins: Margins, deviation: Array, min_group: MinGroup, errors: DesignErrors | None
) -> Array:
    """The first reason that applies."""
    no_variance = np.zeros(len(deviation), dtype=bool)
    if errors is not None:
        no_variance |= (errors.df < 1) | (errors.log_odds < NO_ERROR)
    least = np.array([[min_group.reference], [min_group.focal]])
    matched = np.array([sums.matched_reference, sums.matched_focal])
    reasons = [
        (Status.TOO_FEW, (margins.people < least).any(axis=0)),
        (Status.NO_VARIATION, deviation == 0),
        (Status.NO_OVERLAP, sums.for_reference + sums.for_focal == 0),
        (Status.TOO_FEW, (matched < least).any(axis=0)),
        (Status.NOT_IDENTIFIED, no_variance),
        (Status.INFINITE, (sums.for_reference == 0) | (sums.for_focal == 0)),
        (Status.OK, np.ones(len(deviation), dtype=bool)),
    ]
    statuses, applies = zip(*reasons, strict=True)
    return np.array([status.value for status in statuses]).take(np.argmax(applies, axis=0))


def _least_delta(chi2: Array, critical: Array | float) -> Array:
    """An approximate confidence bound, nearest zero, on the size of a delta that is infinite.

    The expected number of pairs that go the other way, of which none was seen, falls as 1/α with the odds
    ratio α, and so does χ². The bound is the α at which χ²/α stops being significant.
    """
    return DELTA_PER_LOGIT * np.log(np.maximum(chi2, np.finfo(float).tiny) / critical**2)
