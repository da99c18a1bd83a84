"""A fast way in for the usual DataFrame: numbers that are already scores from 0 up."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from difpipe.core.arrays import Array
from difpipe.core.responses import NOT_ADMINISTERED, Booklet, Responses
from difpipe.inputs.limits import LIMITS
from difpipe.inputs.read.tokens import people_by_booklet
from difpipe.inputs.scoring.booklets import numbered
from difpipe.inputs.scoring.item_table import Rule
from difpipe.inputs.scoring.ranges import ItemFault, score_range, usual_top
from difpipe.inputs.scoring.scored import items_of
from difpipe.inputs.text import canonical

CHUNK_CELLS = 250_000
MOST_CONVERTED_CELLS = 16_000_000


def small_integers(frame: pd.DataFrame) -> Array | None:
    """The frame as int8 with -1 for an empty cell, or None if it holds anything but small whole numbers."""
    kinds = set(frame.dtypes.tolist())
    if not kinds or not all(kind.kind in "biuf" for kind in kinds):
        return None
    is_plain = len(kinds) == 1 and isinstance(next(iter(kinds)), np.dtype)
    codes = np.empty(frame.shape, dtype=np.int8)
    size, step = (max(1, cells // frame.shape[1]) for cells in (MOST_CONVERTED_CELLS, CHUNK_CELLS))
    for start in range(0, len(frame), size):
        part = frame if len(frame) <= size else frame.iloc[start : start + size]
        values = part.to_numpy() if is_plain else part.to_numpy(np.float32, na_value=np.nan)
        for at in range(0, len(values), step):
            if (small := _small(values[at : at + step])) is None:
                return None
            codes[start + at : start + at + len(small)] = small
    return codes


def _small(values: Array) -> Array | None:
    if values.dtype.kind != "f":
        return (
            values.astype(np.int8)
            if values.min() >= 0 and values.max() < LIMITS["score categories"]
            else None
        )
    empty = np.isnan(values)
    with np.errstate(invalid="ignore"):
        small = values.astype(np.int8)
    small *= ~empty
    if not ((small == values) | empty).all() or small.min() < 0 or small.max() >= LIMITS["score categories"]:
        return None
    return small + empty * np.int8(NOT_ADMINISTERED)


def plain_responses(
    frame: pd.DataFrame,
    names: list[str],
    rules: Sequence[Rule],
    booklets: tuple[list[str], Array],
    eligible: Array,
) -> tuple[Responses, Array] | None:
    """The responses and a mask of the people in them, or None if any item needs scoring or has a fault."""
    needs_scoring = any(
        r.key or r.score_map or r.missing or r.min_score or r.reverse or r.role == "drop" for r in rules
    )
    spelled_twice = len(set(map(canonical, booklets[0]))) < len(booklets[0])
    if len(names) < 2 or needs_scoring or spelled_twice or (codes := small_integers(frame)) is None:
        return None
    seen = _seen(codes)
    usual = usual_top(values[-1] for values in seen if values)
    try:
        tops = [score_range(values, rule, usual)[1] for values, rule in zip(seen, rules, strict=True)]
    except ItemFault:
        return None
    if codes.min() < 0:
        eligible = eligible & (codes.max(axis=1) >= 0)
    laid_out = [
        _booklet(name, people[eligible[people]], codes) for name, people in people_by_booklet(*booklets)
    ]
    return numbered(items_of(names, tops, rules), laid_out, len(codes))


def _seen(codes: Array) -> list[list[int]]:
    """Each item's distinct scores."""
    lowest, highest = codes.view(np.uint8).min(axis=0).tolist(), codes.max(axis=0).tolist()
    seen = [list(range(low, high + 1)) for low, high in zip(lowest, highest, strict=True)]
    early = codes[:: max(1, len(codes) // 1000)]
    for item, values in enumerate(seen):
        if len(values) > 2:
            inner = [v for v in values[1:-1] if (early[:, item] == v).any() or (codes[:, item] == v).any()]
            seen[item] = [values[0], *inner, values[-1]]
    return seen


def _booklet(name: str, people: Array, codes: Array) -> Booklet:
    own = codes if len(people) == len(codes) else codes.take(people, axis=0)
    items = np.flatnonzero(own.max(axis=0, initial=NOT_ADMINISTERED) >= 0)
    return Booklet(name, people, items, own if len(items) == codes.shape[1] else own.take(items, axis=1))
