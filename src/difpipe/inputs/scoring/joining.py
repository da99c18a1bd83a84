"""Merge each person's rows into one, response by response."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from difpipe.config.inputs import ResponsesConfig
from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.core.numbering import renumber
from difpipe.core.privacy import people_count
from difpipe.core.responses import NOT_ADMINISTERED, NOT_REACHED, OMITTED
from difpipe.core.tables import Note
from difpipe.inputs.read.ingested import EMPTY, TokenBlock
from difpipe.inputs.read.tokens import people_by_booklet
from difpipe.inputs.scoring.item_table import ScoringRule
from difpipe.inputs.scoring.keys import answer
from difpipe.inputs.scoring.pieces import Piece, token_counts
from difpipe.inputs.scoring.sessions import REMEDY, Sitting, booklets_of, in_one_form, place, sittings_of
from difpipe.inputs.scoring.values import BLANK, Response, missing_code
from difpipe.inputs.text import quoted

# How much a cell says. Of two cells for one item, the one that says more is kept.
NOTHING, LEFT_BLANK, UNREACHED, SKIPPED, ANSWERED = range(5)
_SAYS = {
    NOT_ADMINISTERED: NOTHING,
    BLANK: LEFT_BLANK,
    NOT_REACHED: UNREACHED,
    OMITTED: SKIPPED,
    None: ANSWERED,
}
_BLANK_TOKEN = 1
MOSTLY = 0.5


@dataclass
class _ItemTokens:
    """One item's responses in all files, numbered. Tokens with the same `meaning` are the same answer."""

    rule: ScoringRule
    tokens: dict[Response, int] = field(default_factory=lambda: {Response(""): _BLANK_TOKEN})
    says: list[int] = field(default_factory=lambda: [NOTHING, LEFT_BLANK])
    meaning: list[str] = field(default_factory=lambda: ["", ""])

    def token(self, response: Response) -> int:
        if response not in self.tokens:
            says = _SAYS[missing_code(response, self.rule)]
            self.tokens[response] = len(self.says) if says > LEFT_BLANK else says
            if says > LEFT_BLANK:
                self.says.append(says)
                self.meaning.append(answer(response.label or response.value))
        return self.tokens[response]

    def table(self, responses: dict[int, Response], empty: int) -> Array:
        """What a piece's own tokens become."""
        table = np.full(max(responses, default=0) + 1, empty)
        table[list(responses)] = [self.token(response) for response in responses.values()]
        return table


def joined(
    pieces: Sequence[Piece],
    names: Sequence[str],
    rules: Sequence[ScoringRule],
    owner: Array,
    config: ResponsesConfig,
) -> tuple[list[Piece], list[Note]]:
    """A piece for each booklet, with one row for each of its people. `owner` is the person of each row."""
    items, n_people = [_ItemTokens(rule) for rule in rules], int(owner.max()) + 1
    tables = [
        [
            items[item].table(own, EMPTY if piece.file.long else _BLANK_TOKEN)
            for item, own in zip(piece.items, piece.responses, strict=True)
        ]
        for piece in pieces
    ]
    given = [[table > _BLANK_TOKEN for table in own] for own in tables]
    every = sittings_of(pieces, given, owner, len(names), bool(config.booklet))
    sittings = in_one_form(every, n_people, config.repeated_ids == "last")
    booklets = booklets_of(sittings, n_people)
    merger = _Merger(items, names, booklets.items, booklets.booklet, config)
    table_of = {id(piece): own for piece, own in zip(pieces, tables, strict=True)}
    for sitting in sittings:
        for part in _without_repeats(sitting):
            merger.add(part, table_of[id(sitting.piece)], sittings)
    merged = [merger.piece(at, name, pieces[0]) for at, name in enumerate(booklets.names)]
    return merged, booklets.notes + _replacements(every, n_people, merger)


def _without_repeats(sitting: Sitting) -> Iterator[Sitting]:
    """Everyone's first row of a sitting, then their second, and so on."""
    while len(sitting.rows) and not (np.diff(sitting.people) > 0).all():
        people, index = renumber(sitting.people)
        if len(people) == len(index):
            break
        first = np.full(len(people), len(index))
        np.minimum.at(first, index, np.arange(len(index)))
        is_first = first[index] == np.arange(len(index))
        yield sitting.only(is_first)
        sitting = sitting.only(~is_first)
    yield sitting


class _Merger:
    """Each booklet's (items, people) tokens, as the sittings are written into them."""

    def __init__(
        self,
        items: list[_ItemTokens],
        names: Sequence[str],
        carried: list[frozenset[int]],
        booklet: Array,
        config: ResponsesConfig,
    ) -> None:
        self.items, self.names, self.booklet, self.config = items, names, booklet, config
        self.rows = [{item: row for row, item in enumerate(sorted(own))} for own in carried]
        self.people = dict(people_by_booklet(range(len(carried) + 1), booklet % (len(carried) + 1)))
        self.place = np.zeros(len(booklet), dtype=np.intp)
        for people in self.people.values():
            self.place[people] = np.arange(len(people))
        self.kind = np.min_scalar_type(max(len(item.says) for item in items))
        self.tokens = [
            np.zeros((len(own), len(self.people[at])), self.kind) for at, own in enumerate(carried)
        ]
        self.written = [np.zeros(len(own), dtype=bool) for own in carried]
        self.changed = np.zeros(len(booklet), dtype=bool)
        self.changing: Counter[str] = Counter()

    def add(self, sitting: Sitting, tables: list[Array], sittings: Sequence[Sitting]) -> None:
        piece, booklets = sitting.piece, self.booklet[sitting.people]
        source = dict(zip(piece.items, zip(piece.rows, tables, strict=True), strict=True))
        for at in renumber(booklets)[0].tolist():
            part = sitting if (inside := booklets == at).all() else sitting.only(inside)
            rows, places = _run(part.rows), _run(self.place[part.people])
            for item in sorted(part.items):
                if item in source:
                    row, table = source[item]
                    new = table.astype(self.kind).take(piece.block.row(row)[rows], mode="clip")
                else:
                    new = np.full(len(part.rows), EMPTY if piece.file.long else _BLANK_TOKEN, self.kind)
                row = self.rows[at][item]
                if self.written[at][row] and (old := self.tokens[at][row][places]).any():
                    new = self._resolved(old, new, item, part, sittings)
                self.tokens[at][row][places], self.written[at][row] = new, True

    def _resolved(
        self, old: Array, new: Array, item: int, part: Sitting, sittings: Sequence[Sitting]
    ) -> Array:
        says, meaning = (
            np.array(self.items[item].says),
            np.unique(self.items[item].meaning, return_inverse=True)[1],
        )
        differs = meaning[old] != meaning[new]
        if self.config.repeated_ids == "last":
            least = UNREACHED if self.config.blank == "not_administered" else LEFT_BLANK
            wins = (says[new] >= least) | (old == EMPTY)
            changed = part.people[wins & differs & (says[old] >= least)]
            self.changed[changed] = True
            self.changing[part.piece.file.name] += len(changed)
            return np.where(wins, new, old)
        if (clash := differs & (says[old] == ANSWERED) & (says[new] == ANSWERED)).any():
            at = int(clash.argmax())
            one, two = (self.items[item].meaning[tokens[at]].upper() for tokens in (new, old))
            other = next(s for s in sittings if item in s.items and part.people[at] in s.people)
            earlier = other.piece.people[other.rows[other.people == part.people[at]][0]]
            raise InputError(
                f"{place(part.piece, part.piece.people[part.rows[at]], self.names[item])}: it is '{one}', "
                f"but '{two}' in {place(other.piece, earlier)}, which has the same id. {REMEDY}"
            )
        return np.where(says[new] > says[old], new, old)

    def piece(self, at: int, name: str, like: Piece) -> Piece:
        block, items = TokenBlock.of(name, self.people[at], self.tokens[at]), list(self.rows[at])
        self.tokens[at] = block.stored
        own = [items[row] for row in block.items]
        counts = [token_counts(block.tokens(row)) for row in range(len(own))]
        responses = []
        for item, found in zip(own, counts, strict=True):
            meant = {token: response for response, token in reversed(self.items[item].tokens.items())}
            responses.append({token: meant[token] for token in found})
        return Piece(
            like.file, block, block.people, frozenset(), list(range(len(own))), own, responses, counts
        )


def _run(positions: Array) -> Array | slice:
    """Positions that follow one another, as a slice, which numpy copies many times faster."""
    is_run = positions[-1] - positions[0] == len(positions) - 1 and (np.diff(positions) == 1).all()
    return slice(positions[0], positions[-1] + 1) if is_run else positions


def _replacements(sittings: Sequence[Sitting], n_people: int, merger: _Merger) -> list[Note]:
    if merger.config.repeated_ids != "last":
        return []
    repeated = np.zeros(n_people, dtype=bool)
    holding = defaultdict(list)  # By item, as forms may deal the same items to other sessions.
    for at, sitting in enumerate(sittings):
        for item in sitting.items:
            holding[item].append(at)
    for own in set(map(tuple, holding.values())):
        people = np.concatenate([sittings[at].people for at in own])
        repeated |= np.bincount(people, minlength=n_people) > 1
    if not repeated.any():
        return []
    message = (
        f"{people_count(int(repeated.sum()))} have more than one record of a session, and the later counts."
    )
    if files := list(+merger.changing):
        message += f" Rows of {quoted(files)} replace other answers."
    # Two sessions whose columns are both Q1, Q2 and so on would replace one another.
    if is_doubtful := bool(merger.changed.mean() > MOSTLY):
        message += " That is most people. If these are different sessions, their items need different names."
    return [Note("replaced_records", message, warning=is_doubtful)]
