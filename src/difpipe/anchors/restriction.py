"""Test every effect against a set of anchors, from the saturated fit alone."""

import numpy as np

from difpipe.anchors.selection import Effects
from difpipe.core.arrays import Array
from difpipe.core.classes import two_sided_p
from difpipe.models.estimation.restriction import Restriction
from difpipe.models.saturated import SaturatedFit


def against_anchors(fit: SaturatedFit, anchors: Array, whole_items: bool = False) -> Effects:
    """Minimum-distance effects; see Restriction.release. The exact fit is in effects.estimation."""
    pulls = fit.distance.precision @ fit.rough_dif.reshape(-1, 1)
    freed = Restriction(fit.distance, anchors).release(pulls, whole_items)
    estimate, se = freed.estimates[:, :, 0], np.sqrt(freed.variance * fit.design_effect)
    return Effects(estimate, se, two_sided_p(estimate / se))
