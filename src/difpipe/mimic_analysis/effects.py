"""The last stage: each effect's test against one method's anchors, as tables."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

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
from difpipe.mimic_analysis.choice import AnchorChoice
from difpipe.mimic_analysis.fits import Fits, LaidOut
from difpipe.mimic_analysis.outcome import Columns, Outcome
from difpipe.mimic_analysis.sizes import CURVE_POSITIONS
from difpipe.models.threads import threads_for

DISAGREEMENT_LEVEL = 0.01  # For all of a comparison's anchors together.


@dataclass(frozen=True)
class MimicResult:
    table: pd.DataFrame
    impact: pd.DataFrame
    curves: pd.DataFrame
    test_effect: pd.DataFrame
    notes: pd.DataFrame


def test_items(
    sample: Sample,
    fits: Fits,
    choice: AnchorChoice,
    method: str,
    classes: ClassRules = ETS,
    details: bool = True,
) -> MimicResult:
    """Without `details`, the impact, the curves and the effect on the test are empty."""
    figures: list[tuple[Columns, ...]] = []
    likelihoods = LaidOut.of(sample).likelihoods(fits)
    with threads_for(sample):
        for likelihood, fit, selection in zip(likelihoods, fits.parts, choice.selections(fits), strict=True):
            outcome = Outcome(likelihood, fit, selection, strategy_of(method).whole_items, classes)
            more = (outcome.impact(), outcome.test_effect(), outcome.curves()) if details else ()
            figures.append((outcome.columns, *more))
    columns, *others = (_join(list(each)) for each in zip(*figures, strict=True))
    table, notes = _table(fits, method, columns), notes_table(_notes(fits, method, columns))
    if not details:
        nothing = pd.DataFrame()
        return MimicResult(table, nothing, nothing, nothing, notes)
    impact, test_effect, curves = others
    by_comparison = {**comparison_keys(fits.comparisons), "method": method}
    points = pd.DataFrame(row_keys(fits.items, fits.comparisons))
    points = points.loc[points.index.repeat(len(CURVE_POSITIONS))].assign(
        method=method,
        position=np.tile(CURVE_POSITIONS, len(points)),
        **{name: scores.ravel() for name, scores in curves.items()},
    )
    return MimicResult(
        table,
        pd.DataFrame({**by_comparison, **impact}),
        points.dropna().reset_index(drop=True),
        pd.DataFrame({**by_comparison, **test_effect}),
        notes,
    )


def _join(parts: list[Columns]) -> Columns:
    """Put the parts' comparisons side by side."""
    return {name: np.hstack([part[name] for part in parts]) for name in parts[0]}


def _table(fits: Fits, method: str, columns: Columns) -> pd.DataFrame:
    table = row_keys(fits.items, fits.comparisons)
    labels = {"model": fits.settings.model, "method": method}
    table |= {name: text_column([label] * columns["p"].size) for name, label in labels.items()}
    for name, values in columns.items():
        table[name] = column_of(values)
        if name == "p":
            table["p_adjusted"] = adjust(values).ravel()
    return pd.DataFrame(table)


def _notes(fits: Fits, method: str, columns: Columns) -> list[Note]:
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
