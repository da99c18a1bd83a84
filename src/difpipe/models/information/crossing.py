"""Sums each pattern's information on the features, times x, into the information on the parameters."""

import numpy as np

from difpipe.core.arrays import Array
from difpipe.models.algebra import triangle
from difpipe.models.covariates import x_pairs
from difpipe.models.information.features import Features

BUFFERED_CELLS, FEWEST_BUFFERED = 2**21, 16
# A large buffer is in single precision if it holds so few people that rounding cannot swamp a vague prior.
MOST_PEOPLE_IN_SINGLE_PRECISION = 2000


class Crossing:
    """The products are fast only for several patterns at once, so patterns wait in a buffer.

    It holds the plain by crossed entries, and one triangle of the crossed by crossed ones.
    """

    def __init__(self, features: Features, n_patterns: int, people_per_item: float) -> None:
        self.features, self.filled = features, 0
        n_plain, (n_crossed, n_x) = len(features.plain), features.crossed.shape
        first, second = triangle(n_crossed)[0]
        self.triangle = (first + n_plain) * features.size + second + n_plain
        room = min(n_patterns, max(BUFFERED_CELLS // features.size**2, FEWEST_BUFFERED))
        heavy = people_per_item * room > MOST_PEOPLE_IN_SINGLE_PRECISION * n_patterns
        dtype = np.float64 if heavy or room * features.size**2 < BUFFERED_CELLS / 2 else np.float32
        self.x: Array = np.empty((n_x, room), dtype)
        self.waiting: tuple[Array, Array] = (
            np.empty((room, n_plain, n_crossed), dtype),
            np.empty((room, len(first)), dtype),
        )
        self.x_pairs = x_pairs(n_x)[0]
        self.plain = np.zeros((n_plain, n_plain))
        self.mixed = np.zeros((n_x, n_plain * n_crossed))
        self.crossed = np.zeros((len(self.x_pairs[0]), len(first)))

    def take(self, blocks: Array, x: Array) -> None:
        split, size = len(self.plain), self.x.shape[1]
        self.plain += np.ones(len(blocks), blocks.dtype) @ blocks[:, :split, :split].swapaxes(0, 1)
        while len(x):
            count = min(len(x), size - self.filled)
            room = slice(self.filled, self.filled + count)
            self.x[:, room], self.waiting[0][room] = x[:count].T, blocks[:count, :split, split:]
            flat = blocks[:count].reshape(count, -1).astype(self.x.dtype, copy=False)
            flat.take(
                self.triangle, axis=1, out=self.waiting[1][room], mode="clip"
            )  # Unchecked, and so unbuffered.
            self.filled, blocks, x = self.filled + count, blocks[count:], x[count:]
            if self.filled == size:
                self._flush()

    def _flush(self) -> None:
        x, (first, second) = self.x[:, : self.filled], self.x_pairs
        mixed, crossed = (waiting[: self.filled].reshape(self.filled, -1) for waiting in self.waiting)
        self.mixed += x @ mixed
        self.crossed += (x[first] * x[second]) @ crossed
        self.filled = 0

    def finish(self) -> None:
        if self.filled:
            self._flush()
        del self.waiting

    def add_to(self, information: Array) -> None:
        plain, crossed = self.features.plain, self.features.crossed
        mixed = self.mixed.T.reshape(len(plain), -1)
        information[np.ix_(plain, plain)] += self.plain
        information[np.ix_(plain, crossed.ravel())] += mixed
        information[np.ix_(crossed.ravel(), plain)] += mixed.T
        # Shifts run on from item to item, so neighbouring items' rows and columns can be added as slices.
        (n_crossed, n_x), order = crossed.shape, np.argsort(crossed.ravel())
        columns = crossed.ravel()[order]
        runs = np.split(np.arange(len(order)), np.flatnonzero(np.diff(columns) > 1) + 1)
        for rows, products in zip(crossed.T, x_pairs(n_x)[1], strict=True):
            sums = np.ascontiguousarray(self.crossed[products].T).take(triangle(n_crossed)[1], axis=0)
            sums = sums.reshape(n_crossed, -1).take(order, axis=1)
            for run in runs:
                information[rows, columns[run[0]] : columns[run[-1]] + 1] += sums[:, run[0] : run[-1] + 1]
