"""What a file's columns hold, as far as drafting a config needs to know."""

from collections import Counter
from dataclasses import dataclass, field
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
LINE = {"line": "1-20000"}


@dataclass(frozen=True)
class Profile:
    """`counts` has the filled values of each column that has few. `head` is the file's first chunk."""

    file: str
    head: pa.Table
    codebook: Codebook
    counts: dict[str, Counter[str]]
    fixed_width: dict[str, str] = field(default_factory=dict)

    @property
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

    def ids(self, names: list[str]) -> pa.ChunkedArray:
        return joined_ids([self.head[find(name, self.names)] for name in names])

    def distinct_share(self, names: list[str]) -> float:
        return float(pc.count_distinct(self.ids(names)).as_py() / self.head.num_rows)

    def has(self, names: list[str]) -> bool:
        return all(find(name, self.names) for name in names)


def profile(file: str, folder: Path, spans: dict[str, str] | None = None) -> Profile:
    table = open_table(Source(file, folder, FileOptions(fixed_width=spans)))
    if len(table.names) == 1 and not spans:
        return profile(file, folder, _spans(file, folder))
    counts: dict[str, Counter[str]] = {name: Counter() for name in table.names}
    head = None
    for chunk, _ in numbered_chunks(table, file, "rows"):
        if head is None:
            head = chunk.filter(filled_rows(chunk, np.zeros(chunk.num_rows, dtype=bool)))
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
    return Profile(file, head, table.codebook, counts, spans or {})


def _spans(file: str, folder: Path) -> dict[str, str]:
    """Take the runs of characters between all-blank places as columns, and the longest as the responses."""
    first = next(open_table(Source(file, folder, FileOptions(fixed_width=LINE))).chunks)["line"]
    lines = [line for line in first[:2000].to_pylist() if line.strip()]
    used = np.zeros(max(map(len, lines)) + 2, dtype=np.int8)
    for line in lines:
        used[1 : len(line) + 1] |= np.array([not mark.isspace() for mark in line])
    runs = np.flatnonzero(np.diff(used)).reshape(-1, 2)
    longest = int(np.diff(runs).argmax())
    names = [
        "responses" if at == longest else "id" if at == 0 else f"column_{at + 1}" for at in range(len(runs))
    ]
    return {name: f"{start + 1}-{stop}" for name, (start, stop) in zip(names, runs, strict=True)}


def string_marks(profile: Profile) -> Counter[str]:
    """How often each character occurs in a fixed-width file's response string."""
    return Counter("".join(as_text(profile.head["responses"][:5000]).to_pylist()).replace(" ", ""))
