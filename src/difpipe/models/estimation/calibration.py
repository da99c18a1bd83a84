"""Item parameters from a model without groups, for equating and for planning."""

from dataclasses import dataclass

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.groups import Groups, Variable
from difpipe.core.responses import Responses
from difpipe.core.sample import Sample
from difpipe.models.estimation.search import search
from difpipe.models.items.model import ABSENT
from difpipe.models.likelihood import Likelihood
from difpipe.models.settings import FitSettings


@dataclass(frozen=True)
class Calibration:
    """Score k has the logit k × slope × z + steps[:, k − 1] against score 0, for standard normal z.

    `slope` is (items,) and `steps` is (items, highest score), with −inf for a score that nobody has. A binary
    item is right with the probability g + (1 − g) × that, where `guessing` (items,) is g.
    """

    slope: Array
    steps: Array
    guessing: Array
    converged: bool = True


def calibrate(responses: Responses) -> Calibration:
    everyone = Groups((Variable("", "", ("",)),), np.zeros((responses.n_people, 1), dtype=np.int8))
    settings = FitSettings("auto", spread="equal", ability="normal")
    likelihood, maximum = search(Likelihood(Sample(responses, everyone), settings), settings, "rough")
    values, index, item_counts = maximum.values, likelihood.index, likelihood.item_counts
    extra = values[index.extra]
    guessing = np.nan_to_num(likelihood.model.asymptotes(extra))
    extra[item_counts.span == 1, 0] = 0  # A binary item has no step.
    above_lowest = np.pad(
        extra + np.outer(values[index.intercept], np.arange(extra.shape[1]) + 1), ((0, 0), (1, 0))
    )
    place = np.arange(item_counts.frequency.shape[1]) - item_counts.lowest[:, None]
    logits = np.take_along_axis(above_lowest, np.clip(place, 0, extra.shape[1]), axis=1)
    # Where nobody scores 0, the other scores stand far above it.
    logits = np.where(
        item_counts.frequency > 0, logits - ABSENT / 5 * (item_counts.lowest > 0)[:, None], -np.inf
    )
    return Calibration(
        values[index.slope] * np.exp(values[index.spread[0]]), logits[:, 1:], guessing, maximum.converged
    )
