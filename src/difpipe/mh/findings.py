"""What a reader must be told: why a row has no figures, and what should lower trust."""

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.degrees import TOO_FEW_UNITS
from difpipe.core.groups import Comparison
from difpipe.core.rules import MinGroup
from difpipe.core.tables import Note, Status
from difpipe.mh.estimates import Estimates
from difpipe.mh.passes import Counter
from difpipe.mh.refinement import Refined
from difpipe.mh.strata import FOCAL, LEFT_OUT, REFERENCE

# A shift of this many SEs turns 5% of false flags into 7%.
HARMFUL_LEAN = 0.4
NOTABLE_IMPACT = 0.1

_REASONS = {
    Status.TOO_FEW: "{who} in the group {smaller} answered this item.",
    Status.NO_VARIATION: "Everyone in these two groups has the same score on this item.",
    Status.NO_OVERLAP: "No matching level holds both groups and more than one score on this item.",
    Status.NOT_IDENTIFIED: TOO_FEW_UNITS,
    Status.INFINITE: "Nobody in the group {behind} outscored a matched person of the other group, so delta "
    "is infinite. Any class rests on the test and the confidence bound.",
}


def row_notes(estimates: Estimates, comparison: Comparison, min_group: MinGroup) -> Array:
    """(items,) each status in words."""
    notes = np.full(len(estimates.status), "", dtype=object)
    for item in np.flatnonzero(estimates.status != Status.OK.value):
        sizes = estimates.n_reference[item], estimates.n_focal[item]
        short = 0 if sizes[0] / min_group.reference < sizes[1] / min_group.focal else 1
        least = (min_group.reference, min_group.focal)[short]
        notes[item] = _REASONS[Status(estimates.status[item])].format(
            who=f"Fewer than {least} people" if min(sizes) else "Nobody",
            smaller=(comparison.reference, comparison.focal)[short],
            behind=comparison.focal if estimates.delta[item] < 0 else comparison.reference,
        )
    return notes


def comparison_notes(counter: Counter, comparison: Comparison, group: Array, refined: Refined) -> list[Note]:
    name, notes = comparison.label, []
    if refined.unsettled:
        why = "the flags went round in a cycle" if refined.unsettled == "cycle" else "it reached max_passes"
        message = (
            f"Refinement did not settle for {name}: {why}. The results are those of pass {refined.passes}, "
            "and items near the class C boundary could go either way."
        )
        notes.append(Note("refinement_unsettled", message, warning=True))
    if refined.held:
        message = (
            f"More than half of a booklet's items are class C for {name}. Only the largest were taken out of "
            "the matching total, which may itself be unfair to one group."
        )
        notes.append(Note("refinement_limited", message, warning=True))
    return notes + _coarse_matching(counter, name, group, refined.first)


def _coarse_matching(counter: Counter, name: str, group: Array, unrefined: Estimates) -> list[Note]:
    """Matching that leaves part of a difference in ability makes all items lean against the weaker group."""
    outside, thickness = counter.matching.method == "outside", counter.settings.matching
    if thickness == "thin" and not outside:
        return []
    tested = unrefined.se > 0
    if not tested.any():
        return []
    # Against the test's own total, true DIF cancels out of the mean. Against an outside score it does not.
    lean = (np.median if outside else np.mean)(unrefined.delta[tested] / unrefined.se[tested])
    impact = _impact(counter, counter.matching.score, group)
    if outside:  # The worse an outside score, the less of the difference it shows.
        impact = max(impact, _impact(counter, counter.mean_scores, group), key=abs)
    if abs(impact) < NOTABLE_IMPACT or lean * np.sign(impact) < HARMFUL_LEAN:
        return []
    choice = "the outside score" if outside else f"thick levels ({thickness})"
    message = (
        f"The groups of {name} differ by {abs(impact):.2f} SD in their scores, and matching on "
        f"{choice} leaves enough of that to create false flags: items lean against the lower-scoring group "
        f"by {abs(lean):.1f} standard errors. Thin matching on the test's own total avoids this."
    )
    return [Note("coarse_matching", message, warning=True)]


def _impact(counter: Counter, scores: Array, group: Array) -> float:
    """The focal group's mean score less the reference group's, in SDs within booklets."""
    differences, precisions = [], []
    for booklet in counter.booklets:
        score, side = scores[booklet.people], group[booklet.people]
        reference, focal = score[side == REFERENCE], score[side == FOCAL]
        if len(reference) and len(focal) and (deviation := score[side != LEFT_OUT].std()):
            differences.append((focal.mean() - reference.mean()) / deviation)
            precisions.append(1 / (1 / len(reference) + 1 / len(focal)))
    return float(np.average(differences, weights=precisions)) if differences else 0.0
