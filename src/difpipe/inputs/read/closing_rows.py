"""Rows that are nobody's: totals and means below the people, units above them, and attempts never made."""

import re
from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pyarrow as pa

from difpipe.core.arrays import Array
from difpipe.core.tables import Note
from difpipe.inputs.read.columns import levels
from difpipe.inputs.read.ingested import EMPTY, Ingested
from difpipe.inputs.text import BLANKS, DASHES, bare, canonical, number, plain

FIRST, LAST = 3, 8  # The rows that may be no people.
COMPARED = 2_000  # The rows that they are held against.
FEWEST_COMPARED = 10
MOST_KINDS = 12  # Of values in a column that describes people, or in an item.
_SUMMARY = re.compile(
    "(overall|grand|class|group|item|column|sub)?"
    "(totals?|sums?|means?|averages?|avg|median|count|sd|std|stddev|stdev|standarddeviation|min|max|minimum|"
    "maximum|pvalues?|(percent|proportion|number)?correct|difficulty|pointspossible|maxpoints|maxscore|units?|"
    "gesamt|summe|mittelwert|moyenne|promedio|media|totaal|totale)(scores?|rows?|records?)?"
)
_ALSO_NAMES = ("max", "min", "media", "sd", "sum")


@lru_cache(maxsize=4096)
def is_summary_label(text: str) -> bool:
    return bool(_SUMMARY.fullmatch(bare(text)))


def without_closing_rows(file: Ingested, codes: Collection[str]) -> tuple[Ingested, list[Note]]:
    """`codes` are the missing codes, which a person may be alone in having."""
    size = len(file.rows)
    if file.long or size < FIRST + LAST + FEWEST_COMPARED:
        return file, []
    edges = np.r_[:FIRST, size - LAST : size]
    inner = np.arange(FIRST, size - LAST, max(1, size // COMPARED))
    strange = _has_strange_responses(file, edges, inner, codes)
    ends = pa.concat_tables([file.columns[:FIRST], file.columns[size - LAST :]])
    cells = [list(map(plain, column)) for column in ends.to_pydict().values()]
    nobody = np.array(
        [_is_nobody(file, [column[at] for column in cells], inner, strange[at]) for at in range(len(edges))]
    )
    if not nobody.any():
        return file, []
    rows = ", ".join(map(str, file.rows[edges[nobody]]))
    message = f"{file.name}, row {rows}: totals, means or units, and not a person. It is left out."
    return file.only(~np.isin(np.arange(size), edges[nobody])), [Note("not_a_person", message)]


def _has_strange_responses(file: Ingested, edges: Array, inner: Array, codes: Collection[str]) -> Array:
    """Whether most of a row's responses are values that nobody else gave, to items that have few."""
    if not file.items:
        return np.zeros(len(edges), dtype=bool)
    tokens = file.tokens_of(np.concatenate([edges, inner]))
    own, others = tokens[:, : len(edges)], np.sort(tokens[:, len(edges) :], axis=1)
    kinds = 1 + (np.diff(others, axis=1) != 0).sum(axis=1)
    judged = (own != EMPTY) & ((kinds <= MOST_KINDS) & ((others != EMPTY).sum(axis=1) >= FEWEST_COMPARED))[
        :, None
    ]
    new = judged & np.stack([(others != own[:, [at]]).all(axis=1) for at in range(len(edges))], axis=1)
    new &= ~np.isin(own, [token for token in np.unique(own) if _is_ordinary(file.values[token], codes)])
    return new.sum(axis=0) > np.maximum(judged.sum(axis=0) / 2, 1)


def _is_ordinary(response: str, codes: Collection[str]) -> bool:
    return len(form := canonical(response)) < 2 or form in codes


def _is_nobody(file: Ingested, cells: list[str], inner: Array, strange: bool) -> bool:
    """A person shares their sex, form or the like with others, even if they are called Max."""
    has_gaps = any(canonical(cell) in BLANKS for cell in cells)
    labelled = [is_summary_label(cell) and (has_gaps or bare(cell) not in _ALSO_NAMES) for cell in cells]
    is_sure = any(
        is_label and bare(cell) not in _ALSO_NAMES for cell, is_label in zip(cells, labelled, strict=True)
    )
    if not strange and not any(labelled):
        return False
    is_named = False
    for column, cell, is_label in zip(file.columns.columns, cells, labelled, strict=True):
        if (form := canonical(cell)) in BLANKS:
            continue
        others = set(map(canonical, levels(column.take(inner)).values))
        # A mean or a maximum may happen to be one of the column's own numbers.
        if form in others and len(others) <= MOST_KINDS and (number(form) is None or not is_sure):
            return False
        is_named |= is_label and form not in others
    words = [cell for cell in cells if canonical(cell) not in BLANKS and number(canonical(cell)) is None]
    return strange or (is_named and len(words) == 1)


def without_dashes(file: Ingested) -> Ingested:
    """A dash is an empty cell if it stands only in rows of dashes, as for an unfinished attempt."""
    for token in [file.values.index(dash) for dash in DASHES if dash in file.values]:
        dashed = [
            block
            for block in file.blocks
            if block.stored.max(initial=0) >= token and (block.stored == token).any()
        ]
        cells = (block.dense() for block in dashed)
        if dashed and not any(
            ((c == token).any(axis=0) & ((c != token) & (c != EMPTY)).any(axis=0)).any() for c in cells
        ):
            file = replace(file, values=(*file.values[:token], "", *file.values[token + 1 :]))
    return file
