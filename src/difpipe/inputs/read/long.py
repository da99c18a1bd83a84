"""Files with one row per person and item."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from difpipe.config.inputs import Reading
from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.core.numbering import renumber
from difpipe.inputs.formats.table import Table
from difpipe.inputs.limits import within
from difpipe.inputs.read.closing_rows import LAST, is_summary_label
from difpipe.inputs.read.columns import Levels, as_text, flags, levels
from difpipe.inputs.read.ingested import EMPTY, Ingested, TokenBlock
from difpipe.inputs.read.records import (
    filled_rows,
    joined_ids,
    numbered_chunks,
    required_column,
    stacked_tables,
)
from difpipe.inputs.read.tokens import BLOCK_CELLS, Vocabulary, booklets_of, split
from difpipe.inputs.text import BLANKS, canonical, find, folded, matching, plain, quoted


@dataclass(frozen=True)
class _Records:
    """One chunk's rows, as positions among the file's people and items, and tokens."""

    person: Array
    item: Array
    token: Array


class _PeopleMet:
    """The people met so far, with the columns that stay the same over each person's rows."""

    def __init__(self, ids: list[str]) -> None:
        self.id_columns = ids
        self.ids = pa.array([], pa.string())
        self.rows: list[Array] = []
        self.tables: list[pa.Table] = []
        self.varying: dict[str, int] = {}

    def enter(self, chunk: pa.Table, rows: Array) -> Array:
        """The position of each row's person."""
        encoded = joined_ids([chunk[name] for name in self.id_columns]).combine_chunks().dictionary_encode()
        local = encoded.indices.to_numpy()
        first = np.empty(len(encoded.dictionary), dtype=np.int64)
        first[local[::-1]] = np.arange(len(local))[::-1]
        # The few ids of a chunk are hashed, and the many known ones looked up among them.
        met = pc.index_in(self.ids, encoded.dictionary).fill_null(-1).to_numpy()
        position = np.full(len(first), -1, dtype=np.int32)
        position[met[met >= 0]] = np.flatnonzero(met >= 0)
        new = position < 0
        position[new] = len(self.ids) + np.arange(new.sum())
        self.ids = pa.concat_arrays([self.ids, encoded.dictionary.filter(new)])
        self.rows.append(rows[first[new]])
        self.tables.append(chunk.take(first[new]))
        person, known = position[local], stacked_tables(self.tables)
        for name in set(chunk.column_names) - {*self.id_columns, *self.varying}:
            if (at := _first_change(chunk[name], known[name].combine_chunks().take(person))) is not None:
                self.varying[name] = int(rows[at])
        return person


def _first_change(column: pa.ChunkedArray, expected: pa.Array) -> int | None:
    """The first cell that disagrees with its person's first row. An empty one says nothing."""
    if column.equals(pa.chunked_array([expected])):
        return None
    given, first = as_text(column), as_text(expected)
    unequal = pc.and_(pc.not_equal(given, first), pc.not_equal(given, ""))
    doubtful = map(int, np.flatnonzero(flags(unequal)))
    return next((at for at in doubtful if canonical(given[at].as_py()) != canonical(first[at].as_py())), None)


def ingest_long(file: str, table: Table, reading: Reading, ids: list[str], booklet: str | None) -> Ingested:
    assert reading.long
    item = required_column(reading.long.item, table, file, "responses.long.item")
    response = required_column(reading.long.response, table, file, "responses.long.response")
    key = reading.key_column and required_column(reading.key_column, table, file, "responses.key_column")
    others = [name for name in table.names if name not in (item, response, key)]
    # Rows of one person that differ in these columns are kept apart, to be filtered and then joined.
    parting = [find(name, others) for name in reading.filtered_on] + [booklet] * (
        reading.repeated_ids != "error"
    )
    vocabulary, roster = Vocabulary(file), _PeopleMet(list(dict.fromkeys([*ids, *filter(None, parting)])))
    keys: dict[int, str] = {}
    # The EMPTY token is for a row that is not there. A row with an empty response is a blank.
    blank = vocabulary.tokens.setdefault(" ", len(vocabulary.tokens))
    names: dict[str, tuple[int, str]] = {}
    records = []
    for chunk, rows in _filled_chunks(file, table, [item, *ids]):
        found = levels(chunk[item])
        spelled = (table.codebook.label(item, canonical(value)) or value for value in found.values)
        positions = [names.setdefault(folded(name), (len(names), name))[0] for name in spelled]
        within("items", len(names), f"{file}, column '{item}'")
        tokens = vocabulary.encode(chunk[response], response)
        tokens[tokens == EMPTY] = blank
        person = roster.enter(chunk.select(others), rows)
        records.append(_Records(person, np.array(positions, dtype=np.int16)[found.index], tokens))
        if key:
            _enter_keys(keys, levels(chunk[key]), records[-1].item, rows, f"{file}, row {{}}, column '{key}'")
        within("people", len(roster.ids), file)
        within("person-by-item cells", len(roster.ids) * len(names), file)
    everything = [name for _, name in names.values()]
    dropped = set(matching(reading.drop, everything))
    items = [name for name in matching(reading.items or ["*"], everything) if name not in dropped]
    if not items:
        raise InputError(
            f"{file}: nothing in column '{item}' matches responses.items ({quoted(reading.items)}). "
            f"It holds {quoted(everything)}."
        )
    if booklet in roster.varying:
        raise InputError(f"{file}, column '{booklet}': it changes within a person. Check responses.booklet.")
    columns = stacked_tables(roster.tables).drop_columns(list(roster.varying))
    wanted = np.array([names[folded(name)][0] for name in items])
    booklets, positions_of = booklets_of(file, columns[booklet] if booklet else None, len(roster.ids))
    blocks: list[TokenBlock] = []
    for first, tokens in _pivoted(file, records, roster.ids, everything, wanted, reading.repeated_ids, blank):
        blocks += split(tokens, first, booklets, positions_of[first : first + tokens.shape[1]])
    return Ingested(
        file,
        np.concatenate(roster.rows),
        columns,
        table.codebook.for_items(response, items),
        tuple(items),
        tuple(vocabulary.tokens),
        tuple(blocks),
        long=True,
        varying=dict(sorted(roster.varying.items())),
        keys={everything[at]: keys[at] for at in wanted if at in keys},
    )


def _enter_keys(keys: dict[int, str], given: Levels, item: Array, rows: Array, where: str) -> None:
    pairs, index = renumber(item.astype(np.int64) * len(given.values) + given.index)
    for at, pair in enumerate(pairs.tolist()):
        position, key = pair // len(given.values), given.values[pair % len(given.values)]
        if canonical(key) not in BLANKS and canonical(keys.setdefault(position, key)) != canonical(key):
            raise InputError(
                f"{where.replace('{}', str(rows[(index == at).argmax()]))}: the key is '{key}', and "
                f"'{keys[position]}' in another row of the item. Give each form's keys in the item table."
            )


def _filled_chunks(file: str, table: Table, required: list[str]) -> Iterator[tuple[pa.Table, Array]]:
    for chunk, rows in numbered_chunks(table, file, "rows"):
        given = {name: flags(pc.not_equal(as_text(chunk[name]), "")) for name in required}
        filled = filled_rows(chunk, given[required[0]])
        incomplete = np.flatnonzero(filled & ~np.all(list(given.values()), axis=0))[:LAST]
        for at, row in zip(incomplete, chunk.take(incomplete).to_pylist(), strict=True):
            filled[at] = not any(is_summary_label(plain(cell)) for cell in row.values())
        for name in required:
            if (lacking := filled & ~given[name]).any():
                raise InputError(
                    f"{file}, row {rows[lacking][0]}, column '{name}': it is empty. "
                    "Every row of a long file needs its person and item."
                )
        if filled.all():
            yield chunk, rows
        elif filled.any():
            yield chunk.filter(filled), rows[filled]


def _pivoted(
    file: str,
    records: list[_Records],
    ids: pa.Array,
    names: list[str],
    wanted: Array,
    repeated: str,
    blank: int,
) -> Iterator[tuple[int, Array]]:
    """The (wanted items, people) tokens of one run of people after another, with where each run starts."""
    row_of = np.full(len(names), -1)
    row_of[wanted] = np.arange(len(wanted))
    kind = np.result_type(*(part.token.dtype for part in records))
    size = BLOCK_CELLS // len(wanted)
    for first in range(0, len(ids), size):
        width = min(size, len(ids) - first)
        tokens = np.zeros(len(wanted) * width, dtype=kind)
        placed = []
        for part in records:
            taken = (part.person >= first) & (part.person < first + width)
            if taken.any():
                taken &= row_of[part.item] >= 0
                cells = (row_of[part.item[taken]] * width + (part.person[taken] - first)).astype(np.int32)
                tokens[cells] = part.token[taken]
                placed.append((cells, part.token[taken]))
        if np.count_nonzero(tokens) < sum(len(cells) for cells, _ in placed):
            cells, given = map(np.concatenate, zip(*placed, strict=True))
            if len(clashes := _settle(tokens, cells, given, repeated, blank)):
                row, person = divmod(clashes[0], width)
                raise InputError(
                    f"{file}: id '{ids[first + person]}' has more than one row for item "
                    f"'{names[wanted[row]]}'. Keep one, set responses.repeated_ids to last, leave the "
                    "others out with 'exclude', or add the column that tells these people apart to "
                    "responses.id."
                )
        yield first, tokens.reshape(len(wanted), width)


def _settle(tokens: Array, cells: Array, given: Array, repeated: str, blank: int) -> Array:
    """Put the last response of each repeated cell into `tokens`, and give the cells that may not repeat."""
    order = np.argsort(cells, kind="stable")
    if repeated != "error":
        order = order[given[order] != blank]
    cells, given = cells[order], given[order]
    is_last = np.append(np.diff(cells) != 0, True)[: len(cells)]
    tokens[cells[is_last]] = given[is_last]
    return cells[{"error": ~is_last, "join": given != tokens[cells], "last": slice(0)}[repeated]]
