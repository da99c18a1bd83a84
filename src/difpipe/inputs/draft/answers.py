"""One file seen as people by items, whether it is wide, long or has a response string."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from difpipe.core.arrays import Array
from difpipe.inputs.draft import guesses, strings
from difpipe.inputs.draft.bank import ItemBank
from difpipe.inputs.draft.file_names import subject_and_grade
from difpipe.inputs.draft.item_columns import ItemColumns, item_columns
from difpipe.inputs.draft.lines import Line, Setting, question
from difpipe.inputs.draft.profile import SAMPLE_ROWS, Profile, profile_of
from difpipe.inputs.formats.fixed_width import span
from difpipe.inputs.formats.table import Codebook
from difpipe.inputs.read.columns import as_text, levels
from difpipe.inputs.text import canonical, quoted

STEADY_SHARE = 0.95


@dataclass(frozen=True)
class Answers:
    """`people` has a row per person, and `cells` a column per item. In a wide file they are the same.

    `layout` has the lines that say how the file is laid out, and `patterns` stands for all its items
    where they are not columns. `taken` are the columns that the layout uses.
    """

    people: Profile
    cells: Profile
    columns: ItemColumns
    ids: list[str]
    layout: tuple[Line, ...] = ()
    patterns: list[str] | None = None
    taken: frozenset[str] = frozenset()
    bank: ItemBank | None = None

    @property
    def file(self) -> str:
        return self.people.file

    @property
    def items(self) -> list[str]:
        return self.columns.items

    @property
    def is_long(self) -> bool:
        return self.sets("long")

    @property
    def is_string(self) -> bool:
        return self.sets("response_string")

    def sets(self, key: str) -> bool:
        return any(isinstance(line, Setting) and line.key == key for line in self.layout)


def answers_in(profile: Profile, banks: list[ItemBank]) -> Answers:
    """Its item table is the one that names most of its items, or else whose file is named like it."""
    long = guesses.long_columns(profile)
    names = levels(profile.head[long["item"]]).values if long else profile.names
    test = subject_and_grade(profile.file)

    def fit(bank: ItemBank) -> tuple[int, int]:
        alike = (a == b != "" for a, b in zip(test, subject_and_grade(bank.profile.file), strict=True))
        return len(bank.among(names)), sum(alike)

    bank = max(banks, key=fit, default=None)
    return replace(_answers(profile, bank), bank=bank)


def _answers(profile: Profile, bank: ItemBank | None) -> Answers:
    if profile.fixed_width:
        return _fixed_width(profile, bank)
    if long := guesses.long_columns(profile):
        return _long(profile, long)
    columns = item_columns(profile, bank.among(profile.names) if bank else [])
    found = [] if columns.study else strings.string_columns(profile)
    keys = {name: strings.key_column(profile, name) for name in found}
    for name in found:
        if keys[name] or strings.marks_of(profile, name).shape[1] > len(columns.items):
            layout: list[Line] = [Setting("response_string", name)]
            if keys[name]:
                layout.append(Setting("key_column", keys[name]))
            if others := [other for other in found if other != name]:
                layout.append(f"{quoted(others)} may hold responses too. Give each its own entry in `tests`.")
            taken = {*found, *filter(None, keys.values())}
            return _spread(profile, name, layout, taken, bank)
    return Answers(profile, profile, columns, guesses.ids(profile))


def _fixed_width(profile: Profile, bank: ItemBank | None) -> Answers:
    spans = Setting("fixed_width", profile.fixed_width, "guess: from the blank places")
    odd = strings.odd_places(strings.marks_of(profile, strings.STRING))
    start, stop = span(profile.fixed_width[strings.STRING])
    skipped = 0
    if start == 0 or odd[0] or odd[-1]:
        skipped = int(np.flatnonzero(np.r_[True, odd[: len(odd) // 2]]).max())
        packed = {"id": f"{start + 1}-{start + skipped}"} if skipped and "id" not in profile.names else {}
        guess = packed | profile.fixed_width | {strings.STRING: f"{start + skipped + 1}-{stop}"}
        doubt = (
            "no blanks set the responses apart from an id or covariates, so take the places from the layout"
        )
        spans = question("fixed_width", guess, doubt)
    layout: list[Line] = [spans, Setting("response_string", strings.STRING)]
    return _spread(profile, strings.STRING, layout, {strings.STRING}, bank, skipped)


def _spread(
    profile: Profile,
    column: str,
    layout: list[Line],
    taken: set[str],
    bank: ItemBank | None,
    skipped: int = 0,
) -> Answers:
    marks = strings.marks_of(profile, column)[:, skipped:]
    pattern = bank.numbering if bank and bank.numbering else "item*"
    names = [pattern.replace("*", str(place + 1)) for place in range(marks.shape[1])]
    cells = profile_of(profile.file, [pa.table(list(marks.T), names=names)], Codebook())
    patterns = [] if bank and not bank.numbering and "item" in bank.columns.values() else [pattern]
    ids = guesses.ids(profile)
    return Answers(
        profile, cells, ItemColumns({"test": names}), ids, tuple(layout), patterns, frozenset(taken)
    )


def _long(profile: Profile, long: dict[str, str]) -> Answers:
    """A column that changes within a person is about items, and is left out."""
    ids = guesses.ids(profile, long["item"])
    layout: list[Line] = [Setting("long", long)]
    key = profile.named("key", "answerkey", "correctanswer", "correctresponse", "correctoption")
    if key in profile.counts and set(profile.counts[key]) <= set(profile.counts.get(long["response"], ())):
        layout.append(Setting("key_column", key))
    if not ids:
        layout.append(question("id", ["student"], "name the column that tells whose responses the rows are"))
    person = levels(profile.ids(ids)).index if ids else np.arange(profile.head.num_rows)
    first = np.unique(person, return_index=True)[1]
    steady = [
        name
        for name in profile.names
        if name not in long.values() and _is_steady(profile, name, first[person])
    ]
    people = profile_of(
        profile.file, [profile.head.select(steady or profile.names[:1]).take(first)], profile.codebook
    )

    item, response = levels(profile.head[long["item"]]), levels(profile.head[long["response"]])
    names = [profile.codebook.label(long["item"], canonical(name)) or name for name in item.values]
    grid = np.full((len(names), min(len(first), SAMPLE_ROWS)), len(response.values))
    kept = person < SAMPLE_ROWS
    grid[item.index[kept], person[kept]] = response.index[kept]
    values = pa.array([*response.values, ""])
    table = pa.table({name: values.take(row) for name, row in zip(names, grid, strict=True)})
    book = profile.codebook.for_items(long["response"], names)
    columns = ItemColumns({"test": list(filter(None, table.column_names))})
    cells = profile_of(profile.file, [table], book)
    return Answers(people, cells, columns, ids, tuple(layout), ["*"], frozenset(long.values()))


def _is_steady(profile: Profile, name: str, first_row: Array) -> bool:
    """A few cells that disagree are faults for `check` to name, and do not make the column an item's."""
    found = levels(as_text(profile.head[name]))
    is_empty = np.array([value == "" for value in found.values])
    return bool(((found.index == found.index[first_row]) | is_empty[found.index]).mean() > STEADY_SHARE)
