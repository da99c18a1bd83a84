"""Figures that are smooth functions of groups' weighted totals, with the design's standard errors.

With T the totals and D'D their covariance, the variance of f(T) is Σ (∇f · d)² over the rows d of D.
The product is taken as Im f(T + i h d) / h, which is exact for a tiny h, so f is written only once.
"""

from collections.abc import Callable

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.design import Design
from difpipe.core.numbering import adder_for, renumber

STEP = 1e-20
Figures = dict[str, Array]


def count_kinds(
    group: Array, n_groups: int, kind: Array, n_kinds: int, weights: Array | None = None
) -> Array:
    """(groups, kinds) people, or their weight. `group` and `kind` are (people,)."""
    return np.bincount(group * np.intp(n_kinds) + kind, weights, n_groups * n_kinds).reshape(
        n_groups, n_kinds
    )


class GroupTotals:
    """`values` is (kinds, m), what each kind of person adds to the totals. `weights` is (people,)."""

    def __init__(self, values: Array, kind: Array, weights: Array, design: Design | None) -> None:
        self._values, self._kind, self._weights = values, kind, weights
        self._design = None if design is None or design.is_independent else design
        if self._design is not None:
            self._n_units = self._design.n_units
            cells, self._cell = renumber(self._design.unit_of * len(values) + kind)
            self._cell_unit, self._cell_kind = np.divmod(cells, len(values))

    @np.errstate(divide="ignore", invalid="ignore")
    def estimate(self, group: Array, n_groups: int, figures: Callable[[Array], Figures]) -> Figures:
        """Each figure, and its SE as `<name>_se`. `figures` takes totals (..., groups, m), on any scale."""
        totals = count_kinds(group, n_groups, self._kind, len(self._values), self._weights) @ self._values
        moved = figures(totals + 1j * STEP * self._deviations(group, n_groups))
        errors = {f"{name}_se": np.sqrt(((own.imag / STEP) ** 2).sum(axis=0)) for name, own in moved.items()}
        return figures(totals) | errors

    def n_units(self, group: Array, n_groups: int) -> Array:
        """(groups,) the sampling units that hold each."""
        if self._design is None:
            return np.bincount(group, self._weights > 0, n_groups)
        unit = self._cell_unit[self._cell]
        return np.count_nonzero(count_kinds(group, n_groups, unit, self._n_units, self._weights), axis=1)

    def _deviations(self, group: Array, n_groups: int) -> Array:
        """D, as (rows, groups, m)."""
        values = self._values
        if self._design is None:  # Groups are independent, and each has the covariance Σ w² x x'.
            squares = count_kinds(group, n_groups, self._kind, len(values), self._weights**2)
            roots = np.array([np.linalg.qr(np.sqrt(own)[:, None] * values, mode="r") for own in squares])
            return np.einsum("grm,gh->grhm", roots, np.eye(n_groups)).reshape(-1, n_groups, values.shape[1])
        weights = count_kinds(group, n_groups, self._cell, len(self._cell_kind), self._weights)
        values = values[self._cell_kind]
        by_unit = (adder_for(self._cell_unit, self._n_units, own) @ values for own in weights)
        return np.stack([self._design.deviations(own) for own in by_unit], axis=1)
