"""Sampling weights, and how a sample design turns into variances."""

from dataclasses import dataclass

import numpy as np

from difpipe.core.arrays import Array


@dataclass(frozen=True)
class Design:
    """A weighted or clustered sample.

    `weights` is (people,). `units` is (people,) and numbers from 0 the clusters, or the sets of people
    whose weights move together; without it, each person is a unit. With replicates, `multipliers` is
    (replicates, units): a person's replicate weight is their weight times their unit's multiplier, and a
    variance is `factor` times the sum of squared differences between replicate and full-sample estimates.
    `df` is the degrees of freedom of a t test, and `description` names the design for a reader.
    """

    weights: Array
    units: Array | None = None
    multipliers: Array | None = None
    factor: float = 1.0
    df: float = np.inf
    description: str = "sampling weights"

    @property
    def is_independent(self) -> bool:
        """Whether it has weights alone."""
        return self.units is None and self.multipliers is None

    @property
    def unit_of(self) -> Array:
        """(people,) each one's unit."""
        return np.arange(len(self.weights)) if self.units is None else self.units.astype(np.intp, copy=False)

    @property
    def n_units(self) -> int:
        return int(self.unit_of.max()) + 1 if self.multipliers is None else self.multipliers.shape[1]

    def deviations(self, totals: Array) -> Array:
        """Turn each unit's weighted influence (units, estimates) into D, whose D'D is the covariance."""
        if self.multipliers is not None:
            return np.sqrt(self.factor) * ((self.multipliers - 1.0) @ totals)
        return np.sqrt(len(totals) / (len(totals) - 1)) * (totals - totals.mean(axis=0))
