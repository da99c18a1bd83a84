"""The posterior of one comparison's true effects.

    estimate[j] = slope[j] × origin + effect[j] + noise[j],    noise[j] ~ N(0, variance[j])

The origin of the scale decides which items are the fair ones, and its posterior can have several peaks. So
the origin and the prior's patterns are summed over a grid, and each item's effect is integrated exactly.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr, ndtr

from difpipe.core.arrays import Array
from difpipe.core.prior import Prior

# The origin's posterior narrows with the root of the number of items. With the most nodes, the nearest is
# within a thirtieth of a fair item's scatter.
FEWEST_NODES, MOST_NODES, NODES_PER_ROOT_ITEM = 22, 40, 2
# The edge between small effects and DIF is less clear than in the prior. In tests, this part of the variance
# of the fair items' mean is counted again.
UNSEEN_DOUBT = 0.4
BISECTIONS = 24
LOWEST_LOG, ITEMS_PER_LOG = -100, 7  # The product of so many densities cannot underflow.
NEGLIGIBLE = 25  # In log likelihood below the best. Leaving one item out cannot make that up.


@dataclass(frozen=True)
class Evidence:
    """Each array is (items,). Only the `informative` items speak of the origin and the pattern.

    `origin_sd` is the SD of the origin's normal prior: 0 if it is known, and infinite for a flat prior.
    """

    estimate: Array
    variance: Array
    slope: Array
    informative: Array
    origin_sd: float = np.inf

    @cached_property
    def origin_se(self) -> Array:
        """(informative items,) the SE of the origin that each would give alone, were its effect zero."""
        return np.sqrt(self.variance[self.informative]) / self.slope[self.informative]


class Posterior:
    """`origin` and its `probability` are (nodes,). `likelihood` is (patterns,), up to a factor."""

    def __init__(self, evidence: Evidence, prior: Prior, pattern_weights: Array | None = None) -> None:
        self.evidence, self.prior = evidence, prior
        weights = prior.weight if pattern_weights is None else pattern_weights
        self._typical = float(np.median(evidence.origin_se)), float(np.median(evidence.slope))
        origin, log_mass = self._nodes()
        # Axes are nodes, components and items.
        self._precision = 1 / (prior.variance[:, None] + evidence.variance)
        residual = (evidence.estimate - np.outer(origin, evidence.slope))[:, None] - prior.mean[:, None]
        score = residual * self._precision
        log_density = 0.5 * (np.log(self._precision) - residual * score)
        peak = log_density.max(axis=1)
        density = np.exp(np.maximum(log_density - peak[:, None], LOWEST_LOG))
        log_joint = log_mass + (peak @ evidence.informative)[:, None] + self._log_likelihood(density)
        nodes, log_joint, others = self._weigh(density, log_joint, weights)
        self.origin, self._score, peak = origin[nodes], score[nodes].swapaxes(0, 1), peak[nodes]
        joint = np.exp(np.maximum(log_joint - log_joint.max(), -300))
        self.likelihood = joint.sum(axis=0)
        total = weights @ self.likelihood
        self.probability = joint @ weights / total
        self.spread = float(np.sqrt(weights * self.likelihood @ prior.spread**2 / total))
        others *= (joint.max(axis=1) / total)[:, None, None]
        self._weight = (others * density[nodes]).swapaxes(0, 1)
        without = others.sum(axis=1) * np.exp(np.minimum(peak.max(axis=0) - peak, 300))
        self._probability_without = np.where(evidence.informative, without, self.probability[:, None])

    def _log_likelihood(self, density: Array) -> Array:
        """(nodes, patterns) Σ log Σ mixing × density over the informative items, with one log for several."""
        mixing, logs = self.prior.mixing, []
        for own in density[:, :, self.evidence.informative].mT:
            mixed = np.ones((-(-len(own) // ITEMS_PER_LOG) * ITEMS_PER_LOG, mixing.shape[1]))
            np.matmul(own, mixing, out=mixed[: len(own)])
            logs.append(np.log(mixed.reshape(ITEMS_PER_LOG, -1, mixing.shape[1]).prod(axis=0)).sum(axis=0))
        return np.array(logs)

    def _weigh(self, density: Array, log_joint: Array, weights: Array) -> tuple[Array, Array, Array]:
        """The nodes that matter, their log likelihood (nodes, patterns), and what other items say of each.

        The last is the components' weights (nodes, components, items), relative to a node's best pattern.
        The likeliest nodes come first, so that the rest can be passed over.
        """
        found, floor = {}, -np.inf
        for node in np.argsort(-log_joint.max(axis=1)):
            patterns = np.flatnonzero(log_joint[node] > floor)
            if not len(patterns):
                break
            mixing = self.prior.mixing[:, patterns]
            inverse = 1 / (mixing.T @ density[node])
            logs = np.full(len(weights), -np.inf)
            logs[patterns] = log_joint[node, patterns]
            if self.evidence.origin_sd:
                logs[patterns] += self._most_are_fair(density[node], inverse, patterns)
            joint = weights[patterns] * np.exp(np.maximum(logs[patterns] - logs.max(), -300))
            # Dividing by an item's own likelihood leaves what the other items say.
            found[node], floor = (logs, (mixing * joint) @ inverse), max(floor, logs.max() - NEGLIGIBLE)
        nodes = np.sort(list(found))
        logs, others = (np.array([found[node][part] for node in nodes]) for part in (0, 1))
        return nodes, logs, others

    def _most_are_fair(self, density: Array, inverse: Array, patterns: Array) -> Array:
        """(patterns,) the log probability that at least half of the items are fair ones.

        Only this tells DIF from a difference in ability. Without it, a few unfair items that happen to agree
        closely would be taken for the fair ones. The count is taken as normal.
        """
        informative, usual = self.evidence.informative, 1 - self.prior.share[patterns]
        fair = (density * informative)[self.prior.fair_component[patterns]]
        fair *= inverse
        mean = usual * (fair @ np.ones(len(informative)))
        variance = mean - usual**2 * np.vecdot(fair, fair)
        return log_ndtr((mean - (informative.sum() - 1) / 2) / np.sqrt(variance + 0.25))

    def _scatter(self, spread: Array | float) -> Array:
        """How far a typical fair item lies from the origin, in the origin's units."""
        se, slope = self._typical
        return np.hypot(se, spread / slope)

    def _nodes(self) -> tuple[Array, Array]:
        """Origins, dense where precise items agree, and the log prior mass (nodes, patterns) of each."""
        evidence = self.evidence
        if not evidence.origin_sd:
            return np.zeros(1), np.zeros((1, 1))
        ok, se = evidence.informative, evidence.origin_se
        reach = np.minimum(se, evidence.origin_sd)
        centres = evidence.estimate[ok] / evidence.slope[ok] / (1 + (se / evidence.origin_sd) ** 2)
        points = (centres + np.outer([-1, 0, 1], reach)).ravel()
        order = points.argsort()
        weights = np.tile(1 / se, 3)[order]
        count = np.clip(round(NODES_PER_ROOT_ITEM * len(se) ** 0.5), FEWEST_NODES, MOST_NODES)
        levels = (np.arange(count) + 0.5) / count
        inner = np.interp(levels, (weights.cumsum() - weights / 2) / weights.sum(), points[order])
        # With few items, the posterior reaches beyond them.
        tail = np.median(reach) * np.array([0.75, 1.5])
        nodes = np.concatenate([inner[0] - tail[::-1], inner, inner[-1] + tail])
        # A node at the edge of a cluster of items must not stand for the empty stretch beside it.
        widths = np.clip(np.gradient(nodes)[:, None], 1e-9 * tail[0], self._scatter(self.prior.spread))
        return nodes, np.log(widths) - 0.5 * (nodes[:, None] / evidence.origin_sd) ** 2

    @cached_property
    def apart(self) -> Array:
        """(nodes, nodes) the distances between origins, in units of a fair item's scatter."""
        return np.abs(self.origin[:, None] - self.origin) / self._scatter(self.spread)

    @cached_property
    def support(self) -> Array:
        """(nodes,) the probability of each node's neighbourhood."""
        return np.exp(-0.5 * self.apart**2) @ self.probability

    @property
    def best(self) -> int:
        """The node amid the likeliest origins."""
        return int(self.support.argmax())

    def tests(self) -> tuple[Array, Array]:
        """Each item's effect, not shrunk, and its variance, against the origin that the other items give."""
        # A distant, unlikely origin would widen every SE. Weighting by support discounts it, and leaves
        # origins that are equally likely as they are.
        probability = self._probability_without * self.support[:, None]
        probability /= probability.sum(axis=0)
        origin = self.origin @ probability
        doubt = (probability * (self.origin[:, None] - origin) ** 2).sum(axis=0)
        evidence = self.evidence
        doubt += UNSEEN_DOUBT * (self.spread / self._typical[1]) ** 2 / evidence.informative.sum()
        return evidence.estimate - evidence.slope * origin, evidence.variance + evidence.slope**2 * doubt

    def stands_out(self, node: int | None = None) -> Array:
        """(items,) the probability of not being one of the fair items, over all origins or under one."""
        weight = self._weight.sum(axis=1) if node is None else self._weight[:, node]
        return weight[self.prior.mean != 0].sum(axis=0) / weight.sum(axis=0)

    def moments(self) -> tuple[Array, Array]:
        """Each item's posterior mean effect, and its posterior variance given the origin over the noise's."""
        weighted = self._weight * self._score
        score = weighted.sum(axis=0)
        curvature = np.einsum("cnj,cj->j", self._weight, self._precision)
        curvature += (score**2 / self.probability[:, None] - (weighted * self._score).sum(axis=0)).sum(axis=0)
        evidence = self.evidence
        residual = evidence.estimate - evidence.slope * (self.probability @ self.origin)
        return residual - evidence.variance * score.sum(axis=0), 1 - evidence.variance * curvature

    @cached_property
    def _mixture(self) -> tuple[Array, Array, Array]:
        """Each item's posterior as one normal per component: weights, means and SDs, (components, items)."""
        variance = self.prior.variance[:, None]
        weight = self._weight.sum(axis=1)
        within = self._weight / np.maximum(weight, np.finfo(float).tiny)[:, None]
        score = (within * self._score).sum(axis=1)
        by_origin = (within * (self._score - score[:, None]) ** 2).sum(axis=1)
        left = variance * self.evidence.variance * self._precision + variance**2 * by_origin
        return weight, self.prior.mean[:, None] + variance * score, np.sqrt(left)

    def below(self, value: Array | float) -> Array:
        """(items,) the probability that the true effect is below `value`."""
        weight, mean, sd = self._mixture
        return (weight * ndtr((value - mean) / sd)).sum(axis=0)

    def beyond(self, size: Array | float) -> Array:
        """(items,) the probability that the true effect is at least `size`, in either direction."""
        return np.clip(1 - self.below(size) + self.below(-size), 0, 1)

    def quantile(self, level: float) -> Array:
        _, mean, sd = self._mixture
        low, high = (mean - 4 * sd).min(axis=0), (mean + 4 * sd).max(axis=0)
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            under = self.below(middle) < level
            low, high = np.where(under, middle, low), np.where(under, high, middle)
        return (low + high) / 2
