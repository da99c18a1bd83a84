"""Operations on symmetric positive definite matrices."""

from functools import lru_cache

import numpy as np
from scipy.linalg import cho_solve, lapack, solve_triangular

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


def solve_profiled(rows: Array, left: Array, gradient: Array) -> Array:
    """The Newton step, from what `profile_out` returns. Raises LinAlgError unless that leads to a maximum."""
    root, coupling = rows[:, : len(rows)], rows[:, len(rows) :]
    whitened = solve_triangular(root, gradient[: len(rows)], trans="T", check_finite=False)
    step = cho_solve((cholesky(left), True), gradient[len(rows) :] - whitened @ coupling, check_finite=False)
    return np.concatenate([solve_triangular(root, whitened - coupling @ step, check_finite=False), step])


@lru_cache(maxsize=8)
def triangle(size: int) -> tuple[tuple[Array, Array], Array]:
    """The rows and columns of an upper triangle, and (size, size) where each entry stands in it."""
    pairs = rows, columns = np.triu_indices(size)
    places = np.empty((size, size), dtype=np.intp)
    places[rows, columns] = places[columns, rows] = np.arange(len(rows))
    return pairs, places
