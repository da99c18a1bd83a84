"""One fit's effects, sizes and classes, as arrays."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

import numpy as np

from difpipe.anchors.selection import Effects, Selection
from difpipe.core.arrays import Array
from difpipe.core.classes import (
    DELTA_PER_LOGIT,
    FLAGGED,
    NO_CLASS,
    binary_class,
    polytomous_class,
    two_sided_p,
)
from difpipe.core.degrees import TOO_FEW_UNITS
from difpipe.core.rules import ETS, ClassRules
from difpipe.core.tables import Status
from difpipe.mimic_analysis.estimation import AnchoredFit
from difpipe.mimic_analysis.sizes import CURVE_POSITIONS, Scores
from difpipe.models.estimation.fitting import Fit
from difpipe.models.likelihood import Likelihood

Columns = dict[str, Array]
OK = Status.OK.value
REASONS = {
    Status.TOO_FEW.value: "Too few people in one of the groups answered this item.",
    Status.NO_VARIATION.value: "Everyone in both groups has the same score.",
    Status.INFINITE.value: "All of one group has the lowest or highest score, so the effect is infinite.",
    Status.NOT_IDENTIFIED.value: "The data cannot tell this effect from ability or another variable.",
    Status.NOT_CONVERGED.value: "The fit did not converge.",
}
LONE_ANCHOR = "The only anchor cannot be tested."
AT_CEILING = "The slope is at its ceiling, so the effect has no scale."
UNANCHORED = "None of the anchors can be used for this comparison."


class Outcome:
    """`columns` holds the mimic table's figures, each (items, comparisons)."""

    def __init__(
        self,
        likelihood: Likelihood,
        fit: Fit,
        selection: Selection,
        whole_items: bool,
        classes: ClassRules = ETS,
    ) -> None:
        self.classes = classes
        self.likelihood, self.fit, self.selection, self.whole_items = likelihood, fit, selection, whole_items
        self.anchored: AnchoredFit | None = None
        if selection.anchors.any():
            with suppress(np.linalg.LinAlgError):
                self.anchored = AnchoredFit(likelihood, fit, selection.anchors)
        self.failed = bool(selection.anchors.any()) and self.anchored is None
        self.derivative = np.zeros(fit.status.shape)
        self.columns = self._columns()

    @cached_property
    def _scores(self) -> Scores:
        assert self.anchored is not None
        dif = np.where(self.fit.status == OK, self.anchored.dif, 0)
        return Scores(self.likelihood, self.anchored.values, self.anchored.impact, dif)

    def _effects(self) -> Effects:
        own = self.selection.effects
        if self.anchored is None:
            return Effects(*np.full((3, *self.fit.status.shape), np.nan))
        if own is None:
            return self.anchored.effects(self.whole_items)
        if self.likelihood.sample.design is None:
            return own
        # The strategy knew only each comparison's mean design effect.
        assert self.fit.saturated is not None
        se = own.se * np.sqrt(self.fit.design_effects / self.fit.saturated.design_effect)
        p = two_sided_p(own.estimate / np.where(se > 0, se, np.nan), self.fit.df)
        return Effects(own.estimate, se, p, own.probability)

    def _status(self, effects: Effects) -> tuple[Array, Array]:
        status, anchors = self.fit.status, self.selection.anchors
        open_rows = status == OK
        if self.failed:
            status = np.where(open_rows, Status.NOT_CONVERGED.value, status)
        unanchored = open_rows & ~anchors.any(axis=0)
        untested = (status == OK) & ~(np.isfinite(effects.estimate) & (effects.se > 0))
        status = np.where(unanchored | untested, Status.NOT_IDENTIFIED.value, status)
        note = np.full(status.shape, "", dtype=object)
        for code, reason in REASONS.items():
            note[status == code] = reason
        note[(status == Status.NOT_IDENTIFIED.value) & (self.fit.df < 1)] = TOO_FEW_UNITS
        if self.fit.problem:
            note[(self.likelihood.status == OK)] = f"The model could not be fitted: {self.fit.problem}."
        counts, names = self.likelihood.item_counts, self.likelihood.sample.responses.items.names
        steep = self.likelihood.at_ceiling(self.fit.values)[:, None]
        note[steep & (status == Status.NOT_IDENTIFIED.value)] = AT_CEILING
        for item in np.flatnonzero(counts.is_copy):
            note[item] = f"This item repeats {names[counts.original[item]]}."
        note[untested & anchors], note[unanchored] = LONE_ANCHOR, UNANCHORED
        return status, note

    def _columns(self) -> Columns:
        effects, likelihood = self._effects(), self.likelihood
        status, note = self._status(effects)
        blank = np.where(status == OK, 0.0, np.nan)
        estimate, se, p = effects.estimate + blank, effects.se + blank, effects.p + blank
        difference, shrinkage, se_shrinkage = blank, np.ones(blank.shape), np.ones(blank.shape)
        if self.anchored is not None:
            difference, self.derivative = self._scores.difference(np.nan_to_num(estimate))
            shrinkage, se_shrinkage = self._scores.compression(np.nan_to_num(estimate))
        sd = likelihood.item_counts.moments[1][:, None]
        df = self.fit.df
        to_delta = DELTA_PER_LOGIT if likelihood.in_logits else np.nan
        delta, delta_se = to_delta * shrinkage * estimate, to_delta * se_shrinkage * se
        smd = (difference + blank) / sd
        classes = np.where(
            likelihood.sample.responses.items.polytomous[:, None],
            polytomous_class(self.classes, smd, p),
            binary_class(self.classes, delta, delta_se, p, df),
        )
        return {
            "n_reference": self.fit.counts.n_reference,
            "n_focal": self.fit.counts.n_focal,
            "estimate": estimate,
            "se": se,
            "df": df + blank,
            "p": p,
            "delta": delta,
            "delta_se": delta_se,
            "smd": smd,
            "smd_se": self.derivative * se / sd,
            "score_difference": difference + blank,
            "anchor": self.selection.anchors & (self.selection.effects is None),
            "dif_probability": blank + (np.nan if effects.probability is None else effects.probability),
            "dif_class": np.where(likelihood.in_logits, classes, NO_CLASS),
            "status": status,
            "note": note,
        }

    def _figures(
        self, names: tuple[str, ...], compute: Callable[[AnchoredFit], tuple[Array, ...]]
    ) -> Columns:
        """Figures by comparison, which are missing where there is no anchored fit."""
        if self.anchored is None:
            return {name: np.full(self.fit.status.shape[1], np.nan) for name in names}
        figures = compute(self.anchored)
        return {n: np.where(self.anchored.scaled, f, np.nan) for n, f in zip(names, figures, strict=True)}

    def impact(self) -> Columns:
        free = np.where(self.likelihood.fixed[self.likelihood.index.spread[1:]], np.nan, 1.0)

        def compute(anchored: AnchoredFit) -> tuple[Array, ...]:
            difference, log_ratio, difference_se, log_se = anchored.ability()
            return difference, difference_se, free * np.exp(log_ratio), free * np.exp(log_ratio) * log_se

        return self._figures(("mean_difference", "mean_se", "spread_ratio", "spread_se"), compute)

    def test_effect(self) -> Columns:
        """The class B and C operational items' total effect on the focal group's expected score."""
        items, columns = self.likelihood.sample.responses.items, self.columns
        flagged = np.isin(columns["dif_class"], FLAGGED) & ~items.field_test[:, None]

        def compute(anchored: AnchoredFit) -> tuple[Array, ...]:
            weights = self.derivative * flagged
            of_anchors = np.where(flagged & self.selection.anchors, weights * columns["se"], 0)
            se = np.hypot(anchored.sum_se(weights), np.linalg.norm(of_anchors, axis=0))
            return np.where(flagged, columns["score_difference"], 0).sum(axis=0), se

        top = np.full(flagged.shape[1], items.max_score[~items.field_test].sum(dtype=np.int64))
        return {
            "n_flagged": flagged.sum(axis=0),
            **self._figures(("score_difference", "se"), compute),
            "max_score": top,
        }

    def curves(self) -> Columns:
        """Each (items, comparisons, CURVE_POSITIONS)."""
        blank = np.where(self.columns["status"] == OK, 0.0, np.nan)[:, :, None] * CURVE_POSITIONS
        if self.anchored is None:
            return {"reference_score": blank, "focal_score": blank}
        reference, focal = self._scores.curves(np.nan_to_num(self.columns["estimate"]))
        return {"reference_score": reference + blank, "focal_score": focal + blank}
