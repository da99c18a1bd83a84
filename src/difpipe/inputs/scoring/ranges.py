"""An item's range of scores, and the values that show it is not yet a score."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

from difpipe.inputs.scoring.item_table import ScoringRule

MOST_UNDECLARED = 10
AS_MISSING = "list it under responses.omitted, not_reached or not_administered"
AS_DROPPED = "list the column in responses.drop"


class ItemFault(Exception):
    """Why an item cannot be scored, and the canonical value that shows it, if one does."""

    def __init__(self, message: str, value: str | None = None) -> None:
        super().__init__(message)
        self.value = value


def usual_top(highest: Iterable[int]) -> int:
    """The highest score that is ordinary in this test: one that at least two items reach."""
    return max((value for value, count in Counter(highest).items() if count > 1), default=1)


def score_range(seen: Sequence[int], rule: ScoringRule, usual: int) -> tuple[int, int]:
    """The values that stand for the lowest and highest score, given the rising values that occur."""
    low = rule.min_score or 0
    if not seen:
        return low, rule.max_score if rule.own_max and rule.max_score is not None else low + 1
    if rule.max_score is None and len(seen) > MOST_UNDECLARED:
        raise ItemFault(
            f"it has {len(seen)} different values, up to {seen[-1]}, so it looks like a total "
            f"score or an id. If it is not an item, {AS_DROPPED}. If it is, give its max_score or "
            "a score_map."
        )
    if seen[0] < low:
        raise ItemFault(
            f"{seen[0]} is below the lowest score, {low}. If it is a missing code, {AS_MISSING}. "
            "Otherwise set min_score.",
            str(seen[0]),
        )
    if rule.max_score is None:
        _refuse_gap(seen)
    elif seen[-1] > rule.max_score:
        value = next(value for value in seen if value > rule.max_score)
        raise ItemFault(
            f"{value} is above the max_score, {rule.max_score}. If it is a missing code, {AS_MISSING}. "
            f"If the column is a total, {AS_DROPPED}. Otherwise raise max_score.",
            str(value),
        )
    everyone_right = len(seen) == 1 and seen[0] <= (rule.max_score or min(usual, MOST_UNDECLARED))
    if seen[0] > low and not everyone_right and (rule.min_score is None or seen[0] > low + MOST_UNDECLARED):
        raise ItemFault(
            "its values start above 0, so they look like unscored options. If they are, give a key. "
            "If they are ratings or scores, set min_score. If they are scoring codes, give a score_map. "
            f"If the column is not an item, {AS_DROPPED}.",
            str(seen[0]),
        )
    # A max_score for the whole test is only a bound: a 0/1 item among 0-2 items stays binary.
    if rule.max_score is not None and (rule.own_max or rule.reverse):
        return low, rule.max_score
    return low, max(seen[-1], low + 1)


def _refuse_gap(seen: Sequence[int]) -> None:
    for below, value in pairwise(seen):
        if value > below + 1:
            raise ItemFault(
                f"{value} lies apart from the item's other values, so it is probably a missing code. If so, "
                f"{AS_MISSING}. If it is a score, give the item's max_score; if a scoring code, a score_map.",
                str(value),
            )
