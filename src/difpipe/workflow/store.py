"""Keep a stage's result, a frozen dataclass of tables, arrays and scalars, as a folder of Parquet files.

Each table is a file named after its field. All arrays share `arrays.parquet`, as bytes, because Parquet
would widen each int8 score to four bytes. The index, written last, holds the types, shapes and scalars.
"""

import dataclasses
import importlib
import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from difpipe.core.arrays import Array
from difpipe.workflow.files import atomic, write_json
from difpipe.workflow.jobs import INDEX

T = TypeVar("T")
ARRAYS = "arrays.parquet"
ARRAY_SCHEMA = pa.schema([("bytes", pa.binary())])
CHUNK_BYTES = 1 << 22
_read_ahead: dict[Path, Any] = {}


def save(value: object, folder: Path, beside: Sequence[str] = ()) -> None:
    """`beside` names other files in the folder, without which the result is not whole."""
    writer = _Writer(folder)
    tree = writer.encode(value, "")
    writer.write_arrays()
    sizes = {name: (folder / name).stat().st_size for name in [*writer.files, *beside]}
    write_json(folder / INDEX, {"files": sizes, "value": tree})


def load(folder: Path, kind: type[T]) -> T:
    """Read a result, which must be of the type that the reading stage declares."""
    value = _read_ahead.pop(folder) if folder in _read_ahead else _read(folder)
    if not isinstance(value, kind):
        raise TypeError(f"{folder} holds a {type(value).__name__}, not a {kind.__name__}")
    return value


def read_ahead(folder: Path) -> None:
    """Have a result ready for the next `load`. A folder's name fixes its content, so it cannot go stale."""
    _read_ahead[folder] = _read(folder)


def _read(folder: Path) -> Any:
    return _Reader(folder).decode(json.loads((folder / INDEX).read_bytes())["value"])


class _Writer:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files: list[str] = []
        self.chunks: list[Array] = []

    def encode(self, value: Any, name: str) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, pd.DataFrame | pa.Table) and not value.shape[1]:
            # Parquet forgets the number of rows of a table without columns.
            return {"rows": len(value), "pandas": isinstance(value, pd.DataFrame)}
        if isinstance(value, pd.DataFrame):
            return {"frame": self.write_table(pa.Table.from_pandas(value, nthreads=1), name)}
        if isinstance(value, pa.Table):
            return {"table": self.write_table(value, name)}
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            row = len(self.chunks)
            self.chunks += _chunks(value)
            # The order in memory is kept, so that sums round as they do without the store.
            order = "F" if np.isfortran(value) else "C"
            return {"first_row": row, "dtype": value.dtype.str, "shape": value.shape, "order": order}
        if isinstance(value, bytes):
            return {"bytes": self.encode(np.frombuffer(value, np.uint8), name)}
        if isinstance(value, tuple | list):
            members = [self.encode(member, f"{name}.{k}") for k, member in enumerate(value)]
            return {"tuple": members} if isinstance(value, tuple) else {"list": members}
        if isinstance(value, dict):
            return {"dict": self.encode(list(value.items()), name)}
        if dataclasses.is_dataclass(value):
            names = [field.name for field in dataclasses.fields(value) if field.init]
            fields = {field: self.encode(getattr(value, field), f"{name}.{field}") for field in names}
            return {"class": f"{type(value).__module__}:{type(value).__name__}", "fields": fields}
        raise TypeError(f"Cannot store the {type(value).__name__} at '{name}'")

    def write_table(self, table: pa.Table, name: str) -> str:
        file = f"{name.lstrip('.') or 'table'}.parquet"
        with atomic(self.folder / file) as partial:
            pq.write_table(table, partial, write_statistics=False, write_page_checksum=True)
        self.files.append(file)
        return file

    def write_arrays(self) -> None:
        if not self.chunks:
            return
        options = {"use_dictionary": False, "write_statistics": False, "write_page_checksum": True}
        with (
            atomic(self.folder / ARRAYS) as partial,
            pq.ParquetWriter(partial, ARRAY_SCHEMA, compression="none", **options) as file,
        ):
            for chunk in self.chunks:
                file.write_table(pa.table([[chunk.tobytes()]], schema=ARRAY_SCHEMA))
        self.files.append(ARRAYS)


class _Reader:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def decode(self, node: Any) -> Any:
        match node:
            case {"rows": rows, "pandas": pandas}:
                return (
                    pd.DataFrame(index=range(rows)) if pandas else pa.table({"": pa.nulls(rows)}).select([])
                )
            case {"frame": file}:
                return self.open(file).read(use_threads=False).to_pandas(use_threads=False)
            case {"table": file}:
                return self.open(file).read(use_threads=False)
            case {"first_row": row, "dtype": dtype, "shape": shape, "order": order}:
                return self.fill(np.empty(shape, dtype, order), row)
            case {"bytes": array}:
                return self.decode(array).tobytes()
            case {"tuple": members}:
                return tuple(map(self.decode, members))
            case {"list": members}:
                return list(map(self.decode, members))
            case {"dict": pairs}:
                return dict(self.decode(pairs))
            case {"class": str(name), "fields": fields} if name.startswith("difpipe."):
                module, _, kind = name.partition(":")
                values = {field: self.decode(value) for field, value in fields.items()}
                return getattr(importlib.import_module(module), kind)(**values)
        return node

    def open(self, name: str) -> pq.ParquetFile:
        return pq.ParquetFile(self.folder / name, page_checksum_verification=True)

    @cached_property
    def arrays(self) -> pq.ParquetFile:
        return self.open(ARRAYS)

    def fill(self, array: Array, first_row: int) -> Array:
        for row, chunk in enumerate(_chunks(array), first_row):
            stored = self.arrays.read_row_group(row, use_threads=False)["bytes"][0]
            chunk[:] = np.frombuffer(stored.as_buffer(), np.uint8)
        return array


def _chunks(array: Array) -> list[Array]:
    """An array's bytes in pieces, each a row group, so that no large array is ever held twice."""
    data = array.ravel("A").view(np.uint8)
    return [data[start : start + CHUNK_BYTES] for start in range(0, len(data), CHUNK_BYTES)]
