"""What a file's columns hold, as far as drafting a config needs to know."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from difpipe.config.inputs import FileOptions
from difpipe.inputs.formats.registry import open_table
from difpipe.inputs.formats.table import Codebook, Source, is_unnamed, no_rows
from difpipe.inputs.read.columns import as_text
from difpipe.inputs.read.records import filled_rows, joined_ids, numbered_chunks
from difpipe.inputs.scoring.labels import means_unknown
from difpipe.inputs.text import BLANKS, bare, canonical, find, plain

MOST_VALUES = 200
SAMPLE_ROWS = 5000


@dataclass(frozen=True)
class Profile:
    """`counts` has the filled values of each column that has few. `head` is the file's first chunk."""

    file: str
    head: pa.Table
    codebook: Codebook
    counts: dict[str, Counter[str]]
    n_rows: int
    fixed_width: dict[str, str] = field(default_factory=dict)

    @cached_property
    def names(self) -> list[str]:
        return [name for name in self.head.column_names if not is_unnamed(name)]

    def named(self, *candidates: str) -> str | None:
        """The first of the candidates that is a column, in any letter case."""
        spelled = {bare(name): name for name in self.names}
        return next((spelled[name] for name in candidates if name in spelled), None)

    def answers(self, name: str) -> Counter[str]:
        """The counts without the values that the file itself marks as missing."""
        book = self.codebook
        return Counter(
            {
                value: count
                for value, count in self.counts.get(name, Counter()).items()
                if not book.is_missing(name, canonical(value))
                and not means_unknown(book.label(name, canonical(value)))
            }
        )

    def labels(self, name: str) -> tuple[str, ...]:
        return tuple(self.codebook.labels.get(name, {}).values())

    def texts(self, name: str, most: int | None = None) -> list[str]:
        """A column's first values, row by row."""
        return list(as_text(self.head[name][:most]).to_pylist())

    def ids(self, names: list[str]) -> pa.ChunkedArray:
        return joined_ids([self.head[find(name, self.names)] for name in names])

    def distinct_share(self, names: list[str]) -> float:
        return float(pc.count_distinct(self.ids(names)).as_py() / self.head.num_rows)

    def has(self, names: list[str]) -> bool:
        return all(find(name, self.names) for name in names)


def read_profile(file: str, folder: Path, spans: dict[str, str] | None = None) -> Profile:
    table = open_table(Source(file, folder, FileOptions(fixed_width=spans)))
    chunks = (chunk for chunk, _ in numbered_chunks(table, file, "rows"))
    return profile_of(file, chunks, table.codebook, spans)


def profile_of(
    file: str, chunks: Iterable[pa.Table], codebook: Codebook, spans: dict[str, str] | None = None
) -> Profile:
    counts: dict[str, Counter[str]] = {}
    head, n_rows = None, 0
    for whole in chunks:
        chunk = whole.filter(filled_rows(whole, np.zeros(whole.num_rows, dtype=bool)))
        n_rows += chunk.num_rows
        if head is None:
            head, counts = chunk, {name: Counter() for name in chunk.column_names}
        for name in list(counts):
            found = [] if chunk[name].null_count == chunk.num_rows else pc.value_counts(chunk[name])
            if len(found) <= MOST_VALUES:
                for entry in found:
                    if canonical(value := plain(entry["values"].as_py())) not in BLANKS:
                        counts[name][value] += entry["counts"].as_py()
            if max(len(found), len(counts[name])) > MOST_VALUES:
                del counts[name]
    if head is None or not head.num_rows:
        raise no_rows(file)
    return Profile(file, head, codebook, counts, n_rows, spans or {})
