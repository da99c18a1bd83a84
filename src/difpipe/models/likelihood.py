"""A sample's penalised log-likelihood under one model, with unknown groups summed out."""

from collections.abc import Iterator
from copy import copy

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.degrees import degrees_of_freedom
from difpipe.core.memory import keep_freed_memory
from difpipe.core.sample import Sample
from difpipe.core.tables import Status
from difpipe.models.cases import Rows, build_rows, usable
from difpipe.models.categorical import Categorical
from difpipe.models.covariates import covariates_of
from difpipe.models.items.counts import take_census
from difpipe.models.linear import Linear
from difpipe.models.model import Model
from difpipe.models.settings import FitSettings

MODELS: dict[str, type[Model]] = {"2pl": Categorical, "rasch": Categorical, "linear": Linear}

# SDs of normal priors, in logits. Only the last is felt: it holds a shift that the data would send to
# infinity or cannot give, and such a shift is never reported.
VAGUE_SD, SLOPE_SD, SPREAD_SD, UNESTIMABLE_SD = 30.0, 10.0, 2.0, 3.0
FIXED = 1e12  # The precision of a parameter that the model holds constant.
STEEPEST_SLOPE = 8.0  # Duplicate items would send their slopes to infinity.
FEWEST_THINNED, THINNED_SD = 10_000, 1.0
SCORE_CELLS_AT_ONCE, FEWEST_ROWS_AT_ONCE = 2**22, 2048


class Likelihood:
    def __init__(self, sample: Sample, settings: FitSettings) -> None:
        keep_freed_memory()
        self.sample, self.settings = sample, settings
        self.covariates = covariates_of(sample.groups, settings.interactions)
        weights = usable(sample.groups, settings.unknown == "keep") * 1.0
        if sample.design is not None:
            weights *= sample.design.weights
            weights *= np.count_nonzero(weights) / max(weights.sum(), 1e-300)
        self.included = weights > 0
        self.census = take_census(sample.responses, sample.groups.codes, self.covariates, weights)
        self.status = self.census.status(settings.min_group, self.covariates.parents)
        self.kind = MODELS[settings.model]
        self.index, self.start = self.kind.start(self.census, len(self.covariates.comparisons))
        self.unit = self.kind.unit(self.census)
        known, summed = build_rows(sample.groups, self.covariates, weights)
        self.x = known.x
        self.mass: Array = np.sum(
            [np.bincount(r.pattern, r.weight * r.share, len(self.x)) for r in (known, summed)], axis=0
        )
        self.known, self.summed = (self.model_of(rows) if len(rows) else None for rows in (known, summed))
        self._set_prior()

    def model_of(self, rows: Rows) -> Model:
        return self.kind(self.sample.responses, rows, self.census, self.index)

    def thinned(self, share: float) -> "Likelihood | None":
        """That of a random `share` of the people whose groups are known, if they are many.

        Its maximum is a cheap start. A firm prior holds the shifts of groups that it leaves very small.
        """
        if self.known is None or len(self.known.rows) * share < FEWEST_THINNED:
            return None
        rows = self.known.rows.take(np.random.default_rng(0).random(len(self.known.rows)) < share)
        thinned = copy(self)
        thinned.known, thinned.summed = self.model_of(rows), None
        thinned.mass = np.bincount(rows.pattern, rows.weight, len(self.x))
        thinned.precision = np.maximum(self.precision, THINNED_SD**-2)
        return thinned

    def degrees_of_freedom(self) -> Array:
        """(items, comparisons) those of each effect's t test."""
        design, responses = self.sample.design, self.sample.responses
        if design is None:
            return np.full(self.status.shape, np.inf)
        reference, focal = (
            side.T & self.included for side in self.covariates.compared(self.sample.groups.codes)
        )
        df = np.column_stack(
            [
                degrees_of_freedom(design, responses.booklets, len(responses.items), sides)
                for sides in zip(reference, focal, strict=True)
            ]
        )
        return np.minimum(df, df[:, self.covariates.parents].min(axis=2))

    def x_moments(self) -> tuple[Array, Array]:
        """The mean and covariance of x."""
        shares = self.mass / self.mass.sum()
        mean = shares @ self.x[:, 1:]
        return mean, (self.x[:, 1:].T * shares) @ self.x[:, 1:] - np.outer(mean, mean)

    def _set_prior(self) -> None:
        index, settings, unit = self.index, self.settings, self.unit
        rasch = settings.model == "rasch"
        if rasch:
            self.start[index.slope] = self.census.span > 0
        precision = np.full(index.size, VAGUE_SD**-2)
        sd = np.where(self.status == Status.OK.value, VAGUE_SD, UNESTIMABLE_SD)
        precision[index.shift] = (sd * unit[:, None]) ** -2
        precision[index.slope] = np.where(rasch | (self.census.span == 0), FIXED, (SLOPE_SD * unit) ** -2)
        equal = settings.spread == "equal" or settings.model == "linear"
        precision[index.spread] = FIXED if equal else SPREAD_SD**-2
        # The Rasch model fixes the slopes and frees the scale; the others do the reverse.
        precision[index.spread[0]] = SPREAD_SD**-2 if rasch else FIXED
        precision[index.n_live :] = FIXED
        self.precision = precision

    def _prior(self, values: Array) -> tuple[float, Array, Array]:
        """The log prior, its gradient, and its precision."""
        distance, slopes = values - self.start, self.index.slope
        gradient, precision = -self.precision * distance, self.precision.copy()
        total = gradient @ distance / 2
        excess = values[slopes] - np.clip(
            values[slopes], -STEEPEST_SLOPE * self.unit, STEEPEST_SLOPE * self.unit
        )
        wall = (excess != 0) * self.census.counts.sum(axis=1) / (10 * self.unit) ** 2
        gradient[slopes] -= wall * excess
        precision[slopes] += wall
        return total - wall @ excess**2 / 2, gradient, precision

    def adapt(self, values: Array) -> bool:
        changes = [model.adapt(values) for model in (self.known, self.summed) if model]
        return any(changes)

    @staticmethod
    def _shares(model: Model, values: Array) -> Array:
        """Each row's chance given its person's responses too."""
        rows, likelihood = model.rows, model.row_likelihood(values)
        joint = rows.share * np.exp(likelihood - rows.over_person(np.maximum, likelihood))
        return np.maximum(joint / rows.over_person(np.add, joint), 1e-100)

    def _weighted(self, values: Array) -> Iterator[tuple[Model, Array]]:
        if self.known:
            yield self.known, self.known.rows.weight
        if self.summed:
            yield self.summed, self.summed.rows.weight * self._shares(self.summed, values)

    def evaluate(self, values: Array) -> tuple[float, Array]:
        total, gradient, _ = self._prior(values)
        for model, weights in self._weighted(values):
            value, scores = model.evaluate(values, weights)
            total, gradient = total + value, gradient + scores
            if model is self.summed:
                # log Σ share × L = Σ posterior × (log L + log share − log posterior)
                total += weights @ np.log(model.rows.share * model.rows.weight / weights)
        return total, gradient

    def curvature(self, values: Array) -> Array:
        """(items, width, width) each item's information if ability and groups were observed."""
        models = [model for model in (self.known, self.summed) if model]
        blocks = sum(model.curvature(values, model.rows.weight * model.rows.share) for model in models)
        precision = self._prior(values)[2][self.index.item]
        return blocks + precision[:, :, None] * np.eye(precision.shape[1])

    def information(self, values: Array) -> Array:
        information = np.diag(self._prior(values)[2][: self.index.n_live])
        for model, weights in self._weighted(values):
            # A sandwich is consistent for a wrong model only around the observed information.
            add = model.add_usual_information if self.sample.design is None else model.add_information
            add(values, weights, information)
        # Not knowing the group loses the covariance of the scores among a person's rows.
        # That is a small correction, so single precision will do.
        for rows, shares, scores in self._row_scores(self.summed, values, np.float32):
            contrasts = rows.contrasts(scores, shares)
            information -= contrasts.T @ contrasts
        return information

    def weighted_scores(self, values: Array) -> Iterator[tuple[Array, Array]]:
        """Batches of rows: their people, and their (rows, live parameters) parts of the gradient."""
        for model in (self.known, self.summed):
            for rows, shares, scores in self._row_scores(model, values):
                scores *= (rows.weight * shares)[:, None]
                yield rows.person, scores

    def _row_scores(
        self, model: Model | None, values: Array, dtype: type = np.float64
    ) -> Iterator[tuple[Rows, Array, Array]]:
        if model is None:
            return
        batches = model.rows.batches(max(SCORE_CELLS_AT_ONCE // self.index.n_live, FEWEST_ROWS_AT_ONCE))
        for batch in batches:
            part = model if len(batches) == 1 else self.model_of(model.rows.take(batch))
            part.adapt(values)
            shares = self._shares(part, values) if model is self.summed else part.rows.share
            parts, x = part.row_parts(values), self.x[part.rows.pattern]
            yield part.rows, shares, self.index.expand(parts.astype(dtype, copy=False), x.astype(dtype))
