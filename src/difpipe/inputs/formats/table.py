"""What every reader gives."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile, zip_longest
from pathlib import Path
from typing import Any

import pyarrow as pa

from difpipe.config.inputs import FileOptions
from difpipe.core.errors import InputError
from difpipe.inputs.text import canonical, number, plain, shape

CHUNK_CELLS = 8_000_000
HEADER_SEARCH_ROWS = 50
MOST_REMARK_ROWS = 2
ENOUGH_ROWS = 10


@dataclass(frozen=True)
class Source:
    """A file to read. `file` is its name in the config, which is also its name in messages."""

    file: str
    folder: Path
    options: FileOptions

    @property
    def path(self) -> Path:
        return self.folder / self.file


@dataclass(frozen=True)
class Codebook:
    """What an SPSS, SAS or Stata file says of its columns. Values are in canonical form.

    `missing` holds each column's declared missing codes as [lowest, highest] pairs.
    """

    descriptions: dict[str, str] = field(default_factory=dict)
    labels: dict[str, dict[str, str]] = field(default_factory=dict)
    missing: dict[str, list[list[str]]] = field(default_factory=dict)

    def label(self, column: str, value: str) -> str:
        return self.labels.get(column, {}).get(value, "")

    def for_items(self, response: str, items: list[str]) -> Codebook:
        """In a long file, the response column's labels and missing codes hold for every item."""
        labels, missing = self.labels.get(response), self.missing.get(response)
        return Codebook(
            self.descriptions,
            self.labels | (dict.fromkeys(items, labels) if labels else {}),
            self.missing | (dict.fromkeys(items, missing) if missing else {}),
        )

    def is_missing(self, column: str, value: str) -> bool:
        amount = number(value) if column in self.missing else None
        return any(
            value == low if low == high else amount is not None and float(low) <= amount <= float(high)
            for low, high in self.missing.get(column, ())
        )


@dataclass(frozen=True)
class Table:
    """A file's rows, a few million cells at a time. `first_row` numbers the first as an editor would."""

    names: list[str]
    chunks: Iterator[pa.Table]
    first_row: int = 1
    codebook: Codebook = field(default_factory=Codebook)


def no_rows(file: str) -> InputError:
    return InputError(f"{file}: it has no rows. Export it again, or leave it out of the config.")


def header_position(rows: Sequence[Sequence[Any]]) -> int:
    """The first row that is about as full as the fullest, which passes over titles and empty rows."""
    if sum(map(bool, map(plain, rows[0]))) == max(map(len, rows)):  # As usual, so the rest need no look.
        return 0
    filled = [sum(map(bool, map(plain, row))) for row in rows]
    needed = min(max(filled), max(2, 0.6 * max(filled)))
    return next(position for position, count in enumerate(filled) if count >= needed)


def remark_rows(body: Sequence[Sequence[Any]]) -> int:
    """How many rows under the header hold units or the questions' wording, and are like no row below."""
    records = [row for row in body[MOST_REMARK_ROWS:] if any(map(plain, row))]
    if len(records) < ENOUGH_ROWS:
        return 0
    shapes = [{_shape(cell) for cell in set(column)} for column in zip_longest(*records)]

    def is_remark(row: Sequence[Any]) -> bool:
        cells = list(zip(map(_shape, row), shapes, strict=False))
        strangers = sum(cell not in usual and len(usual) <= len(records) / 3 for cell, usual in cells)
        return strangers >= 3 and not any(cell and cell in usual for cell, usual in cells)

    return len(list(takewhile(is_remark, body[:MOST_REMARK_ROWS])))


def _shape(cell: Any) -> str:
    """All numbers are alike, and so are all single letters. A dash stands for nothing."""
    text = plain(cell).strip("-–—")
    return "0" if len(text) == 1 or number(canonical(text)) is not None else shape(text)


def column_names(header: Sequence[Any]) -> list[str]:
    """Tidy names. A column without one, such as a saved index, is called by its position."""
    names = [" ".join(plain(cell).split()) for cell in header]
    return [
        f"(column {position})" if re.fullmatch(r"|Unnamed: \d+|__index_level_\d+__", name) else name
        for position, name in enumerate(names, 1)
    ]


def is_unnamed(name: str) -> bool:
    return re.fullmatch(r"\(column \d+\)", name) is not None
