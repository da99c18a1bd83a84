"""Scored responses, kept by booklet so that a design costs what was answered."""

from dataclasses import dataclass

import numpy as np

from difpipe.core.arrays import Array

NOT_ADMINISTERED = -1
NOT_REACHED = -2
OMITTED = -3


def is_response(codes: Array) -> Array:
    """Whether each code is a score or an omission, which scores 0."""
    return (codes != NOT_ADMINISTERED) & (codes != NOT_REACHED)


@dataclass(frozen=True)
class Items:
    """The items of one test. `max_score` (at least 1) and `field_test` are (items,).

    `constructed` marks the items that are known to offer no options to guess among, if anything is known.
    `recounted` names the operational items whose scores here are not the points that the programme gives.
    """

    names: tuple[str, ...]
    max_score: Array
    field_test: Array
    constructed: Array | None = None
    recounted: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.names)

    @property
    def polytomous(self) -> Array:
        return self.max_score > 1

    @property
    def types(self) -> Array:
        return np.where(self.polytomous, "polytomous", "binary")


@dataclass(frozen=True)
class Booklet:
    """The people who took one booklet.

    `people` and `items` are rising positions in the test's people and items. `codes` is int8
    (people, items): a score from 0 up, or NOT_ADMINISTERED, NOT_REACHED or OMITTED.
    """

    name: str
    people: Array
    items: Array
    codes: Array

    def scores(self) -> Array:
        """(people, items) scores with an omitted item as 0. A negative entry is no response.

        Where nobody omitted an item, this is `codes` itself.
        """
        if self.codes.min(initial=0) > OMITTED:
            return self.codes
        return self.codes * (self.codes != OMITTED).view(np.int8)


@dataclass(frozen=True)
class Responses:
    """One test's responses. Each person is in exactly one booklet and has at least one response."""

    items: Items
    booklets: tuple[Booklet, ...]

    @property
    def n_people(self) -> int:
        return sum(len(booklet.people) for booklet in self.booklets)
