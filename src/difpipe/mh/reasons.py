"""Why a row, or a whole comparison, has no figures."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.degrees import TOO_FEW_UNITS
from difpipe.core.groups import Comparison
from difpipe.core.rules import MinGroup
from difpipe.core.tables import Note, Status, listed
from difpipe.mh.estimates import Estimates

NOTABLE_SHARE = 0.1  # Of a comparison's items
_REASONS = {
    Status.NO_VARIATION: "Everyone in these two groups has the same score on this item.",
    Status.NO_OVERLAP: "No matching level holds both groups and more than one score on this item.",
    Status.NOT_IDENTIFIED: TOO_FEW_UNITS,
    Status.INFINITE: "Nobody in the group {behind} outscored a matched person of the other group, so delta "
    "is infinite. Any class rests on the test and the confidence bound.",
}


def row_notes(estimates: Estimates, comparison: Comparison, min_group: MinGroup) -> Array:
    """(items,) each status in words."""
    notes = np.full(len(estimates.status), "", dtype=object)
    names, least = (comparison.reference, comparison.focal), np.array([min_group.reference, min_group.focal])
    for item in np.flatnonzero(estimates.status != Status.OK.value):
        if estimates.status[item] != Status.TOO_FEW.value:
            behind = comparison.focal if estimates.delta[item] < 0 else comparison.reference
            notes[item] = _REASONS[Status(estimates.status[item])].format(behind=behind)
            continue
        sizes, what = np.array([estimates.n_reference[item], estimates.n_focal[item]]), "answered this item"
        if (sizes >= least).all():
            sizes = np.array([estimates.matched_reference[item], estimates.matched_focal[item]])
            what = "could be matched with someone of the other group"
        short = 0 if sizes[0] / least[0] < sizes[1] / least[1] else 1
        who = f"Fewer than {least[short]} people" if sizes.min() else "Nobody"
        notes[item] = f"{who} in the group {names[short]} {what}."
    return notes


def unmatched_notes(
    comparisons: Sequence[Comparison], found: Sequence[Estimates], min_group: MinGroup
) -> list[Note]:
    """Warnings that name the comparisons with no estimate, and those with many items that lack one."""
    not_run, notes = defaultdict(list), []
    for comparison, estimates in zip(comparisons, found, strict=True):
        answered = (estimates.n_reference >= min_group.reference) & (estimates.n_focal >= min_group.focal)
        unmatched = answered & (
            (estimates.matched_reference < min_group.reference) | (estimates.matched_focal < min_group.focal)
        )
        if np.isnan(estimates.p).all():
            not_run[_cause(estimates, unmatched, min_group)].append(comparison.label)
        elif unmatched.sum() > NOTABLE_SHARE * answered.sum():
            message = (
                f"Mantel-Haenszel could not test {unmatched.sum():,} of the {answered.sum():,} items for "
                f"{comparison.label}: too few people took the same items and had the same total as someone "
                f"of the other group. It needs {min_group}."
            )
            notes.append(Note("mh_unmatched", message, warning=True))
    return [
        Note("mh_not_run", f"Mantel-Haenszel could not be run for {listed(labels)}: {cause}", warning=True)
        for cause, labels in not_run.items()
    ] + notes


def _cause(estimates: Estimates, unmatched: Array, min_group: MinGroup) -> str:
    if (estimates.status == Status.NOT_IDENTIFIED.value).any():
        return "one group's answers come from too few clusters, or weighted people, to give a standard error."
    if unmatched.any():
        return (
            "the groups share too few items, or too few people had the same total as someone of the other "
            f"group. It needs {min_group} who can be matched."
        )
    if (estimates.status != Status.TOO_FEW.value).any():
        return "people with the same total never differ on an item."
    if (estimates.n_reference >= min_group.reference).any() and (estimates.n_focal >= min_group.focal).any():
        return "the groups took different items."
    return f"no item was answered by {min_group}, which mh.min_group asks for."
