"""Observed information by Louis's identity: the complete information less the posterior covariance of scores.

Within a covariate pattern every score is one of a few features, or a feature times x. The features are,
in order: each item's slope, the live steps, each item's intercept, and log σ.
"""

from collections.abc import Iterator

import numpy as np

from difpipe.core.arrays import Array
from difpipe.models.parameters import Parameters
from difpipe.models.quadrature.grid import GridPosterior
from difpipe.models.quadrature.posterior import Posterior

HIGHEST_DEGREE = 10
BLOCK_CELLS = 2**18


class Features:
    """The features of one block. `plain` and `crossed` (features, 1 + comparisons) are their positions."""

    def __init__(self, index: Parameters, items: Array) -> None:
        self.n_items = len(items)
        self.step, self.step_item = np.nonzero(index.live[items].T)
        self.plain = np.concatenate([index.slope[items], index.extra[items[self.step_item], self.step]])
        self.crossed = np.vstack([index.location[items], index.spread])
        self.size = len(self.plain) + len(self.crossed)
        each = np.arange(self.n_items)
        self.owner = np.concatenate([each, self.step_item, each])
        self.basis = np.concatenate([np.zeros_like(each), self.step + 2, np.ones_like(each)])
        self.pairs = np.nonzero(self.owner[:, None] == self.owner)
        self._items_with_step = [
            (k, self.step_item[self.step == k]) for k in dict.fromkeys(self.step.tolist())
        ]

    def _project(self, posterior: Posterior, weights: Array, observed: bool = False) -> Array:
        """(features, p × n) the scores, summed over the nodes with `weights` (q, p, n).

        The part that does not vary with θ is left out unless `observed`.
        """
        chances, scores, with_theta = posterior.chances, posterior.scores, weights * posterior.nodes

        def less_expected(seen: Array | None, table: Array, weights: Array) -> Array:
            sums = posterior.average(table, -weights)
            if seen is not None:
                sums += seen[: len(sums)]
            return posterior.by_item(sums.reshape(len(sums), -1))

        steps = [
            less_expected(scores == k + 1 if observed else None, chances.of_score[k], weights)[items]
            for k, items in self._items_with_step
        ]
        return np.concatenate(
            [
                less_expected(scores * with_theta.sum(axis=0), chances.expected, with_theta),
                *steps,
                less_expected(scores if observed else None, chances.expected, weights),
                (posterior.spread_score * weights).sum(axis=0).reshape(1, -1),
            ]
        )

    def scores(self, posterior: Posterior) -> Array:
        """(p, n, features) each row's scores."""
        return self._project(posterior, posterior.density, True).T.reshape(*posterior.weight.shape, -1)

    def information(self, posterior: Posterior) -> Iterator[tuple[slice, Array]]:
        """Some patterns at a time, with the observed information (patterns, features, features) of each."""
        count = len(posterior.weight)
        first, second = self.pairs
        complete = posterior.complete_information()[self.basis[first], self.basis[second], self.owner[first]]
        spread = 2 * (posterior.counts * posterior.squares).sum(axis=0).reshape(1, -1)
        own = np.concatenate([complete, spread]).reshape(len(first) + 1, count, -1)
        own = np.ascontiguousarray((own[:, :, 0] if own.shape[2] == 1 else own.sum(axis=2)).T)
        places = np.append(first * self.size + second, self.size**2 - 1)
        step = max(BLOCK_CELLS // self.size**2, 1)
        parts = [slice(start, start + step) for start in range(0, count, step)]
        lost = self._by_nodes if isinstance(posterior, GridPosterior) else self._by_polynomials
        for part, blocks in zip(parts, lost(posterior, parts), strict=True):
            blocks.reshape(len(blocks), -1)[:, places] += own[part]
            yield part, blocks

    def _by_nodes(self, posterior: Posterior, parts: list[slice]) -> Iterator[Array]:
        """Minus the posterior covariance, where a pattern's rows share their nodes: sum over rows first."""
        chances, nodes, count = (
            posterior.chances,
            posterior.nodes[:, 0].astype(posterior.chunk.real),
            self.n_items,
        )
        steps = [chances.of_score[k][items] for k, items in self._items_with_step]
        subtracted = [
            chances.expected * posterior.nodes,
            *steps,
            chances.expected,
            -posterior.spread_score[None],
        ]
        tables = np.concatenate([table[..., 0].transpose(2, 0, 1) for table in subtracted], axis=1)

        root, theta = np.sqrt(posterior.weight)[:, None, :], posterior.theta[:, None, :]
        density, scores = posterior.density.transpose(1, 0, 2), posterior.scores.transpose(1, 2, 0)
        sd = np.sqrt(np.maximum(nodes.T**2 @ density - theta**2, 0))
        rooted = density * root
        between = (rooted @ rooted.mT).astype(np.float64)
        # A row sums to its node's count. Taking that sum itself keeps rounding out of the difference.
        between[:, np.arange(len(nodes)), np.arange(len(nodes))] -= between.sum(axis=2)
        rooted *= (nodes - theta) * root
        with_scores = rooted @ scores
        scaled = scores * (sd * root).mT
        for part in parts:
            blocks = tables[part] @ between[part] @ tables[part].mT
            mixed = tables[part] @ with_scores[part]
            blocks[:, :, :count] += mixed
            blocks[:, :count] += mixed.mT
            blocks[:, :count, :count] -= scaled[part].mT @ scaled[part]
            yield blocks

    def _by_polynomials(self, posterior: Posterior, parts: list[slice]) -> Iterator[Array]:
        """The same, row by row. Scores are smooth in θ, so a few orthogonal polynomials span them.

        Half as many as there are nodes give SEs to a few parts in a thousand.
        """
        density, centred = posterior.density, posterior.nodes - posterior.theta
        root, degrees = (
            np.sqrt(posterior.weight).astype(density.dtype),
            min(len(density) // 2, HIGHEST_DEGREE),
        )
        factors = np.empty((len(root), degrees, root.shape[1], self.size), density.dtype)
        # Lanczos's recurrence, on the polynomials × √density, which stay below 1.
        previous = np.sqrt(density)
        raw, scale = centred * previous, previous * root
        for degree in range(degrees):
            norm = np.sqrt((raw**2).sum(axis=0) + 1e-12)
            current = raw / norm
            factors[:, degree] = self._project(posterior, current * scale).T.reshape(*root.shape, -1)
            raw = centred * current
            raw -= (current * raw).sum(axis=0) * current + norm * previous
            previous = current
        for part in parts:
            stacked = factors.reshape(len(root), -1, self.size)[part]
            if stacked.shape[1] < self.size:
                yield (-stacked).mT @ stacked
            else:
                blocks = stacked.mT @ stacked  # NumPy sees the symmetry, which pays only for many rows.
                yield np.negative(blocks, out=blocks)
