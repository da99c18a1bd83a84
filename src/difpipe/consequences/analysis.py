"""What leaving items out would do to who passes, and to the gaps between groups.

A share is Σ w [total ≥ cut] / Σ w over a group. A gap is (focal mean − reference mean) / everyone's SD.
Standard errors take the items left out, and the moved cuts, as given.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from difpipe.consequences.cuts import Cuts, cut_scores
from difpipe.consequences.disclosure import PassingSets, without_exposed
from difpipe.consequences.rescoring import Decisions, Rescored
from difpipe.consequences.totals import Figures, GroupTotals, count_kinds
from difpipe.core.arrays import Array
from difpipe.core.groups import Groups
from difpipe.core.privacy import FEWEST, too_few
from difpipe.core.sample import Sample
from difpipe.core.tables import comparison_keys, text_column
from difpipe.mh.matching import Matching
from difpipe.verdicts.flags import Verdict

WITHHELD = f"Withheld: it would tell of fewer than {FEWEST} people."
APART = "The groups took different forms, so their scores do not compare. Only the change is given."
EMPTIED = "Without these items, a booklet has no operational item left."


def _with_errors(*names: str) -> list[str]:
    return [name + suffix for name in names for suffix in ("", "_se")]


_SCORED = _with_errors("reference_share", "focal_share")
_WITHOUT = _with_errors("reference_share_without", "focal_share_without", "gap_change")
_CHANGED = _with_errors("changed_share")
_SHARES = [*_SCORED, *_WITHOUT, "overall_share", "overall_share_without", *_CHANGED]
_GAPS = _with_errors("gap", "gap_without", "gap_change")


@dataclass(frozen=True)
class Consequences:
    """`table` has a row per set of items, cut and comparison, and `gaps` one per set and comparison.

    Both are fit to publish.
    """

    table: pd.DataFrame
    gaps: pd.DataFrame


def item_sets(flags: pd.DataFrame, decisions: pd.DataFrame | None = None) -> dict[str, set[str]]:
    """One test's listed items and, once the board has decided on any row, the items that it dropped.

    The dropped come first, as the later set's shares are withheld where the two would show a few people.
    """
    sets = {"listed": set(flags.loc[flags["verdict"] == Verdict.REVIEW, "item"])}
    if decisions is not None and len(decisions):
        return {"dropped": set(decisions.loc[decisions["decision"] == "drop", "item"])} | sets
    return sets


def consequences(
    sample: Sample, without: Mapping[str, Collection[str]], cuts: Cuts, matching: Matching | None = None
) -> Consequences:
    """`without` names the items of each set. `matching` saves equating an adaptive test again."""
    responses, groups = sample.responses, sample.groups
    left_out = [
        pd.Index(responses.items.names).isin(own) & ~responses.items.field_test for own in without.values()
    ]
    rescored = Rescored(responses, left_out, matching)
    weights = np.ones(responses.n_people) if sample.design is None else sample.design.weights
    kept, decisions, sets, shown = _settle(groups, rescored, cut_scores(responses, cuts), weights)
    passes = decisions.passes

    changed = passes[1:] != passes[0]
    values = np.vstack([np.ones(passes.shape[2]), rescored.score, rescored.score**2, *passes, *changed]).T
    totals = GroupTotals(values, rescored.kind, weights * kept, sample.design)
    parts = []
    for codes, width in zip(groups.codes.T, groups.widths + 1, strict=True):
        group = codes + np.intp(1)
        found = totals.estimate(group, width, partial(_figures, *passes.shape[:2]))
        counts = count_kinds(group, width, rescored.kind, passes.shape[2], kept)
        units, sizes = totals.n_units(group, width), counts.sum(axis=1)
        found["other_forms"] = rescored.on_other_forms(counts[1:])
        for name in found:
            if name.endswith("_se"):  # One cluster shows no sampling variation.
                found[name][np.minimum(units[1], units[2:]) < 2] = np.nan
        parts.append(found | {"large": np.minimum(sizes[1], sizes[2:]) >= FEWEST})
    figures = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    everyone = np.bincount(rescored.kind, kept, passes.shape[2])
    few_change = too_few((changed & passes[0]) @ everyone) | too_few((changed & ~passes[0]) @ everyone)
    hidden = (
        dict.fromkeys(_SCORED, ~shown[:, :1])
        | dict.fromkeys(_WITHOUT, ~shown[:, 1:])
        | {"overall_share": ~sets.shown[:1], "overall_share_without": ~sets.shown[1:]}
        | dict.fromkeys(_CHANGED, ~sets.shown[1:] | few_change)
    )
    shares = {name: figures[name] for name in _SHARES}
    shares["gap_change_se"] = _rounded(shares["gap_change_se"])
    cut = np.where(np.ptp(decisions.cut_scores, axis=2) == 0, decisions.cut_scores[:, :, 0], np.nan)
    rows = partial(_rows, groups, list(without), np.sum(left_out, axis=1), rescored.emptied[1:])
    gaps = {name: figures[f"score_{name}"][..., None] for name in _GAPS}
    table = rows(list(cuts), {"cut_score": cut[:1], "cut_score_without": cut[1:]} | shares, hidden)
    by_set = rows([""], gaps, dict.fromkeys(_GAPS, ~figures["large"][:, None, None])).drop(columns="cut")
    apart = np.tile(figures["other_forms"], len(without)) & (by_set["note"] == "")
    by_set.loc[apart, _with_errors("gap", "gap_without")], by_set.loc[apart, "note"] = np.nan, APART
    return Consequences(table, by_set)


def _settle(
    groups: Groups, rescored: Rescored, cuts: Array, weights: Array
) -> tuple[Array, Decisions, PassingSets, Array]:
    """Who is counted (people,), their decisions, and which shares (comparisons, scorings, cuts) are shown."""
    kept, n_kinds = weights > 0, rescored.score.shape[1]
    while True:
        kept = without_exposed(groups, kept)
        decisions = rescored.decide(cuts, weights * kept)
        sets = PassingSets(decisions.passes, np.bincount(rescored.kind, kept, n_kinds))
        shown, negligible = [], np.zeros_like(kept)
        for codes, width in zip(groups.codes.T, groups.widths + 1, strict=True):
            own = sets.by_group(count_kinds(codes + np.intp(1), width, rescored.kind, n_kinds, kept))
            shown.append(own.shares[1:])
            for code in np.flatnonzero(own.negligible):
                negligible |= codes == code
        if not negligible.any():
            return kept, decisions, sets, np.concatenate(shown)
        kept &= ~negligible


def _figures(n_scorings: int, n_cuts: int, totals: Array) -> Figures:
    """From a variable's totals (..., 1 + groups, m) to (..., comparisons, sets of items[, cuts])."""

    def means(own: Array) -> tuple[Array, Array, Array, Array]:
        """Of the score, its square, passing, and a changed decision."""
        lead, bounds = own.shape[:-1], np.cumsum([n_scorings, n_scorings, n_scorings * n_cuts])
        score, square, passing, changed = np.split(own[..., 1:] / own[..., :1], bounds, axis=-1)
        passing = passing.reshape(*lead, n_scorings, n_cuts)
        return score, square, passing, changed.reshape(*lead, n_scorings - 1, n_cuts)

    focal_score, _, focal, _ = means(totals[..., 2:, :])
    reference_score, _, reference, _ = means(totals[..., 1:2, :])
    mean, square, overall, changed = means(totals.sum(axis=-2, keepdims=True))
    gap, difference = (focal_score - reference_score) / np.sqrt(square - mean**2), focal - reference
    shares = {"gap_change": difference[..., 1:, :] - difference[..., :1, :], "changed_share": changed}
    for name, own in {"reference": reference, "focal": focal, "overall": overall}.items():
        shares |= {f"{name}_share": own[..., :1, :], f"{name}_share_without": own[..., 1:, :]}
    gaps = {"gap": gap[..., :1], "gap_without": gap[..., 1:], "gap_change": gap[..., 1:] - gap[..., :1]}
    return {name: np.broadcast_to(own, shares["gap_change"].shape) for name, own in shares.items()} | {
        f"score_{name}": np.broadcast_to(own, gaps["gap_change"].shape) for name, own in gaps.items()
    }


def _rounded(errors: Array) -> Array:
    """To two figures: exactly, the SE of a change would give each group's count of changed decisions."""
    return np.array([float(f"{error:.2g}") for error in errors.ravel()]).reshape(errors.shape)


def _rows(
    groups: Groups,
    sets: list[str],
    n_items: Array,
    emptied: Array,
    cuts: list[str],
    figures: Figures,
    hidden: Mapping[str, Array],
) -> pd.DataFrame:
    """The figures, and what is `hidden` of them, broadcast to (comparisons, sets, cuts)."""
    shape = len(groups.comparisons), len(sets), len(cuts)

    def column(values: Array | bool) -> Array:
        return np.broadcast_to(values, shape).transpose(1, 2, 0).ravel()

    table = pd.DataFrame(
        {
            "without": text_column(column(np.array(sets, dtype=object)[:, None])),
            "cut": text_column(column(np.array(cuts, dtype=object))),
            **comparison_keys(groups.comparisons, len(sets) * len(cuts)),
            "n_items": column(n_items[:, None]),
        }
    )
    withheld, gone = column(False), column(emptied[:, None])
    for name, values in figures.items():
        blank = column(hidden.get(name, False))
        withheld = withheld | blank
        table[name] = np.where(blank | gone & ("without" in name or "change" in name), np.nan, column(values))
    return table.assign(note=text_column(np.select([gone, withheld], [EMPTIED, WITHHELD], "")))
