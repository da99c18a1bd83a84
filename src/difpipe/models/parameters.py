"""Where each parameter stands in the flat vector that all models share."""

import numpy as np

from difpipe.core.arrays import Array

SLOPE, INTERCEPT = 0, 1


class Parameters:
    """The vector holds: the population, live extras, intercepts, slopes, shifts, and the constant extras.

    The attributes are positions. `population` is (terms, 1 + comparisons): each term of ability's
    distribution is linear in (1, x), and the first, `spread`, is log σ. An item's extras are its steps, its
    asymptote or its log residual variance; `live` is (items, extras). `item` is (items, slope + intercept +
    shifts + extras), and the others are its columns.
    """

    def __init__(self, n_comparisons: int, live: Array, n_terms: int = 1) -> None:
        n_items, n_population = len(live), n_terms * (n_comparisons + 1)
        sizes = [n_population, live.sum(), n_items, n_items, n_items * n_comparisons, (~live).sum()]
        self.size = int(sum(sizes))
        self.n_live = self.size - int(sizes[-1])
        self.live = live
        parts = np.split(np.arange(self.size), np.cumsum(sizes)[:-1])
        self.population = parts[0].reshape(n_terms, -1)
        self.spread, self.intercept, self.slope = self.population[0], parts[2], parts[3]
        self.shift = parts[4].reshape(n_items, n_comparisons)
        self.extra = np.empty(live.shape, dtype=np.intp)
        self.extra[live], self.extra[~live] = parts[1], parts[5]
        self.location = np.column_stack([self.intercept, self.shift])
        self.item = np.column_stack([self.slope, self.location, self.extra])

    def expand(self, parts: Array, x: Array) -> Array:
        """Rows' scores (rows, live parameters) from their scores where x is only the constant."""
        full = np.empty((len(x), self.n_live), parts.dtype)
        first, last = self.population.size, self.slope[-1] + 1
        full[:, first:last] = parts[:, first:]
        full[:, :first] = (parts[:, self.population[:, :1]] * x[:, None]).reshape(len(x), -1)
        shifts = full[:, last:].reshape(len(x), *self.shift.shape)
        np.multiply(parts[:, self.intercept, None], x[:, None, 1:], out=shifts)
        return full

    def item_covariance(self, information: Array) -> Array:
        """(items, 2 + comparisons, same) of each item's slope, intercept and shifts, given all else."""
        own = self.item[:, : 1 + self.location.shape[1]]
        return np.linalg.inv(information[own[:, :, None], own[:, None, :]])

    def empty_parts(self, n_rows: int) -> Array:
        """Room for the scores that `expand` takes."""
        return np.zeros((n_rows, self.slope[-1] + 1))
