"""Booklets whose people are matched together."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.responses import Booklet, Responses


@dataclass(frozen=True)
class Pool:
    """`people` holds each booklet's people in turn."""

    booklets: tuple[Booklet, ...]
    people: Array


def pool_booklets(responses: Responses, all_together: bool = False) -> list[Pool]:
    """A pool for each set of operational items, whatever the booklets' names and field-test items.

    Totals that are equated, in booklets too small to match within, are `all_together` in one.
    """
    alike = defaultdict(list)
    for booklet in responses.booklets:
        operational = booklet.items[~responses.items.field_test[booklet.items]]
        alike[b"" if all_together else operational.astype(np.intp).tobytes()].append(booklet)
    return [Pool(tuple(own), np.concatenate([booklet.people for booklet in own])) for own in alike.values()]
