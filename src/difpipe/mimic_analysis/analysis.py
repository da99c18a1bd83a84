"""The stages of a MIMIC analysis, and the function that chains them: fit, rank, choose anchors, and test."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from difpipe.anchors.selection import Request
from difpipe.core.rules import ETS, ClassRules
from difpipe.core.sample import Sample
from difpipe.core.tables import Note
from difpipe.mimic_analysis.choice import AnchorChoice, choose_anchors, rank_items
from difpipe.mimic_analysis.diagnostics import diagnose
from difpipe.mimic_analysis.effects import MimicResult, test_items
from difpipe.mimic_analysis.fits import Fits, LaidOut, comparisons_of, fit_sample
from difpipe.mimic_analysis.item_parameters import describe_items
from difpipe.mimic_analysis.request import read_anchors
from difpipe.mimic_analysis.settings import AnchorSettings, FitSettings, is_single
from difpipe.mimic_analysis.slopes import test_slopes

__all__ = [
    "AnchorChoice",
    "Fits",
    "MimicAnalysis",
    "MimicResult",
    "ModelCheck",
    "analyse",
    "check_model",
    "choose_anchors",
    "describe_items",
    "diagnose",
    "fit_sample",
    "rank_items",
    "test_items",
    "test_slopes",
]

USUAL_ANCHORS = AnchorSettings()


@dataclass(frozen=True)
class ModelCheck:
    notes: pd.DataFrame
    item_parameters: pd.DataFrame


def check_model(sample: Sample, fits: Fits) -> ModelCheck:
    sample = LaidOut.of(sample)
    return ModelCheck(diagnose(sample, fits), describe_items(sample, fits))


@dataclass(frozen=True)
class MimicAnalysis:
    """`choices` and `results` have an entry for each method, in order. `fits` is by `is_single`."""

    fits: dict[bool, Fits]
    choices: list[AnchorChoice]
    results: list[MimicResult]
    slopes: pd.DataFrame | None
    notes: list[Note]


def analyse(
    sample: Sample,
    settings: FitSettings,
    methods: Sequence[str],
    anchors: AnchorSettings | Sequence[AnchorSettings | Request] = USUAL_ANCHORS,
    classes: ClassRules = ETS,
    *,
    details: bool = False,
    slopes: bool = False,
) -> MimicAnalysis:
    """Every stage, for methods that share their fit. `anchors` is for all of them, or has an entry for each.

    With `details`, each result has its impact, curves and effect on the test.
    """
    sample = LaidOut.of(sample)
    each = [anchors] * len(methods) if isinstance(anchors, AnchorSettings) else anchors
    for method, asked in zip(methods, each, strict=True):
        if isinstance(asked, AnchorSettings):  # Refuse wrong anchors before the long fit.
            comparisons = comparisons_of(sample, settings, is_single(method))
            read_anchors(sample.responses.items, comparisons, method, asked.anchors)
    kinds = sorted({is_single(method) for method in methods} | ({False} if slopes else set()))
    fits: dict[bool, Fits] = {}
    for single in kinds:
        fits[single] = fit_sample(sample, settings, single, fits.get(False))
    notes = [diagnose(sample, fit) for fit in fits.values()]
    choices, results = [], []
    for method, asked in zip(methods, each, strict=True):
        fit = fits[is_single(method)]
        choices.append(choose_anchors(fit, None, method, asked))
        results.append(test_items(sample, fit, choices[-1], method, classes, details))
        notes += [choices[-1].notes, results[-1].notes]
    return MimicAnalysis(
        fits,
        choices,
        results,
        test_slopes(sample, fits[False], classes) if slopes else None,
        [Note(*row) for table in notes if len(table) for row in table.itertuples(index=False)],
    )
