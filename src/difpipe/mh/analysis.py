"""Mantel-Haenszel for every item and comparison of a test."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from difpipe.core.arrays import Array
from difpipe.core.classes import NO_CLASS, adjust
from difpipe.core.groups import Comparison
from difpipe.core.rules import ETS, ClassRules, MinGroup
from difpipe.core.sample import Sample
from difpipe.core.tables import ROW_KEY, Note, column_of, notes_table, row_keys
from difpipe.core.true_effects import TrueEffects
from difpipe.mh.comparisons import Matched, Matcher, by_item
from difpipe.mh.estimates import Estimates
from difpipe.mh.findings import comparison_notes, weight_notes
from difpipe.mh.homogeneity import breslow_day
from difpipe.mh.levels import N_BANDS, score_levels
from difpipe.mh.logistic import logistic_dif
from difpipe.mh.matching import Matching, match
from difpipe.mh.passes import Counter, MHPass
from difpipe.mh.reasons import row_notes, unmatched_notes
from difpipe.mh.rules import rules_table
from difpipe.mh.settings import MHSettings

_SIZES = ["n_reference", "n_focal", "matched_reference", "matched_focal"]
_BEFORE_P = [*_SIZES, "odds_ratio", "delta", "se", "delta_low", "delta_high", "chi2", "df"]
_AFTER_P = ["smd", "smd_se", "score_difference", "score_difference_se", "dif_class", "status"]
_CONTROLLED = ["delta", "se", "p", "smd", "smd_se"]
_DIAGNOSTICS = [
    "breslow_day_p",
    *(f"logistic_{kind}_{figure}" for kind in ("uniform", "nonuniform") for figure in ("chi2", "p", "r2")),
]

Columns = dict[str, Array]


@dataclass(frozen=True)
class MHResult:
    """`table` has a row for each item and comparison, and `rules` says what produced its classes.

    `levels` has each group's size and mean score by decile of the matching score. A decile can hold a single
    person, so it is not fit to publish as it is.
    """

    table: pd.DataFrame
    levels: pd.DataFrame
    rules: pd.DataFrame
    notes: pd.DataFrame


def analyse(
    sample: Sample, settings: MHSettings, matching: Matching | None = None, classes: ClassRules = ETS
) -> MHResult:
    """`matching` is needed only for an outside score, or to reuse one."""
    counter = Counter(sample, matching or match(sample.responses, settings), settings, classes)
    table, notes, levels = _compare_all(counter)
    occupied = np.flatnonzero(levels["n_reference"] + levels["n_focal"])
    keys = {name: table[name].array.take(occupied // N_BANDS) for name in ROW_KEY}
    return MHResult(
        table=table,
        levels=pd.DataFrame(keys | {name: values[occupied] for name, values in levels.items()}),
        rules=rules_table(settings, classes, counter.matching.method, counter.design),
        notes=notes_table(notes),
    )


def tabulate(
    sample: Sample, settings: MHSettings, matching: Matching, classes: ClassRules = ETS
) -> tuple[pd.DataFrame, list[Note]]:
    """The table and notes of `analyse`, without what only the report needs."""
    return _compare_all(Counter(sample, matching, settings, classes))[:2]


def screen(
    sample: Sample, settings: MHSettings, matching: Matching | None = None, classes: ClassRules = ETS
) -> list[Estimates]:
    """Each comparison's main results as arrays, and nothing else: for simulation studies."""
    settings = replace(settings, diagnostics=False)
    counter = Counter(sample, matching or match(sample.responses, settings), settings, classes)
    matcher = Matcher(counter)
    return [_estimates(matcher.compare(number)) for number in range(len(sample.groups.comparisons))]


def obstacles(sample: Sample, settings: MHSettings, outside: Array | None = None) -> list[Note]:
    """The warnings about comparisons that cannot be matched, at the cost of one plain pass."""
    settings = replace(settings, refine="none")
    found = screen(sample, settings, match(sample.responses, settings, outside))
    return unmatched_notes(sample.groups.comparisons, found, MinGroup.of(settings.min_group))


def _compare_all(counter: Counter) -> tuple[pd.DataFrame, list[Note], Columns]:
    """The table, the notes, and the scores by level."""
    comparisons, matcher = counter.sample.groups.comparisons, Matcher(counter)
    found, results, levels, notes = [], [], [], list(counter.matching.notes)
    for number, comparison in enumerate(comparisons):
        parts = matcher.compare(number)
        found.append(_estimates(parts))
        columns = by_item(parts, [_part_columns(number, part) for part in parts])
        in_total = columns.pop("in_total")
        results.append(_main_columns(counter, comparison, found[-1], in_total) | columns)
        curves = [part.refined.final.curves for part in parts]
        levels.append(by_item(parts, [score_levels(own, len(counter.items)) for own in curves]))
        notes += comparison_notes(counter, comparison, parts)
    notes += unmatched_notes(comparisons, found, counter.min_group) + weight_notes(counter)
    keys = row_keys(counter.items, comparisons)
    table = {name: column_of(values) for name, values in _interleave(results).items()}
    return pd.DataFrame(keys | table, copy=False), notes, _interleave(levels)


def _estimates(parts: list[Matched]) -> Estimates:
    return Estimates(**by_item(parts, [vars(part.refined.final.estimates) for part in parts]))


def _part_columns(comparison: int, part: Matched) -> Columns:
    counter, final = part.counter, part.refined.final
    controlled = counter.controlled(comparison, part.sides, final) if counter.settings.controlled else None
    return (
        {"in_total": ~final.dropped & ~counter.items.field_test & (counter.matching.method != "outside")}
        | _controlled_columns(final.estimates, controlled)
        | _diagnostic_columns(counter, final)
    )


def _main_columns(counter: Counter, comparison: Comparison, estimates: Estimates, in_total: Array) -> Columns:
    probabilities = _class_probabilities(counter, estimates)
    return (
        {name: getattr(estimates, name) for name in _BEFORE_P}
        | {"p": estimates.p, "p_adjusted": adjust(estimates.p[:, None])[:, 0]}
        | {name: getattr(estimates, name) for name in _AFTER_P}
        | {"note": row_notes(estimates, comparison, counter.min_group)}
        | {"in_total": in_total}
        | {f"probability_{letter}": values for letter, values in zip("abc", probabilities, strict=True)}
    )


def _class_probabilities(counter: Counter, estimates: Estimates) -> list[Array]:
    """Of the true effect's being class A, B and C."""
    polytomous = counter.items.polytomous
    effect, se = np.where(polytomous, [estimates.smd, estimates.smd_se], [estimates.delta, estimates.se])
    effect[estimates.dif_class == NO_CLASS] = np.nan
    outside = counter.matching.method == "outside"
    true = TrueEffects(effect, se, estimates.p, estimates.df, polytomous, origin_known=outside)
    b_or_c, c = true.at_least(counter.classes)
    return [1 - b_or_c, b_or_c - c, c]


def _controlled_columns(plain: Estimates, controlled: Estimates | None) -> Columns:
    if controlled is None:
        missing = np.full(len(plain.p), np.nan)
        figures = dict.fromkeys(_CONTROLLED, missing) | {"class": np.full(len(missing), NO_CLASS)}
        figures |= {"lost": missing, "unknown": missing}
    else:
        with np.errstate(invalid="ignore"):
            known = (controlled.n_reference + controlled.n_focal) / (plain.n_reference + plain.n_focal)
        figures = {name: getattr(controlled, name) for name in _CONTROLLED} | {"class": controlled.dif_class}
        figures |= {"lost": np.where(known == 0, 0.0, controlled.lost * known), "unknown": 1 - known}
    return {f"controlled_{name}": values for name, values in figures.items()}


def _diagnostic_columns(counter: Counter, final: MHPass) -> Columns:
    estimates = final.estimates
    if not counter.settings.diagnostics:
        return dict.fromkeys(_DIAGNOSTICS, np.full(len(counter.items), np.nan))
    statistic, df = breslow_day(final.tables, estimates.odds_ratio)
    columns = [_tail(statistic, df, estimates)]
    figures = logistic_dif(final.curves, len(counter.items), counter.matching.values)
    for chi2, r2 in zip(*np.where(np.isnan(estimates.p), np.nan, figures), strict=True):
        columns += [chi2 / _design_effect(estimates), _tail(chi2, 1, estimates), r2]
    return dict(zip(_DIAGNOSTICS, columns, strict=True))


def _tail(chi2: Array, df: Array | int, estimates: Estimates) -> Array:
    """The p of a χ² that assumed a simple random sample. With a design it is scaled, and read as an F."""
    scaled = chi2 / _design_effect(estimates)
    return np.where(np.isinf(estimates.df), chdtrc(df, scaled), fdtrc(df, estimates.df, scaled / df))


def _design_effect(estimates: Estimates) -> Array:
    """Never below 1: these tests did not earn what stratification saved the odds ratio."""
    return np.where(np.isinf(estimates.df), 1.0, np.maximum(estimates.design_effect, 1.0))


def _interleave(results: list[Columns]) -> Columns:
    """Join the comparisons' columns so that all of an item's rows come together."""
    return {
        name: np.array([result[name] for result in results]).swapaxes(0, 1).ravel() for name in results[0]
    }
