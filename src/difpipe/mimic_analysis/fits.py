"""A test's saturated fits: one with all variables, or one for each variable alone."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.groups import Comparison
from difpipe.core.responses import Items
from difpipe.core.sample import Sample
from difpipe.models.covariates import covariates_of
from difpipe.models.estimation.fitting import Fit, fit_likelihood
from difpipe.models.likelihood import Likelihood
from difpipe.models.settings import FitSettings
from difpipe.models.threads import threads_for


@dataclass(frozen=True)
class Fits:
    """The `parts` cover the comparisons in order."""

    items: Items
    comparisons: tuple[Comparison, ...]
    settings: FitSettings
    single: bool
    parts: tuple[Fit, ...]

    @property
    def first_columns(self) -> Array:
        """(parts,) each part's first comparison."""
        return np.cumsum([0] + [part.status.shape[1] for part in self.parts[:-1]])

    def split(self, table: Array) -> list[Array]:
        """An (items, comparisons) array, flat or not, as each part's columns."""
        return np.hsplit(table.reshape(len(self.items), -1), self.first_columns[1:])


@dataclass(frozen=True)
class LaidOut(Sample):
    """A sample that keeps its all-variable likelihoods, so that stages in one process lay it out once."""

    _joint: dict[FitSettings, Likelihood] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def of(cls, sample: Sample) -> "LaidOut":
        return sample if isinstance(sample, cls) else cls(sample.responses, sample.groups, sample.design)

    def joint(self, settings: FitSettings) -> Likelihood:
        if settings not in self._joint:
            self._joint[settings] = Likelihood(Sample(self.responses, self.groups, self.design), settings)
        return self._joint[settings]

    def likelihoods(self, settings: FitSettings, single: bool) -> Iterator[Likelihood]:
        """The one with all variables, or one for each variable alone."""
        if not single:
            yield self.joint(settings)
            return
        for column in range(len(self.groups.variables)):
            alone = Sample(self.responses, self.groups.only(column), self.design)
            yield Likelihood(alone, replace(settings, interactions=()))


def comparisons_of(sample: Sample, settings: FitSettings, single: bool) -> tuple[Comparison, ...]:
    return covariates_of(sample.groups, () if single else settings.interactions).comparisons


def fit_sample(sample: Sample, settings: FitSettings, single: bool = False) -> Fits:
    with threads_for(sample):
        parts = tuple(fit_likelihood(each) for each in LaidOut.of(sample).likelihoods(settings, single))
    return Fits(sample.responses.items, comparisons_of(sample, settings, single), settings, single, parts)
