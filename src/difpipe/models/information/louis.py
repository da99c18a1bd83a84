"""Louis's identity: observed information is complete information less the posterior covariance of scores.

Scores are smooth in θ, so a few polynomials φ_d, orthonormal under a row's posterior, span them. Then the
covariance is Σ_d E[φ_d s] E[φ_d s]'.
"""

from collections.abc import Iterator

import numpy as np

from difpipe.core.arrays import Array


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


def minus_gram(factors: Array) -> Array:
    """−F'F for each of the (patterns, rows, features)."""
    if factors.shape[1] < factors.shape[2]:
        return (-factors).mT @ factors
    blocks = factors.mT @ factors  # NumPy sees the symmetry, which pays only for many rows.
    return np.negative(blocks, out=blocks)
