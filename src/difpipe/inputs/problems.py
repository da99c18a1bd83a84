"""Gather faults in the input, so that the user hears of all of them at once."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from difpipe.core.errors import InputError
from difpipe.core.tables import listed

MOST_SHOWN = 40


class SeveralProblems(InputError):
    """Its arguments are the messages."""

    def __str__(self) -> str:
        kinds = once_per_kind(self.args)
        if len(kinds) == 1:
            return kinds[0]
        lines = [f"- {message}" for message in kinds[:MOST_SHOWN]]
        more = [f"- and {len(kinds) - MOST_SHOWN} more."] if len(kinds) > MOST_SHOWN else []
        return "\n".join([f"{len(kinds)} problems in the input:", *lines, *more])


def once_per_kind(messages: Iterable[str]) -> list[str]:
    """Of three or more messages that differ only in their place, names and numbers, the first alone.

    A message starts with its place: 'a.csv, row 3: ...'.
    """
    alike: dict[str, list[str]] = defaultdict(list)
    for message in messages:
        cause = message.partition(": ")[2] or message
        alike[re.sub(r"('[^']*'(, | and )?)+(\d+ more)?|\d[\d,.]*", "", cause)].append(message)
    kinds = []
    for first, *others in alike.values():
        if len(others) < 2:
            kinds += [first, *others]
            continue
        places = (_subject(message, first) for message in others)
        kinds.append(f"{first} The same goes for {listed(dict.fromkeys(places), 5)}.")
    return kinds


def _subject(message: str, first: str) -> str:
    """What tells a message from the first of its kind: its place, or else a name in it."""
    place = message.partition(": ")[0]
    if place != message and not first.startswith(f"{place}: "):
        return place
    return next((name for name in re.findall("'[^']*'", message) if name not in first), place)


class Problems:
    def __init__(self) -> None:
        self.messages: dict[str, None] = {}

    def add(self, message: str) -> None:
        self.messages[message] = None

    @contextmanager
    def noted(self) -> Iterator[None]:
        """Note an InputError in the block and carry on after it."""
        try:
            yield
        except InputError as error:
            for message in error.args:
                self.add(message)

    def stop(self) -> None:
        """Raise what has been noted, if anything."""
        if self.messages:
            raise (InputError if len(self.messages) == 1 else SeveralProblems)(*self.messages)


def map_all[T, R](function: Callable[[T], R], values: Iterable[T]) -> list[R]:
    """Each value's result, or one InputError with the faults of all."""
    problems, results = Problems(), []
    for value in values:
        with problems.noted():
            results.append(function(value))
    problems.stop()
    return results
