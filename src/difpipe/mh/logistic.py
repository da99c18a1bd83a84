"""Logistic-regression DIF, fitted to the counts for all items at once.

The log odds of score k against score 0 is d_k + k (b x + u g + v x g), with x the matching score and g 1
in the focal group. For a polytomous item that is the adjacent-category model. Totals on different forms
are not comparable, so each form has its own d and b, and x is standardized within it. Likelihood ratios
test u (uniform DIF) and then v (non-uniform DIF).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from difpipe.core.arrays import Array
from difpipe.mh.counts import Tables
from difpipe.mh.strata import run_starts
from difpipe.mh.sums import ratio

MOST_STEPS, TOLERANCE = 60, 1e-7
BATCH_NUMBERS = 2**16
RIDGE = 1e-9  # Keeps the step finite where a score is unused or the groups are separated.


@dataclass(frozen=True)
class _Data:
    """Tables sorted by item and form. A segment is the tables of one item on one form.

    `counts` is (scores, groups, tables), `x` is (tables,), and `lengths` and `item` are (segments,).
    """

    counts: Array
    x: Array
    lengths: Array
    item: Array

    def by_segment(self, values: Array) -> Array:
        """From (..., tables) to (segments, ...)."""
        sums = np.add.reduceat(values, self._starts, axis=-1)
        return sums.transpose(-1, *range(sums.ndim - 1))

    def by_item(self, values: Array) -> Array:
        """From (segments, ...) back to (segments, ...), each holding the sum over its item."""
        starts, lengths = self._item_runs
        return (
            values if len(starts) == len(values) else np.add.reduceat(values, starts).repeat(lengths, axis=0)
        )

    @cached_property
    def sizes(self) -> Array:
        """(groups, tables)"""
        return self.counts.sum(axis=0)

    @cached_property
    def _starts(self) -> Array:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def _item_runs(self) -> tuple[Array, Array]:
        starts = run_starts(self.item)
        return starts, np.diff(starts, append=len(self.item))

    def cross_products(self, first: Array, second: Array) -> Array:
        """From two (cuts, groups, tables) to (segments, cuts, cuts), summed over groups and tables."""
        padded = np.zeros((2, len(self.lengths) * self.lengths.max(), 2, len(first)))
        padded[0, self._places], padded[1, self._places] = first.T, second.T
        left, right = padded.reshape(2, len(self.lengths), -1, len(first))
        return left.swapaxes(1, 2) @ right

    @cached_property
    def _places(self) -> Array:
        """(tables,) positions among segments that are all as long as the longest."""
        offsets = np.arange(len(self.lengths)) * self.lengths.max() - self._starts
        return np.arange(len(self.x)) + np.repeat(offsets, self.lengths)

    def only(self, segments: Array) -> _Data:
        kept = np.repeat(segments, self.lengths)
        return _Data(
            self.counts.compress(kept, axis=2), self.x[kept], self.lengths[segments], self.item[segments]
        )


def logistic_dif(curves: Sequence[Tables], n_items: int, values: Array) -> tuple[Array, Array]:
    """χ² on 1 df and the rise in Nagelkerke's R², both (2, items): uniform, then non-uniform.

    `values` gives the score at each matching level, and is empty where the level is the score.
    """
    chi2, r2 = np.full((2, 2, n_items), np.nan)
    for data in _batches(curves, values):
        totals = data.by_segment(data.counts.sum(axis=1))
        size = data.by_item(totals.sum(axis=1))
        log_shares = np.log(np.maximum(totals / totals.sum(axis=1, keepdims=True), 1e-13))
        null = data.by_item((totals * log_shares).sum(axis=1))
        parameters = _start(data, totals, log_shares)
        fits = np.array([_fit(data, parameters, n_shared) for n_shared in range(3)])
        explained = ratio(-np.expm1(2 * (null - fits) / size), -np.expm1(2 * null / size))
        both_groups = data.by_item(data.by_segment(data.sizes).min(axis=1)) > 0
        chi2[:, data.item] = np.where(both_groups, np.maximum(2 * np.diff(fits, axis=0), 0), np.nan)
        r2[:, data.item] = np.where(both_groups, np.maximum(np.diff(explained, axis=0), 0), np.nan)
    return chi2, r2


def _batches(curves: Sequence[Tables], values: Array) -> Iterator[_Data]:
    """Items of one score range, a few at a time, so that memory does not grow with the test."""
    for n_scores in {len(tables.counts) for tables in curves}:
        data = _gather([tables for tables in curves if len(tables.counts) == n_scores], values)
        cost = np.bincount(data.item, n_scores * (2 * data.lengths + n_scores))
        batch = (np.cumsum(cost) // BATCH_NUMBERS)[data.item]
        yield from (data.only(batch == number) for number in np.unique(batch))


def _gather(parts: Sequence[Tables], values: Array) -> _Data:
    item = np.concatenate([tables.item for tables in parts])
    order = np.argsort(item, kind="stable")
    level = np.concatenate([tables.index.strata.level[tables.index.stratum] for tables in parts])[order]
    family = [tables.index.strata.family[tables.index.stratum] for tables in parts]
    form = np.concatenate([numbers * len(parts) + part for part, numbers in enumerate(family)])[order]
    starts = run_starts(form * (item.max() + 1) + item[order])
    lengths = np.diff(starts, append=len(item))
    counts = np.concatenate([tables.counts for tables in parts], axis=2).take(order, axis=2)

    size, x = counts.sum(axis=(0, 1)), values[level] if len(values) else level
    shares = size / np.repeat(np.add.reduceat(size, starts), lengths)
    x = x - np.repeat(np.add.reduceat(shares * x, starts), lengths)
    x = ratio(x, np.repeat(np.sqrt(np.add.reduceat(shares * x**2, starts)) * (lengths > 1), lengths))
    return _Data(counts, x, lengths, item[order][starts])


def _start(data: _Data, totals: Array, log_shares: Array) -> Array:
    """The parameters that a normal score would give. `totals` and `log_shares` are (segments, scores).

    With mean m, variance v, covariance c with x, and so variance e = v − c² at a given x: b = c / e, and
    d_k = ln share_k − (k − m)² (1/e − 1/v) / 2.
    """
    scores, size = np.arange(totals.shape[1]), totals.sum(axis=1)
    squares = (scores - (totals @ scores / size)[:, None]) ** 2
    variance = (totals * squares).sum(axis=1) / size
    covariance = data.by_segment(scores @ data.counts.sum(axis=1) * data.x) / size
    error = np.maximum(variance - covariance**2, np.minimum(variance / 2, 1))
    logits = log_shares - squares * (ratio(0.5, error) - ratio(0.5, variance))[:, None]
    return np.column_stack(
        [logits[:, 1:] - logits[:, :1], ratio(covariance, error), np.zeros((len(size), 2))]
    )


def _fit(data: _Data, parameters: Array, n_shared: int) -> Array:
    """Newton's method on `parameters` (segments, [d..., b, u, v]) in place, with `n_shared` of u and v free.

    Returns (segments,) each one's item's log-likelihood, or NaN if it did not converge.
    """
    best = np.full(len(parameters), -np.inf)
    active, step = np.arange(len(parameters)), np.zeros_like(parameters)
    for _ in range(MOST_STEPS):
        trial = parameters[active] + step
        likelihood, gradient, information = _derivatives(data, trial)
        better = likelihood >= best[active]
        parameters[active[better]], best[active[better]] = trial[better], likelihood[better]
        newton = _newton_step(data, gradient, information, n_shared)
        gain = data.by_item((newton * gradient).sum(axis=1)) / 2
        step = np.where(better[:, None], newton, step / 4)
        going = ~better | (gain > TOLERANCE * np.maximum(1, 1e-5 * -likelihood))
        if not going.any():
            return best
        if not going.all():
            data, active, step = data.only(going), active[going], step[going]
    best[active] = np.nan
    return best


def _derivatives(data: _Data, parameters: Array) -> tuple[Array, Array, Array]:
    """The item's log-likelihood (segments,), and each segment's gradient and information."""
    n_cuts, x = len(data.counts) - 1, data.x
    *intercepts, slope, uniform, nonuniform = np.repeat(parameters.T, data.lengths, axis=1)
    linear = np.array([slope * x, (slope + nonuniform) * x + uniform])
    scores = np.arange(1.0, n_cuts + 1)
    logits = scores[:, None, None] * linear + np.array(intercepts)[:, None]
    top = logits.max(axis=0, initial=0)
    odds = np.exp(logits - top)
    total, size = np.exp(-top) + odds.sum(axis=0), data.sizes
    likelihood = ((data.counts[1:] * logits).sum(axis=0) - size * (top + np.log(total))).sum(axis=0)

    # Each parameter multiplies an indicator of a score, or the score times x, g or x g. So the derivatives
    # are the indicators' residuals and covariances, summed by group with 1, x and x² as weights.
    shares = odds / total
    expected = size * shares
    residual = data.counts[1:] - expected
    with_score = expected * (scores[:, None, None] - np.tensordot(scores, shares, 1))
    r0, r1 = (data.by_segment(values) for values in (residual, residual * x))
    c0, c1, c2 = (data.by_segment(values) for values in (with_score, with_score * x, with_score * x**2))
    gradient = np.column_stack(
        [r0.sum(axis=2), r1.sum(axis=2) @ scores, r0[..., 1] @ scores, r1[..., 1] @ scores]
    )
    information = np.empty((len(parameters), n_cuts + 3, n_cuts + 3))
    information[:, :n_cuts, :n_cuts] = -data.cross_products(expected, shares)
    information[:, range(n_cuts), range(n_cuts)] += data.by_segment(expected).sum(axis=2)
    information[:, n_cuts:, :n_cuts] = np.stack([c1.sum(axis=2), c0[..., 1], c1[..., 1]], axis=1)
    information[:, :n_cuts, n_cuts:] = information[:, n_cuts:, :n_cuts].swapaxes(1, 2)
    moments = np.stack([c2.sum(axis=2), c0[..., 1], c1[..., 1], c2[..., 1]], axis=1) @ scores
    information[:, n_cuts:, n_cuts:] = moments[:, [[0, 2, 3], [2, 1, 2], [3, 2, 3]]]
    return data.by_item(data.by_segment(likelihood)), gradient, information


def _newton_step(data: _Data, gradient: Array, information: Array, n_shared: int) -> Array:
    """Solve for each form's own parameters first, which leaves at most two equations for an item."""
    n_own = gradient.shape[1] - 2
    own, shared = slice(n_own), slice(n_own, n_own + n_shared)
    information = information + RIDGE * (1 + information) * np.eye(n_own + 2)
    cross = information[:, shared, own]
    right_sides = np.concatenate([gradient[:, own, None], information[:, own, shared]], axis=2)
    solved = np.linalg.solve(information[:, own, own], right_sides)
    step = np.zeros_like(gradient)
    step[:, own] = solved[:, :, 0]
    if n_shared:
        left = data.by_item(information[:, shared, shared] - cross @ solved[:, :, 1:])
        common = np.linalg.solve(left, data.by_item(gradient[:, shared, None] - cross @ solved[:, :, :1]))
        step[:, shared] = common[:, :, 0]
        step[:, own] -= (solved[:, :, 1:] @ common)[:, :, 0]
    return step
