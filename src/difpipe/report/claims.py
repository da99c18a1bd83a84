"""A row of `flags` as a content expert reads it: what it says, how sure it is, and how large."""

from math import isfinite
from typing import Any

from difpipe.verdicts.certainty import favouring
from difpipe.verdicts.flags import Verdict

PROBABLE = 0.75


def claim(row: Any) -> str:
    """Completes 'The item …'."""
    if row.explained_away:
        return f"only echoes its finding on {row.under_variable}"
    if row.verdict != Verdict.REVIEW:
        return "is not listed in this cycle"
    if not row.uniform:
        verb = "probably has" if row.probability >= PROBABLE else "may have"
        return f"{verb} a gap between “{row.focal}” and “{row.reference}” that depends on ability"
    if not row.favours:
        return f"differs between “{row.focal}” and “{row.reference}”, in a direction that the methods dispute"
    other = row.focal if row.favours == row.reference else row.reference
    return f"{favouring(row.uniform_probability)} “{row.favours}” over “{other}”"


def size(row: Any) -> str:
    """The expected effect in score points, which are taken to be in proportion to it over its range."""
    points = row.expected_score_difference
    if not (row.uniform and row.favours and isfinite(points) and points * row.expected_effect > 0):
        return ""
    rate = abs(points) / row.expected_effect
    least, most = sorted(min(rate * end, row.max_score) for end in (row.expected_low, row.expected_high))
    shares = row.item_type == "binary" and row.max_score == 1
    middle, low, high = (f"{100 * abs(x):.0f}" if shares else f"{abs(x):.2f}" for x in (points, least, most))
    less, more = ("fewer", "more") if shares else ("lower", "higher")
    way, other_way = (less, more) if points < 0 else (more, less)
    ends = f"{low} {other_way} to {high} {way}" if least < 0 < float(low) else f"{low} to {high}"
    if shares:
        return f"At the same ability, {middle} {way} in 100 of “{row.focal}” get it right (90% range {ends})."
    gap = f"{middle} {way} out of {row.max_score:g}"
    return f"At the same ability, the mean score of “{row.focal}” is {gap} (90% range {ends})."
