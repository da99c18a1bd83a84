"""What wide and long files share: finding columns, passing over empty rows, and forming ids."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.inputs.formats.table import Table
from difpipe.inputs.limits import within
from difpipe.inputs.read.columns import Column, as_text, flags, stacked
from difpipe.inputs.text import find, suggestion

ID_JOINT = " / "


def required_column(name: str, table: Table, file: str, setting: str) -> str:
    if found := find(name, table.names):
        return found
    raise InputError(
        f"{file}: it has no column '{name}', which {setting} names. {suggestion(name, table.names)} "
        "If the names are in a later row, set 'skip_rows'."
    )


def numbered_chunks(table: Table, file: str, limit: str) -> Iterator[tuple[pa.Table, Array]]:
    """Each chunk with its row numbers in the file, as far as the `limit` on rows allows."""
    read = 0
    for chunk in table.chunks:
        rows = np.arange(chunk.num_rows, dtype=np.int32) + table.first_row + read
        read += chunk.num_rows
        within(limit, read, file)
        yield chunk, rows


def filled_rows(table: pa.Table, known: Array) -> Array:
    """Which rows hold anything, given those that are `known` to."""
    filled = known.copy()
    for column in table.columns:
        doubtful = np.flatnonzero(~filled)
        if not len(doubtful):
            break
        filled[doubtful] = flags(pc.not_equal(as_text(column.take(doubtful)), ""))
    return filled


def stacked_tables(tables: Sequence[pa.Table]) -> pa.Table:
    if len(tables) == 1:
        return tables[0]
    return pa.table({name: stacked([table[name] for table in tables]) for name in tables[0].column_names})


def joined_ids(parts: Sequence[Column]) -> Column:
    """One text per row from an id's columns."""
    texts = [as_text(part) for part in parts]
    return texts[0] if len(texts) == 1 else pc.binary_join_element_wise(*texts, ID_JOINT)
