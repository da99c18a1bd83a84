"""Expectation propagation between the comparisons.

Each effect's prior is replaced by a normal site. With the sites, the model is normal and is solved exactly,
whatever the booklets. Removing an effect's own site leaves its estimate with the other effects averaged out.
Each comparison then meets the true prior, and its sites are refitted. All sites move at once, so no order of
items or comparisons enters.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, lapack

from difpipe.anchors.sparse_prior import pooled_weights, prior_for
from difpipe.core.arrays import Array
from difpipe.core.posterior import Evidence, Posterior

ROUNDS = 8
SETTLED = 0.05  # The largest move in a round, in SEs, at which to stop early.
DAMPING = 0.7  # The part of each step that is taken.
FIRMNESS = (0.15, 0.995)  # Bounds on a site's share of the posterior precision, which keep the model proper.
MANY_EFFECTS = 1000  # Beyond this the factorisation is the main cost, and is renewed only every third round.


@dataclass(frozen=True)
class Summary:
    """`dif`, `scale` and `anchorable` are (items, comparisons). `dif` is measured from a rough impact.

    `precision` is that of `dif × scale`, flattened. It is blind to DIF in proportion to `slope`, in each
    comparison that has anchorable items.
    """

    dif: Array
    precision: Array
    scale: Array
    slope: Array
    anchorable: Array


class _Normal:
    """The model under sites of a given precision. An effect that is not anchorable has no site."""

    def __init__(self, summary: Summary, site_precision: Array) -> None:
        self.summary, self.site_precision = summary, site_precision
        total = summary.precision.copy()
        total.flat[:: len(total) + 1] += (site_precision / summary.scale**2).ravel()
        root = cholesky(total.T, lower=True, overwrite_a=True, check_finite=False)
        self.whitener = lapack.dtrtri(root, lower=True, overwrite_c=True)[0]
        posterior = np.einsum("ij,ij->j", self.whitener, self.whitener).reshape(site_precision.shape)
        self.variance = self._given_impact(1 / (summary.scale**2 / posterior - site_precision))

    def _given_impact(self, whole: Array) -> Array:
        """The variances less the part that is due to the comparison's impact, which Posterior puts back."""
        squares, variance = self.summary.slope[:, None] ** 2, whole
        for _ in range(4):
            each = squares * self.site_precision / (1 + variance * self.site_precision)
            others = each.sum(axis=0) - each
            variance = whole * variance / (variance + squares / np.where(others > 0, others, np.inf))
        return variance

    def shifts(self, site_mean: Array) -> Array:
        """Each effect without its own site, measured from the impact under all sites."""
        summary = self.summary
        pull = summary.precision @ ((summary.dif - site_mean) * summary.scale).ravel()
        step = (self.whitener.T @ (self.whitener @ pull)).reshape(site_mean.shape) / summary.scale
        return site_mean + step * (1 + self.variance * self.site_precision)


def propagate(summary: Summary) -> dict[int, Posterior]:
    """The posterior of each comparison that has anchorable items."""
    dif, slope, ok = summary.dif, summary.slope, summary.anchorable
    scaled = np.flatnonzero(ok.any(axis=0)).tolist()
    # The first sites are loose, and looser for large effects, which would leak into their neighbours.
    least_variance = 1 / (summary.precision.diagonal().reshape(dif.shape) * summary.scale**2)
    site_mean, normal = np.zeros(dif.shape), _Normal(summary, ok / (8 * least_variance + 4 * dif**2))
    se = min(np.median(np.sqrt(normal.variance[ok[:, g], g])) for g in scaled)
    prior = prior_for(se, np.abs(dif[ok]).max())
    weights = np.tile(prior.weight, (len(scaled), 1))

    def read(shift: Array) -> dict[int, Posterior]:
        return {
            g: Posterior(Evidence(shift[:, g], normal.variance[:, g], slope, ok[:, g]), prior, weight)
            for g, weight in zip(scaled, weights, strict=True)
        }

    last = np.full(dif.shape, np.inf)
    for done in range(ROUNDS):
        shift, variance = normal.shifts(site_mean), normal.variance
        posteriors = read(shift.copy())
        weights = pooled_weights(prior, np.array([each.likelihood for each in posteriors.values()]))
        mean, left = np.zeros((2, *dif.shape))
        for g, each in posteriors.items():
            mean[:, g], left[:, g] = each.moments()
            shift[:, g] -= slope * (each.probability @ each.origin)
        if done == ROUNDS - 1 or (np.abs(shift - last) < SETTLED * np.sqrt(variance))[:, scaled].all():
            break
        last = shift
        taken = DAMPING if done else 1.0
        firmness = 1 - 1 / (1 + variance * normal.site_precision)
        shrinkage = taken * (mean - shift) + (1 - taken) * firmness * (site_mean - shift)
        if dif.size <= MANY_EFFECTS or done % 3 == 0:
            firmness = taken * np.clip(1 - left, *FIRMNESS) + (1 - taken) * firmness
            normal = _Normal(summary, ok * firmness / (1 - firmness) / variance)
        site_mean = ok * (shift + shrinkage / np.where(ok, firmness, 1))
    return posteriors
