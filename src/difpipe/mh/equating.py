"""One total-score scale for people who answered different items.

Each person's ability is that at which their expected slope-weighted score, with the studied item, equals the
observed one. It is then put on the scale of the items that people of that ability typically answer, so that
one more point on an average item adds 1, as it does in a raw total. With complete answers and equal slopes,
the equated total is the raw total.

With slopes a, ability θ solves Σ a x = Σ a E(x | θ) over the person's items. The total rises with θ at the
mean, over the people at θ, of Σ a dE(x | θ)/dθ, divided by the items' mean slope.
"""

from collections.abc import Iterable

import numpy as np
from scipy.special import softmax

from difpipe.core.arrays import Array
from difpipe.core.numbering import adder_for

ABILITIES = np.linspace(-6, 6, 32)
LENGTH_RATIO = 1.5


def equated_totals(
    parts: Iterable[tuple[Array, Array, Array, Array]],
    n_people: int,
    slope: Array,
    steps: Array,
    guessing: Array,
) -> Array:
    """(people,) whole numbers from 0 up. An item with slope 0 does not count.

    Each part holds people's and items' positions, and their (people, items) codes and whether each is an
    answer. `slope`, `steps` and `guessing` are those of a Calibration.
    """
    weights = slope.astype(np.float32)
    luck = guessing[:, None]
    curves = (slope[:, None] * (luck + (1 - luck) * _expected_scores(slope, steps))).astype(np.float32)
    interval, position = np.empty(n_people, dtype=np.intp), np.empty(n_people)
    rises = np.zeros((len(ABILITIES) - 1, len(ABILITIES) - 1))
    for people, items, codes, answered in parts:
        # The estimate is the ability at which the expected slope-weighted score equals the observed one.
        observed = (codes * (codes > 0)).astype(np.float32) @ weights[items]
        expected = answered.astype(np.float32) @ curves[items]
        lower = _last_below(expected, observed)
        start = np.arange(len(lower)) * len(ABILITIES) + lower
        bottom, top = expected.take(start), expected.take(start + 1)
        interval[people] = lower
        rises += np.diff(adder_for(lower, len(rises), np.ones(len(lower), np.float32)) @ expected)
        position[people] = np.clip((observed - bottom) / np.maximum(top - bottom, 1e-9), 0, 1)

    sizes = np.bincount(interval, minlength=len(ABILITIES) - 1)
    # An interval that holds nobody takes the items of the nearest one that does.
    every, used = np.arange(len(sizes)), np.flatnonzero(sizes)
    nearest = used[np.abs(every[:, None] - used).argmin(axis=1)]
    mean_slope = np.abs(slope).sum() / max(np.count_nonzero(slope), 1) or 1.0
    points = np.maximum(rises[nearest, every], 0) / sizes[nearest] / mean_slope
    return np.rint((np.cumsum(points) - points)[interval] + position * points[interval]).astype(np.intp)


def length_classes(n_answered: Array) -> Array:
    """Number the people by how many items they answered, in steps of LENGTH_RATIO from the longest.

    An estimate from a few items is more regressed than the same one from many, so they are kept apart.
    """
    shortfall = max(n_answered.max(), 1) / np.maximum(n_answered, 1)
    return (np.log(shortfall) / np.log(LENGTH_RATIO)).astype(np.intp)


def _expected_scores(slope: Array, steps: Array) -> Array:
    """(items, abilities)."""
    scores = np.arange(steps.shape[1] + 1)
    intercepts = np.column_stack([np.zeros(len(slope)), steps])
    logits = np.multiply.outer(np.outer(slope, ABILITIES), scores) + intercepts[:, None]
    return softmax(logits, axis=2) @ scores


def _last_below(rising: Array, values: Array) -> Array:
    """For each row, the interval between two of its columns that holds the value, or the nearest one."""
    return np.einsum("ij->i", rising[:, 1:-1] < values[:, None], dtype=np.int16).astype(np.intp)
