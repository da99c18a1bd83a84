"""Check that ids tell people apart, and find each person's background row."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.core.privacy import people_count
from difpipe.core.tables import Note
from difpipe.inputs.people.roster import FileStack
from difpipe.inputs.read.columns import Column, as_text
from difpipe.inputs.read.ingested import Ingested
from difpipe.inputs.read.records import ID_JOINT, joined_ids
from difpipe.inputs.text import quoted, suggestion

SESSIONS = (
    "If people sat several sessions, merge those files by id into one, wide or long, or analyse each "
    "session as its own entry under 'tests'."
)
_NOT_PEOPLE = [spell(name) for name in ("key", "answer key") for spell in (str, str.upper, str.title)]
LONGEST_NUMBER = 18  # Digits that fit in 64 bits.


def checked_ids(stack: FileStack, names: Sequence[str], setting: str) -> Column:
    parts = []
    for name in names:
        if None in (spelled := stack.spelled(name)):
            file = stack.files[spelled.index(None)]
            raise InputError(
                f"{file.file}: it has no id column '{name}'. Check {setting}. "
                + suggestion(name, file.columns.column_names)
            )
        parts.append(as_text(stack.column(name)))
        if (row := pc.index(parts[-1], "").as_py()) >= 0:
            raise InputError(f"{stack.where(row, name)}: the id is empty. Fill it in, or remove the row.")
        if (row := pc.index(pc.is_in(parts[-1], pa.array(_NOT_PEOPLE)), True).as_py()) >= 0:
            raise InputError(
                f"{stack.where(row, name)}: this row is the key, and would count as a person. Remove it, "
                "and give the keys in responses.keys or the item table."
            )
    ids = joined_ids(parts)
    if repeats := _repeats(ids):
        first, second, count = repeats
        one, other = stack.locate(first)[0], stack.locate(second)[0]
        remedy = "Remove the copies." if set(one.items) == set(other.items) else SESSIONS
        raise InputError(
            f"{stack.where(second)}: id '{ids[second]}' is also in {stack.where(first)}, and {count:,} "
            f"row(s) in all repeat an id. {remedy} If they are other people, add the "
            f"column that tells them apart to {setting}."
        )
    return ids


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


def _are_distinct_numbers(ids: Column) -> bool:
    """Ids that differ as numbers differ as text, and numbers are far quicker to compare."""
    if not pc.all(pc.ascii_is_decimal(ids)).as_py() or pc.max(pc.binary_length(ids)).as_py() > LONGEST_NUMBER:
        return False
    return bool(np.diff(np.sort(ids.cast(pa.int64()).to_numpy())).all())


def _repeats(ids: Column) -> tuple[int, int, int] | None:
    """The two rows of the first id to repeat, and the number of rows that repeat one."""
    if _are_distinct_numbers(ids):
        return None
    count = len(ids) - pc.count_distinct(ids).as_py()
    if not count:
        return None
    first = pc.index_in(ids, ids).to_numpy()
    second = int((first != np.arange(len(first))).argmax())
    return int(first[second]), second, count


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
    named = (
        f"No background row for {len(lacking):,} of {len(rows):,} people: id "
        f"{quoted(ids.take(lacking[:50]), 50)}{' and more' if len(lacking) > 50 else ''}. The "
        f"first is in {stack.where(lacking[0])}."
    )
    return [Note("no_background", shared, warning=True)], [Note("no_background", named, warning=True)]
