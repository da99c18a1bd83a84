"""The ETS and NAEP rules that turn an effect into class A, B or C."""

import numpy as np
from scipy.special import stdtr, stdtrit

from difpipe.core.arrays import Array

ALPHA = 0.05
DELTA_PER_LOGIT = 2.35
DELTA_B, DELTA_C = 1.0, 1.5
SMD_B, SMD_C = 0.17, 0.25
NO_CLASS = ""
FLAGGED = ["B", "C"]


def critical_value(df: Array | float = np.inf) -> Array:
    """The one-sided .05 point of t, which is also the half-width of a 90% interval in SEs."""
    return stdtrit(df, 1 - ALPHA)


def two_sided_p(statistic: Array, df: Array | float = np.inf) -> Array:
    return 2 * stdtr(df, -np.abs(statistic))


def binary_class(delta: Array, se: Array, p: Array, df: Array | float = np.inf) -> Array:
    """A: small or not significant. C: large, and significantly above DELTA_B. Otherwise B."""
    size = np.abs(delta)
    large = (size >= DELTA_C) & (size - DELTA_B > critical_value(df) * se)
    return _letters(size >= DELTA_B, large, p, np.isnan(delta))


def polytomous_class(smd: Array, p: Array) -> Array:
    """The same for a standardized mean difference, in item SDs."""
    return _letters(np.abs(smd) > SMD_B, np.abs(smd) > SMD_C, p, np.isnan(smd))


def _letters(moderate: Array, large: Array, p: Array, unknown: Array) -> Array:
    letters = np.where(moderate & (p < ALPHA), np.where(large, "C", "B"), "A")
    return np.where(unknown | np.isnan(p), NO_CLASS, letters)


def adjust(p: Array) -> Array:
    """Benjamini-Hochberg down each column of (items, comparisons). Missing p-values are no tests."""
    from statsmodels.stats.multitest import fdrcorrection

    adjusted = np.full(p.shape, np.nan)
    for column, tested in enumerate(~np.isnan(p.T)):
        adjusted[tested, column] = fdrcorrection(p[tested, column])[1]
    return adjusted
