"""A test's saturated fits: one with all variables, or one for each variable alone."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.groups import Comparison
from difpipe.core.responses import Items
from difpipe.core.sample import Sample
from difpipe.models.cases import one_variable
from difpipe.models.covariates import covariates_of
from difpipe.models.estimation.fitting import Fit, choose_and_fit, fit_likelihood
from difpipe.models.estimation.margins import guide_from_joint, start_from_joint
from difpipe.models.likelihood import Likelihood
from difpipe.models.settings import FitSettings
from difpipe.models.threads import threads_for


@dataclass(frozen=True)
class Fits:
    """The `parts` cover the comparisons in order. `settings` name what was fitted, and never say `auto`."""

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
    """A sample that keeps its last all-variable likelihood, so that stages in one process lay it out once."""

    _joint: list[Likelihood] = field(default_factory=list, repr=False, compare=False)

    @classmethod
    def of(cls, sample: Sample) -> LaidOut:
        return sample if isinstance(sample, cls) else cls(sample.responses, sample.groups, sample.design)

    def joint(self, settings: FitSettings, fit: Fit | None = None) -> Likelihood:
        """An all-variable `fit` has counted the responses already."""
        if not self._joint or self._joint[0].settings != settings.simplest:
            sample = Sample(self.responses, self.groups, self.design)
            self.keep(Likelihood(sample, settings, fit.counts if fit else None))
        return self._joint[0]

    def keep(self, joint: Likelihood) -> None:
        self._joint[:] = [joint]

    def alone(self, settings: FitSettings, column: int, fit: Fit | None = None) -> Likelihood:
        sample = Sample(self.responses, one_variable(self.groups, column, settings), self.design)
        return Likelihood(sample, replace(settings, interactions=()), fit.counts if fit else None)

    def likelihoods(self, fits: Fits) -> Iterator[Likelihood]:
        """That of each part."""
        for column, fit in enumerate(fits.parts):
            yield self.alone(fits.settings, column, fit) if fits.single else self.joint(fits.settings, fit)


def comparisons_of(sample: Sample, settings: FitSettings, single: bool) -> tuple[Comparison, ...]:
    return covariates_of(sample.groups, () if single else settings.interactions).comparisons


def fit_sample(
    sample: Sample, settings: FitSettings, single: bool = False, joint: Fits | None = None
) -> Fits:
    """One-variable fits take their model and their start from the `joint` fit, which is made if needed."""
    sample = LaidOut.of(sample)
    if single and joint is None and settings.chooses_model:
        joint = fit_sample(sample, settings)
    with threads_for(sample):
        if single:
            settings = settings.simplest if joint is None else joint.settings
            parts = tuple(_fit_each_variable(sample, settings, None if joint is None else joint.parts[0]))
        else:
            likelihood, fit = choose_and_fit(sample.joint(settings), settings)
            sample.keep(likelihood)
            settings, parts = likelihood.settings, (fit,)
    return Fits(sample.responses.items, comparisons_of(sample, settings, single), settings, single, parts)


def _fit_each_variable(sample: LaidOut, settings: FitSettings, fit: Fit | None) -> Iterator[Fit]:
    for column in range(len(sample.groups.variables)):
        alone = sample.alone(settings, column)
        if fit is None or fit.problem:
            yield fit_likelihood(alone)
            continue
        joint = sample.joint(settings, fit)
        start = start_from_joint(alone, joint, fit.values, column)
        yield fit_likelihood(alone, start, guide_from_joint(alone, joint, fit, column))
