"""Checks that need people's scores side by side: totals among the items, unscored options, wrong keys."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.numbering import number_rows
from difpipe.core.responses import Booklet, Responses
from difpipe.core.tables import Note
from difpipe.inputs.problems import Problems
from difpipe.inputs.scoring.item_table import ScoringRule
from difpipe.inputs.scoring.ranges import AS_DROPPED
from difpipe.inputs.text import quoted

SCREENED_PEOPLE = 2_500
TOTAL_CORRELATION = 0.97
WEAK_CORRELATION = 0.1
DISORDERED_SHARE = 0.3


def check_scores(
    responses: Responses, rules: Sequence[ScoringRule], as_given: Array, keyed: Array
) -> list[Note]:
    """`as_given` and `keyed` mark the items whose values were taken as scores, and those scored by a key."""
    names = np.array(responses.items.names, dtype=object)
    notes = _parts(responses.items.names)
    rated = as_given & responses.items.polytomous
    if not rated.any() and not keyed.any():
        return notes
    correlation, count = item_rest_correlations(responses)
    error = 1 / np.sqrt(np.maximum(count, 1))
    problems = Problems()
    top = responses.items.max_score
    for name in names[rated & (correlation > TOTAL_CORRELATION) & (count >= 30) & (top > np.median(top))]:
        problems.add(
            f"'{name}' rises with the sum of the other items as a total score does. If so, {AS_DROPPED}."
        )
    weak = rated & (correlation + 1.645 * error < WEAK_CORRELATION)
    if weak.sum() >= max(2, DISORDERED_SHARE * rated.sum()):
        message = (
            f"In {quoted(names[weak])}, higher values do not go with higher totals, so they look "
            "like unscored options. Give their keys or, for ratings that run the other way, list "
            "them in responses.reverse."
        )
        if any(rule.max_score is None for rule, is_weak in zip(rules, weak, strict=True) if is_weak):
            problems.add(f"{message} If they are scores as they stand, declare their max_score.")
        notes.append(Note("disordered_scores", message, warning=True))
    elif (backward := (keyed | rated) & (correlation + 2.5 * error < 0)).any():
        message = (
            f"People with higher totals score lower on {quoted(names[backward])}. Check the key or direction."
        )
        notes.append(Note("backward_item", message, warning=True))
    problems.stop()
    return notes


def screened(booklet: Booklet) -> Array:
    """The codes of an even spread of a few thousand people, which is enough for these checks."""
    return booklet.codes[:: max(1, len(booklet.people) // SCREENED_PEOPLE)]


def item_rest_correlations(responses: Responses) -> tuple[Array, Array]:
    """Each item's correlation with the mean of the other items, within booklets, and how many people give it.

    In an adaptive test everyone gets about half their items right and totals say nothing, so it gives none.
    """
    sums = np.zeros((4, len(responses.items)))
    for booklet in responses.booklets:
        codes = screened(booklet)
        answered = codes >= 0
        if answered.mean() < 0.5 and len(number_rows(answered)[1]) > len(codes) / 2:
            continue
        scores = (codes * answered).astype(np.float32)
        others = answered.sum(axis=1, keepdims=True, dtype=np.float32) - 1
        rest = (scores.sum(axis=1, keepdims=True) - scores) / np.maximum(others, 1)
        used = answered & (others > 0)
        count = used.sum(axis=0)
        x, y = ((part - (part * used).sum(axis=0) / np.maximum(count, 1)) * used for part in (scores, rest))
        sums[:, booklet.items] += [(x * y).sum(axis=0), (x * x).sum(axis=0), (y * y).sum(axis=0), count]
    product, item, rest, count = sums
    with np.errstate(invalid="ignore", divide="ignore"):
        return product / np.sqrt(item * rest), count


def _parts(names: Sequence[str]) -> list[Note]:
    notes = []
    for whole, parts in parts_by_item(names).items():
        message = (
            f"{quoted(parts)} look like parts of '{whole}', which is computed from them. Together "
            "they are locally dependent and count twice in the total. Drop the parts or the whole."
        )
        notes.append(Note("item_parts", message, warning=True))
    return notes


def parts_by_item(names: Sequence[str], fewest: int = 2) -> dict[str, list[str]]:
    """The items that have parts among `names`: M12 with M12A and M12B, or R31G08CZ with R31G08CA and CB."""
    present = set(names)
    parts = defaultdict(list)
    for name in names:
        if found := re.fullmatch(r"(.*\d[A-Za-z]?)[._]?[A-Ja-j]", name):
            for whole in (found[1], found[1] + "Z"):
                if whole in present:
                    parts[whole].append(name)
                    break
    return {whole: own for whole, own in parts.items() if len(own) >= fewest}
