"""Lay scored responses out by booklet, without the people who have none."""

from collections import defaultdict
from itertools import groupby

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.core.responses import NOT_ADMINISTERED, Booklet, Items, Responses
from difpipe.inputs.checks.garbled import refuse_garbled
from difpipe.inputs.limits import within
from difpipe.inputs.scoring.item_table import MISSING_CODES
from difpipe.inputs.scoring.pieces import Piece
from difpipe.inputs.scoring.scored import Scored
from difpipe.inputs.scoring.values import is_administered
from difpipe.inputs.text import label_forms, natural

TRANSPOSE_PEOPLE = 2048


def lay_out(scored: Scored, blank: str, eligible: Array) -> tuple[Responses, Array]:
    """The responses of the eligible people who have any, and a mask of those people."""
    spelled = list(dict.fromkeys(piece.block.booklet for piece in scored.pieces))
    forms = dict(zip(spelled, label_forms(spelled, lambda: _names_by_file(scored.pieces)), strict=True))
    by_booklet: dict[str, list[Piece]] = defaultdict(list)
    names: dict[str, str] = {}
    for piece in scored.pieces:
        by_booklet[names.setdefault(forms[piece.block.booklet], piece.block.booklet)].append(piece)
    within("booklets", len(names), "responses.booklet")
    refuse_garbled(names.values(), names.values(), "responses.booklet")
    booklets = [
        _booklet(name, pieces, scored, MISSING_CODES[blank], eligible) for name, pieces in by_booklet.items()
    ]
    return _numbered(scored.items, booklets, len(eligible))


def _names_by_file(pieces: list[Piece]) -> list[list[str]]:
    return [
        [piece.block.booklet for piece in own] for _, own in groupby(pieces, lambda piece: piece.file.file)
    ]


def _numbered(items: Items, booklets: list[Booklet], n_people: int) -> tuple[Responses, Array]:
    """Renumber the booklets' people to positions among those who are kept."""
    kept = np.zeros(n_people, dtype=bool)
    for booklet in booklets:
        kept[booklet.people] = True
    if not kept.any():
        raise InputError(
            "Nobody has both a response and a weight. Check the items, missing codes and weights."
        )
    position = np.cumsum(kept) - 1
    ordered = sorted((booklet for booklet in booklets if len(booklet.people)), key=lambda b: natural(b.name))
    return Responses(
        items, tuple(Booklet(b.name, position[b.people], b.items, b.codes) for b in ordered)
    ), kept


def _booklet(name: str, pieces: list[Piece], scored: Scored, blank: int, eligible: Array) -> Booklet:
    carried = {
        item
        for piece in pieces
        for item, responses in zip(piece.items, piece.responses, strict=True)
        if any(is_administered(scored.scores[item].codes[response]) for response in responses.values())
    }
    items = np.array(sorted(carried), dtype=np.intp)
    codes = np.empty((sum(len(piece.people) for piece in pieces), len(items)), dtype=np.int8)
    people, end = [], 0
    for piece in pieces:
        part, answered = scored.codes(piece, blank)
        part = _widened(part, piece, items, blank)
        taken = answered & eligible[piece.people]
        people.append(piece.people[taken])
        # Transposing a few thousand people at a time stays in the processor's cache.
        for start in range(0, len(taken), TRANSPOSE_PEOPLE):
            run = slice(start, start + TRANSPOSE_PEOPLE)
            rows = part[:, run].T if taken[run].all() else part[:, run].T[taken[run]]
            codes[end : end + len(rows)] = rows
            end += len(rows)
    everyone, codes = np.concatenate(people), codes[:end]
    if (np.diff(everyone) < 0).any():  # One booklet, spelled in two ways in one file.
        order = np.argsort(everyone)
        everyone, codes = everyone[order], codes[order]
    return Booklet(name, everyone, items, codes)


def _widened(part: Array, piece: Piece, items: Array, blank: int) -> Array:
    """A piece's codes with a row for each of the booklet's items. An item its file lacks was not given."""
    if np.array_equal(piece.items, items):
        return part
    whole = np.full((len(items), part.shape[1]), NOT_ADMINISTERED, dtype=np.int8)
    whole[np.isin(items, list(piece.offered))] = blank
    carried = np.isin(piece.items, items)
    whole[np.searchsorted(items, np.array(piece.items, dtype=np.intp)[carried])] = part[carried]
    return whole
