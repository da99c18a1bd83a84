"""What one comparison's estimates say of its true effects: their classes' probabilities, and their sizes.

Binary and polytomous items share one prior, as each effect is measured in units of its scale's class B
boundary under the ETS rules. A programme's own boundaries move the question, and not the prior.
"""

import numpy as np
from scipy.special import ndtri

from difpipe.core.arrays import Array
from difpipe.core.classes import ALPHA, DELTA_PER_LOGIT, critical_value
from difpipe.core.posterior import Evidence, Posterior
from difpipe.core.prior import Prior, mixture_prior
from difpipe.core.rules import ETS, ClassRules

# Before any data, an effect is class B or C with a probability of about .05, so noise alone lists nothing.
PRIOR = mixture_prior(
    spreads={0.08: 0.4, 0.18: 0.24, **{spread: 0.0085 / spread**2 for spread in np.geomspace(0.27, 1.5, 10)}},
    shares={0.004: 0.5, 0.03: 0.3, 0.1: 0.14, 0.28: 0.06},
    sizes={1.4: 0.6, 2.6: 0.4, 7.0: 0.0},
    directions={0.1: 0.25, 0.5: 0.5, 0.9: 0.25},
    width=0.35,
    stray=0.15,
)
# A difference in slope must be about twofold to reach class B, which is rarer, and it cannot be much larger.
NONUNIFORM_PRIOR = mixture_prior(
    spreads={0.08: 0.45, 0.2: 0.35, 0.35: 0.17, 0.55: 0.03},
    shares={0.0005: 0.7, 0.01: 0.22, 0.08: 0.08},
    sizes={1.2: 0.9, 2.2: 0.1},
    directions={0.5: 1.0},
    width=0.3,
    stray=0.15,
)
# How far the origin may be from where a method put it. MH is 0.6 off when 40% of the items lean one way.
ORIGIN_SD = 0.4
INTERVAL = (0.05, 0.95)
LEAST_CHI2 = 4.0


class TrueEffects:
    """All arrays are (items,), on the delta scale, or in item SDs where `polytomous`.

    `p` is the method's own test, and `df` its degrees of freedom. An item with no estimate gets NaN.
    """

    def __init__(
        self,
        effect: Array,
        se: Array,
        p: Array,
        df: Array,
        polytomous: Array,
        origin_known: bool = False,
        prior: Prior = PRIOR,
    ) -> None:
        self._polytomous = polytomous
        unit = self._on_scale(ETS.moderate)
        effect, se = _normal_evidence(effect, se, p, df)
        self._known = np.isfinite(effect) & np.isfinite(se) & (se > 0)
        self._unit, self._posterior = unit[self._known], None
        if self._known.any():
            effect, se = effect[self._known] / self._unit, se[self._known] / self._unit
            ones = np.ones(len(effect))
            evidence = Evidence(effect, se**2, ones, ones > 0, 0.0 if origin_known else ORIGIN_SD)
            self._posterior = Posterior(evidence, prior)

    def _on_scale(self, values: dict[str, float]) -> Array:
        return np.where(self._polytomous, values["smd"], values["delta"])

    def at_least(self, classes: ClassRules) -> Array:
        """(2, items) the probabilities of being at least class B, and of being class C."""
        figures = np.full((2, len(self._known)), np.nan)
        if self._posterior is not None:
            cuts = (self._on_scale(cut)[self._known] for cut in (classes.moderate, classes.large))
            figures[:, self._known] = [self._posterior.beyond(cut / self._unit) for cut in cuts]
        return figures

    def expected(self) -> Array:
        """(3, items) the posterior mean, and the ends of the 90% interval."""
        figures = np.full((3, len(self._known)), np.nan)
        if self._posterior is not None:
            ends = map(self._posterior.quantile, INTERVAL)
            figures[:, self._known] = np.array([self._posterior.moments()[0], *ends]) * self._unit
        return figures


@np.errstate(divide="ignore", invalid="ignore")
def _normal_evidence(effect: Array, se: Array, p: Array, df: Array) -> tuple[Array, Array]:
    """An estimate and SE whose normal likelihood is no more certain than the method's own test.

    Wald's figures mislead where a cell is nearly empty, or the SE rests on few clusters. With an empty cell,
    χ² is about the number of people expected in it, so the odds ratio is probably beyond 1 + χ².
    """
    z = -ndtri(p / 2)
    se = se * (critical_value(np.where(np.isnan(df), np.inf, df), ALPHA / 2) / ndtri(1 - ALPHA / 2))
    size, infinite = np.minimum(np.abs(effect), z * se), np.isinf(effect)
    z = np.clip(z, 0.1, 30)
    size = np.where(infinite, DELTA_PER_LOGIT * np.log1p(np.maximum(z**2, LEAST_CHI2)), size)
    return np.sign(effect) * size, np.where(infinite, size / z, se)
