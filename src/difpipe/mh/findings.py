"""What a reader must be told of how a comparison was matched, and what should lower trust in it."""

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.groups import Comparison
from difpipe.core.tables import Note, listed
from difpipe.mh.comparisons import Matched
from difpipe.mh.estimates import Estimates
from difpipe.mh.passes import Counter
from difpipe.mh.refinement import Refined
from difpipe.mh.strata import FOCAL, LEFT_OUT, REFERENCE
from difpipe.mh.survey import weighting_effect

# A shift of this many SEs turns 5% of false flags into 7%.
HARMFUL_LEAN = 0.4
NOTABLE_IMPACT = 0.1
WASTEFUL_WEIGHTS = 5.0  # People for each effective person


def weight_notes(counter: Counter) -> list[Note]:
    if counter.design is None:
        return []
    comparisons, weights = counter.sample.groups.comparisons, counter.design.weights
    if weights.max() <= WASTEFUL_WEIGHTS * weights.min():  # The effect is at most their ratio.
        return []
    effects = [weighting_effect(weights, counter.group(number)).max() for number in range(len(comparisons))]
    hit = [one.label for one, effect in zip(comparisons, effects, strict=True) if effect >= WASTEFUL_WEIGHTS]
    message = (
        f"The weights are so uneven that they leave few effective people for {listed(hit)}: up to "
        f"{max(effects):,.0f} people count as one. That is why the intervals are wide, and DIF can be "
        "missed. Check the weight column, or trim its largest values."
    )
    return [Note("uneven_weights", message, warning=True)] if hit else []


def comparison_notes(counter: Counter, comparison: Comparison, parts: list[Matched]) -> list[Note]:
    """`counter` has the test's own matching."""
    name, notes = comparison.label, []
    for part in parts:
        if part.counter.matching.method != counter.matching.method:
            message = (
                f"Too few people answered the same items in {name}, so it was matched on an equated total."
            )
            notes.append(Note("equated_total", message))
            notes += [note for note in part.counter.matching.notes if note.warning]
        if (part.counter.items.field_test != counter.items.field_test).any():
            how = "across forms" if counter.matching.method == "outside" else "on the items that they share"
            message = f"The groups of {name} took partly different forms, and were matched {how}."
            notes.append(Note("shared_items", message))
        notes += _refinement_notes(name, part.refined)
        notes += _coarse_matching(part.counter, name, part.sides.group, part.refined.first)
    return list(dict.fromkeys(notes))


def _refinement_notes(name: str, refined: Refined) -> list[Note]:
    notes = []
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
    return notes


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
    """The focal group's mean score less the reference group's, in SDs within pools."""
    differences, precisions = [], []
    for pool in counter.pools:
        score, side = scores[pool.people], group[pool.people]
        reference, focal = score[side == REFERENCE], score[side == FOCAL]
        if len(reference) and len(focal) and (deviation := score[side != LEFT_OUT].std()):
            differences.append((focal.mean() - reference.mean()) / deviation)
            precisions.append(1 / (1 / len(reference) + 1 / len(focal)))
    return float(np.average(differences, weights=precisions)) if differences else 0.0
