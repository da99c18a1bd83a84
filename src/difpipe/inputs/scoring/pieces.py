"""Blocks of tokens placed in their test, with what each token means."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.inputs.read.ingested import Ingested, TokenBlock
from difpipe.inputs.scoring.item_table import ScoringRule
from difpipe.inputs.scoring.values import Response
from difpipe.inputs.text import canonical, folded, quoted

FEW_TOKENS = 16


@dataclass(frozen=True)
class Piece:
    """A block, placed in its test.

    `people` are positions among all of the test's people. `offered` has the test's items for which an EMPTY
    token is a blank, and not an item that was never given. For each of the block's items that the test keeps,
    `rows` has its row of the tokens, `items` its position in the test, `responses` what its tokens mean, and
    `counts` how often each occurs.
    """

    file: Ingested
    block: TokenBlock
    people: Array
    offered: frozenset[int]
    rows: list[int]
    items: list[int]
    responses: list[dict[int, Response]]
    counts: list[dict[int, int]]


def pieces_of(
    files: Sequence[Ingested], names: Sequence[str], rules: Sequence[ScoringRule]
) -> Iterator[Piece]:
    position = {folded(name): at for at, name in enumerate(names)}
    first = 0
    for file in files:
        places = [position.get(folded(name)) for name in file.items]
        offered = frozenset(() if file.long else (item for item in places if item is not None))
        by_form = {
            form: offered & {position.get(folded(name)) for name in own} for form, own in file.by_form.items()
        }
        meaning = _meanings(file)
        for block in file.blocks:
            piece = Piece(
                file, block, block.people + first, by_form.get(block.booklet, offered), [], [], [], []
            )
            for row, column in enumerate(block.items.tolist()):
                if (item := places[column]) is not None:
                    counts, key = (
                        token_counts(block.tokens(row)),
                        _form_key(rules[item], file, block, names[item]),
                    )
                    piece.rows.append(row)
                    piece.items.append(item)
                    piece.responses.append({token: meaning(column, token, key) for token in counts})
                    piece.counts.append(counts)
            yield piece
        first += len(file.rows)


def tallies(pieces: Sequence[Piece], n_items: int) -> list[Counter[Response]]:
    """How often each item has each response."""
    found: list[Counter[Response]] = [Counter() for _ in range(n_items)]
    for piece in pieces:
        for item, responses, counts in zip(piece.items, piece.responses, piece.counts, strict=True):
            for token, count in counts.items():
                found[item][responses[token]] += count
    return found


def token_counts(tokens: Array) -> dict[int, int]:
    """How often each token but EMPTY occurs. For a few, comparing is many times quicker than `bincount`."""
    if len(tokens) > 5_000 and (highest := int(tokens.max())) <= FEW_TOKENS:
        counts = [np.count_nonzero(tokens == token) for token in range(1, highest + 1)]
    else:
        counts = np.bincount(tokens)[1:].tolist()
    return {token: int(count) for token, count in enumerate(counts, 1) if count}


def _meanings(file: Ingested) -> Callable[[int, int, str], Response]:
    @cache
    def meaning(column: int, token: int, key: str) -> Response:
        book, item, value = file.codebook, file.items[column], canonical(file.values[token])
        labels = tuple(book.labels.get(item, {}).values())
        return Response(value, book.label(item, value), book.is_missing(item, value), labels, key)

    return meaning


def _form_key(rule: ScoringRule, file: Ingested, block: TokenBlock, item: str) -> str:
    if not rule.form_keys:
        return ""
    if key := rule.form_keys.get(canonical(block.booklet), rule.form_keys.get("")):
        return key
    raise InputError(
        f"{file.file}: form '{block.booklet}' has no key for '{item}', whose key differs between the forms "
        f"{quoted(rule.form_keys)}. Add its row to the item table, or name the column of forms in "
        "responses.booklet."
    )
