"""Score one test's files together, so that every item has one range whichever files it is in."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from difpipe.config.inputs import Scoring
from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.core.responses import NOT_ADMINISTERED, OMITTED, Items
from difpipe.inputs.checks.consistency import check_item_names
from difpipe.inputs.checks.garbled import refuse_garbled
from difpipe.inputs.limits import within
from difpipe.inputs.problems import Problems
from difpipe.inputs.read.ingested import Ingested, TokenBlock
from difpipe.inputs.scoring.item_table import ItemRow, Rule, item_rules
from difpipe.inputs.scoring.keys import ENOUGH_ANSWERS, answer
from difpipe.inputs.scoring.ranges import ItemFault
from difpipe.inputs.scoring.values import BLANK, ItemScores, Response, score_items
from difpipe.inputs.text import canonical, folded, quoted

FEW_TOKENS = 16


@dataclass(frozen=True)
class Piece:
    """A block, placed in its test.

    `people` are positions among all files' people, and `file_items` the test's items that the file has a
    column for. For each of the block's items that the test keeps, `rows` has its row of the tokens,
    `items` its position in the test, and `responses` what its tokens mean.
    """

    file: Ingested
    block: TokenBlock
    people: Array
    file_items: list[int]
    rows: list[int]
    items: list[int]
    responses: list[dict[int, Response]]


@dataclass(frozen=True)
class Scored:
    """A test's items, how each is scored, and the tokens to score."""

    items: Items
    rules: list[Rule]
    scores: list[ItemScores]
    pieces: list[Piece]

    def codes(self, piece: Piece, blank: int) -> tuple[Array, Array]:
        """The piece's (items, people) scores and missing codes, and who has a response among them.

        `blank` is the code for an empty cell, which is no response whatever it counts as.
        """
        block, empty = piece.block, NOT_ADMINISTERED if piece.file.long else blank
        codes = np.full((len(piece.rows), len(block.people)), empty, dtype=np.int8)
        answered = np.zeros(len(block.people), dtype=bool)
        lookup = np.full(len(piece.file.values), NOT_ADMINISTERED if piece.file.long else BLANK, np.int8)
        for out, row, item, responses in zip(codes, piece.rows, piece.items, piece.responses, strict=True):
            lookup[list(responses)] = [self.scores[item].codes[response] for response in responses.values()]
            people, own = block.holders(row), lookup.take(block.tokens(row), mode="clip")
            answered[people] |= (own >= 0) | (own == OMITTED)
            out[people] = own + (own == BLANK) * np.int8(blank - BLANK)
        return codes, answered


def score(files: Sequence[Ingested], scoring: Scoring, rows: dict[str, ItemRow]) -> Scored:
    names = item_names(files, rows)
    names, rules = _undropped(names, item_rules(names, scoring, rows))
    written = {text for rule in rules for text in (*rule.key.split("|"), *rule.missing, *rule.score_map)}
    for file in files:
        refuse_garbled(file.values, written, file.file)
    tallies: list[Counter[Response]] = [Counter() for _ in names]
    pieces = list(_pieces(files, names, tallies))
    outcomes = score_items(tallies, rules, scoring.letter_order)
    _report(
        {item: fault for item, fault in enumerate(outcomes) if isinstance(fault, ItemFault)}, names, pieces
    )
    scores = [outcome for outcome in outcomes if isinstance(outcome, ItemScores)]
    if scoring.min_score is None:
        _check_origins(pieces, scores)
    return Scored(items_of(names, [item.max_score for item in scores], rules), rules, scores, pieces)


def items_of(names: Sequence[str], max_scores: Sequence[int], rules: Sequence[Rule]) -> Items:
    field_test = np.array([rule.role == "field_test" for rule in rules])
    if field_test.all():
        raise InputError(
            "Every item is a field-test item, so there is no total to match on. Check the roles."
        )
    return Items(tuple(names), np.array(max_scores, dtype=np.int64), field_test)


def item_names(files: Sequence[Ingested], rows: dict[str, ItemRow]) -> list[str]:
    """The items in order of appearance. A long file's is arbitrary, so the item table's is preferred."""
    names: dict[str, str] = {}
    for file in files:
        forms = Counter(map(folded, file.items))
        if alike := [item for item in file.items if forms[folded(item)] > 1]:
            raise InputError(
                f"{file.file}: items {quoted(alike)} differ only in case or spaces. Rename them."
            )
        for item in file.items:
            names.setdefault(folded(item), item)
    within("items", len(names), "responses.items")
    listed = [row.cells["item"] for row in rows.values()]
    check_item_names({file.file: file.items for file in files} | {"the item table": listed})
    if files[0].long and set(names) <= set(rows):
        return [names[form] for form in rows if form in names]
    return list(names.values())


def _undropped(names: list[str], rules: list[Rule]) -> tuple[list[str], list[Rule]]:
    kept = [position for position, rule in enumerate(rules) if rule.role != "drop"]
    if len(kept) < 2:
        raise InputError(
            f"A test needs at least two items, and this has {quoted(names[at] for at in kept)}. "
            "Check responses.items, and what is dropped."
        )
    return [names[at] for at in kept], [rules[at] for at in kept]


def _pieces(files: Sequence[Ingested], names: list[str], tallies: list[Counter[Response]]) -> Iterator[Piece]:
    position = {folded(name): at for at, name in enumerate(names)}
    first = 0
    for file in files:
        places = [position.get(folded(name)) for name in file.items]
        file_items = [item for item in places if item is not None]
        for block in file.blocks:
            piece = Piece(file, block, block.people + first, file_items, [], [], [])
            for row, column in enumerate(block.items):
                if (item := places[column]) is None:
                    continue
                counts = _count(block.tokens(row))
                used = (np.flatnonzero(counts[1:]) + 1).tolist()
                responses = {token: _response(file, file.items[column], file.values[token]) for token in used}
                for token, response in responses.items():
                    tallies[item][response] += int(counts[token])
                piece.rows.append(row)
                piece.items.append(item)
                piece.responses.append(responses)
            yield piece
        first += len(file.rows)


def _count(tokens: Array) -> Array:
    """How often each token occurs. For a few, comparing is many times quicker than `bincount`."""
    highest = int(tokens.max(initial=0))
    if highest > FEW_TOKENS:
        return np.bincount(tokens)
    return np.array([np.count_nonzero(tokens == token) for token in range(highest + 1)])


def _response(file: Ingested, item: str, text: str) -> Response:
    book, value = file.codebook, canonical(text)
    labels = tuple(book.labels.get(item, {}).values())
    return Response(value, book.label(item, value), book.is_missing(item, value), labels)


def _check_origins(pieces: list[Piece], scores: list[ItemScores]) -> None:
    """One file coded 0/1 and another 1/2 would pass together as items scored 0 to 2."""
    for _, own in groupby(pieces, lambda piece: piece.file.file):
        same_file = list(own)
        given = [
            (item, scores[item].codes[response])
            for piece in same_file
            for item, responses in zip(piece.items, piece.responses, strict=True)
            for response in responses.values()
            if scores[item].method == "as given" and 0 in scores[item].codes.values()
        ]
        file = same_file[0].file
        if len(file.rows) >= ENOUGH_ANSWERS and len(dict(given)) > 2 and all(code for _, code in given):
            raise InputError(
                f"{file.file}: nobody in it has the lowest score of any item, as people in other files do. "
                "Code all files in the same way or, if these are their scores, set responses.min_score."
            )


def _report(faults: dict[int, ItemFault], names: list[str], pieces: list[Piece]) -> None:
    """One message for each kind of fault, with the first cell that shows it."""
    alike: dict[str, list[int]] = defaultdict(list)
    for item, fault in faults.items():
        alike[str(fault)].append(item)
    problems = Problems()
    for message, (item, *others) in alike.items():
        also = f" The same goes for {quoted((names[other] for other in others), 5)}." if others else ""
        problems.add(f"{_place(item, faults[item].value, names, pieces)}: {message}{also}")
    problems.stop()


def _place(item: int, value: str | None, names: list[str], pieces: list[Piece]) -> str:
    cells: list[tuple[int, Ingested]] = []
    for piece in pieces:
        if item in piece.items and (not cells or piece.file is cells[0][1]):
            if value is None:
                return f"{piece.file.file}, item '{names[item]}'"
            at = piece.items.index(item)
            tokens = [
                token
                for token, seen in piece.responses[at].items()
                if value in (seen.value, answer(seen.value))
            ]
            if tokens:
                block, row = piece.block, piece.rows[at]
                person = block.people[block.holders(row)][np.isin(block.tokens(row), tokens).argmax()]
                cells.append((int(person), piece.file))
    if not cells:
        return f"Item '{names[item]}'"
    return cells[0][1].where(min(person for person, _ in cells), names[item])
