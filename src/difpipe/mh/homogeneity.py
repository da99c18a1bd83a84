"""Breslow and Day's test, with Tarone's correction, that the odds ratio is the same in every stratum.

χ² = Σ (A − Â)² / V − (Σ (A − Â))² / Σ V. In each stratum Â, B̂, Ĉ and D̂ have its margins and the common odds
ratio, and V = 1 / (1/Â + 1/B̂ + 1/Ĉ + 1/D̂).
"""

from collections.abc import Iterable

import numpy as np

from difpipe.core.arrays import Array
from difpipe.mh.counts import Tables

TOLERATED_BIAS = 0.5  # In standard deviations of χ²


@np.errstate(divide="ignore", invalid="ignore")
def breslow_day(parts: Iterable[Tables], odds_ratio: Array) -> tuple[Array, Array]:
    """χ² and its df, both (items,). They are NaN for a polytomous item, or with fewer than two strata.

    A stratum in which everyone is right, or everyone wrong, says nothing of the odds ratio and has no df.
    Each stratum of N adds N / (N − 1) on average, not 1. Where many small strata would make that matter,
    their terms are scaled back.
    """
    sums = np.zeros((6, len(odds_ratio)))
    for tables in parts:
        if len(tables.counts) > 2:
            continue
        (b, d), (a, c) = tables.counts
        informative = (a + c > 0) & (b + d > 0)
        fitted = _fitted_right(a + b, c + d, a + c, odds_ratio[tables.item])
        excess = a - fitted
        variance = 1 / (1 / fitted + 1 / (b + excess) + 1 / (c + excess) + 1 / (d - excess))
        square, people = excess**2 / variance, tables.people.sum(axis=(0, 1))
        terms = np.array([square, excess, variance, informative, square / people, 1 / (people - 1)])
        tables.add_by_item(np.where(informative, terms, 0.0), sums)
    squares, excess, variance, n_strata, surplus, bias = sums
    df = np.where((n_strata > 1) & (odds_ratio > 0) & np.isfinite(odds_ratio), n_strata - 1, np.nan)
    squares -= surplus * (bias > TOLERATED_BIAS * np.sqrt(2 * df))
    return np.where(np.isnan(df), np.nan, np.maximum(squares - excess**2 / variance, 0)), df


def _fitted_right(n_reference: Array, n_focal: Array, right: Array, odds_ratio: Array) -> Array:
    """The A that gives a table with these margins this odds ratio.

    It is the root of a quadratic, in the form that holds at an odds ratio of 1 too.
    """
    linear = n_focal - right + odds_ratio * (n_reference + right)
    constant = odds_ratio * n_reference * right
    return 2 * constant / (linear + np.sqrt(linear**2 + 4 * (1 - odds_ratio) * constant))
