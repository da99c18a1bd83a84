"""Score one test's files together, so that every item has one range whichever files it is in."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from difpipe.config.inputs import ResponsesConfig
from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.core.responses import NOT_ADMINISTERED, OMITTED, Items
from difpipe.core.tables import Note
from difpipe.inputs.checks.garbled import refuse_garbled
from difpipe.inputs.limits import within
from difpipe.inputs.problems import Problems
from difpipe.inputs.read.ingested import Ingested
from difpipe.inputs.scoring.identity import Identified
from difpipe.inputs.scoring.item_table import ItemRow, ScoringRule, item_rules
from difpipe.inputs.scoring.joining import joined
from difpipe.inputs.scoring.keys import ENOUGH_ANSWERS, answer
from difpipe.inputs.scoring.pieces import Piece, pieces_of, tallies
from difpipe.inputs.scoring.ranges import ItemFault
from difpipe.inputs.scoring.values import ALL_OR_NOTHING, BLANK, ItemScores, score_items
from difpipe.inputs.text import DASHES, bare, folded, quoted

_CONSTRUCTED = re.compile(
    r"[se]?cr|oe|er|sa|fr|constructed.*|open.*|freeresponse|(short|extended)(answer|response)|essay|grid.*|numeric.*"
)
_SELECTED = re.compile(r"mcq?|sr|tf|multiplechoice|selected.*|choice")
_TYPE_HEADERS = ("itemtype", "type", "format", "itemformat", "responsetype")


@dataclass(frozen=True)
class Scored:
    """A test's items, how each is scored, and the tokens to score."""

    items: Items
    rules: list[ScoringRule]
    scores: list[ItemScores]
    pieces: list[Piece]
    notes: list[Note]

    def codes(self, piece: Piece, blank: int) -> tuple[Array, Array]:
        """The piece's (items, people) scores and missing codes, and who has a response among them.

        `blank` is the code for an empty cell, which is no response whatever it counts as. Nor is a dash,
        which is all that an attempt has that was never finished.
        """
        block = piece.block
        codes = np.empty((len(piece.rows), len(block.people)), dtype=np.int8)
        idle = np.arange(len(block.people))
        for out, row, item, responses in zip(codes, piece.rows, piece.items, piece.responses, strict=True):
            table = np.full(
                max(responses, default=0) + 1, BLANK if item in piece.offered else NOT_ADMINISTERED, np.int8
            )
            table[list(responses)] = [self.scores[item].codes[response] for response in responses.values()]
            tokens = block.row(row)
            if len(idle):
                is_response = table >= 0
                is_response[
                    [
                        token
                        for token, r in responses.items()
                        if table[token] == OMITTED and r.value not in DASHES
                    ]
                ] = True
                idle = idle[~is_response.take(tokens[idle])]
            np.where(table == BLANK, np.int8(blank), table).take(tokens, out=out, mode="clip")
        answered = np.ones(len(block.people), dtype=bool)
        answered[idle] = False
        return codes, answered


def score(identified: Identified, config: ResponsesConfig, owner: Array | None = None) -> Scored:
    """`owner` is the person of each of the files' rows, where a person may have several."""
    files, rows = identified.files, identified.rows
    names = item_names(files, rows)
    names, rules = _undropped(names, item_rules(names, config, rows))
    written = {text for rule in rules for text in (*rule.key.split("|"), *rule.missing, *rule.score_map)}
    for file in files:
        refuse_garbled(file.values, written, file.file)
    read = list(pieces_of(files, names, rules))
    pieces, notes = (read, []) if owner is None else joined(read, names, rules, owner, config)
    outcomes = score_items(tallies(pieces, len(names)), rules, config.letter_order)
    _report({item: fault for item, fault in enumerate(outcomes) if isinstance(fault, ItemFault)}, names, read)
    scores = [outcome for outcome in outcomes if isinstance(outcome, ItemScores)]
    if config.min_score is None:
        _check_origins(read, scores)
    notes = [*identified.notes, *notes, *_weighted_items(names, rules, scores)]
    return Scored(_items(names, rules, scores, rows), rules, scores, pieces, notes)


def _items(
    names: list[str], rules: list[ScoringRule], scores: list[ItemScores], rows: dict[str, ItemRow]
) -> Items:
    field_test = np.array([rule.role == "field_test" for rule in rules])
    if field_test.all():
        raise InputError(
            "Every item is a field-test item, so there is no total to match on. Check the roles."
        )
    max_scores = np.array([item.max_score for item in scores], dtype=np.int64)
    recounted = tuple(
        name
        for name, rule, item in zip(names, rules, scores, strict=True)
        if rule.role != "field_test" and (_is_weighted(rule, item) or rule.min_score)
    )
    return Items(tuple(names), max_scores, field_test, _constructed(names, scores, rows), recounted)


def _constructed(names: list[str], scores: list[ItemScores], rows: dict[str, ItemRow]) -> Array | None:
    """By the item table's column of types, or else as having no key where other items do."""
    has_keys, found = any(item.key for item in scores), []
    for name, item in zip(names, scores, strict=True):
        labels = rows[folded(name)].labels if folded(name) in rows else {}
        kind = next((bare(label) for header, label in labels.items() if bare(header) in _TYPE_HEADERS), "")
        found.append(
            bool(_CONSTRUCTED.fullmatch(kind))
            or (has_keys and not item.key and not _SELECTED.fullmatch(kind))
        )
    return np.array(found) if any(found) else None


def _is_weighted(rule: ScoringRule, item: ItemScores) -> bool:
    return item.method == ALL_OR_NOTHING or bool(item.key and rule.own_max and rule.max_score != 1)


def _weighted_items(names: list[str], rules: list[ScoringRule], scores: list[ItemScores]) -> list[Note]:
    weighted = [
        name for name, rule, item in zip(names, rules, scores, strict=True) if _is_weighted(rule, item)
    ]
    message = f"{quoted(weighted)}: right or wrong, and worth other than 1 point. Each counts 1 in the total."
    return [Note("all_or_nothing", message)] if weighted else []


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
    if files[0].long and set(names) <= set(rows):
        return [names[form] for form in rows if form in names]
    return list(names.values())


def _undropped(names: list[str], rules: list[ScoringRule]) -> tuple[list[str], list[ScoringRule]]:
    kept = [position for position, rule in enumerate(rules) if rule.role != "drop"]
    if len(kept) < 2:
        raise InputError(
            f"A test needs at least two items, and this has {quoted(names[at] for at in kept)}. "
            "Check responses.items, and what is dropped."
        )
    return [names[at] for at in kept], [rules[at] for at in kept]


def _check_origins(pieces: list[Piece], scores: list[ItemScores]) -> None:
    """One file coded 0/1 and another 1/2 would pass together as items scored 0 to 2."""
    for _, own in groupby(pieces, lambda piece: piece.file.file):
        same_file = list(own)
        given = [
            (item, scores[item].codes.get(response, 1))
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
