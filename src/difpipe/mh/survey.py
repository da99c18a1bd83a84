"""Standard errors for weighted and clustered samples.

With replicate weights, the estimates are taken again in every replicate.
Otherwise they are linearized: each response has an influence on the estimate, and the variance is that of
the clusters' total influences. Controlled MH, whose strata are too small to reweight, is always linearized.

Both miss most of what a person of very large weight adds, since that person sets their stratum's mean. So
where weights are very uneven, an interval is at least as wide as the weights alone make it without DIF, by
the variance Σ σ² (W_r² Q_f + W_f² Q_r) / (W_r + W_f)² of the focal group's excess of points. In each
stratum W and Q are a group's sums of weights and of their squares, and σ² is the scores' unweighted variance.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from difpipe.core.arrays import Array
from difpipe.core.classes import ALPHA
from difpipe.core.design import Design
from difpipe.core.numbering import renumber
from difpipe.mh.counts import Tables
from difpipe.mh.estimates import DesignErrors
from difpipe.mh.replicates import ReplicateSums
from difpipe.mh.sheets import Sheet
from difpipe.mh.strata import FOCAL, REFERENCE, Cells
from difpipe.mh.sums import Sums, cuts, ratio

UNEVEN = 2.0  # The weighting effect from which weights count as very uneven


class Counted(NamedTuple):
    """A sheet's tables, and the way back from them to its people."""

    people: Array | slice
    sheet: Sheet
    cells: Cells
    tables: list[Tables]


class Weighting(NamedTuple):
    """One comparison's `weights` (people,), which add up to its sample size, and its `df` (items,).

    `effect` is the larger of its two groups' weighting effects.
    """

    design: Design
    weights: Array
    df: Array
    effect: float


def weighting_effect(weights: Array, group: Array) -> Array:
    """(groups,) Kish's n Σw² / (Σw)²: each group's people for each effective person."""
    size, total, squares = (np.bincount(group, values, 2)[:2] for values in (None, weights, weights**2))
    return ratio(size * squares, total**2)


def design_errors(
    weighting: Weighting, counted: list[Counted], sums: Sums, replicates: ReplicateSums | None
) -> DesignErrors:
    design, weights, df, effect = weighting
    counted = [part for part in counted if part.tables]
    variances = np.full((2, len(sums.focal)), np.nan) if replicates is None else replicates.variances(sums)
    # An odds ratio that is infinite in one replicate, though not in the sample, has only a linearized SE.
    wanted = ~np.isfinite(variances) & (sums.focal > 0)
    wanted[0] &= (sums.for_reference > 0) & (sums.for_focal > 0)
    if wanted.any():
        lacking = [part for part in counted if wanted[:, part.sheet.items].any()]
        variances[wanted] = _linearized_variances(design, weights, lacking, sums)[wanted]
    if effect > UNEVEN:
        # This one is not estimated from a few units, so its interval is to be the normal's and not t's.
        shrinkage = (ndtri(1 - ALPHA / 2) / stdtrit(np.maximum(df, 1), 1 - ALPHA / 2)) ** 2
        variances = np.maximum(variances, shrinkage * _null_variances(weights, counted, sums))
    return DesignErrors(np.sqrt(variances[0]), np.sqrt(variances[1]), df, effect if effect > UNEVEN else 0.0)


@np.errstate(divide="ignore", invalid="ignore")
def _null_variances(weights: Array, counted: list[Counted], sums: Sums) -> Array:
    """(2, items). That of the log odds ratio is scaled so that its test is the test of the excess."""
    totals = np.zeros((2, len(sums.focal)))
    for people, sheet, cells, parts in counted:
        squares = cells.by_group(sheet.count(cells.row, cells.n_rows, weights[people] ** 2))
        for tables in parts:
            (w_r, w_f), (q_r, q_f) = tables.counts.sum(axis=0), tables.index.pick(squares).sum(axis=0)
            n, first, second = np.arange(len(squares)) ** np.arange(3)[:, None] @ tables.people.sum(axis=1)
            spread = (second - first**2 / n) / (n - 1) * (w_r**2 * q_f + w_f**2 * q_r)
            tables.add_by_item([spread / (w_r + w_f) ** 2, spread / w_r**2], totals)
    log_odds = np.log(sums.for_focal / sums.for_reference)
    per_point = np.where(np.abs(log_odds) > 1e-6, log_odds / sums.excess, 1 / sums.for_reference)
    return np.nan_to_num(totals * [per_point**2, 1 / sums.focal**2], posinf=0.0)


def _linearized_variances(design: Design, weights: Array, counted: list[Counted], sums: Sums) -> Array:
    """(2, items)."""
    n_items, independent = len(sums.focal), design.is_independent
    units, n_units = design.unit_of, design.n_units
    totals = np.zeros((1 if independent else n_units, n_items, 2))
    for people, sheet, cells, parts in counted:
        # Single precision is ample for a standard error, and halves the memory traffic.
        by_cell = np.zeros((sheet.max_score + 1, 2, 2, len(sheet.items), len(cells.score) + 1), np.float32)
        for tables in parts:
            tables.index.put(_influence(tables, sums), by_cell)
        influence = np.zeros((sheet.max_score + 1, cells.n_rows, 2, len(sheet.items)), np.float32)
        cells.by_group(influence)[...] = np.moveaxis(by_cell, 4, 2)
        if independent:
            squared_weights = sheet.count(cells.row, cells.n_rows, weights[people] ** 2)
            totals[0, sheet.items] += np.einsum("krj,krmj->jm", squared_weights, influence**2)
        else:
            present, unit = renumber(units[people])
            found = sheet.total(influence, cells.row, unit, len(present), weights[people])
            totals[np.ix_(present, sheet.items)] += found
    if independent:
        return totals[0].T
    if n_units < 2:
        return np.full((2, n_items), np.nan)
    return (design.deviations(totals.reshape(n_units, -1)) ** 2).sum(axis=0).reshape(n_items, 2).T


def _influence(tables: Tables, sums: Sums) -> Array:
    """(scores, groups, 2, tables): how a unit of weight moves the log odds ratio and the score difference.

    The first is the derivative of Σ(AD − αBC)/N over ΣAD/N. The second holds the strata's shares fixed.
    Both rest on residuals from a stratum's own mean, which among n people are too small by √((n − 1)/n).
    """
    counts, item = tables.counts, tables.item
    (a, c), (b, d) = cuts(counts)
    n_reference, n_focal = a[0] + b[0], c[0] + d[0]
    size, people = n_reference + n_focal, tables.people.sum(axis=(0, 1))
    correction = np.sqrt(people / (people - 1))
    influence = np.empty((len(counts), 2, 2, len(item)))

    odds_ratio = ratio(sums.for_reference, sums.for_focal)[item]
    above = np.tri(len(counts), len(counts) - 1, -1)
    balance = (a * d - odds_ratio * b * c).sum(axis=0) / size
    scale = correction * ratio(1.0, sums.for_reference)[item] / size
    influence[:, REFERENCE, 0] = (above @ d - (1 - above) @ c * odds_ratio - balance) * scale
    influence[:, FOCAL, 0] = ((1 - above) @ a - above @ b * odds_ratio - balance) * scale

    difference = ratio(sums.difference, sums.focal)[item]
    reference_mean = ((a + c).sum(axis=0) - difference * n_focal) / size
    residual = np.arange(len(counts))[:, None] - reference_mean
    scale = correction / sums.focal[item]
    influence[:, REFERENCE, 1] = -residual * (scale * n_focal / n_reference)
    influence[:, FOCAL, 1] = (residual - difference) * scale
    return influence
