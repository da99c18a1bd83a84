"""The analyses and the review list, on data frames."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from difpipe.config.methods import Methods
from difpipe.config.options import parse_options
from difpipe.core.errors import DifWarning
from difpipe.core.rules import MinGroup
from difpipe.core.sample import Sample
from difpipe.core.tables import Note, text_column
from difpipe.inputs import frames
from difpipe.mh import analysis as mh_analysis
from difpipe.mh.matching import match
from difpipe.mh.settings import MHSettings
from difpipe.mimic_analysis import analysis as mimic_analysis
from difpipe.mimic_analysis.settings import (
    AnchorSettings,
    FitSettings,
    Method,
    Model,
    is_single,
)
from difpipe.verdicts.review import review_sample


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
    min_group: int | Mapping[str, int] | MinGroup = MHSettings.min_group,
    controlled: bool = MHSettings.controlled,
    diagnostics: bool = MHSettings.diagnostics,
    classes: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """The `mh` table: Mantel-Haenszel DIF for every item and comparison.

    `responses` has a column of scores per item, empty where there is no response. `groups` has a column per
    variable: 1 focal, 0 reference, empty unknown; or labels, with `reference={variable: label}`.
    `matching` is thin, quartiles, deciles, two_adjacent, four_adjacent, or a Series of outside scores.
    `refine` is none, two_pass, iterate, or auto: two passes, but none on an outside score.
    The other options are those of the config's `mh` section.
    Bad input raises InputError, and anything that should lower trust in the result is a DifWarning.

        table = difpipe.mantel_haenszel(responses, people[["sex"]], reference={"sex": "M"})
        table.query("dif_class == 'C'")[["item", "focal", "delta"]]
    """
    choice: dict[str, Any] = (
        {"matching": matching} if isinstance(matching, str) else {"outside_score": "matching"}
    )
    choice |= {"refine": refine, "equate": equate, "not_reached": not_reached}
    choice |= {"min_group": min_group, "controlled": controlled, "diagnostics": diagnostics}
    options = parse_options(mh=choice, classes=classes)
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
    matched = match(sample.responses, options.mh, outside)
    return _finished(*mh_analysis.tabulate(sample, options.mh, matched, options.classes))


def mimic(
    responses: pd.DataFrame,
    groups: pd.DataFrame,
    *,
    reference: Mapping[str, Any] | None = None,
    item_table: pd.DataFrame | None = None,
    model: Model = "auto",
    method: Method = "dftd",
    anchors: int | Iterable[str] | Mapping[str, Iterable[str]] | None = None,
    weights: pd.Series | None = None,
    cluster: pd.Series | None = None,
    **options: Any,
) -> pd.DataFrame:
    """The `mimic` table: DIF for every item and comparison, controlled for the other variables.

    `responses`, `groups` and `reference` are as for `mantel_haenszel`. `anchors` is a count for the methods
    that choose anchors; for `constant` and `single_constant` it is a list of items, or a list per variable.
    The `options` are `ranking`, `ability`, `spread`, `unknown`, `interactions`, `min_group` and `classes`.

        table = difpipe.mimic(responses, groups, method="constant", anchors=["M01", "M02"])
        table[["item", "variable", "delta", "p"]]
    """
    parsed = _mimic_options(method, anchors, model=model, **options)
    sample = frames.sample_from_frames(
        responses, groups, reference=reference, item_table=item_table, weights=weights, cluster=cluster
    )
    analysis = _analyse(sample, parsed)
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
    item_parameters: pd.DataFrame


def mimic_details(responses: pd.DataFrame, groups: pd.DataFrame, **options: Any) -> MimicDetails:
    """As `mimic`, with the ranking, impact, effect on the test, curves, slopes and item parameters.

    For example:

        details = difpipe.mimic_details(responses, groups, method="sparse")
        details.impact[["variable", "mean_difference", "spread_ratio"]]
    """
    data = {name: options.pop(name, None) for name in ("reference", "item_table", "weights", "cluster")}
    parsed = _mimic_options(**options)
    [method] = parsed.mimic.methods
    sample = frames.sample_from_frames(responses, groups, **data)
    analysis = _analyse(sample, parsed, details=True, slopes=True)
    assert analysis.slopes is not None
    ranking = mimic_analysis.rank_items(analysis.fits[is_single(method)], parsed.mimic.ranking)
    result, items = analysis.results[0], mimic_analysis.describe_items(sample, analysis.fits[False])
    table = _finished(result.table, analysis.notes)
    return MimicDetails(
        table, ranking, result.impact, result.test_effect, result.curves, analysis.slopes, items
    )


def review(
    responses: pd.DataFrame,
    groups: pd.DataFrame,
    *,
    reference: Mapping[str, Any] | None = None,
    item_table: pd.DataFrame | None = None,
    booklet: pd.Series | None = None,
    weights: pd.Series | None = None,
    cluster: pd.Series | None = None,
    outside_score: pd.Series | None = None,
    mh: Mapping[str, Any] | None = None,
    mimic: Mapping[str, Any] | None = None,
    classes: Mapping[str, Any] | None = None,
    review: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """The `flags` table that the pipeline would write: the review list first, and the surest row on top.

    The data are as for `mantel_haenszel`, and MH matches on `outside_score` if it is given. `mh`, `mimic`,
    `classes` and `review` are the config's sections of those names. Unlike published tables, this one
    withholds nothing about small groups.

        flags = difpipe.review(responses, groups, mh={"min_group": 100})
        flags.query("verdict == 'review'")[["item", "variable", "probability", "favours"]]
    """
    if outside_score is not None:
        mh = {**(mh or {}), "outside_score": "outside_score"}
    options = parse_options(mh=mh, mimic=mimic, classes=classes, review=review)
    sample, kept = frames.people_from_frames(
        responses,
        groups,
        reference=reference,
        item_table=item_table,
        booklet=booklet,
        weights=weights,
        cluster=cluster,
    )
    outside = None if outside_score is None else frames.outside_score(outside_score, responses)[kept]
    return _finished(*review_sample(sample, options, outside))


def _analyse(sample: Sample, options: Methods, **asked: bool) -> mimic_analysis.MimicAnalysis:
    settings, anchors = options.mimic.part(FitSettings), options.mimic.part(AnchorSettings)
    return mimic_analysis.analyse(sample, settings, options.mimic.methods, anchors, options.classes, **asked)


def _mimic_options(method: Method = "dftd", anchors: Any = None, **options: Any) -> Methods:
    classes = options.pop("classes", None)
    if isinstance(anchors, Mapping):
        anchors = {str(variable): _names(items) for variable, items in anchors.items()}
    elif isinstance(anchors, Iterable):
        anchors = _names(anchors)
    return parse_options(mimic={**options, "methods": [method], "anchors": anchors}, classes=classes)


def _names(items: Any) -> list[str]:
    return [items] if isinstance(items, str) else [str(item) for item in items]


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
