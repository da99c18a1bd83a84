"""Results leave the team, so nothing in them may describe a handful of students."""

from typing import Any

FEWEST = 10


def too_few(counts: Any) -> Any:
    """Nobody is described by a count of 0."""
    return (counts > 0) & (counts < FEWEST)


def may_be_few(people: Any, share: Any) -> Any:
    """Whether an item that this share of everyone took may have had too few of these people, within 2 SDs."""
    expected = people * share
    return (people > 0) & (expected - 2 * abs(expected * (1 - share)) ** 0.5 < FEWEST)


def people_count(count: int) -> str:
    """A count of people for a note, where a small one could point to a student."""
    return f"Fewer than {FEWEST} people" if count < FEWEST else f"{count:,} people"
