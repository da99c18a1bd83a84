"""A result table as Parquet, which keeps every value exactly, and as CSV, which a spreadsheet may open."""

import codecs
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

FORMULA = r"^(\s*[=+\-@]|[\t\r])"
NUMBER = r"^[+\-]\d+(\.\d+)?$"


def write_parquet(table: pd.DataFrame, path: Path) -> pa.Table:
    data = pa.Table.from_pandas(table, preserve_index=False).replace_schema_metadata()
    parquet.write_table(data, path)
    return data


def write_table(table: pd.DataFrame, folder: Path, name: str) -> None:
    data = write_parquet(table, folder / f"{name}.parquet")
    texts = (pa.string(), pa.large_string())
    columns = [_as_text(column) if column.type in texts else column for column in data.columns]
    buffer = pa.BufferOutputStream()
    csv.write_csv(pa.table(columns, names=_as_text(pa.array(data.column_names)).to_pylist()), buffer)
    content = buffer.getvalue().to_pybytes()
    # Without the mark, Excel reads accented labels in the wrong encoding. ASCII needs none.
    (folder / f"{name}.csv").write_bytes(content if content.isascii() else codecs.BOM_UTF8 + content)


def _as_text(texts: pa.Array) -> pa.Array:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""
    formula = pc.and_not(pc.match_substring_regex(texts, FORMULA), pc.match_substring_regex(texts, NUMBER))
    if not pc.any(formula).as_py():
        return texts
    return pc.if_else(formula, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)
