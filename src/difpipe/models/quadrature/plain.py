"""The plain engine, for any item model and any distribution of ability, on one even grid.

With Y a row's indicators of its scores and T a pattern's table of log-probabilities at the nodes, the row's
log joint density is Y T. So one product gives a stack's posteriors, and another its expected counts.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from difpipe.core.arrays import Array
from difpipe.models import layout
from difpipe.models.information.features import Features
from difpipe.models.information.louis import minus_gram, polynomials
from difpipe.models.items.model import ItemCurves, ItemModel
from difpipe.models.layout import Block, ScoredStack, Stack, stack_patterns
from difpipe.models.parameters import Parameters
from difpipe.models.quadrature.engine import Quadrature
from difpipe.models.quadrature.indicators import Indicators, ItemGroup
from difpipe.models.quadrature.population import LUCK, Population, random_scores
from difpipe.models.quadrature.share import Share, StackPosterior, Sweep
from difpipe.models.threads import count_shares

LOWEST_LOG = -40.0  # The floor keeps subnormal numbers, which are slow, out of the products.
DEGREES, MOST_DEGREES = 3, 8  # Polynomials for the information: the fewest, and those of a very short test.
ITEMS_FOR_ONE_MORE_DEGREE = 30


class PlainEngine(Quadrature):
    def share_out(self, block: Block) -> Iterator[Share]:
        columns = Indicators(self.model, block.items, block.answered is not None)
        most_rows = max(
            layout.CHUNK_CELLS // max(columns.count, layout.USUAL_GRID_NODES), layout.FEWEST_CHUNK_ROWS
        )
        most_tables = 2 * layout.CHUNK_CELLS // (columns.table_size * layout.USUAL_GRID_NODES)
        chunks = list(
            stack_patterns(
                block, self.rows.pattern, most_rows, lambda width: min(most_rows // width, most_tables)
            )
        )
        count = min(count_shares(len(block.rows) * block.length, self.index.n_live), len(chunks))
        for first in range(count):
            yield PlainShare(self.model, columns, chunks[first::count], self.rows.x, self.index)


@dataclass(frozen=True)
class MarkedStack(Stack):
    """A stack with its `marks` (patterns, columns, width), as Indicators lays them out."""

    marks: Array


class PlainShare(Share):
    on_grid = True

    def __init__(
        self, model: ItemModel, columns: Indicators, chunks: list[ScoredStack], x: Array, index: Parameters
    ) -> None:
        super().__init__(columns.items, chunks, x, index)
        self.model, self.columns = model, columns
        self.chunks = [
            MarkedStack(each.patterns, each.rows, each.length, columns.mark(each)) for each in chunks
        ]

    def posteriors(self, at: Sweep) -> Iterator[PlainPosterior]:
        terms = BlockTerms(self.model, self.columns, self.index, at.values, at.nodes)
        for chunk in self.chunks:
            yield PlainPosterior(terms, chunk, self.x[chunk.patterns], at.weights[chunk.rows])

    def evaluate(self, at: Sweep) -> tuple[float, Array]:
        total, gradient, features = 0.0, np.zeros(self.index.size), self.features
        for posterior in self.posteriors(at):
            total += float(np.vdot(posterior.weight, posterior.row_likelihood().astype(np.float64)))
            scores, split = posterior.pattern_scores(features), len(features.plain)
            gradient[features.plain] += scores[:, :split].sum(axis=0)
            gradient[features.crossed] += scores[:, split:].T @ posterior.x
        return total, gradient


class BlockTerms:
    """What all stacks of a block share, at one value of the parameters."""

    def __init__(
        self, model: ItemModel, columns: Indicators, index: Parameters, values: Array, nodes: Array
    ) -> None:
        self.model, self.columns, self.nodes = model, columns, nodes
        self.rise = values[index.slope[columns.items], None] * nodes
        self.location, self.extra = values[index.location[columns.items]], values[index.extra[columns.items]]
        self.population = values[index.population]
        self.has_random = len(self.population) > LUCK
        if self.has_random:
            # By column of the indicators: a random responder's log-likelihood and its two derivatives by ρ.
            luck = self.population[LUCK, 0]
            log_zero, mean, variance = random_scores(luck, model.span[columns.items])
            self.random_log = columns.spread_out(luck, log_zero)
            self.luck_score, self.luck_curvature = (
                columns.spread_out(1, -mean),
                columns.spread_out(0, variance),
            )


class PlainPosterior(StackPosterior):
    def __init__(self, terms: BlockTerms, chunk: MarkedStack, x: Array, weight: Array) -> None:
        real, columns, n_nodes = chunk.real, terms.columns, len(terms.nodes)
        self.terms, self.chunk, self.x, self.weight = terms, chunk, x, weight
        self.nodes, self.marks = terms.nodes.astype(real), chunk.marks.astype(real, order="C")
        self.population = Population(x @ terms.population.T, terms.nodes)
        table = np.empty((len(x), columns.count, n_nodes + terms.has_random), real)
        self._offset, self._rise = (x @ terms.location.T).astype(real), terms.rise.astype(real)
        self.curves: list[tuple[ItemGroup, ItemCurves]] = []
        table[:, columns.CONSTANT] = self.population.log_weights
        for group in columns.groups:
            curves = terms.model.curves(self.predictor(group), terms.extra[group.items], group.span)
            columns.fill(table[:, :, :n_nodes], group, curves.log_probabilities)
            self.curves.append((group, curves))
        if terms.has_random:
            table[:, :, -1] = terms.random_log
            table[:, columns.CONSTANT, -1] += self.population.log_weights[:, -1]

        logits = table.mT @ self.marks
        self._level = logits.max(axis=1)
        logits -= self._level[:, None]
        self._kernel = np.exp(np.maximum(logits, LOWEST_LOG, out=logits), out=logits)
        self._total = np.ones(table.shape[2], real) @ self._kernel

    def predictor(self, group: ItemGroup) -> Array:
        """(p, j, q)"""
        return self._offset[:, group.items, None] + self._rise[group.items]

    def row_likelihood(self) -> Array:
        return self._level + np.log(self._total)

    @cached_property
    def density(self) -> Array:
        """(p, nodes, n) the posterior."""
        return self._kernel / self._total[:, None]

    @cached_property
    def counts(self) -> Array:
        """(p, columns, nodes) the expected weight of people with each mark at each node."""
        return self.marks @ (self._kernel * (self.weight / self._total).astype(self.nodes.dtype)[:, None]).mT

    def by_score(self, group: ItemGroup) -> Array:
        """(k, p, j, q) the counts of each score."""
        return self.terms.columns.by_score(self.counts[:, :, : len(self.nodes)], group)

    def pattern_scores(self, features: Features) -> Array:
        """The expected counts give them, with no look at the rows."""
        powers = np.vander(self.nodes, 2, increasing=True)
        by_basis = np.zeros((2 + self.terms.extra.shape[1], len(self.x), features.n_items))
        for group, curves in self.curves:
            by_node = curves.gradient(self.by_score(group))
            sums = (by_node.reshape(-1, len(powers)) @ powers).reshape(*by_node.shape[:3], 2)
            by_basis[0, :, group.items] = sums[0, :, :, 1]
            by_basis[1 : 1 + len(sums), :, group.items] = sums[..., 0]
        population = np.vecdot(self.population.scores, self.counts[:, None, Indicators.CONSTANT])
        if self.terms.has_random:
            population[:, LUCK] = self.counts[:, :, -1] @ self.terms.luck_score
        return np.hstack([by_basis[features.basis, :, features.owner].T, population])

    def complete_information(self) -> Array:
        """Each score has its expected count, since the observed ones need not give a positive matrix."""
        return self._curvature(
            [
                np.exp(curves.log_probabilities) * self.by_score(group).sum(axis=0)
                for group, curves in self.curves
            ]
        )

    def _curvature(self, counts: list[Array]) -> Array:
        """The slope's derivatives are η's times θ."""
        parts = [curves.curvature(each) for (_, curves), each in zip(self.curves, counts, strict=True)]
        width, powers = 1 + max(map(len, parts)), np.vander(self.nodes, 3, increasing=True)
        blocks = np.zeros((width, width, len(self.terms.extra), len(self.x)))
        for (group, _), part in zip(self.curves, parts, strict=True):
            sums = (
                (part.reshape(-1, len(powers)) @ powers).reshape(*part.shape[:4], 3).transpose(4, 0, 1, 3, 2)
            )
            rest = slice(1, len(part) + 1)
            blocks[rest, rest, group.items], blocks[0, 0, group.items] = sums[0], sums[2, 0, 0]
            blocks[0, rest, group.items] = blocks[rest, 0, group.items] = sums[1, 0]
        return blocks

    def population_scores(self, weights: Array) -> Array:
        """(p, terms, d, n) the population's scores, summed over the nodes with `weights` (p, nodes, d, n)."""
        scores = self.population.scores.astype(weights.dtype) @ weights.reshape(*weights.shape[:2], -1)
        scores = scores.reshape(len(weights), -1, *weights.shape[2:])
        if self.terms.has_random:
            scores[:, LUCK] = (
                weights[:, -1] * (self.terms.luck_score.astype(weights.dtype) @ self.marks)[:, None]
            )
        return scores

    def _project(self, features: Features, weights: Array) -> Array:
        """(p, features, d × n) all scores, summed over the nodes with `weights` (p, nodes, d, n)."""
        (count, _, depth, width), n_nodes = weights.shape, len(self.nodes)
        flat = weights.reshape(count, -1, depth * width)[:, :n_nodes]
        sums = np.empty((count, features.size, depth, width), weights.dtype)
        for group, curves in self.curves:
            places = np.flatnonzero(
                (features.owner >= group.items.start) & (features.owner < group.items.stop)
            )
            owner, basis = features.owner[places] - group.items.start, features.basis[places]
            tables = curves.derivatives().transpose(0, 2, 1, 3, 4)[:, :, np.maximum(basis - 1, 0), owner]
            tables[:, :, : np.count_nonzero(basis == 0)] *= self.nodes
            marks = self.terms.columns.by_score(self.marks, group)
            total = np.zeros((count, len(places), depth, width), weights.dtype)
            for table, marked in zip(tables, marks, strict=True):
                part = (table @ flat).reshape(total.shape)
                part *= marked.take(owner, axis=1)[:, :, None]
                total += part
            sums[:, places] = total
        sums[:, len(features.owner) :] = self.population_scores(weights)
        return sums.reshape(count, features.size, -1)

    def row_scores(self, features: Features) -> Array:
        return self._project(features, self.density[:, :, None]).mT

    def _contrasts(self) -> Array:
        """(p, nodes, d, n) functions of the nodes that are orthonormal under the posterior, times it."""
        density, n_nodes = self.density, len(self.nodes)
        degrees = min(DEGREES + ITEMS_FOR_ONE_MORE_DEGREE // self.chunk.length, MOST_DEGREES)
        weights = np.zeros(
            (*density.shape[:2], degrees + self.terms.has_random, density.shape[2]), density.dtype
        )
        in_earnest = np.ones(n_nodes, density.dtype) @ density[:, :n_nodes]
        within = np.ascontiguousarray(density[:, :n_nodes].swapaxes(0, 1)) / in_earnest
        root = np.sqrt(self.weight * in_earnest).astype(density.dtype)
        for degree, each in enumerate(polynomials(within, self.nodes[:, None, None], degrees)):
            np.multiply(each, root, out=weights[:, :n_nodes, degree].swapaxes(0, 1))
        if self.terms.has_random:  # What is left is the contrast of the two kinds of people.
            weights[:, -1, -1] = root * np.sqrt(density[:, -1])
            weights[:, :n_nodes, -1] = (within * -weights[:, -1, -1]).swapaxes(0, 1)
        return weights

    def information(self, features: Features) -> Iterator[tuple[slice, Array]]:
        population = self.population.curvature(self.counts[:, Indicators.CONSTANT])
        if self.terms.has_random:
            population[LUCK, LUCK] = self.counts[:, :, -1] @ self.terms.luck_curvature
        own = features.own_entries(
            self._curvature([self.by_score(group) for group, _ in self.curves]), population
        ).T
        factors = self._project(features, self._contrasts()).mT
        for part in features.parts(len(self.x)):
            blocks = minus_gram(factors[part], self.weight.shape[1])
            features.add_own(blocks, own[part])
            yield part, blocks
