"""Louis's identity: observed information is complete information less the posterior covariance of scores.

Scores are smooth in θ, so a few polynomials φ_d, orthonormal under a row's posterior, span them. Then the
covariance is Σ_d E[φ_d s] E[φ_d s]'.
"""

from collections.abc import Iterator

import numpy as np
lazy from scipy.sparse import csr_array

from difpipe.core.arrays import Array
from difpipe.core.numbering import slots_of

FEWEST_SPARSE_FEATURES, SPARSE_SHARE = 300, 0.1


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


def is_sparse(own: int, size: int) -> bool:
    """Whether rows that have so many of the features are quicker to sum one by one."""
    return size > FEWEST_SPARSE_FEATURES and own < SPARSE_SHARE * size


def minus_gram(factors: Array, width: int) -> Array:
    """−F'F for each of the (patterns, degrees × rows, features), where a pattern has `width` rows."""
    count, _, size = factors.shape
    by_row = factors.reshape(count, -1, width, size)
    if size > FEWEST_SPARSE_FEATURES:
        present = by_row.any(axis=1).reshape(-1, size)
        if is_sparse(most := present.sum(axis=1).max(), size):
            places = slots_of(present, max(most, 1)).reshape(count, width, -1)
            own = np.take_along_axis(by_row, places[:, None], 3)
            return minus_sparse_gram(own.transpose(0, 2, 3, 1), places, size)
    if factors.shape[1] < size:
        return (-factors).mT @ factors
    blocks = factors.mT @ factors  # NumPy sees the symmetry, which pays only for many rows.
    return np.negative(blocks, out=blocks)


def minus_sparse_gram(factors: Array, places: Array, size: int) -> Array:
    """The same for rows that answered few of the items, by adding up each row's own small product.

    `factors` is (patterns, rows, slots, degrees), and `places` (patterns, rows, slots) are their features.
    """
    blocks = np.empty((len(factors), size, size), factors.dtype)
    for each in zip(factors, places, blocks, strict=True):
        _fill_sparse_gram(*each)
    return blocks


def _fill_sparse_gram(factors: Array, places: Array, gram: Array) -> None:
    factors, places, width = np.ascontiguousarray(factors), places.astype(np.int32), places.shape[1]
    # Feature by feature, so that each line of the result stays in the cache. A sparse array sums repeats.
    order = np.argsort(places.astype(np.uint16), axis=None, kind="stable")
    lines = (-factors @ np.ascontiguousarray(factors.mT)).reshape(-1, width).take(order, axis=0)
    starts = (np.searchsorted(places.take(order), np.arange(len(gram) + 1)) * width).astype(np.int32)
    columns = places.take(order // width, axis=0)
    csr_array((lines.ravel(), columns.ravel(), starts), gram.shape).toarray(out=gram)
