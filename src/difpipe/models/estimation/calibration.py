"""Item parameters from a model without groups, for equating and for planning."""

from dataclasses import dataclass

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.groups import Groups, Variable
from difpipe.core.responses import Responses
from difpipe.core.sample import Sample
from difpipe.models.categorical import ABSENT
from difpipe.models.estimation.fitting import maximise_saturated
from difpipe.models.likelihood import Likelihood
from difpipe.models.settings import FitSettings, Model


@dataclass(frozen=True)
class Calibration:
    """Score k has the logit k × slope × z + steps[:, k − 1] against score 0, for standard normal z.

    `slope` is (items,) and `steps` is (items, highest score), with −inf for a score that nobody has.
    """

    slope: Array
    steps: Array
    converged: bool = True


def calibrate(responses: Responses, model: Model = "2pl") -> Calibration:
    everyone = Groups((Variable("", "", ("",)),), np.zeros((responses.n_people, 1), dtype=np.int8))
    likelihood = Likelihood(Sample(responses, everyone), FitSettings(model, spread="equal"))
    maximum = maximise_saturated(likelihood, rough=True)
    values, index, census = maximum.values, likelihood.index, likelihood.census
    extra = values[index.extra]
    above_lowest = np.pad(
        extra + np.outer(values[index.intercept], np.arange(extra.shape[1]) + 1), ((0, 0), (1, 0))
    )
    place = np.arange(census.frequency.shape[1]) - census.lowest[:, None]
    logits = np.take_along_axis(above_lowest, np.clip(place, 0, extra.shape[1]), axis=1)
    # Where nobody scores 0, the other scores stand far above it.
    logits = np.where(census.frequency > 0, logits - ABSENT / 5 * (census.lowest > 0)[:, None], -np.inf)
    return Calibration(
        values[index.slope] * np.exp(values[index.spread[0]]), logits[:, 1:], maximum.converged
    )
