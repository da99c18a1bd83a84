"""A start for a one-variable fit: the all-variable fit, averaged over the other variables.

Within a group, each item's predictor is regressed on ability, to which the other variables now add. What
that leaves, of variance v, flattens the item's curve by about 1 / √(1 + v / 1.7²).
"""

import numpy as np

from difpipe.core.arrays import Array
from difpipe.models.estimation.fitting import Fit
from difpipe.models.likelihood import Likelihood
from difpipe.models.saturated import rough_impact

LOGISTIC_SD = 1.7


def start_from_joint(single: Likelihood, joint: Likelihood, values: Array, column: int) -> Array:
    """Each group in `column` takes the mean predictor and the whole variance of its patterns."""
    index, own, x = joint.index, single.index, joint.x
    focal = x[:, 1:][:, (joint.covariates.columns == column).all(axis=1)]
    member = np.column_stack([1 - focal.sum(axis=1), focal])
    shares = member.T * joint.mass + 1e-12
    shares /= shares.sum(axis=1, keepdims=True)
    slope, shift = values[index.slope], values[index.shift]
    ability = x[:, 1:] @ rough_impact(slope, shift, np.broadcast_to(slope[:, None] > 0.1, shift.shape))
    variance = shares @ (ability**2 + np.exp(2 * x @ values[index.spread])) - (shares @ ability) ** 2
    # The other variables' DIF, less its mean in the group, is (patterns, items).
    group, weight = member.argmax(axis=1), joint.mass / joint.mass.sum()
    dif = x[:, 1:] @ shift.T - np.outer(ability, slope)
    dif -= (shares @ dif)[group]
    steeper = (weight * ability) @ dif / (weight @ variance[group])
    left = weight @ dif**2 - steeper**2 * (weight @ variance[group])
    flatter = (1 + left / LOGISTIC_SD**2) ** -0.5 if joint.in_logits else np.ones(len(slope))

    # By group, and then as a constant and the focal groups' differences from it.
    population, location = (values[places] @ (shares @ x).T for places in (index.population, index.location))
    population[0] = np.log(variance) / 2
    for each in (population, location):
        each[:, 1:] -= each[:, :1]
    start = single.start.copy()
    start[own.population], start[own.location] = population, location * flatter[:, None]
    start[own.slope] = np.where(joint.fixed[index.slope], slope, (slope + steeper) * flatter)
    if own.live.shape == index.live.shape:
        both = own.live & index.live
        start[own.extra[both]] = values[index.extra[both]]
    if single.fixed[own.spread[0]]:
        start[own.slope] *= np.sqrt(variance[0])
    return np.where(single.fixed, single.start, start)


def guide_from_joint(single: Likelihood, joint: Likelihood, fit: Fit, column: int) -> Array | None:
    """The joint information on the parameters that both models have, where the search needs a guide."""
    index, own = joint.index, single.index
    if not single.has_ridges or not np.array_equal(own.live, index.live):
        return None
    kept = np.append(True, (joint.covariates.columns == column).all(axis=1))
    places = np.empty(own.size, dtype=np.intp)
    places[own.population], places[own.location] = index.population[:, kept], index.location[:, kept]
    places[own.slope], places[own.extra] = index.slope, index.extra
    return fit.information_at(places[: own.n_live])
