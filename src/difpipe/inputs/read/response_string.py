"""A column such as 'acd b', with one character for each item."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from difpipe.config.inputs import Reading
from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.inputs.formats.fixed_width import span
from difpipe.inputs.formats.table import CHUNK_CELLS, Table, no_rows
from difpipe.inputs.limits import within
from difpipe.inputs.read.columns import is_numeric
from difpipe.inputs.read.records import numbered_chunks, required_column
from difpipe.inputs.text import is_pattern

FEWEST_PADDED = 10  # Fewer people may all have skipped the first item.
UNNAMED_ITEMS = "character *"  # Until the item table names them.


def spread_string(table: Table, reading: Reading, file: str) -> Table:
    """Give each character its column, named by `reading.items` or, for a pattern like item*, numbered."""
    column = required_column(reading.response_string or "", table, file, "responses.response_string")
    first = next(table.chunks, None)
    if first is None:
        raise no_rows(file)
    padding = "" if reading.fixed_width else _padding(_strings(first, column, file))
    if reading.fixed_width:
        start, stop = span(reading.fixed_width[column])
        length = stop - start
    else:
        length = pc.max(pc.utf8_length(_strings(first, column, file, padding))).as_py()
    within("items", length, file)
    items = _item_names(reading.items or [UNNAMED_ITEMS], length, file)
    others = [name for name in table.names if name != column]

    def chunks() -> Iterator[pa.Table]:
        for chunk, rows in numbered_chunks(
            replace(table, chunks=chain([first], table.chunks)), file, "people"
        ):
            if not reading.fixed_width:
                _check_lengths(_strings(chunk, column, file, padding), rows, length, column, file)
            for batch in chunk.combine_chunks().to_batches(CHUNK_CELLS // length):
                strings = _strings(batch, column, file, padding)
                cells = [pc.utf8_slice_codeunits(strings, at, at + 1) for at in range(length)]
                yield pa.table([*batch.select(others).columns, *cells], names=[*others, *items])

    return replace(table, names=[*others, *items], chunks=chunks())


def _strings(chunk: pa.Table | pa.RecordBatch, column: str, file: str, padding: str = "") -> pa.Array:
    if is_numeric(chunk[column]):
        raise InputError(
            f"{file}, column '{column}': it is stored as numbers, which lose leading zeros and late digits. "
            "Save the response string as text."
        )
    strings = chunk[column].cast(pa.string()).fill_null("")
    return pc.replace_substring_regex(strings, padding, r"\1") if padding else strings


def _padding(strings: pa.Array) -> str:
    """A pattern for the spaces that every string starts or ends with, as after ', '. They are no items."""
    given = strings.filter(pc.not_equal(pc.utf8_trim(strings, " "), ""))
    before, after = (
        pc.min(pc.subtract(pc.utf8_length(given), pc.utf8_length(trim(given, " ")))).as_py()
        for trim in (pc.utf8_ltrim, pc.utf8_rtrim)
    )
    is_padded = (before or after) and len(given) >= FEWEST_PADDED
    return f"^ {{{before}}}(.*) {{{after}}}$|^ *$" if is_padded else ""


def _check_lengths(strings: pa.Array, rows: Array, length: int, column: str, file: str) -> None:
    """Without fixed places, nothing tells which end of a short string was trimmed."""
    lengths = pc.utf8_length(strings)
    position = pc.index(pc.is_in(lengths, pa.array([0, length], lengths.type)), False).as_py()
    if position >= 0:
        raise InputError(
            f"{file}, row {rows[position]}, column '{column}': it has {lengths[position]} characters and "
            f"others have {length}. Give every item a character, with a mark for no response."
        )


def _item_names(items: list[str], length: int, file: str) -> list[str]:
    if len(items) == length and not any(map(is_pattern, items)):
        return items
    if len(items) == 1 and items[0].count("*") == 1 and length:
        return [items[0].replace("*", str(position + 1)) for position in range(length)]
    raise InputError(
        f"{file}: the response string has {length} characters. Give responses.items {length} names in order, "
        "or one pattern such as item* to number them."
    )
