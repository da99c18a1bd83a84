"""The two analyses, on data frames."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, get_args, get_origin

import pandas as pd

from difpipe.anchors.strategies import strategy_of
from difpipe.core.errors import DifWarning, InputError
from difpipe.core.rules import MinGroup
from difpipe.core.tables import Note, listed, text_column
from difpipe.inputs import frames
from difpipe.mh import analysis as mh_analysis
from difpipe.mh.matching import match
from difpipe.mh.settings import MHSettings
from difpipe.mimic_analysis import analysis as mimic_analysis
from difpipe.mimic_analysis.settings import (
    Anchors,
    AnchorSettings,
    FitSettings,
    Method,
    Model,
    Ranking,
    is_single,
)


def mantel_haenszel(
    responses: pd.DataFrame,
    groups: pd.DataFrame,
    *,
    reference: Mapping[str, Any] | None = None,
    item_table: pd.DataFrame | None = None,
    booklet: pd.Series | None = None,
    weights: pd.Series | None = None,
    cluster: pd.Series | None = None,
    matching: str | pd.Series = "thin",
    refine: str = "auto",
    equate: str = MHSettings.equate,
    not_reached: str = MHSettings.not_reached,
    min_group: int | MinGroup = MHSettings.min_group,
    controlled: bool = MHSettings.controlled,
    diagnostics: bool = MHSettings.diagnostics,
) -> pd.DataFrame:
    """The `mh` table: Mantel-Haenszel DIF for every item and comparison.

    `responses` has a column of scores per item, empty where there is no response. `groups` has a column per
    variable: 1 focal, 0 reference, empty unknown; or labels, with `reference={variable: label}`.
    `matching` is thin, quartiles, deciles, two_adjacent, four_adjacent, or a Series of outside scores.
    `refine` is none, two_pass, iterate, or auto: two passes, but none on an outside score.
    The other options are those of the config's `mh` section.
    Bad input raises InputError, and anything that should lower trust in the result is a DifWarning.
    """
    choice: dict[str, Any] = (
        {"matching": matching} if isinstance(matching, str) else {"outside_score": "matching"}
    )
    choice |= {"refine": refine, "equate": equate, "not_reached": not_reached}
    settings = MHSettings(**choice, min_group=min_group, controlled=controlled, diagnostics=diagnostics)
    sample, kept = frames.people_from_frames(
        responses,
        groups,
        reference=reference,
        item_table=item_table,
        booklet=booklet,
        weights=weights,
        cluster=cluster,
    )
    outside = None if isinstance(matching, str) else frames.outside_score(matching, responses)[kept]
    return _finished(*mh_analysis.tabulate(sample, settings, match(sample.responses, settings, outside)))


def mimic(
    responses: pd.DataFrame,
    groups: pd.DataFrame,
    *,
    reference: Mapping[str, Any] | None = None,
    item_table: pd.DataFrame | None = None,
    model: Model = "2pl",
    method: Method = "dftd",
    anchors: int | Iterable[str] | Mapping[str, Iterable[str]] | None = None,
    weights: pd.Series | None = None,
    cluster: pd.Series | None = None,
    **options: Any,
) -> pd.DataFrame:
    """The `mimic` table: DIF for every item and comparison, controlled for the other variables.

    `responses`, `groups` and `reference` are as for `mantel_haenszel`. `anchors` is a count for the methods
    that choose anchors; for `constant` and `single_constant` it is a list of items, or a list per variable.
    The `options` are `ranking`, `spread`, `unknown`, `interactions` and `min_group`, as in the config.
    """
    fit_settings, anchor_settings = _mimic_settings(method, anchors, {"model": model, **options})
    sample = frames.sample_from_frames(
        responses, groups, reference=reference, item_table=item_table, weights=weights, cluster=cluster
    )
    analysis = mimic_analysis.analyse(sample, fit_settings, [method], anchor_settings)
    return _finished(analysis.results[0].table, analysis.notes)


@dataclass(frozen=True)
class MimicDetails:
    """The `mimic` table, and the tables that the report draws on."""

    table: pd.DataFrame
    ranking: pd.DataFrame
    impact: pd.DataFrame
    test_effect: pd.DataFrame
    curves: pd.DataFrame
    slopes: pd.DataFrame


def mimic_details(responses: pd.DataFrame, groups: pd.DataFrame, **options: Any) -> MimicDetails:
    """As `mimic`, with the ranking, the impact, the effect on the test, curves and non-uniform DIF."""
    data = {name: options.pop(name, None) for name in ("reference", "item_table", "weights", "cluster")}
    method = options.pop("method", "dftd")
    fit_settings, anchor_settings = _mimic_settings(method, options.pop("anchors", None), options)
    sample = frames.sample_from_frames(responses, groups, **data)
    analysis = mimic_analysis.analyse(
        sample, fit_settings, [method], anchor_settings, details=True, slopes=True
    )
    assert analysis.slopes is not None
    ranking = mimic_analysis.rank_items(analysis.fits[is_single(method)], anchor_settings.ranking)
    result = analysis.results[0]
    table = _finished(result.table, analysis.notes)
    return MimicDetails(table, ranking, result.impact, result.test_effect, result.curves, analysis.slopes)


def _mimic_settings(method: str, anchors: Any, options: dict[str, Any]) -> tuple[FitSettings, AnchorSettings]:
    kinds = {**FitSettings.__annotations__, "method": Method, "ranking": Ranking}
    for name, value in {"method": method, **options}.items():
        if name not in kinds:
            raise InputError(f"There is no option `{name}`. The options are {listed(kinds)}.")
        if get_origin(kinds[name]) is Literal and value not in get_args(kinds[name]):
            raise InputError(f"`{name}` is {value!r}. The choices are {listed(get_args(kinds[name]))}.")
    named = _anchors(anchors)
    if isinstance(named, list | dict) and not strategy_of(method).given:
        raise InputError(
            f"The method `{method}` chooses its own anchors. Give a count, or use method='constant'."
        )
    ranking = options.pop("ranking", AnchorSettings.ranking)
    options["interactions"] = tuple(map(tuple, options.get("interactions", ())))
    return FitSettings(**options), AnchorSettings(named, ranking)


def _anchors(anchors: Any) -> Anchors:
    def names(items: Any) -> list[str]:
        return [items] if isinstance(items, str) else [str(item) for item in items]

    if anchors is None or isinstance(anchors, Integral):
        return None if anchors is None else int(anchors)
    if isinstance(anchors, Mapping):
        return {str(variable): names(items) for variable, items in anchors.items()}
    if not isinstance(anchors, Iterable):
        raise InputError(
            f"`anchors` is {anchors!r}. Give a whole number, a list of items, or a list per variable."
        )
    return names(anchors)


def _finished(table: pd.DataFrame, notes: Iterable[Note]) -> pd.DataFrame:
    """Warn of the notes that matter, keep all in `attrs`, and add the columns that a cycle would fill."""
    messages = []
    for note in notes:
        messages.append(note.message)
        if note.warning:
            warnings.warn(note.message, DifWarning, stacklevel=3)
    for name in ("test", "cycle"):
        table.insert(0, name, text_column([""] * len(table)))
    table.attrs["notes"] = messages
    return table
