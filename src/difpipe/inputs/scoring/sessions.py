"""Find the sessions of a test, who sat each, and the booklets that they add up to.

A session is a set of items that are answered together in rows, whichever files those are in. A row says
nothing about another session's items, so a person who lacks a session was not given them.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.core.numbering import renumber
from difpipe.core.privacy import people_count
from difpipe.core.tables import Note
from difpipe.inputs.limits import within
from difpipe.inputs.read.tokens import NO_BOOKLET
from difpipe.inputs.scoring.pieces import Piece
from difpipe.inputs.text import canonical, natural

SMALL_FILE = 30  # Rows, all of which may have skipped an item.


@dataclass(frozen=True)
class Sitting:
    """The rows of a piece that are of one session. `rows` are positions in the piece, `people` who sat.

    `form` is the booklet that their file names, if it does. `items` are those that they were given.
    """

    piece: Piece
    session: int
    rows: Array
    people: Array
    form: str
    items: frozenset[int]

    def only(self, kept: Array) -> Sitting:
        return replace(self, rows=self.rows[kept], people=self.people[kept])


@dataclass(frozen=True)
class JoinedBooklets:
    """`booklet` is each person's position in `names` and `items`, or -1 if they sat nothing."""

    booklet: Array
    names: list[str]
    items: list[frozenset[int]]
    notes: list[Note]


def sittings_of(
    pieces: Sequence[Piece], given: Sequence[list[Array]], owner: Array, n_items: int, has_forms: bool
) -> list[Sitting]:
    """`given` says, for each piece and each of its items, which tokens show that the item was given."""
    session = np.arange(n_items)
    carried, firsts = [], []
    for piece, shown in zip(pieces, given, strict=True):
        own = [item for item, tokens in zip(piece.items, shown, strict=True) if tokens.any()]
        first = _first_given(piece, shown)
        for linked in _linked(piece, shown, first) if _may_mix_sessions(piece, owner) else [own]:
            session[np.isin(session, session[linked])] = session[linked].min(initial=n_items)
        carried.append(own)
        firsts.append(first)
    sittings = []
    for piece, own, first in zip(pieces, carried, firsts, strict=True):
        form = piece.block.booklet if has_forms and piece.block.booklet != NO_BOOKLET else ""
        of_row = np.append(session, -1)[first]
        for number in np.unique(session[own]).tolist():
            rows, items = np.flatnonzero(of_row == number), frozenset(i for i in own if session[i] == number)
            sittings.append(Sitting(piece, number, rows, owner[piece.people[rows]], form, items))
    return _with_skipped_items(sittings)


def _first_given(piece: Piece, shown: list[Array]) -> Array:
    """Each row's first item, or -1."""
    first = np.full(len(piece.people), -1)
    open_rows = np.arange(len(first))
    for row, item, is_given in zip(piece.rows, piece.items, shown, strict=True):
        found = is_given.take(piece.block.row(row)[open_rows])
        first[open_rows[found]] = item
        if not len(open_rows := open_rows[~found]):
            break
    return first


def _may_mix_sessions(piece: Piece, owner: Array) -> bool:
    """Whether the file has several rows for a person."""
    start = int(piece.people[0] - piece.block.people[0])
    people = owner[start : start + len(piece.file.rows)]
    return not piece.file.long and not (np.diff(people) > 0).all() and len(renumber(people)[0]) < len(people)


def _linked(piece: Piece, shown: list[Array], first: Array) -> Iterator[list[int]]:
    for row, item, is_given in zip(piece.rows, piece.items, shown, strict=True):
        if (beside := first[is_given.take(piece.block.row(row))]).size:
            yield [item, *np.flatnonzero(np.bincount(beside))]


def _with_skipped_items(sittings: list[Sitting]) -> list[Sitting]:
    """A form's session has the items that anyone in it has. Without forms, so has a file's."""

    def source(sitting: Sitting) -> tuple[str, str, int]:
        is_own = not sitting.form and not sitting.piece.file.long
        return canonical(sitting.form), sitting.piece.file.file if is_own else "", sitting.session

    carried: dict[tuple[str, str, int], frozenset[int]] = defaultdict(frozenset)
    for sitting in sittings:
        carried[source(sitting)] |= sitting.items
    layouts, widened = set(carried.values()), []
    for sitting in sittings:
        items, file = carried[source(sitting)], sitting.piece.file
        if not sitting.form and len(file.rows) < SMALL_FILE:
            items = max(
                (other for other in layouts if items <= other and len(other) <= 2 * len(items)), key=len
            )
        widened.append(replace(sitting, items=items if file.long else items & sitting.piece.offered))
    return widened


def in_one_form(sittings: list[Sitting], n_people: int, later_wins: bool) -> list[Sitting]:
    """A person sat a session in one form. Where the later row wins, those of an earlier form are dropped."""
    by_session = defaultdict(list)
    for at, sitting in enumerate(sittings):
        if sitting.form:
            by_session[sitting.session].append(at)
    numbers: dict[str, int] = {}
    forms = np.array([numbers.setdefault(canonical(sitting.form), len(numbers)) for sitting in sittings])
    kept = list(sittings)
    for own in by_session.values():
        # A person's last row, and then the sitting that it is in.
        latest = np.full(n_people, -1)
        for at in own:
            sitting = sittings[at]
            np.maximum.at(
                latest,
                sitting.people,
                sitting.piece.people[sitting.rows].astype(np.int64) * len(sittings) + at,
            )
        for at in own:
            sitting = sittings[at]
            row, last = np.divmod(latest[sitting.people], len(sittings))
            if (same := forms[last] == forms[at]).all():
                continue
            if not later_wins:
                first = int(same.argmin())
                other = sittings[last[first]]
                raise InputError(
                    f"{place(sitting.piece, sitting.piece.people[sitting.rows[first]])}: the form is "
                    f"'{sitting.form}', but '{other.form}' in {place(other.piece, row[first])}, which has "
                    f"the same id and session. {REMEDY}"
                )
            kept[at] = sitting.only(same)
    return [sitting for sitting in kept if len(sitting.rows)]


REMEDY = (
    "Correct one, leave one out with 'exclude', or set responses.repeated_ids to last if the later row "
    "replaces the earlier."
)


def place(piece: Piece, row: int, column: str = "") -> str:
    """Where one of all the files' rows is."""
    return piece.file.where(row - piece.people[0] + piece.block.people[0], column)


def booklets_of(sittings: Sequence[Sitting], n_people: int) -> JoinedBooklets:
    """People with the same forms share a booklet. Without forms, those whose items one booklet covers do."""
    histories: list[dict[tuple[str, frozenset[int]], Sitting]] = [{}]
    known = {frozenset(histories[0]): 0}
    history = np.zeros(n_people, dtype=np.int32)
    for sitting in sittings:
        before, index = renumber(history[sitting.people])
        after = []
        for at in before.tolist():
            longer = {(canonical(sitting.form), sitting.items): sitting} | histories[at]
            after.append(known.setdefault(frozenset(longer), len(histories)))
            histories += [longer] * (len(known) - len(histories))
        history[sitting.people] = np.take(after, index)
    counts = np.bincount(history, minlength=len(histories))
    used = [at for at in np.flatnonzero(counts).tolist() if at]
    within("booklets", len(used), "responses.booklet")
    items = {at: frozenset().union(*(own for _, own in histories[at])) for at in used}
    forms = {at: frozenset(form for form, _ in histories[at] if form) for at in used}
    fullest: list[int] = []
    number, booklets, lacking = np.full(len(histories), -1), dict[frozenset[str] | int, list[int]](), 0
    for at in sorted(used, key=lambda at: -len(items[at])):
        wider = [other for other in fullest if items[at] <= items[other] and forms[at] <= forms[other]]
        fullest += [] if wider else [at]
        lacking += counts[at] * any(items[at] < items[other] for other in wider)
        same = [other for other in wider if items[at] == items[other]] or wider
        home = same[0] if len(same) == 1 else at
        booklets.setdefault(forms[home] or home, []).append(at)
    for position, members in enumerate(booklets.values()):
        number[members] = position
    names = [_name(histories[members[0]].values()) for members in booklets.values()]
    carried = [frozenset().union(*(items[at] for at in members)) for members in booklets.values()]
    message = f"{people_count(lacking)} lack a session. They stay in, and are not scored on its items."
    return JoinedBooklets(
        number[history], names, carried, [Note("lacks_session", message)] if lacking else []
    )


def _name(sittings: Iterable[Sitting]) -> str:
    """The forms or, without any, the files that bring in items."""
    ordered = sorted(sittings, key=lambda sitting: (sitting.session, natural(sitting.piece.block.booklet)))
    names = {canonical(sitting.form): sitting.form for sitting in ordered if sitting.form}
    seen = frozenset[int]()
    for sitting in [] if names else ordered:
        if not sitting.items <= seen:
            names[sitting.piece.block.booklet] = sitting.piece.block.booklet
        seen |= sitting.items
    return " + ".join(names.values())
