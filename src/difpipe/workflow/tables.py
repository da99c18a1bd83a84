"""Keep a stage's result as Parquet tables with named, typed columns: `x.parquet`, and any others in `x/`.

A result is a table, or a dataclass of tables, arrays, scalars and further dataclasses. Nothing is declared:

- The first table, or the person-level columns of `layouts`, is `x.parquet`. Other tables go by field name.
- A sequence of dataclasses is a table with a row for each, and other fields are the one row of `fields`.
  An array is a list there, or a list of lists. A large one is a table of its own, with a row for each value.
- The metadata of `x.parquet` says how the parts fit together, and holds what is neither table nor array.
"""

import dataclasses
import importlib
import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from difpipe.core.arrays import Array
from difpipe.workflow.layouts import MAIN, Placement, placements

STRUCTURE = "difpipe"
FIELDS = "fields"
GROUP_CELLS, LEAST_GROUP_ROWS = 1 << 22, 1 << 13  # Row groups, so that no large array is ever held twice.
MOST_GROUP_ROWS = 1 << 19
LARGEST_LIST = 1 << 18  # Parquet takes four times an array's memory to write it as one list.
SCALAR = bool | int | float | str


def save(value: object, path: Path) -> None:
    _Writer(path).write(value)


def load[T](path: Path, kind: type[T]) -> T:
    """Read a result, which must be of the type that the reading stage declares."""
    reader = _Reader(path)
    value = reader.decode(json.loads(reader.metadata[STRUCTURE.encode()]))
    if not isinstance(value, kind):
        raise TypeError(f"{path} holds a {type(value).__name__}, not a {kind.__name__}")
    return value


def _file(path: Path, table: str) -> Path:
    return path.with_suffix("") / f"{table}.parquet" if table else path


def _unused(name: str, used: Any) -> str:
    while name in used:
        name += "_"
    return name


class _Writer:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.placed: dict[int, Placement] = {}
        self.whole: dict[str, pa.Table] = {}
        self.columns: dict[str, dict[str, Array]] = defaultdict(dict)
        self.cells: dict[str, dict[str, dict[int, pa.Array]]] = defaultdict(dict)
        self.n_rows: dict[str, int] = defaultdict(int, {FIELDS: 1})

    def write(self, value: object) -> None:
        structure = {STRUCTURE: json.dumps(self.encode(value, "", (FIELDS, 0, "")))}
        for name, columns in self.cells.items():
            self.whole[name] = pa.table(
                {k: _column(cells, self.n_rows[name]) for k, cells in columns.items()}
            )
        if MAIN not in self.whole | self.columns:
            # The first table of a result, or else its table of fields, takes the result's own name.
            first = next(iter(self.whole), None)
            self.whole[MAIN] = self.whole.pop(first) if first else pa.table({})
            structure["main"] = first or ""
        for name, table in self.whole.items():
            self.write_groups(name, [table], structure)
        for name, arrays in self.columns.items():
            step = max(LEAST_GROUP_ROWS, min(MOST_GROUP_ROWS, GROUP_CELLS // len(arrays)))
            starts = range(0, max(len(next(iter(arrays.values()))), 1), step)
            groups = (pa.table({k: a[start : start + step] for k, a in arrays.items()}) for start in starts)
            self.write_groups(name, groups, structure)

    def write_groups(self, name: str, groups: Any, structure: dict[str, str]) -> None:
        path, groups = _file(self.path, name), iter(groups)
        path.parent.mkdir(parents=True, exist_ok=True)
        first = next(groups)
        # Parquet would otherwise widen each score to four bytes, or look each one up in a dictionary.
        packed = {
            field.name: "DELTA_BINARY_PACKED" for field in first.schema if pa.types.is_integer(field.type)
        }
        coded = [field.name for field in first.schema if pa.types.is_dictionary(field.type)]
        options = {"use_dictionary": coded, "write_statistics": False, "write_page_checksum": True}
        with pq.ParquetWriter(
            path, first.schema, compression="none", column_encoding=packed, **options
        ) as file:
            file.write_table(first)
            for group in groups:
                file.write_table(group)
            if name == MAIN:
                file.add_key_value_metadata(structure)

    def encode(self, value: Any, name: str, cell: tuple[str, int, str] | None) -> Any:
        """`name` is the path of fields to the value, and `cell` its table, row and column if it has one."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, pd.DataFrame | pa.Table):
            return self.encode_table(value, name)
        if isinstance(value, np.ndarray):
            return self.encode_array(value, cell or (FIELDS, 0, name))
        if dataclasses.is_dataclass(value):
            return self.encode_fields(value, name, cell or (FIELDS, 0, name))
        if isinstance(value, tuple | list) and value and all(map(dataclasses.is_dataclass, value)):
            table = name or "rows"
            first, self.n_rows[table] = self.n_rows[table], self.n_rows[table] + len(value)
            members = [self.encode(member, name, (table, row, "")) for row, member in enumerate(value, first)]
            return {type(value).__name__: members}
        if cell and (isinstance(value, SCALAR) or _is_names(value)):
            self.put(cell, pa.array([value]))  # For the reader of the table. The structure has it too.
        if value is None or isinstance(value, SCALAR):
            return value
        if isinstance(value, tuple | list):
            members = [self.encode(member, f"{name}.{k}", None) for k, member in enumerate(value)]
            return {"tuple" if isinstance(value, tuple) else "list": members}
        if isinstance(value, dict):
            pairs = [
                [self.encode(k, name, None), self.encode(v, f"{name}.{k}", None)] for k, v in value.items()
            ]
            return {"dict": pairs}
        raise TypeError(f"Cannot store the {type(value).__name__} at '{name}'")

    def encode_fields(self, value: Any, name: str, cell: tuple[str, int, str]) -> Any:
        self.placed |= {id(place.array): place for place in placements(value) if place.array is not None}
        table, row, column = cell
        fields = {
            field.name: self.encode(
                getattr(value, field.name),
                f"{name}.{field.name}".lstrip("."),
                (table, row, f"{column}.{field.name}".lstrip(".")),
            )
            for field in dataclasses.fields(value)
            if field.init
        }
        return {"class": f"{type(value).__module__}:{type(value).__name__}", "fields": fields}

    def encode_table(self, value: Any, name: str) -> Any:
        pandas = isinstance(value, pd.DataFrame)
        if not value.shape[1]:
            return {"no_columns": len(value), "pandas": pandas}  # Parquet would forget the number of rows.
        name = _unused(
            re.sub(r"[^\w.-]", "_", name.lstrip("."))[:100] or "table", [*self.whole, *self.n_rows]
        )
        self.whole[name] = pa.Table.from_pandas(value, nthreads=1) if pandas else value
        return {"table": name, "pandas": pandas}

    def encode_array(self, array: Array, cell: tuple[str, int, str]) -> Any:
        # The order in memory is kept, so that sums round as they do without the store.
        form = {"dtype": array.dtype.str, "shape": array.shape, "order": "F" if array.flags.fnc else "C"}
        place = self.placed.get(id(array))
        if place is None and array.size > LARGEST_LIST:
            name = _unused(re.sub(r"[^\w.-]", "_", "{}.{}.{}".format(*cell))[:100], self.columns)
            self.columns[name]["value"] = array.ravel("A")
            return form | {"flat": name}
        if place is None or not array.size:
            lists = pa.array(array.ravel())
            for axis in reversed(range(array.ndim)):
                count = int(np.prod(array.shape[:axis]))
                lists = pa.ListArray.from_arrays(np.arange(count + 1) * array.shape[axis], lists)
            return form | {"cell": [cell[0], cell[1], self.put(cell, lists)]}
        table, names = self.columns[place.table], []
        by_column = array if place.transposed else array.reshape(len(array), -1).T
        for name, column in zip(place.columns, by_column, strict=True):
            names.append(_unused(name, table))
            table[names[-1]] = column
        return form | {"columns": names, "of": place.table, "transposed": place.transposed}

    def put(self, cell: tuple[str, int, str], value: pa.Array) -> str:
        """Return the column, which is a new one if the field has had another type in an earlier row."""
        table, row, name = cell
        columns, name = self.cells[table], name or "value"
        while name in columns and (
            row in columns[name] or next(iter(columns[name].values())).type != value.type
        ):
            name += "_"
        columns.setdefault(name, {})[row] = value
        return name


def _is_names(value: Any) -> bool:
    return isinstance(value, tuple | list) and bool(value) and all(isinstance(name, str) for name in value)


def _column(cells: dict[int, pa.Array], n_rows: int) -> pa.ChunkedArray:
    kind = next(iter(cells.values())).type
    return pa.chunked_array([cells[row] if row in cells else pa.nulls(1, kind) for row in range(n_rows)])


class _Reader:
    def __init__(self, path: Path) -> None:
        self.path, self.metadata = path, pq.read_metadata(path).metadata
        self.of_cells: dict[str, pa.Table] = {}

    def open(self, table: str) -> pq.ParquetFile:
        is_main = self.metadata.get(b"main") == table.encode()
        path = _file(self.path, MAIN if is_main else table)
        return pq.ParquetFile(path, page_checksum_verification=True, pre_buffer=False)

    def read(self, table: str) -> pa.Table:
        with self.open(table) as file:
            return file.read(use_threads=False)

    def decode(self, node: Any) -> Any:
        match node:
            case {"no_columns": n, "pandas": pandas}:
                return pd.DataFrame(index=range(n)) if pandas else pa.table({"": pa.nulls(n)}).select([])
            case {"table": name, "pandas": pandas}:
                return self.read(name).to_pandas(use_threads=False) if pandas else self.read(name)
            case {"cell": [table, row, column], "dtype": dtype, "shape": shape, "order": order}:
                if table not in self.of_cells:
                    self.of_cells[table] = self.read(table)
                values = self.of_cells[table][column].slice(row, 1).combine_chunks()
                for _ in shape:
                    values = values.flatten()
                return np.array(values.to_numpy(zero_copy_only=False).reshape(shape), dtype, order=order)
            case {"columns": names, "of": table, "dtype": dtype, "shape": shape, "order": order}:
                array = np.empty(shape, dtype, order)
                self.fill(array.T if node["transposed"] else array.reshape(len(array), -1), table, names)
                return array
            case {"flat": table, "dtype": dtype, "shape": shape, "order": order}:
                array = np.empty(shape, dtype, order)
                self.fill(array.ravel("A")[:, None], table, ["value"])
                return array
            case {"tuple": members}:
                return tuple(map(self.decode, members))
            case {"list": members}:
                return list(map(self.decode, members))
            case {"dict": pairs}:
                return {self.decode(key): self.decode(value) for key, value in pairs}
            case {"class": str(name), "fields": fields} if name.startswith("difpipe."):
                module, _, kind = name.partition(":")
                values = {field: self.decode(value) for field, value in fields.items()}
                return getattr(importlib.import_module(module), kind)(**values)
        return node

    def fill(self, array: Array, table: str, names: list[str]) -> None:
        """`array` is (rows, names)."""
        with self.open(table) as file:
            start = 0
            for number in range(file.num_row_groups):
                group = file.read_row_group(number, names, use_threads=False)
                columns = [group[name].to_numpy() for name in names]
                array[start : start + len(group)].T[:] = columns if names[1:] else columns[0]
                start += len(group)
