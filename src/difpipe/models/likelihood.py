"""A sample's penalised log-likelihood under one model, with unknown groups summed out."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.degrees import degrees_of_freedom
from difpipe.core.sample import Sample
from difpipe.core.tables import Status
from difpipe.models.cases import Rows, build_rows, in_tiny_groups, usable
from difpipe.models.covariates import covariates_of
from difpipe.models.engine import Engine
from difpipe.models.information.thinning import thin_rows
from difpipe.models.items.counts import ItemCounts, count_items
from difpipe.models.items.model import ItemModel
from difpipe.models.measurement import FIXED_SD
from difpipe.models.parameters import Parameters
from difpipe.models.quadrature.engine import Quadrature
from difpipe.models.quadrature.plain import PlainEngine
from difpipe.models.quadrature.population import FLEXIBLE_PRIORS, FLEXIBLE_TERMS
from difpipe.models.registry import MODELS, engine_for, needs_plain_engine
from difpipe.models.settings import FitSettings

# SDs of normal priors, in logits. Only the last is felt: it holds a shift that the data would send to
# infinity or cannot give, and such a shift is never reported.
VAGUE_SD, SLOPE_SD, SPREAD_SD, UNESTIMABLE_SD = 30.0, 10.0, 2.0, 3.0
STEEPEST_SLOPE = 8.0  # Items that nearly repeat each other would send their slopes to infinity.
FEWEST_THINNED, THINNED_SD = 10_000, 1.0
SCORE_CELLS_AT_ONCE, FEWEST_ROWS_AT_ONCE = 2**22, 2048


class Likelihood:
    """Σ_i w_i log Σ_x P(x | known groups) L(y_i | x), less half of Σ precision × (value − centre)².

    Where the settings leave a choice, it is that of the simpler model. `counts` are those of an earlier
    likelihood of the same people.
    """

    def __init__(self, sample: Sample, settings: FitSettings, counts: ItemCounts | None = None) -> None:
        self.sample = sample
        self.covariates = covariates_of(sample.groups, settings.interactions)
        weights = usable(sample.groups, settings.unknown == "keep") * 1.0
        if sample.design is not None:
            weights *= sample.design.weights
            weights *= np.count_nonzero(weights) / max(weights.sum(), 1e-300)
        tiny = in_tiny_groups(sample.groups, settings.min_group).any(axis=1)
        self.item_counts = counts or self._count(weights, tiny)
        weights[tiny] = 0
        self.included = weights > 0
        self.status = self.item_counts.status(settings.min_group, self.covariates.parents)
        self.rows = build_rows(sample.groups, self.covariates, weights)
        self.x = self.rows[0].x
        self.mass: Array = np.sum(
            [np.bincount(r.pattern, r.weight * r.share, len(self.x)) for r in self.rows], axis=0
        )
        self._set_model(settings.simplest)

    def _count(self, weights: Array, tiny: Array) -> ItemCounts:
        """A tiny group is left out of the fit, but its own rows still give its size."""
        count = partial(count_items, self.sample.responses, self.sample.groups.codes, self.covariates)
        fitted = count(weights * ~tiny)
        if not tiny.any():
            return fitted
        sizes = np.where(fitted.n_focal.any(axis=0), fitted.n_focal, count(weights).n_focal)
        return replace(fitted, n_focal=sizes)

    def under(self, **choices: Any) -> Likelihood:
        """That of the same people under another `model`, `ability` or `spread`."""
        settings = replace(self.settings, **choices)
        if settings == self.settings:
            return self
        other = copy(self)
        other._set_model(settings)
        return other

    def _set_model(self, settings: FitSettings) -> None:
        self.model = MODELS[settings.model](self.sample.responses.items, self.item_counts)
        self.unit, self.in_logits = self.model.unit, isinstance(self.model, ItemModel)
        self.settings = settings if self.in_logits else replace(settings, ability="normal")
        n_terms = FLEXIBLE_TERMS if self.settings.ability == "flexible" else 1
        self.index = Parameters(len(self.covariates.comparisons), self.model.live, n_terms)
        # Asymptotes and skew trade against the other parameters, so they are found slowly.
        self.has_ridges = needs_plain_engine(self.model, self.index)
        self.start = np.zeros(self.index.size)
        self.start[self.index.population[1:, 0]] = FLEXIBLE_PRIORS[: n_terms - 1, 0]
        self.model.set_start(self.index, self.start)
        self._set_prior()
        self._engines: list[Engine | None] = []
        self._informing: list[tuple[Engine, bool]] | None = None

    @property
    def engines(self) -> list[Engine | None]:
        """Those of the people whose groups are known and of the others, laid out when first needed."""
        if not self._engines:
            self._engines = [self.engine_for(rows) if len(rows) else None for rows in self.rows]
        return self._engines

    @property
    def known(self) -> Engine | None:
        return self.engines[0]

    @property
    def summed(self) -> Engine | None:
        return self.engines[1]

    @property
    def _stand_ins(self) -> list[tuple[Engine, bool]]:
        """A huge sample's engines for the information, laid out when first needed. Others have none."""
        if self._informing is None:
            # Flexible ability is fitted where the model is least true, and the outer product then errs by 5%.
            can_thin = self.in_logits and self.sample.design is None and self.settings.ability != "flexible"
            parts = (can_thin and thin_rows(self.rows[0], self.item_counts, self.has_ridges)) or ()
            engines = zip(parts, (False, True), strict=False)
            self._informing = [(self.engine_for(r), thin) for r, thin in engines if len(r)]
        return self._informing

    @property
    def is_huge(self) -> bool:
        """Whether a part of the people gives the information of all."""
        return bool(self._stand_ins)

    def informing(self, values: Array) -> list[tuple[Engine, bool]]:
        """The engines that stand for `known` in the information, and whether each is thinned."""
        if not self.is_huge:
            return [(self.known, False)] if self.known else []
        for engine, _ in self._stand_ins:
            engine.adapt(values)
        return self._stand_ins

    def engine_for(self, rows: Rows) -> Engine:
        return engine_for(self.model, self.sample.responses, rows, self.index)

    def thinned(self, share: float) -> Likelihood | None:
        """That of a random `share` of the people whose groups are known, if they are many.

        Its maximum is a cheap start. A firm prior holds the shifts of groups that it leaves very small.
        """
        known = self.rows[0]
        if len(known) * share < FEWEST_THINNED:
            return None
        rows = known.take(np.random.default_rng(0).random(len(known)) < share)
        thinned = copy(self)
        thinned.rows, thinned._engines, thinned._informing = (rows, rows.take(slice(0))), [], []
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

    def standard_slopes(self, values: Array) -> Array:
        """(items,) slopes in about logits per SD of the reference group's ability."""
        return values[self.index.slope] * np.exp(values[self.index.spread[0]]) / self.unit

    def at_ceiling(self, values: Array) -> Array:
        """(items,) whether only the ceiling holds a slope."""
        return np.abs(values[self.index.slope]) >= STEEPEST_SLOPE * self.unit

    def plain_engine(self) -> PlainEngine | None:
        """For the people whose groups are known, or else for the others. `linear` has none."""
        rows = self.rows[0] if len(self.rows[0]) else self.rows[1]
        if not len(rows) or not isinstance(self.model, ItemModel):
            return None
        if needs_plain_engine(self.model, self.index):
            return cast(PlainEngine, self.known or self.summed)
        return PlainEngine(self.model, self.sample.responses, rows, self.index)

    def _set_prior(self) -> None:
        index, unit = self.index, self.unit
        self.centre, sd = self.start.copy(), np.full(index.size, VAGUE_SD)
        sd[index.shift] = np.where(self.status == Status.OK.value, VAGUE_SD, UNESTIMABLE_SD) * unit[:, None]
        sd[index.slope] = np.where(self.item_counts.span == 0, FIXED_SD, SLOPE_SD * unit)
        sd[index.spread] = FIXED_SD if self.settings.spread == "equal" else SPREAD_SD
        sd[index.spread[0]] = FIXED_SD  # The reference group's SD is the unit of ability.
        for places, (_, of_constant, of_groups) in zip(index.population[1:], FLEXIBLE_PRIORS, strict=False):
            sd[places[0]], sd[places[1:]] = of_constant, of_groups
        self.model.set_prior(index, self.centre, sd)
        sd[index.n_live :] = FIXED_SD
        self.precision, self.fixed = sd**-2, sd == FIXED_SD

    def prior(self, values: Array) -> tuple[float, Array, Array]:
        """The log prior, its gradient, and its precision."""
        distance, slopes = values - self.centre, self.index.slope
        gradient, precision = -self.precision * distance, self.precision.copy()
        total = gradient @ distance / 2
        excess = values[slopes] - np.clip(
            values[slopes], -STEEPEST_SLOPE * self.unit, STEEPEST_SLOPE * self.unit
        )
        wall = (excess != 0) * self.item_counts.by_score.sum(axis=1) / (10 * self.unit) ** 2
        gradient[slopes] -= wall * excess
        precision[slopes] += wall
        return total - wall @ excess**2 / 2, gradient, precision

    def adapt(self, values: Array) -> bool:
        changes = [engine.adapt(values) for engine in self.engines if engine]
        return any(changes)

    @staticmethod
    def _shares(engine: Engine, values: Array) -> Array:
        """Each row's probability given its person's responses too."""
        rows, likelihood = engine.rows, engine.row_likelihood(values)
        joint = rows.share * np.exp(likelihood - rows.over_person(np.maximum, likelihood))
        return np.maximum(joint / rows.over_person(np.add, joint), 1e-100)

    def _weighted(self, values: Array) -> Iterator[tuple[Engine, Array]]:
        if self.known:
            yield self.known, self.known.rows.weight
        if self.summed:
            yield self.summed, self.summed.rows.weight * self._shares(self.summed, values)

    def evaluate(self, values: Array) -> tuple[float, Array]:
        total, gradient, _ = self.prior(values)
        for engine, weights in self._weighted(values):
            value, scores = engine.evaluate(values, weights)
            total, gradient = total + value, gradient + scores
            if engine is self.summed:
                # log Σ share × L = Σ posterior × (log L + log share − log posterior)
                total += weights @ np.log(engine.rows.share * engine.rows.weight / weights)
        return total, gradient

    def curvature(self, values: Array) -> Array:
        """(items, width, width) each item's information if ability and groups were observed."""
        engines = [engine for engine, _ in self.informing(values)] + ([self.summed] if self.summed else [])
        blocks = sum(engine.curvature(values, engine.rows.weight * engine.rows.share) for engine in engines)
        _, pull, precision = self.prior(values)
        if self.has_ridges:
            # For an asymptote near 0 or a group at chance, the likelihood bends as much as the prior pulls.
            for logits in (self.index.extra, self.index.shift):
                precision[logits] += np.maximum(pull[logits], 0)
        return blocks + precision[self.index.item, None] * np.eye(self.index.item.shape[1])

    def information(self, values: Array) -> Array:
        information = np.diag(self.prior(values)[2][: self.index.n_live])
        parts = [(engine, engine.rows.weight, is_thinned) for engine, is_thinned in self.informing(values)]
        parts += [(engine, own, False) for engine, own in self._weighted(values) if engine is self.summed]
        for engine, weights, is_thinned in parts:
            if is_thinned and self.has_ridges:
                # A part is not at its own maximum, so its observed curvature along a ridge can be negative.
                cast(Quadrature, engine).add_information(values, weights, information, outer=True)
            elif self.sample.design is None:
                engine.add_usual_information(values, weights, information)
            else:  # A sandwich is consistent for a wrong model only around the observed information.
                engine.add_information(values, weights, information)
        # Not knowing the group loses the covariance of the scores among a person's rows.
        # That is a small correction, so single precision will do.
        for rows, shares, scores in self._row_scores(self.summed, values, np.float32):
            contrasts = rows.contrasts(scores, shares)
            information -= contrasts.T @ contrasts
        return information

    def guide(self, values: Array) -> Array:
        """About the information of a huge sample, from the scores' outer product."""
        information = np.diag(self.prior(values)[2][: self.index.n_live])
        scale = self.mass.sum() / self.rows[0].weight.sum()
        for engine, _ in self.informing(values):
            cast(Quadrature, engine).add_information(values, engine.rows.weight * scale, information, True)
        return information

    def weighted_scores(self, values: Array) -> Iterator[tuple[Array, Array]]:
        """Batches of rows: their people, and their (rows, live parameters) parts of the gradient."""
        for engine in self.engines:
            for rows, shares, scores in self._row_scores(engine, values):
                scores *= (rows.weight * shares)[:, None]
                yield rows.person, scores

    def _row_scores(
        self, engine: Engine | None, values: Array, dtype: type = np.float64
    ) -> Iterator[tuple[Rows, Array, Array]]:
        if engine is None:
            return
        batches = engine.rows.batches(max(SCORE_CELLS_AT_ONCE // self.index.n_live, FEWEST_ROWS_AT_ONCE))
        for batch in batches:
            part = engine if len(batches) == 1 else self.engine_for(engine.rows.take(batch))
            part.adapt(values)
            shares = self._shares(part, values) if engine is self.summed else part.rows.share
            parts, x = part.row_parts(values), self.x[part.rows.pattern]
            yield part.rows, shares, self.index.expand(parts.astype(dtype, copy=False), x.astype(dtype))
