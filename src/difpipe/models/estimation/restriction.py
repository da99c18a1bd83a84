"""DIF effects by minimum distance, with a set of anchors held at zero."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from difpipe.core.arrays import Array
from difpipe.models.algebra import cholesky
from difpipe.models.estimation.distance import Distance


@dataclass(frozen=True)
class Freed:
    """`estimates` is (items, comparisons, n) and the model-based `variance` is (items, comparisons)."""

    estimates: Array
    variance: Array


class Restriction:
    """`anchors` is (items, comparisons). Every comparison that has an impact needs at least one."""

    def __init__(self, distance: Distance, anchors: Array) -> None:
        self.distance, self.anchors = distance, anchors
        self.free, self.held = np.flatnonzero(~anchors), np.flatnonzero(anchors)
        rows = distance.precision[self.free]
        # With W'W the covariance of the free effects, `factor` is W beside W × their coupling to the anchors.
        self.whitener = rows[:, self.free]
        if len(self.free):
            self.whitener = lapack.dtrtri(cholesky(self.whitener), lower=True, overwrite_c=True)[0]
            rows[:, self.held] = blas.dtrmm(1.0, self.whitener, rows[:, self.held], lower=True)
        rows[:, self.free] = self.whitener
        self.factor = rows

    def solve(self, pulls: Array) -> Array:
        """From the DIF's gradients (effects, n): the free effects' steps, and the anchors' gradients."""
        swept = self.factor.T @ (self.whitener @ pulls[self.free])
        swept[self.held] = pulls[self.held] - swept[self.held]
        return swept

    def release(self, pulls: Array, whole_items: bool = False) -> Freed:
        """Every effect. An anchor's comes from freeing its item against the other anchors.

        With `whole_items`, an item's other effects come from that too. A lone anchor cannot be freed.
        """
        n_items, width = self.anchors.shape
        swept = self.solve(pulls).reshape(n_items, width, -1)
        columns = self.factor.reshape(len(self.free), n_items, width).transpose(1, 0, 2)
        gram = columns.mT @ columns
        freed = self.anchors & (self.anchors.sum(axis=0) > 1)
        both = freed[:, :, None] & freed[:, None, :]
        covariance = (
            np.linalg.inv(np.where(both, self.distance.item_precision() - gram, np.eye(width))) * both
        )
        steps = covariance @ swept
        variance = np.where(self.anchors, covariance.diagonal(0, 1, 2), gram.diagonal(0, 1, 2))
        estimates = np.where(self.anchors[:, :, None], steps, swept)
        if whole_items:
            carried = gram * ~self.anchors[:, :, None]
            estimates -= carried @ steps
            variance += np.vecdot(carried @ covariance, carried)
        lone = self.anchors & ~freed
        estimates[lone], variance[lone] = np.nan, np.nan
        return Freed(estimates, variance)

    def step(self, free_pulls: Array, pulls: Array) -> tuple[Array, Array]:
        """From both parts of Distance.project: the steps of the always free parameters, and of the DIF."""
        dif = self.solve(pulls)
        dif[self.held] = 0
        left = free_pulls - self.distance.coupling @ dif
        return lapack.dtrtrs(self.distance.root, left, lower=True, trans=True)[0], dif
