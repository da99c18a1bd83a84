"""The ETS and NAEP rules that turn an effect into class A, B or C."""

import numpy as np
from scipy.special import ndtr, stdtr, stdtrit

from difpipe.core.arrays import Array
from difpipe.core.rules import ClassRules

ALPHA = 0.05
DELTA_PER_LOGIT = 2.35
NO_CLASS = ""
FLAGGED = ["B", "C"]


def critical_value(df: Array | float = np.inf, tail: float = ALPHA) -> Array:
    """The point of t with `tail` above it. By default that is the half-width of a 90% interval in SEs."""
    # The quantile is slow, and rows share a few values of df.
    distinct, positions = np.unique(df, return_inverse=True)
    return stdtrit(distinct, 1 - tail)[positions]


def two_sided_p(statistic: Array, df: Array | float = np.inf) -> Array:
    return 2 * stdtr(df, -np.abs(statistic))


def c_critical(c_test: float, df: Array | float = np.inf) -> Array:
    """The SEs by which a class C delta passes the class B boundary: `c_test`, or the same point of t."""
    return stdtrit(df, ndtr(c_test))


def binary_class(rules: ClassRules, delta: Array, se: Array, p: Array, df: Array | float = np.inf) -> Array:
    """A: small or not significant. C: large, and significantly above the class B boundary. Otherwise B."""
    size, (b, c) = np.abs(delta), rules.delta
    large = size >= c
    if rules.c_test is not None:
        large &= size - b > c_critical(rules.c_test, df) * se
    return _letters(size >= b, large, p, np.isnan(delta))


def polytomous_class(rules: ClassRules, smd: Array, p: Array) -> Array:
    """The same for a standardized mean difference, in item SDs."""
    return _letters(np.abs(smd) > rules.smd[0], np.abs(smd) > rules.smd[1], p, np.isnan(smd))


def _letters(moderate: Array, large: Array, p: Array, unknown: Array) -> Array:
    letters = np.where(moderate & (p < ALPHA), np.where(large, "C", "B"), "A")
    return np.where(unknown | np.isnan(p), NO_CLASS, letters)


def adjust(p: Array) -> Array:
    """Benjamini-Hochberg down each column of (items, comparisons). Missing p-values are no tests.

    Of m tests in rising order, the i-th gets the least of m p[k] / k over k ≥ i. The libraries that have this
    import scipy.stats, which takes half a second of every run.
    """
    order = np.argsort(p, axis=0)
    scaled = (
        np.take_along_axis(p, order, axis=0) * (~np.isnan(p)).sum(axis=0) / np.arange(1, len(p) + 1)[:, None]
    )
    adjusted = np.empty(p.shape)
    np.put_along_axis(adjusted, order, np.fmin.accumulate(scaled[::-1])[::-1], axis=0)
    return adjusted
