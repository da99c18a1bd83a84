"""What a comparison's effects may look like before the data are seen.

    effect ~ (1 − π) N(0, τ²) + π [d N(m, s²) + (1 − d) N(−m, s²)]

Fair items have small effects, of spread τ. A share π of the items have DIF of about the size m, which is
positive for a part d of them. A pattern is one choice of τ, π, m and d. Every pattern has a mirror image of
the same weight, so nothing depends on which group is called the reference.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from difpipe.core.arrays import Array

Weighted = Mapping[float, float]  # Values and their prior weights.


@dataclass(frozen=True)
class Prior:
    """A mixture of normal components, whose `mean` and `variance` are (components,). Fair ones have mean 0.

    `mixing` (components, patterns) is each component's probability under each pattern. `weight`, `spread`
    (τ), `share` (π), `size` (m) and `one_sided` are (patterns,).
    """

    mean: Array
    variance: Array
    mixing: Array
    weight: Array
    spread: Array
    share: Array
    size: Array
    one_sided: Array

    @cached_property
    def fair_component(self) -> Array:
        """(patterns,) the component that each one's fair items come from."""
        return self.mixing[self.mean == 0].argmax(axis=0)


def mixture_prior(
    spreads: Weighted, shares: Weighted, sizes: Weighted, directions: Weighted, width: float, stray: float
) -> Prior:
    """Every pattern of these values. s is `width` × m; a part `stray` of the DIF has any size and sign.

    A size of weight 0 occurs only as such a stray.
    """
    choices = [spreads, shares, {size: w for size, w in sizes.items() if w}, directions]
    spread, share, size, positive = np.array(list(product(*choices))).T
    weight = np.prod(list(product(*(choice.values() for choice in choices))), axis=1)
    fair, large = np.array(list(spreads)), np.array(list(sizes))
    usual = large[:, None] == size
    slab = (1 - stray) * np.vstack([usual * positive, usual * (1 - positive)]) + stray / (2 * len(large))
    return Prior(
        mean=np.concatenate([0 * fair, large, -large]),
        variance=np.concatenate([fair, width * large, width * large]) ** 2,
        mixing=np.vstack([(fair[:, None] == spread) * (1 - share), share * slab]),
        weight=weight / weight.sum(),
        spread=spread,
        share=share,
        size=size,
        one_sided=positive != 0.5,
    )


def reweighted(prior: Prior, factor: Array) -> Prior:
    """Each pattern's weight times its `factor`, with every spread's whole weight left as it was."""
    group = np.unique(prior.spread, return_inverse=True)[1]
    weight = prior.weight * factor
    weight *= (np.bincount(group, prior.weight) / np.bincount(group, weight))[group]
    kept = weight > 0
    patterns = (each[kept] for each in (weight, prior.spread, prior.share, prior.size, prior.one_sided))
    return Prior(prior.mean, prior.variance, prior.mixing[:, kept], *patterns)
