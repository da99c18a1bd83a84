"""Posteriors on each row's own few nodes, where too few rows share a pattern and their items for a grid.

This is adaptive Gauss-Hermite quadrature: the nodes are centred on the posterior's mode, and scaled by its
curvature there.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
lazy from scipy.sparse import csc_array

from difpipe.core.arrays import Array
from difpipe.core.numbering import slots_of
from difpipe.models.information.features import Features
from difpipe.models.information.louis import is_sparse, minus_gram, minus_sparse_gram, polynomials
from difpipe.models.items.probabilities import Probabilities
from difpipe.models.layout import ScoredStack, Stack
from difpipe.models.quadrature.posterior import ItemTerms, SufficientPosterior
from difpipe.models.quadrature.share import Detail

# A posterior's roughness is about its items' slope × its SD. With this many nodes to a unit of roughness,
# effects err by less than 0.001 logits, on tests of 5 to 120 items with slopes up to 3.
NODES_PER_ROUGHNESS, FEWEST_NODES, MOST_NODES = 14, 6, 61
NODE_SLACK = 1.1
ROUGH_NODES = 2
EXTRA_NODES = 1  # The information is a small difference of large terms, so it needs more.
HIGHEST_DEGREE = 10
UNANSWERED = -1e4  # A predictor at which an item scores 0 for certain, and so drops out.
STALE_IN_LOGITS = 0.1
SETTLED_IN_SDS, MOST_NEWTON_STEPS = 0.5, 40
LONGEST_NEWTON_STEP, NEWTON_SHRINK = 1.5, 0.8  # The limit, in prior SDs, shrinks so that no cycle can last.


class AdaptiveNodes:
    """A chunk, and where its rows' nodes stand. They follow the parameters from one pass to the next."""

    def __init__(self, chunk: ScoredStack, x: Array) -> None:
        self.chunk, self.count = Stack(chunk.patterns, chunk.rows, chunk.length), 0
        self._placed_for: ItemTerms | None = None
        self.real = chunk.real
        self.x = np.repeat(x.astype(self.real), chunk.rows.shape[1], axis=0)
        self.n_items = chunk.scores.shape[2]
        scores = chunk.scores.reshape(-1, self.n_items)
        answered = None if chunk.answered is None else chunk.answered.reshape(scores.shape)
        # Where rows answered few of the items, each row keeps only its own, in `slots`.
        self.slots: Array | None = None
        if answered is not None and chunk.length * 2 < self.n_items:
            slots = slots_of(answered, chunk.length)
            scores, answered = (np.take_along_axis(each, slots, axis=1) for each in (scores, answered))
            self.slots = np.ascontiguousarray(slots.T, dtype=np.int32)
            self.pattern_places = self.slots + np.arange(len(scores)) // chunk.rows.shape[1] * self.n_items
        self.scores = np.ascontiguousarray(scores.T)
        self.unanswered = None if answered is None else np.ascontiguousarray(~answered.T)
        self.mode: Array = np.zeros(len(scores), self.real)
        self.sd: Array = np.ones_like(self.mode)
        self._roughness = 0.0

    def adapt(self, terms: ItemTerms) -> bool:
        """Take more nodes if the posteriors need them."""
        if self.is_stale(terms):
            self.follow(RowTerms(terms, self))
        wanted = NODES_PER_ROUGHNESS * self._roughness * (2 if self.chunk.is_small else 1)
        needed = np.clip(wanted, FEWEST_NODES, MOST_NODES)
        if needed <= self.count * NODE_SLACK:
            return False
        self.count = int(np.ceil(needed))
        return True

    def is_stale(self, terms: ItemTerms) -> bool:
        return self._placed_for is None or terms.distance(self._placed_for) > STALE_IN_LOGITS

    def follow(self, terms: RowTerms) -> None:
        """Move the nodes to the posteriors' modes, by Newton steps from where they stood."""
        mode, limit = self.mode, LONGEST_NEWTON_STEP / np.sqrt(terms.precision)
        for _ in range(MOST_NEWTON_STEPS):
            probabilities = Probabilities(terms.predictor(mode), terms.steps)
            variance = probabilities.variance()
            curvature = terms.total(terms.slope**2, variance) + terms.precision
            step = (
                terms.t - terms.total(terms.slope, probabilities.expected) - mode * terms.precision
            ) / curvature
            mode = mode + np.minimum(np.maximum(step, -limit), limit)
            if not (step**2 * curvature).max() > SETTLED_IN_SDS**2:
                break
            limit *= NEWTON_SHRINK
        # The square of: the slope of the items that inform the mode, times the SD.
        informing = np.maximum(curvature - terms.precision, 1e-6)
        squared = terms.total(terms.slope**4 * terms.span, variance) / informing / curvature
        if np.isfinite(mode @ squared):  # Else the search has gone too far, and will turn back.
            self.mode, self.sd = mode.astype(self.real), (curvature**-0.5).astype(self.real)
            self._placed_for = terms.block
            self._roughness = np.mean(squared[self.chunk.rows.ravel() >= 0] ** 2) ** 0.25


class RowTerms:
    """A block's terms for each of a chunk's rows: arrays (j, c), or (j,) where all rows have the same j."""

    def __init__(self, terms: ItemTerms, own: AdaptiveNodes) -> None:
        self.block, real = terms, own.real
        self.slope, self.span = terms.slope.astype(real), terms.span.astype(real)
        if own.slots is None:
            self.offset = terms.location.astype(real) @ own.x.T
            self.steps = [step.astype(real) for step in terms.leading_steps]
        else:
            self.slope, self.span = self.slope[own.slots], self.span[own.slots]
            by_pattern = own.x[:: own.chunk.rows.shape[1]] @ terms.location.T.astype(real)
            self.offset = by_pattern.take(own.pattern_places)
            self.steps = list(terms.steps.astype(real)[:, own.slots])
        if own.unanswered is not None:
            self.offset += own.unanswered * real(UNANSWERED)
        self.scores = own.scores.astype(real)
        self.t = self.total(self.slope, self.scores)
        self.log_sigma = own.x @ terms.spread.astype(real)
        self.precision = np.exp(-2 * self.log_sigma)

    @staticmethod
    def total(factor: Array, table: Array) -> Array:
        """(c,) the sum over items of `factor` × `table` (j, c)."""
        return factor @ table if factor.ndim == 1 else np.einsum("jc,jc->c", factor, table)

    def predictor(self, theta: Array) -> Array:
        """(j, c)"""
        return self.slope.reshape(len(self.slope), -1) * theta + self.offset

    def predictors(self, mode: Array, sd: Array, points: Array) -> Array:
        """(j, q, c) at mode + sd × points, which one product gives faster than broadcasting does."""
        lines = np.empty((len(self.slope), 2, len(mode)), mode.dtype)
        np.multiply(self.slope.reshape(len(lines), 1, -1), np.array([mode, sd]), out=lines)
        lines[:, 0] += self.offset
        return np.hstack([np.ones_like(points), points]) @ lines


class AdaptivePosterior(SufficientPosterior):
    def __init__(self, block_terms: ItemTerms, own: AdaptiveNodes, weight: Array, detail: Detail) -> None:
        terms, shape = RowTerms(block_terms, own), weight.shape
        if own.is_stale(block_terms):
            own.follow(terms)
        counts = {"rough": ROUGH_NODES, "usual": own.count, "fine": own.count + EXTRA_NODES}
        points, log_weights = _rule(counts[detail], own.real)
        nodes = own.mode + own.sd * points
        steps = [step if step.ndim == 1 else step.reshape(len(step), 1, *shape) for step in terms.steps]
        self.probabilities = Probabilities(
            terms.predictors(own.mode, own.sd, points).reshape(-1, len(nodes), *shape), steps
        )
        squares = nodes**2 * terms.precision
        logits = terms.t * nodes - squares / 2 + log_weights
        logits -= self.probabilities.log_normaliser().reshape(nodes.shape)
        level = logits.max(axis=0)
        density = np.exp(logits - level)
        total = density.sum(axis=0)
        density /= total

        self.chunk, self.x, self.weight, self._own = own.chunk, own.x, weight, own
        self._points, self._mode, self._sd = points, own.mode, own.sd
        self.log_integral = (np.log(total * own.sd) + level - terms.log_sigma).reshape(shape)
        self._density, self.nodes, self.squares, self.scores, self.offset = (
            each.reshape(-1, *shape) for each in (density, nodes, squares, terms.scores, terms.offset)
        )
        self.theta = (self._density * self.nodes).sum(axis=0)
        self.spread_score = self.squares - 1
        self.counts = self._density * weight.astype(own.real)

    @property
    def density(self) -> Array:
        return self._density

    def weigh(self, table: Array, powers: int) -> Array:
        # The nodes are mode + sd × points, so one product gives the sums for all rows and powers.
        weighted = (table * self.counts).reshape(len(table), len(self._points), -1)
        sums = np.empty((powers, len(table), weighted.shape[2]), weighted.dtype)
        np.matmul(
            self._points.T ** np.arange(powers, dtype=np.int8)[:, None], weighted, out=sums.swapaxes(0, 1)
        )
        for power in range(1, powers):
            sums[power:] *= self._sd
        for lowest in range(1, powers):  # The binomial expansion, by Pascal's rule.
            sums[lowest:] += self._mode * sums[lowest - 1 : -1]
        return sums

    def average(self, table: Array, weights: Array) -> Array:
        return np.einsum("jqpn,qpn->jpn", table, weights)

    def seen(self) -> Array:
        weights = np.array([self.weight, self.weight * self.theta], self._own.real).reshape(2, 1, -1)
        return self.scores.reshape(len(self.scores), -1) * weights

    def lost_information(self, features: Features, parts: list[slice]) -> Iterator[Array]:
        """Half as many polynomials as there are nodes give SEs to a few parts in a thousand."""
        density = self.density
        root, degrees = np.sqrt(self.weight).astype(density.dtype), min(len(density) // 2, HIGHEST_DEGREE)
        terms = (self.terms(each * root) for each in polynomials(density, self.nodes, degrees))
        slots, n_steps = self._own.slots, len(self.probabilities.of_score) - 1
        if slots is None or not is_sparse((2 + n_steps) * len(slots), features.size):
            factors = np.empty((len(root), degrees, root.shape[1], features.size), density.dtype)
            for degree, each in enumerate(terms):
                factors[:, degree] = self.as_features(features, each).T.reshape(*root.shape, -1)
            flat = factors.reshape(len(root), -1, features.size)
            return (minus_gram(flat[part], root.shape[1]) for part in parts)
        places = features.places(slots, n_steps)
        own = np.array([np.concatenate(each) for each in terms]) * (places >= 0)
        own, places = own.T.reshape(*root.shape, -1, degrees), places.clip(0).T.reshape(*root.shape, -1)
        return (minus_sparse_gram(own[part], places[part], features.size) for part in parts)

    def sum_cells(self, array: Array, columns: Array) -> Array:
        own = self._own
        if own.slots is None:
            return array @ columns
        starts = np.arange(0, own.slots.size + 1, len(own.slots))
        order, shape = own.slots.T.ravel(), (own.n_items, len(columns))
        flat = array.reshape(-1, *array.shape[-2:])
        sums = [csc_array((each.T.ravel(), order, starts), shape) @ columns for each in flat]
        return np.reshape(sums, (*array.shape[:-2], own.n_items, -1))

    def sum_patterns(self, array: Array) -> Array:
        own, count = self._own, len(self.weight)
        if own.slots is None:
            return array.reshape(*array.shape[:-1], *self.weight.shape).sum(axis=-1)
        flat, places = array.reshape(-1, own.slots.size), own.pattern_places.ravel()
        sums = [np.bincount(places, each, count * own.n_items) for each in flat]
        return np.reshape(sums, (*array.shape[:-2], count, -1)).mT

    def by_item(self, array: Array) -> Array:
        own = self._own
        if own.slots is None:
            return array
        full = np.zeros((array.shape[1], own.n_items), array.dtype)
        np.put_along_axis(full, own.slots.T, array.T, axis=1)
        return full.T


@cache
def _rule(count: int, dtype: type) -> tuple[Array, Array]:
    """Points (q, 1), and the logs of the weights with which they integrate any function over √(2π)."""
    points, weights = np.polynomial.hermite_e.hermegauss(count)
    log_weights = np.log(weights / weights.sum()) + points**2 / 2
    return points.astype(dtype)[:, None], log_weights.astype(dtype)[:, None]
