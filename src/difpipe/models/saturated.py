"""The saturated fit: all that an anchor strategy may know of a model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from difpipe.core.arrays import Array
from difpipe.models.algebra import inverse
from difpipe.models.estimation.distance import Distance


@dataclass(frozen=True)
class SaturatedFit:
    """A fit with no impact and every shift free: shift[j, g] = slope[j] × impact[g] + DIF[j, g].

    `slope` is (items,); `shift`, `estimable` and `anchorable` are (items, comparisons). A shift that is
    not estimable rests on too few people, or on the prior. One that is not anchorable may be tested, but
    must not define the scale. `information` is the inverse covariance of the slopes followed by the
    flattened shifts, with all other parameters profiled out. A fixed slope has a huge information.
    `design_effect` is (comparisons,): the factor by which the sample design inflates a DIF variance.
    """

    slope: Array
    shift: Array
    information: Array
    estimable: Array
    anchorable: Array
    design_effect: Array

    @cached_property
    def covariance(self) -> Array:
        """The model-based covariance, in the order of `information`."""
        return inverse(self.information)

    @cached_property
    def distance(self) -> Distance:
        """The precision of the DIF effects, linearised at the rough impact."""
        impact = rough_impact(self.slope, self.shift, self.anchorable)
        return Distance(self.information, self.slope, impact, self.anchorable)

    @property
    def rough_dif(self) -> Array:
        """(items, comparisons) the shifts less what the rough impact explains."""
        return self.shift - np.outer(self.slope, self.distance.impact)


def rough_impact(slope: Array, shift: Array, anchorable: Array) -> Array:
    """(comparisons,) the median of shift / slope over the anchorable items."""
    columns = zip(shift.T, anchorable.T, strict=True)
    return np.array([np.median(c[ok] / slope[ok]) if ok.any() else 0.0 for c, ok in columns])
