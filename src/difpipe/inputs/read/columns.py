"""Arrow columns of any type, seen as text, as distinct values or as numbers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd

from difpipe.core.arrays import Array
from difpipe.inputs.text import BLANKS, plain

type Column = pa.Array | pa.ChunkedArray


@dataclass(frozen=True)
class Levels:
    """A column's distinct values as text, and for each row the position of its value."""

    values: list[str]
    index: Array


def levels(column: Column) -> Levels:
    whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if pa.types.is_dictionary(whole.type):
        return _dictionary_levels(whole)
    encoded = _decoded(whole).dictionary_encode(null_encoding="encode")
    return Levels([plain(value) for value in encoded.dictionary.to_pylist()], encoded.indices.to_numpy())


def _dictionary_levels(column: pa.DictionaryArray) -> Levels:
    """Its dictionary may hold values that no row has."""
    size, index = len(column.dictionary), column.indices
    if index.null_count:
        index = index.cast(pa.from_numpy_dtype(np.min_scalar_type(size))).fill_null(size)
    used = np.flatnonzero(np.bincount(index := index.to_numpy()))
    position = np.zeros(size + 1, dtype=np.min_scalar_type(-len(used) - 1))
    position[used] = np.arange(len(used))
    values = column.dictionary.take(pa.array(used, mask=used == size)).to_pylist()
    return Levels([plain(value) for value in values], position.take(index))


def _decoded(column: Column) -> Column:
    if pa.types.is_dictionary(column.type):
        return column.cast(column.type.value_type)
    return column.cast(pa.string()) if pa.types.is_null(column.type) else column


def is_numeric(column: Column) -> bool:
    return pa.types.is_integer(column.type) or pa.types.is_floating(column.type)


def as_text(column: Column) -> Column:
    """Trimmed text with no nulls. A whole number has no decimals or exponent, however it was stored."""
    column = _decoded(column)
    if pa.types.is_floating(column.type):
        try:
            column = column.cast(pa.int64())
        except pa.ArrowInvalid:
            found = levels(column)
            return pa.array(found.values, pa.string()).take(found.index)
    return pc.utf8_trim(column.cast(pa.string()).fill_null(""), ' \t\xa0\u200b\ufeff\x1a"')


def is_blank(text: Column) -> Array:
    return flags(pc.is_in(pc.utf8_lower(text), pa.array(sorted(BLANKS))))


def flags(booleans: Column) -> Array:
    return booleans.fill_null(False).to_numpy(zero_copy_only=False)


def stacked(parts: Sequence[Column]) -> pa.ChunkedArray:
    """One column from several, as text if their types differ."""
    kinds = {part.type for part in parts if not pa.types.is_null(part.type)}
    if len(kinds) == 1:
        kind = kinds.pop()
        parts = [part if part.type == kind else pa.nulls(len(part), kind) for part in parts]
    elif kinds:
        parts = [as_text(part) for part in parts]
    chunks = [part.chunks if isinstance(part, pa.ChunkedArray) else [part] for part in parts]
    return pa.chunked_array([chunk for group in chunks for chunk in group], parts[0].type)


def from_values(values: Any) -> pa.Array:
    """A column from a sequence that may mix numbers and text, as a spreadsheet's does."""
    with suppress(pa.ArrowException, OverflowError, TypeError):
        column = pa.array(values, from_pandas=True)
        kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        if not isinstance(kind, pa.BaseExtensionType):  # The intervals of pandas.cut are taken as text.
            return column
    index, distinct = pd.factorize(np.asarray(values, dtype=object))
    return pa.array([plain(value) for value in distinct] + [""]).take(index % (len(distinct) + 1))
