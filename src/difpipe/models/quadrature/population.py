"""The distribution of ability in each pattern of groups, as probabilities of the nodes.

Each term is linear in (1, x). Normal ability has one, log σ. Flexible ability has three more:

- The skew κ of Jones and Pewsey's (2009) sinh-arcsinh family: W = sinh(asinh Z + κ) for standard normal Z,
  and θ is W scaled to the mean 0 and the SD σ.
- The logit of the share π of people who answer at random. They are one more node, after the others.
- Their luck ρ: they score k with a probability ∝ exp(k ρ), on every item. It is the same in all groups.
"""

import numpy as np
from scipy.special import expit, log_expit

from difpipe.core.arrays import Array
from difpipe.models.measurement import FIXED_SD

SPREAD, SKEW, RANDOM, LUCK = range(4)
FLEXIBLE_TERMS = 4
# The normal priors of the last three terms: the constant's mean and SD, and the SD of a group's coefficient.
FLEXIBLE_PRIORS = np.array([[0.0, 0.3, 0.3], [-5.0, 1.0, 1.5], [-0.5, 0.7, FIXED_SD]])
MEAN_HYPOTENUSE = 1.3545308064813155  # E √(1 + Z²)
EXCESS = 3 - MEAN_HYPOTENUSE**2  # Var W = 1 + EXCESS × sinh² κ
FLEXIBLE_RANGE = 0.85  # Of the normal range. A long tail costs many nodes, and its end holds nobody.
STEP = 1e-4


def _standardised(skew: Array) -> tuple[Array, Array]:
    """The mean and SD of W."""
    return MEAN_HYPOTENUSE * np.sinh(skew), np.sqrt(1 + EXCESS * np.sinh(skew) ** 2)


def quantiles(terms: Array, z: Array) -> Array:
    """(patterns, z) ability at the normal deviates `z`. `terms` is (patterns, terms)."""
    sigma = np.exp(terms[:, [SPREAD]])
    if terms.shape[1] == 1:
        return sigma * z
    mean, sd = _standardised(terms[:, [SKEW]])
    return sigma * (np.sinh(np.arcsinh(z) + terms[:, [SKEW]]) - mean) / sd


def extent(terms: Array, sds: float) -> tuple[float, float, float]:
    """The lowest and highest ability that a grid must reach, and the narrowest SD that it must resolve."""
    reach = sds if terms.shape[1] == 1 else sds * FLEXIBLE_RANGE
    ends = quantiles(terms, np.array([-reach, reach]))
    return ends.min(), ends.max(), np.exp(terms[:, SPREAD].min())


def shape_information(terms: Array, answers: float) -> Array:
    """(terms − 1, patterns) about what one person who gives so many `answers` tells of each further term."""
    if terms.shape[1] == 1:
        return np.empty((0, len(terms)))
    share = expit(terms[:, RANDOM])
    return np.array([np.full(len(terms), 0.4), 0.6 * share * (1 - share), 0.1 * answers * share])


class Population:
    """`log_weights` is (p, nodes), and `scores` (p, terms, nodes) holds their derivatives."""

    def __init__(self, terms: Array, nodes: Array) -> None:
        self.terms, self.nodes = terms, nodes
        u = nodes * np.exp(-terms[:, [SPREAD]])
        is_normal = terms.shape[1] == 1
        logs, scores = (-0.5 * u**2, u[:, None] ** 2) if is_normal else _skewed(u, terms[:, [SKEW]])
        weights = np.exp(logs)
        total = weights.sum(axis=1, keepdims=True)
        logs -= np.log(total)
        scores -= scores @ (weights / total)[:, :, None]
        if is_normal:
            self.log_weights, self.scores = logs, scores
            return
        odds = terms[:, [RANDOM]]
        self.log_weights = np.hstack([logs + log_expit(-odds), log_expit(odds)])
        self.scores = np.zeros((len(terms), FLEXIBLE_TERMS, len(nodes) + 1))
        self.scores[:, :RANDOM, :-1] = scores
        self.scores[:, RANDOM] = (np.arange(len(nodes) + 1) == len(nodes)) - expit(odds)

    def curvature(self, counts: Array) -> Array:
        """(terms, terms, p) minus the second derivatives, summed with `counts` (p, nodes), by differences."""
        moved = [
            Population(self.terms + step, self.nodes).scores
            - Population(self.terms - step, self.nodes).scores
            for step in STEP * np.eye(self.terms.shape[1])
        ]
        second = np.einsum("mplq,pq->mlp", moved, counts) / (2 * STEP)
        return -(second + second.swapaxes(0, 1)) / 2


def _skewed(u: Array, skew: Array) -> tuple[Array, Array]:
    """At u = θ/σ: log f = −Z²/2 + log √(1 + Z²) − log √(1 + W²), and its derivatives by log σ and κ."""
    (mean, sd), sinh, cosh = _standardised(skew), np.sinh(skew), np.cosh(skew)
    w = mean + sd * u
    root = np.sqrt(1 + w**2)
    z, hypotenuse = w * cosh - root * sinh, root * cosh - w * sinh
    by_skew = z * (hypotenuse - 1 / hypotenuse)
    by_w = -(by_skew + w / root) / root
    by_skew += by_w * cosh * (MEAN_HYPOTENUSE + EXCESS * sinh / sd * u)
    return np.log(hypotenuse / root) - 0.5 * z**2, np.stack([-by_w * sd * u, by_skew], axis=1)


def random_scores(luck: float, span: Array) -> tuple[Array, Array, Array]:
    """(items,) a random responder's log P(0), mean score and variance."""
    scores = np.arange(span.max() + 1)
    odds = np.exp(luck * scores) * (scores <= span[:, None])
    total = odds.sum(axis=1)
    mean = odds @ scores / total
    return -np.log(total), mean, odds @ scores**2 / total - mean**2
