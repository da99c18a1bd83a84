"""The ranking of items and the choice of anchors, as tables."""

from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from difpipe.anchors import dftd
from difpipe.anchors.selection import Effects, Request, Selection
from difpipe.anchors.settings import Ranking
from difpipe.anchors.strategies import strategy_of
from difpipe.core.arrays import Array
from difpipe.core.tables import Note, notes_table, row_keys
from difpipe.mimic_analysis.fits import Fits
from difpipe.mimic_analysis.request import read_anchors
from difpipe.mimic_analysis.settings import AnchorSettings
from difpipe.models.estimation.fitting import Fit

EFFECT_COLUMNS = [field.name for field in fields(Effects)]


@dataclass(frozen=True)
class AnchorChoice:
    """`table` has ROW_KEY and `anchor`, and EFFECT_COLUMNS if the strategy has tests of its own."""

    table: pd.DataFrame
    notes: pd.DataFrame

    def selections(self, fits: Fits) -> list[Selection]:
        anchors = fits.split(self.table["anchor"].to_numpy(dtype=bool))
        if EFFECT_COLUMNS[0] not in self.table:
            return [Selection(mask) for mask in anchors]
        figures = zip(*(fits.split(self.table[name].to_numpy()) for name in EFFECT_COLUMNS), strict=True)
        return [Selection(mask, (), Effects(*each)) for mask, each in zip(anchors, figures, strict=True)]


def ranked(fit: Fit, ranking: Ranking) -> tuple[Array, Array]:
    """p-DFTD's criterion and rank, each (items, comparisons)."""
    if fit.saturated is None:
        return np.full(fit.status.shape, np.nan), np.full(fit.status.shape, np.nan)
    means = dftd.criterion(fit.saturated, ranking)
    return means, dftd.ranks(fit.saturated, means, ranking)


def rank_items(fits: Fits, ranking: Ranking = "mean_p") -> pd.DataFrame:
    """An item that cannot be an anchor has no rank."""
    criterion, rank = (
        np.hstack(each).ravel() for each in zip(*(ranked(p, ranking) for p in fits.parts), strict=True)
    )
    return pd.DataFrame({**row_keys(fits.items, fits.comparisons), "criterion": criterion, "rank": rank})


def select(fit: Fit, method: str, request: Request) -> Selection:
    if fit.saturated is None or not fit.saturated.anchorable.any():
        return Selection(np.zeros(fit.status.shape, dtype=bool))
    return strategy_of(method).select(fit.saturated, request)


def doubt_notes(fits: Fits, selections: list[Selection], method: str) -> list[Note]:
    notes = []
    for selection, first in zip(selections, fits.first_columns, strict=True):
        for doubt in selection.doubts:
            name = fits.comparisons[first + doubt.comparison].label
            notes.append(Note(doubt.code, f"MIMIC {method}, {name}: {doubt.text}", doubt.warning))
    return notes


def choose_anchors(
    fits: Fits, ranking: pd.DataFrame | None, method: str, settings: AnchorSettings | Request
) -> AnchorChoice:
    """`ranking` is the table of `rank_items`, if that is at hand. A simulation may give a Request."""
    nothing: list[Array | None] = [None] * len(fits.parts)
    ranks = nothing if ranking is None else [*fits.split(ranking["rank"].to_numpy())]
    if isinstance(settings, Request):
        request = settings
    else:
        request = read_anchors(fits.items, fits.comparisons, method, settings.anchors)
        if ranking is None and strategy_of(method).ranked:
            ranks = [ranked(part, settings.ranking)[1] for part in fits.parts]
    given = nothing if request.given is None else [*fits.split(request.given)]
    selections = [
        select(part, method, Request(request.count, *arrays))
        for part, *arrays in zip(fits.parts, given, ranks, strict=True)
    ]
    columns = {"anchor": np.hstack([selection.anchors for selection in selections]).ravel()}
    if (effects := selections[0].effects) is not None:
        columns |= {name: getattr(effects, name).ravel() for name in EFFECT_COLUMNS}
    table = pd.DataFrame({**row_keys(fits.items, fits.comparisons), **columns})
    return AnchorChoice(table, notes_table(doubt_notes(fits, selections, method)))
