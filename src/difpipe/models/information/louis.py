"""Louis's identity: observed information is complete information less the posterior covariance of scores.

Scores are smooth in θ, so a few polynomials φ_d, orthonormal under a row's posterior, span them. Then the
covariance is Σ_d E[φ_d s] E[φ_d s]'.
"""

from collections.abc import Iterator

import numpy as np

from difpipe.core.arrays import Array

FEWEST_SPARSE_FEATURES, SPARSE_SHARE = 300, 0.1
ENTRIES_AT_ONCE = 2**17


def polynomials(density: Array, nodes: Array, degrees: int) -> Iterator[Array]:
    """φ_d × density for d from 1 up. The first axis is over the nodes, and `density` sums to 1 along it."""
    # Lanczos's recurrence, on the polynomials × √density, which stay below 1.
    centred = nodes - (density * nodes).sum(axis=0)
    previous = root = np.sqrt(density)
    raw = centred * previous
    for degree in range(degrees, 0, -1):
        norm = np.sqrt((raw**2).sum(axis=0) + 1e-12)
        current = raw / norm
        yield current * root
        if degree > 1:
            raw = centred * current
            raw -= (current * raw).sum(axis=0) * current + norm * previous
            previous = current


def minus_gram(factors: Array, width: int) -> Array:
    """−F'F for each of the (patterns, degrees × rows, features), where a pattern has `width` rows."""
    count, _, size = factors.shape
    by_row = factors.reshape(count, -1, width, size)
    if size > FEWEST_SPARSE_FEATURES:
        present = by_row[:, 0] != 0
        if present.sum(axis=2).max() < SPARSE_SHARE * size:
            return np.array([_minus_sparse_gram(*each) for each in zip(by_row, present, strict=True)])
    if factors.shape[1] < size:
        return (-factors).mT @ factors
    blocks = factors.mT @ factors  # NumPy sees the symmetry, which pays only for many rows.
    return np.negative(blocks, out=blocks)


def _minus_sparse_gram(factors: Array, present: Array) -> Array:
    """Of one pattern, whose rows answered few of the items: add up each row's own small product."""
    size, (rows, features) = present.shape[1], np.divmod(np.flatnonzero(present), present.shape[1])
    slots = np.arange(len(rows)) - np.searchsorted(rows, rows)
    shape = len(present), slots.max(initial=0) + 1
    places, own = np.zeros(shape, np.intp), np.zeros((*shape, len(factors)), factors.dtype)
    places[rows, slots], own[rows, slots] = features, factors[:, rows, features].T
    gram, step = np.zeros(size * size, factors.dtype), ENTRIES_AT_ONCE // shape[1] ** 2 + 1
    for first in range(0, len(own), step):
        at, part = places[first : first + step], own[first : first + step]
        np.add.at(gram, ((at * size)[:, :, None] + at[:, None]).ravel(), (-part @ part.mT).ravel())
    return gram.reshape(size, size)
