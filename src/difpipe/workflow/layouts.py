"""The tables with a row per person, and the names of their columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from difpipe.core.arrays import Array
from difpipe.core.responses import Responses
from difpipe.core.sample import Sample

MAIN = ""


@dataclass(frozen=True)
class Placement:
    """`array` is one column of `table`, or has a column for each name. `transposed` has a row for each."""

    array: Array | None
    table: str
    columns: Sequence[str]
    transposed: bool = False


def placements(value: Any) -> Iterator[Placement]:
    """Where the arrays of one dataclass go. The others become lists, in a table of the fields."""
    if isinstance(value, Sample):
        yield Placement(value.groups.codes, MAIN, [variable.name for variable in value.groups.variables])
        if value.design:
            yield Placement(value.design.weights, MAIN, ["weight"])
            yield Placement(value.design.units, MAIN, ["unit"])
    if isinstance(value, Responses):
        for number, booklet in enumerate(value.booklets, 1):
            yield Placement(booklet.people, f"scores_{number}", ["person"])
            yield Placement(booklet.codes, f"scores_{number}", [value.items.names[k] for k in booklet.items])
    # These two go by name, so that no other stage imports their packages, and is redone when they change.
    if type(value).__name__ == "Ingested":
        yield from _ingested(value)
    if type(value).__name__ == "Matching":
        yield from (Placement(getattr(value, name, None), MAIN, [name]) for name in ("form", "score"))


def _ingested(file: Any) -> Iterator[Placement]:
    yield Placement(file.rows, MAIN, ["row"])
    for number, block in enumerate(file.blocks, 1):
        if block.places is None:
            yield Placement(block.people, f"tokens_{number}", ["person"])
            yield Placement(block.stored, f"tokens_{number}", [file.items[k] for k in block.items], True)
        else:
            yield Placement(block.places, f"tokens_{number}", ["person"])
            yield Placement(block.stored, f"tokens_{number}", ["token"])
