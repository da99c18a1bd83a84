"""Read one file. The result depends on that file and its reading settings alone."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from difpipe.config.inputs import FileOptions, Reading
from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.inputs.formats.registry import open_table
from difpipe.inputs.formats.table import Source, Table, is_unnamed, no_rows
from difpipe.inputs.limits import within
from difpipe.inputs.read.ingested import EMPTY, Ingested, TokenBlock
from difpipe.inputs.read.long import ingest_long
from difpipe.inputs.read.records import filled_rows, numbered_chunks, required_column, stacked_tables
from difpipe.inputs.read.response_string import UNNAMED_ITEMS, spread_string
from difpipe.inputs.read.tokens import BLOCK_CELLS, NO_BOOKLET, Vocabulary, booklets_of, compact, split
from difpipe.inputs.text import find, matching, quoted

_LONG_DECIMAL = re.compile(r"\d\.\d{4}")


def ingest(file: str, reading: Reading, folder: Path) -> Ingested:
    """Read a response file."""
    table = open_table(Source(file, folder, reading))
    if reading.response_string:
        table = spread_string(table, reading, file)
    ids = [required_column(name, table, file, "responses.id") for name in reading.id]
    booklet = reading.booklet and find(reading.booklet, table.names)
    # Where ids may repeat, another session may give the booklet.
    if reading.booklet and not booklet and reading.repeated_ids == "error":
        required_column(reading.booklet, table, file, "responses.booklet")
    key = reading.key_column and required_column(reading.key_column, table, file, "responses.key_column")
    needed = {*ids, booklet, key}
    dropped = set(matching(reading.drop, table.names)) - needed
    names = [name for name in table.names if name not in dropped]
    if reading.long:
        read = ingest_long(file, replace(table, names=names), reading, ids, booklet)
        return read.in_booklet(NO_BOOKLET) if reading.booklet and not booklet else read
    patterns = reading.items or ([UNNAMED_ITEMS] if reading.response_string else [])
    items = matching(patterns, [name for name in names if name not in needed and not is_unnamed(name)])
    if patterns and not items:
        raise InputError(
            f"{file}: no column matches responses.items ({quoted(reading.items)}). The columns are "
            f"{quoted(table.names, 12)}. If those are not its column names, set 'skip_rows' or 'delimiter'."
        )
    measures = set() if reading.decimal == "," else set(names) - {*items, *needed}
    chunks = _with_floats(table.chunks, measures)
    read = ingest_wide(file, replace(table, names=names, chunks=chunks), items, booklet)
    return read.in_booklet(NO_BOOKLET) if reading.booklet and not booklet else read


def with_items(file: Ingested, items: list[str], booklet: str | None) -> Ingested:
    """A file that was read before its items were known, with some of its columns as those."""
    names, vocabulary = file.columns.column_names, Vocabulary(file.file)
    within("items", len(items), file.file)
    column, blocks = booklet and find(booklet, names), list[TokenBlock]()
    size = max(1, BLOCK_CELLS // len(items))
    for first in range(0, len(file.rows), size):
        part = file.columns.slice(first, size)
        tokens = np.stack([vocabulary.encode(part[name], name) for name in items])
        blocks += split(tokens, first, *booklets_of(file.file, part[column] if column else None, len(part)))
    columns, values = file.columns.drop_columns(items), tuple(vocabulary.tokens)
    read = replace(file, columns=columns, items=tuple(items), values=values, blocks=tuple(blocks))
    return read.in_booklet(NO_BOOKLET) if booklet and not column else read


def _with_floats(chunks: Iterator[pa.Table], measures: set[str]) -> Iterator[pa.Table]:
    """Hold long decimal numbers as floats. As text, a set of replicate weights takes twice the memory.

    Short ones stay text, since they may be labels, and 1.10 another than 1.1.
    """
    for number, chunk in enumerate(chunks):
        if number == 0:
            texts = (name for name in measures if chunk[name].type == pa.string())
            measures = {name for name in texts if _LONG_DECIMAL.search(str(chunk[name][:20].to_pylist()))}
        for name in measures:
            with suppress(pa.ArrowInvalid):
                chunk = chunk.set_column(chunk.column_names.index(name), name, chunk[name].cast(pa.float64()))
        yield chunk


def ingest_background(file: str, options: FileOptions, folder: Path) -> Ingested:
    """Read a file that has no responses."""
    return ingest_wide(file, open_table(Source(file, folder, options)), [], None)


def ingest_wide(file: str, table: Table, items: list[str], booklet: str | None) -> Ingested:
    """Take in a table with one row per person."""
    within("items", len(items), file)
    vocabulary = Vocabulary(file)
    blocks: list[TokenBlock] = []
    rows, others, first = [], [], 0
    for numbers, other, tokens in _gathered(_tokenised(file, table, items, vocabulary)):
        if items:
            names, positions = booklets_of(file, other[booklet] if booklet else None, len(numbers))
            blocks += split(tokens, first, names, positions)
        first += len(numbers)
        rows.append(numbers)
        others.append(other)
    if not first:
        raise no_rows(file)
    columns, values = stacked_tables(others), tuple(vocabulary.tokens)
    return Ingested(file, np.concatenate(rows), columns, table.codebook, tuple(items), values, tuple(blocks))


_Part = tuple[Array, pa.Table, Array]


def _tokenised(file: str, table: Table, items: list[str], vocabulary: Vocabulary) -> Iterator[_Part]:
    """Each chunk's row numbers, other columns and (items, people) tokens, without its empty rows."""
    is_item = set(items)
    others = [name for name in table.names if name not in is_item]
    for chunk, rows in numbered_chunks(table, file, "people"):
        within("person-by-item cells", (int(rows.max(initial=0)) + 1 - table.first_row) * len(items), file)
        encoded = [vocabulary.encode(chunk[name], name) for name in items]
        tokens = np.stack(encoded) if items else np.zeros((0, len(rows)), dtype=np.uint8)
        other = pa.table({name: compact(chunk[name]) for name in others}) if others else chunk.select([])
        filled = filled_rows(other, tokens.max(axis=0, initial=EMPTY) != EMPTY)
        yield (
            (rows, other, tokens) if filled.all() else (rows[filled], other.filter(filled), tokens[:, filled])
        )


def _gathered(parts: Iterator[_Part]) -> Iterator[_Part]:
    """Join chunks, so that a file has few blocks. Tokens are small enough to hold many chunks of them."""
    held: list[_Part] = []
    for part in parts:
        held.append(part)
        if sum(tokens.size for _, _, tokens in held) >= BLOCK_CELLS:
            yield _joined(held)
    if held:
        yield _joined(held)


def _joined(held: list[_Part]) -> _Part:
    rows, others, tokens = zip(*held, strict=True)
    held.clear()
    return np.concatenate(rows), stacked_tables(others), np.concatenate(tokens, axis=1)
