"""The stages of a MIMIC analysis: fit, rank, choose anchors, and test."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from difpipe.anchors.selection import Request
from difpipe.anchors.strategies import strategy_of
from difpipe.core.classes import adjust
from difpipe.core.rules import ETS, ClassRules
from difpipe.core.sample import Sample
from difpipe.core.tables import (
    Note,
    Status,
    column_of,
    comparison_keys,
    listed,
    notes_table,
    row_keys,
    text_column,
)
from difpipe.mimic_analysis.choice import (
    AnchorChoice,
    choose_anchors,
    doubt_notes,
    rank_items,
    ranked,
    select,
)
from difpipe.mimic_analysis.diagnostics import diagnose, fit_notes, sample_notes
from difpipe.mimic_analysis.fits import Fits, comparisons_of, fit_sample, likelihoods
from difpipe.mimic_analysis.outcome import Columns, Outcome
from difpipe.mimic_analysis.request import read_anchors
from difpipe.mimic_analysis.settings import AnchorSettings, FitSettings, is_single
from difpipe.mimic_analysis.sizes import CURVE_POSITIONS
from difpipe.mimic_analysis.slopes import test_slopes
from difpipe.models.estimation.fitting import fit_likelihood
from difpipe.models.threads import threads_for

__all__ = [
    "AnchorChoice",
    "Fits",
    "MimicResult",
    "analyse",
    "choose_anchors",
    "diagnose",
    "fit_sample",
    "rank_items",
    "test_items",
    "test_slopes",
]

DISAGREEMENT_LEVEL = 0.01  # For all of a comparison's anchors together.


@dataclass(frozen=True)
class MimicResult:
    table: pd.DataFrame
    impact: pd.DataFrame
    curves: pd.DataFrame
    test_effect: pd.DataFrame
    notes: pd.DataFrame


def test_items(
    sample: Sample, fits: Fits, choice: AnchorChoice, method: str, classes: ClassRules = ETS
) -> MimicResult:
    """The last stage, with everything that the report shows."""
    figures = []
    parts = zip(
        likelihoods(sample, fits.settings, fits.single), fits.parts, choice.selections(fits), strict=True
    )
    with threads_for(sample):
        for likelihood, fit, selection in parts:
            outcome = Outcome(likelihood, fit, selection, strategy_of(method).whole_items, classes)
            figures.append((outcome.columns, outcome.impact(), outcome.test_effect(), outcome.curves()))
    columns, impact, test_effect, curves = (_join(list(each)) for each in zip(*figures, strict=True))
    by_comparison = {**comparison_keys(fits.comparisons), "method": method}
    points = pd.DataFrame(row_keys(fits.items, fits.comparisons))
    points = points.loc[points.index.repeat(len(CURVE_POSITIONS))].assign(
        method=method,
        position=np.tile(CURVE_POSITIONS, len(points)),
        **{name: scores.ravel() for name, scores in curves.items()},
    )
    table, notes = _table(fits, method, columns)
    return MimicResult(
        table,
        pd.DataFrame({**by_comparison, **impact}),
        points.dropna().reset_index(drop=True),
        pd.DataFrame({**by_comparison, **test_effect}),
        notes_table(notes),
    )


def analyse(
    sample: Sample, settings: FitSettings, method: str, anchors: AnchorSettings, classes: ClassRules = ETS
) -> tuple[pd.DataFrame, list[Note]]:
    """All stages at once: the mimic table, and the notes of every stage."""
    single, strategy = is_single(method), strategy_of(method)
    comparisons = comparisons_of(sample, settings, single)
    request = read_anchors(sample.responses.items, comparisons, method, anchors.anchors)
    parts, selections, figures, notes = [], [], [], sample_notes(sample, settings, single)
    with threads_for(sample):
        for likelihood in likelihoods(sample, settings, single):
            fit = fit_likelihood(likelihood)
            own = [comparisons.index(comparison) for comparison in likelihood.covariates.comparisons]
            given = None if request.given is None else request.given[:, own]
            ranks = ranked(fit, anchors.ranking)[1] if strategy.ranked else None
            parts.append(fit)
            selections.append(select(fit, method, Request(request.count, given, ranks)))
            figures.append(Outcome(likelihood, fit, selections[-1], strategy.whole_items, classes).columns)
            notes += fit_notes(likelihood, fit, single)
    fits = Fits(sample.responses.items, comparisons, settings, single, tuple(parts))
    table, last_notes = _table(fits, method, _join(figures))
    return table, [*notes, *doubt_notes(fits, selections, method), *last_notes]


def _join(parts: list[Columns]) -> Columns:
    """Put the parts' comparisons side by side."""
    return {name: np.hstack([part[name] for part in parts]) for name in parts[0]}


def _table(fits: Fits, method: str, columns: Columns) -> tuple[pd.DataFrame, list[Note]]:
    table = row_keys(fits.items, fits.comparisons)
    labels = {"model": fits.settings.model, "method": method}
    table |= {name: text_column([label] * columns["p"].size) for name, label in labels.items()}
    for name, values in columns.items():
        table[name] = column_of(values)
        if name == "p":
            table["p_adjusted"] = adjust(values).ravel()
    return pd.DataFrame(table), _test_notes(fits, method, columns)


def _test_notes(fits: Fits, method: str, columns: Columns) -> list[Note]:
    notes = []
    if (columns["status"] == Status.NOT_CONVERGED.value).any() and not any(
        part.problem for part in fits.parts
    ):
        text = f"MIMIC {method}: the fit with anchors did not converge, so it gives no classes."
        notes.append(Note("not_converged", text, True))
    anchors = columns["anchor"]
    apart = (
        anchors & (columns["p"] * anchors.sum(axis=0) < DISAGREEMENT_LEVEL) & (columns["dif_class"] != "A")
    )
    for g in np.flatnonzero(apart.any(axis=0)):
        names = listed(np.array(fits.items.names)[apart[:, g]])
        text = f"MIMIC {method}, {fits.comparisons[g].label}: the anchors disagree with each other ({names})."
        notes.append(
            Note("anchors_disagree", f"{text} All of this comparison's effects may be shifted.", True)
        )
    return notes
