"""Check that ids tell people apart, and find each person's background row."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.core.privacy import people_count
from difpipe.core.tables import Note
from difpipe.inputs.people.roster import FileStack
from difpipe.inputs.read.columns import Column, as_text, flags, stacked
from difpipe.inputs.read.ingested import Ingested
from difpipe.inputs.read.records import ID_JOINT, joined_ids
from difpipe.inputs.text import quoted, suggestion

SESSIONS = (
    "If people sat several sessions, list all in responses.files, and set responses.repeated_ids to join."
)
_COPIES = (
    "Remove the copies, leave them out with 'include' or 'exclude', or set responses.repeated_ids to last."
)
_NOT_PEOPLE = [spell(name) for name in ("key", "answer key") for spell in (str, str.upper, str.title)]
LONGEST_NUMBER = 17  # Digits that fit in 64 bits, beside their count.
MOST_ROWS = 6  # Of one person, beyond twice the usual number.
KEY_ROW = (
    "this row is the key, and would count as a person. Remove it or leave it out with 'exclude', and give "
    "the keys in responses.keys or the item table."
)


def id_text(stack: FileStack, names: Sequence[str], setting: str) -> Column:
    for name in names:
        if None in (spelled := stack.spelled(name)):
            file = stack.files[spelled.index(None)]
            raise InputError(
                f"{file.file}: it has no id column '{name}'. Check {setting}. "
                + suggestion(name, file.columns.column_names)
            )
    return joined_ids([stack.column(name) for name in names])


def with_ids(stack: FileStack, names: Sequence[str]) -> FileStack:
    """A background without the rows whose id is empty, as a footnote's is. Nobody can be joined to them."""
    has_id = flags(pc.not_equal(id_text(stack, names, "background.id"), ID_JOINT * (len(names) - 1)))
    return stack.only(has_id) if has_id.any() else stack


def checked_ids(
    stack: FileStack, names: Sequence[str], setting: str, repeated: str
) -> tuple[FileStack, Column]:
    """The stack with the person of each row, where an id may repeat, and each person's id."""
    ids = id_text(stack, names, setting)
    for name in names:
        part = ids if len(names) == 1 else as_text(stack.column(name))
        if (row := pc.index(part, "").as_py()) >= 0:
            raise InputError(
                f"{stack.where(row, name)}: the id is empty. Fill it in, or leave such rows out with "
                f'exclude: {{{name}: [""]}}.'
            )
        if (row := pc.index(pc.is_in(part, pa.array(_NOT_PEOPLE)), True).as_py()) >= 0:
            raise InputError(f"{stack.where(row, name)}: {KEY_ROW}")
    if repeated == "error" and not _repeats(ids):
        return stack, ids
    sizes = [len(file.rows) for file in stack.files]
    owner = person_numbers(ids, sizes if repeated != "error" else [len(ids)])
    first = np.flatnonzero(np.diff(np.maximum.accumulate(owner), prepend=-1))
    if repeated == "error":
        # A long file has an entry for each value of a filtered column that a person has.
        entry = stack.by_row(range(len(sizes))) if stack.files[0].long else np.arange(len(owner))
        if (again := entry != entry[first[owner]]).any():
            row = int(again.argmax())
            one, other = stack.locate(first[owner[row]])[0], stack.locate(row)[0]
            raise InputError(
                f"{stack.where(row)}: id '{ids[row]}' is also in {stack.where(first[owner[row]])}, and "
                f"{again.sum():,} row(s) in all repeat an id. "
                f"{_COPIES if set(one.items) == set(other.items) else SESSIONS} If they are other people, "
                f"add the column that tells them apart to {setting}."
            )
    elif not stack.files[0].long:
        _refuse_placeholders(stack, ids, owner, setting)
    return replace(stack, owner=owner, later_wins=repeated == "last"), ids.take(first)


def _refuse_placeholders(stack: FileStack, ids: Column, owner: Array, setting: str) -> None:
    """NA, 999999 or a spreadsheet's 1.23E+11 would make one person of many."""
    counts = np.bincount(owner)
    most = MOST_ROWS + 2 * np.median(counts)
    for row in np.flatnonzero(counts[owner] > most)[:1].tolist() + _spoiled(ids, counts[owner] > 1):
        raise InputError(
            f"{stack.where(row)}: {counts[owner[row]]:,} rows have the id '{ids[row]}', so it cannot be one "
            f"person's. Correct the ids, leave these rows out with 'exclude', or check {setting}."
        )


def _spoiled(ids: Column, repeated: Array) -> list[int]:
    if pc.all(pc.ascii_is_decimal(ids)).as_py():
        return []
    found = flags(pc.match_substring_regex(ids, r"^(\d([.,]\d+)?[eE]\+\d+|NA|N/A|#N/A|NULL|nan|\.)$"))
    return np.flatnonzero(found & repeated)[:1].tolist()


def person_numbers(ids: Column, sizes: Sequence[int]) -> Array:
    """Number the ids of files with so many rows, in order of appearance.

    A spreadsheet turns 007 into 7, so those are one person, unless some file has both.
    """
    if (numbers := _as_numbers(ids)) is not None:
        lengths = pc.binary_length(ids).to_numpy()
        exact, distinct = _numbered(pa.array(numbers * 32 + lengths))
        is_padded = np.ptp(lengths) and (flags(pc.starts_with(ids, "0")) & (lengths > 1)).any()
        loose = _numbered(pc.divide(distinct, 32))[0] if is_padded else None
    else:
        exact, distinct = _numbered(stacked([ids]).combine_chunks())
        loose = _numbered(_unformatted(distinct))[0] if len(sizes) > 1 else None
    if loose is None or loose.max() + 1 == len(loose):
        return exact
    for own in np.split(exact, np.cumsum(sizes)[:-1]):
        if len(pd.unique(loose[own])) < len(pd.unique(own)):
            return exact
    return loose[exact]


def _numbered(values: pa.Array) -> tuple[Array, pa.Array]:
    encoded = values.dictionary_encode()
    return encoded.indices.to_numpy(), encoded.dictionary


def refuse_key_row(stack: FileStack) -> None:
    """The row of a scanner's key sheet, which comes first, in a file whose ids are not checked."""
    for file in stack.files:
        first = file.columns.slice(0, 1).to_pylist()[0] if file.columns.num_columns else {}
        for name, value in first.items():
            if value in _NOT_PEOPLE and as_text(file.columns[name]).to_pylist().count(value) == 1:
                raise InputError(f"{file.where(0, name)}: {KEY_ROW}")


def refuse_copies(files: Sequence[Ingested]) -> None:
    """Without ids, a file that was saved twice would count its people twice."""
    by_size: dict[int, list[Ingested]] = defaultdict(list)
    for file in files:
        for other in by_size[len(file.rows)]:
            if file.items == other.items and file.columns.equals(other.columns) and _same_tokens(file, other):
                raise InputError(
                    f"{file.file}: it is a copy of {other.file}. Remove one, or narrow responses.files."
                )
        by_size[len(file.rows)].append(file)


def _same_tokens(one: Ingested, other: Ingested) -> bool:
    return all(np.array_equal(a.stored, b.stored) for a, b in zip(one.blocks, other.blocks, strict=False))


def _as_numbers(ids: Column) -> Array | None:
    """Ids that are all digits, as numbers, which are far quicker to compare."""
    if not pc.all(pc.ascii_is_decimal(ids)).as_py() or pc.max(pc.binary_length(ids)).as_py() > LONGEST_NUMBER:
        return None
    return ids.cast(pa.int64()).to_numpy()


def _repeats(ids: Column) -> bool:
    numbers = _as_numbers(ids)
    if numbers is not None and np.diff(np.sort(numbers)).all():
        return False
    return bool(pc.count_distinct(ids).as_py() < len(ids))


def background_rows(ids: Column, background: Column, file: str) -> Array:
    """Each person's row of the background, or -1.

    A spreadsheet turns 007 into 7, so ids that match nothing are compared again without their format,
    provided that they stay distinct.
    """
    rows = _positions(ids, background)
    if (rows < 0).any():
        loose, loose_background = _unformatted(ids), _unformatted(background)
        if not _repeats(loose) and not _repeats(loose_background):
            rows = _positions(loose, loose_background)
    if (rows < 0).mean() > 0.5:
        raise InputError(
            f"{file}: it has no row for {(rows < 0).sum():,} of the {len(rows):,} people. Their "
            f"ids look like {quoted(ids.filter(rows < 0)[:3])}, and its own like {quoted(background[:3])}. "
            "Check that it is this cycle's file, and responses.id."
        )
    return rows


def _positions(ids: Column, among: Column) -> Array:
    return pc.index_in(ids, among).fill_null(-1).to_numpy()


def _unformatted(ids: Column) -> Column:
    plain = pc.replace_substring_regex(pc.utf8_lower(ids), rf"[.,]0+($|{ID_JOINT})", r"\1")
    return pc.replace_substring_regex(plain, rf"(^|{ID_JOINT})'?0*([^ ])", r"\1\2")


def unmatched_notes(ids: Column, rows: Array, stack: FileStack) -> tuple[list[Note], list[Note]]:
    """A note for the results, which counts the people without a background row, and one that names them."""
    lacking = np.flatnonzero(rows < 0)
    if not len(lacking):
        return [], []
    shared = f"{people_count(len(lacking))} have no background row, so its columns are unknown for them."
    first = lacking[0] if stack.owner is None else (stack.owner == lacking[0]).argmax()
    named = (
        f"No background row for {len(lacking):,} of {len(rows):,} people: id "
        f"{quoted(ids.take(lacking[:50]), 50)}{' and more' if len(lacking) > 50 else ''}. The "
        f"first is in {stack.where(first)}."
    )
    return [Note("no_background", shared, warning=True)], [Note("no_background", named, warning=True)]
