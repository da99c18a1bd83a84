"""Merging a card's score bands and answers, and a table's rows, until none holds only a few people."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

import numpy as np
import pandas as pd

from difpipe.core.arrays import Array
from difpipe.core.privacy import FEWEST, too_few
from difpipe.verdicts.changes import FLAG_KEY

OTHERS = "all others"


def card_points(levels: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """The observed mean scores of each of a card's two groups, no finer than they are drawn."""
    levels = levels.merge(rows, on=FLAG_KEY).sort_values(["row", "position"])
    points = []
    for group in ("reference", "focal"):
        names = ("row", "ceiling", f"n_{group}", "position", f"{group}_score")
        columns = zip(*(levels[name].tolist() for name in names), strict=True)
        for (row, ceiling), bands in groupby(columns, itemgetter(0, 1)):
            merged = merge_bands(band[2:] for band in bands)
            points += [(row, group, position, min(max(score, 0), ceiling)) for position, score in merged]
    return pd.DataFrame(points, columns=["row", "group", "position", "score"]).round(2)


def card_options(options: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """The share of each of a card's two groups that chose each option, no finer than it is shown."""
    key = ["test", "item", "variable", "group"]
    options = options.merge(rows[key[:-1]].drop_duplicates())
    places = options.groupby(key).indices
    names, correct, counts, shown = (options[name].to_numpy() for name in ("option", "correct", "n", "shown"))
    lines = []
    for *item, reference, focal, row in rows[[*key[:-1], "reference", "focal", "row"]].to_numpy().tolist():
        if (*item, focal) in places:  # Every group has a row for each option, in one order.
            both = np.column_stack([places[(*item, group)] for group in (reference, focal)])
            keys = names[both[correct[both]]]
            for name, shares in merge_options(names[both[:, 0]].tolist(), counts[both], shown[both]):
                lines.append((row, name, name in keys, *shares.clip(0, 1).round(2)))
    return pd.DataFrame(lines, columns=["row", "option", "correct", "reference_share", "focal_share"])


def merge_bands(bands: Iterable[tuple[int, float, float]]) -> list[tuple[float, float]]:
    """A group's rising (people, position, mean score) bands, as (position, mean score) of 10 or more."""
    sums: list[list[float]] = []
    for people, position, score in bands:
        if people:
            if not sums or sums[-1][0] >= FEWEST:
                sums.append([0, 0, 0])
            sums[-1] = [sums[-1][0] + people, sums[-1][1] + people * position, sums[-1][2] + people * score]
    if sums and sums[-1][0] < FEWEST:
        rest = sums.pop()
        sums[-1:] = [[a + b for a, b in zip(last, rest, strict=True)] for last in sums[-1:]]
    return [(position / people, score / people) for people, position, score in sums]


def merge_options(options: list[str], counts: Array, shown: Array) -> Iterator[tuple[str, Array]]:
    """Each option that can be shown, with its share of each group. The arrays are (options, groups).

    An option that nobody here chose is merged too. Left out, it would stand out on another card of the item.
    """
    merged: Array = counts.min(axis=1) < FEWEST
    for rarest in np.argsort(counts.sum(axis=1), kind="stable"):
        if merged.any() and (counts[merged].sum(axis=0) < FEWEST).any():
            merged[rarest] = True
    if merged.all():
        return
    shares = shown / shown.sum(axis=0)
    yield from ((options[row], shares[row]) for row in np.flatnonzero(~merged))
    if merged.any():
        yield OTHERS, shares[merged].sum(axis=0)


def hidden_rows(counts: Array) -> Array:
    """The small counts, and enough of the next smallest that none follows from the total."""
    hidden = too_few(counts)
    for smallest in np.argsort(counts, kind="stable"):
        hidden[smallest] |= too_few(counts[hidden].sum())
    return hidden
