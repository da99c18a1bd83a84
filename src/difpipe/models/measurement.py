"""What a measurement model says of a test's parameters, however its likelihood is computed."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.responses import Items
from difpipe.models.items.counts import ItemCounts
from difpipe.models.parameters import Parameters
from difpipe.models.settings import Model

FIXED_SD = 1e-6  # The prior SD of a parameter that a model holds constant.


class Measurement(ABC):
    """An item responds to the predictor η = slope × θ + intercept + shift'x, and may have extra parameters.

    `live` is (items, extras): which extras are estimated. `unit` is (items,): the size, in the model's
    units, of a shift of about one logit.
    """

    # The model that is fitted first, as a start for this one, and the one on which slopes can be tested.
    simpler: ClassVar[Model | None] = None
    with_free_slopes: ClassVar[Model] = "2pl"

    live: Array
    unit: Array

    def __init__(self, items: Items, counts: ItemCounts) -> None:
        self.items, self.counts, self.span = items, counts, counts.span

    @abstractmethod
    def set_start(self, index: Parameters, values: Array) -> None:
        """Write the items' starting values."""

    def refine_start(self, index: Parameters, values: Array) -> None:  # noqa: B027
        """Convert `values` that hold the estimates of the `simpler` model."""

    def set_prior(self, index: Parameters, centre: Array, sd: Array) -> None:  # noqa: B027
        """Change the normal priors, which are vague and centred on the start."""

    @abstractmethod
    def response(self, predictor: Array, extra: Array) -> tuple[Array, Array]:
        """The expected score and its derivative. `predictor` is (items, ...), `extra` (items, extras)."""

    def thresholds(self, extra: Array) -> Array:
        """(items, highest score) the η at which each score is as likely as the one below, guessing aside."""
        return np.full((len(extra), 1), np.nan)

    def asymptotes(self, extra: Array) -> Array:
        """(items,) the probability of a right answer at the lowest ability, or NaN if not a parameter."""
        return np.full(len(extra), np.nan)
