"""Operations on symmetric positive definite matrices."""

from functools import lru_cache

import numpy as np
from scipy.linalg import lapack, solve_triangular

from difpipe.core.arrays import Array

PANEL = 128  # Mirroring a triangle in panels needs no second matrix, and stays in the cache.


def cholesky(matrix: Array) -> Array:
    """The lower factor. Raises LinAlgError unless the matrix is positive definite."""
    factor, failed = lapack.dpotrf(matrix.T, lower=True)
    if failed:
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    return factor


def inverse(matrix: Array) -> Array:
    if not len(matrix):
        return matrix
    lower = lapack.dpotri(cholesky(matrix), lower=True, overwrite_c=True)[0]
    for first in range(0, len(lower), PANEL):
        last = first + PANEL
        lower[first:last, first:last] += np.tril(lower[first:last, first:last], -1).T
        lower[first:last, last:] = lower[last:, first:last].T
    return lower.T


def profile_out(information: Array, count: int) -> tuple[Array, Array]:
    """Split off the first `count` parameters.

    Returns their rows of the upper Cholesky factor, and the information left for the other parameters when
    these are estimated too.
    """
    root = cholesky(information[:count, :count])
    rows = solve_triangular(root, information[:count], lower=True, check_finite=False)
    taken = rows[:, count:].T @ rows[:, count:]
    return rows, np.subtract(information[count:, count:], taken, out=taken)


def profile_in(rows: Array, left: Array) -> Array:
    """The information that `profile_out` split."""
    information = rows.T @ rows
    information[len(rows) :, len(rows) :] += left
    return information


def solve_profiled(rows: Array, covariance: Array, gradient: Array) -> Array:
    """The Newton step, from the `rows` of `profile_out` and the inverse of what it left."""
    root, coupling = rows[:, : len(rows)], rows[:, len(rows) :]
    whitened = solve_triangular(root, gradient[: len(rows)], trans="T", check_finite=False)
    step = covariance @ (gradient[len(rows) :] - whitened @ coupling)
    return np.concatenate([solve_triangular(root, whitened - coupling @ step, check_finite=False), step])


@lru_cache(maxsize=8)
def triangle(size: int) -> tuple[tuple[Array, Array], Array]:
    """The rows and columns of an upper triangle, and (size, size) where each entry stands in it."""
    pairs = rows, columns = np.triu_indices(size)
    places = np.empty((size, size), dtype=np.intp)
    places[rows, columns] = places[columns, rows] = np.arange(len(rows))
    return pairs, places
