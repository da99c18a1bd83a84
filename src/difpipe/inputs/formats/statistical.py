"""SPSS, SAS and Stata files, with their value labels and declared missing codes."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from mmap import ACCESS_READ, mmap
from typing import Any

import numpy as np
import pyarrow as pa
import pyreadstat

from difpipe.core.errors import InputError
from difpipe.inputs.formats.table import Codebook, Source, Table
from difpipe.inputs.limits import within
from difpipe.inputs.read.columns import from_values
from difpipe.inputs.text import canonical

# The library finds a later chunk by reading past the earlier ones, so chunks are few and large.
CHUNK_CELLS = 30_000_000
_WIDTH = "0123456789."
_RECORDS_HEADER, _CARD = b"HEADER RECORD*******OBS", 80
_TAGS = np.frombuffer(b"_ABCDEFGHIJKLMNOPQRSTUVWXYZ", np.uint8)

_READERS: dict[str, Callable[..., Any]] = {
    ".sav": partial(pyreadstat.read_sav, user_missing=True),
    ".zsav": partial(pyreadstat.read_sav, user_missing=True),
    ".dta": partial(pyreadstat.read_dta, user_missing=True),
    ".sas7bdat": partial(pyreadstat.read_sas7bdat, user_missing=True),
    ".xpt": pyreadstat.read_xport,
}


def read(source: Source) -> Table:
    _, about = _load(source, metadataonly=True)
    width = len(about.column_names)
    within("columns", width, source.file)
    within("person-by-item cells", (about.number_rows or 0) * width, source.file)
    codebook = Codebook(
        descriptions={name: label for name, label in about.column_names_to_labels.items() if label},
        labels=_value_labels(source, about),
        missing={
            name: [[canonical(ends["lo"]), canonical(ends["hi"])] for ends in ranges]
            for name, ranges in about.missing_ranges.items()
        },
    )
    return Table(about.column_names, _chunks(source, CHUNK_CELLS // max(1, width), codebook), 1, codebook)


def _load(source: Source, **options: Any) -> Any:
    reader = partial(_READERS[source.path.suffix.lower()], encoding=source.options.encoding, **options)
    try:
        try:
            return reader(source.path, output_format="dict")
        except OverflowError, ValueError:  # A date outside the years 1 to 9999.
            return reader(source.path, output_format="dict", disable_datetime_conversion=True)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise OSError(str(error)) from None


def _value_labels(source: Source, about: Any) -> dict[str, dict[str, str]]:
    sets, used = about.value_labels, about.variable_to_label
    if catalog := source.options.catalog:
        try:
            sets = pyreadstat.read_sas7bcat(source.folder / catalog, source.options.encoding)[1].value_labels
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
            raise OSError(f"its catalog {catalog}: {error}") from None
        # A column's format may carry a width, as in KEYB12., which the catalog's name for it does not.
        sets = {name.rstrip(_WIDTH): labels for name, labels in sets.items()}
        used = {column: name.rstrip(_WIDTH) for column, name in used.items()}
        if not sets.keys() & used.values():
            raise InputError(
                f"{source.file}: its catalog {catalog} labels none of its columns. Check 'catalog'."
            )
    return {
        name: {
            canonical(value if _is_text(name, about) else _dotted(value)): label.strip()
            for value, label in sets[label_set].items()
        }
        for name, label_set in used.items()
        if label_set in sets
    }


def _chunks(source: Source, size: int, codebook: Codebook) -> Iterator[pa.Table]:
    for offset in count(0, size):
        columns, about = _load(source, row_offset=offset, row_limit=size)
        # SAS and Stata mark missing values with letters, which show only as the rows are read.
        is_transport = source.path.suffix.lower() == ".xpt"
        tagged = _restore_tags(source, about, columns, offset) if is_transport else about.missing_user_values
        for name, tags in tagged.items():
            columns[name] = list(map(_dotted, columns[name]))
            codebook.missing.setdefault(name, []).extend([canonical(_dotted(tag))] * 2 for tag in tags)
        chunk = pa.table({name: from_values(columns.pop(name)) for name in list(columns)})
        if chunk.num_rows:
            yield chunk
        if chunk.num_rows < size:
            return


def _is_text(name: str, about: Any) -> bool:
    return bool(about.readstat_variable_types[name] == "string")


def _dotted(value: Any) -> Any:
    """A letter in a column of numbers, as SAS and Stata show it: .a"""
    return f".{value}" if isinstance(value, str) else value


def _restore_tags(source: Source, about: Any, columns: dict[str, list], offset: int) -> dict[str, set[str]]:
    """Put back a transport file's special missing values, which the library blanks, and say which they are.

    The rows follow the OBS header back to back, and a missing number's first byte is its letter or a dot.
    """
    count = len(next(iter(columns.values()), ()))
    starts = np.cumsum([0, *(about.variable_storage_width[name] for name in columns)])
    with source.path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as content:
        first = content.find(_RECORDS_HEADER) + _CARD + offset * starts[-1]
        rows = np.frombuffer(content[first : first + count * starts[-1]], np.uint8).reshape(-1, starts[-1])
    tagged: dict[str, set[str]] = {}
    for (name, values), start in zip(columns.items(), starts, strict=False):
        for row in () if _is_text(name, about) else np.flatnonzero(np.isin(rows[:, start], _TAGS)).tolist():
            if values[row] is None:
                values[row] = chr(rows[row, start])
                tagged.setdefault(name, set()).add(values[row])
    return tagged
