"""Turn columns of responses into blocks of tokens."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import PurePath
from string import ascii_letters, punctuation

import numpy as np
import pyarrow as pa

from difpipe.core.arrays import Array
from difpipe.inputs.limits import within
from difpipe.inputs.read.columns import Column, is_numeric, levels
from difpipe.inputs.read.ingested import EMPTY, TokenBlock
from difpipe.inputs.text import BLANKS, canonical, na_is_a_code

BLOCK_CELLS = 64_000_000
SMALL_NUMBERS = 100
NO_BOOKLET = "unknown"


# Small numbers and single characters have fixed tokens, so that the usual responses need no hashing.
_FIXED = list(dict.fromkeys(["", *map(str, range(SMALL_NUMBERS)), *ascii_letters, *punctuation]))
_FIXED_TEXTS = pa.array(_FIXED)
_BY_BYTE = np.array(
    [_FIXED.index(chr(byte)) if chr(byte) in _FIXED else EMPTY for byte in range(256)], np.uint8
)


class Vocabulary:
    """A file's distinct responses, and their tokens."""

    def __init__(self, file: str) -> None:
        self.file = file
        self.tokens = {value: token for token, value in enumerate(_FIXED)}

    def encode(self, column: Column, name: str) -> Array:
        if column.null_count == len(column):
            return np.zeros(len(column), dtype=np.uint8)
        if pa.types.is_dictionary(column.type):
            return self._by_level(column, name)
        quick = _small_numbers(column) if is_numeric(column) else _characters(column)
        return self._by_level(column, name) if quick is None else quick

    def _by_level(self, column: Column, name: str) -> Array:
        found = levels(column)
        tokens = [self.tokens.setdefault(value, len(self.tokens)) for value in found.values]
        remedy = "If the column is not an item, list it in responses.drop."
        within("different responses", len(self.tokens), f"{self.file}, column '{name}'", remedy)
        return np.array(tokens, dtype=np.min_scalar_type(max(tokens))).take(found.index)


def _small_numbers(column: Column) -> Array | None:
    try:
        small = column.cast(pa.int8())
    except pa.ArrowInvalid:  # A fraction, or a number past a byte.
        return None
    numbers = (small.fill_null(-1) if small.null_count else small).to_numpy(zero_copy_only=False)
    if numbers.max() >= SMALL_NUMBERS or np.count_nonzero(numbers < 0) > small.null_count:
        return None
    return (numbers + 1).view(np.uint8)


def _characters(column: Column) -> Array | None:
    """The tokens of text that has at most one byte per cell, straight from Arrow's buffers."""
    if column.type != pa.string() or column.null_count or not 0 < column.nbytes <= 6 * len(column):
        return None
    whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    _, offset_bytes, text = whole.buffers()
    offsets = np.frombuffer(offset_bytes, np.int32, len(whole) + 1, 4 * whole.offset)
    lengths = np.diff(offsets)
    if lengths.max() != 1:
        return None
    filled = _BY_BYTE.take(np.frombuffer(text, np.uint8)[offsets[0] : offsets[-1]])
    if len(filled) == len(whole):
        return filled
    tokens = np.zeros(len(whole), dtype=np.uint8)
    tokens[lengths == 1] = filled
    return tokens


def compact(column: Column) -> Column:
    """Text of one character a cell, such as F and M, at a byte each in place of five."""
    tokens = _characters(column)
    return column if tokens is None else pa.DictionaryArray.from_arrays(tokens, _FIXED_TEXTS, safe=False)


def booklets_of(file: str, column: Column | None, n_people: int) -> tuple[list[str], Array]:
    """The booklets' names, and each person's position among them. Without a column, the file is one."""
    if column is None:
        return [file], np.zeros(n_people, dtype=np.int32)
    found = levels(column)
    within("booklets", len(found.values), file, "Check responses.booklet; an adaptive test needs none.")
    named = {"NA"} if na_is_a_code(found.values) else set()
    names = [name if name in named or canonical(name) not in BLANKS else NO_BOOKLET for name in found.values]
    return names, found.index


def people_by_booklet[Name](names: Sequence[Name], booklet: Array) -> list[tuple[Name, Array]]:
    if len(names) == 1:
        return [(names[0], np.arange(len(booklet), dtype=np.int32))]
    order = np.argsort(booklet.astype(np.int16), kind="stable").astype(np.int32)
    runs = np.split(order, np.cumsum(np.bincount(booklet, minlength=len(names)))[:-1])
    return [(name, people) for name, people in zip(names, runs, strict=True) if len(people)]


def split(tokens: Array, first: int, names: list[str], booklet: Array) -> Iterator[TokenBlock]:
    """A block per booklet, from the (items, people) tokens of the people from position `first` on."""
    for name, people in people_by_booklet(names, booklet):
        part = tokens if len(people) == len(booklet) else tokens.take(people, axis=1)
        yield TokenBlock.of(name, people + first, part)


def short_names(files: list[str]) -> dict[str, str]:
    """Booklet names for files: without folder and extension, where that keeps them apart."""
    stems = [PurePath(re.sub(r"(?i)\.gz$", "", file)).stem for file in files]
    if len({canonical(stem) for stem in stems}) < len(files):
        folders = zip(*(PurePath(file).parent.parts for file in files), strict=False)
        shared = len(list(takewhile(lambda names: len(set(names)) == 1, folders)))
        stems = [PurePath(*PurePath(file).parts[shared:]).as_posix() for file in files]
    return dict(zip(files, stems, strict=True))
