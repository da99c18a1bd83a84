"""Rasch and partial credit items: every slope is 1, and the SD of ability is free in its place."""

from difpipe.core.arrays import Array
from difpipe.models.items.partial_credit import PartialCredit
from difpipe.models.measurement import FIXED_SD
from difpipe.models.parameters import Parameters

SCALE_SD = 2.0


class Rasch(PartialCredit):
    def set_start(self, index: Parameters, values: Array) -> None:
        super().set_start(index, values)
        values[index.slope] = self.span > 0

    def set_prior(self, index: Parameters, centre: Array, sd: Array) -> None:
        sd[index.slope], sd[index.spread[0]] = FIXED_SD, SCALE_SD
