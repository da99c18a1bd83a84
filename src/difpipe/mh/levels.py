"""Each group's mean score on an item, by decile of the matching score.

A stratum's percentile rank is (weight below it + half its own) / its form's weight.
"""

from collections.abc import Iterable

import numpy as np

from difpipe.core.arrays import Array
from difpipe.mh.counts import Tables
from difpipe.mh.strata import FOCAL, REFERENCE, run_starts

N_BANDS = 10


def score_levels(curves: Iterable[Tables], n_items: int) -> dict[str, Array]:
    """Columns that are each (items, bands). `position` is the mean percentile rank, from 0 to 1."""
    sums: Array = np.zeros((7, n_items * N_BANDS))
    for tables in curves:
        people, weights = tables.people.sum(axis=0), tables.counts.sum(axis=0)
        points = np.tensordot(np.arange(len(tables.counts)), tables.counts, 1)
        position = _percentile_ranks(tables, weights.sum(axis=0))
        band = tables.item * N_BANDS + np.minimum(position * N_BANDS, N_BANDS - 1).astype(np.intp)
        terms = [*people, *weights, *points, position * people.sum(axis=0)]
        for number, values in enumerate(terms):
            np.add.at(sums[number], band, values)
    sizes, weight, scored = sums[:6].reshape(3, 2, n_items, N_BANDS)
    with np.errstate(invalid="ignore"):
        return {
            "position": sums[6].reshape(n_items, N_BANDS) / sizes.sum(axis=0),
            "n_reference": sizes[REFERENCE].astype(np.int64),
            "n_focal": sizes[FOCAL].astype(np.int64),
            "reference_score": scored[REFERENCE] / weight[REFERENCE],
            "focal_score": scored[FOCAL] / weight[FOCAL],
        }


def _percentile_ranks(tables: Tables, sizes: Array) -> Array:
    """(tables,) the middle rank of each table's stratum within its form."""
    index = tables.index
    size = np.bincount(index.stratum, sizes, len(index.strata.level))
    starts = run_starts(index.strata.family)
    lengths = np.diff(starts, append=len(size))
    below = np.cumsum(size) - size
    middle = below - np.repeat(below[starts], lengths) + size / 2
    return middle[index.stratum] / np.repeat(np.add.reduceat(size, starts), lengths)[index.stratum]
