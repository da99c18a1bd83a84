"""What is known of each person besides their responses: the files' other columns, and the background."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.core.tables import listed
from difpipe.inputs.checks.stray_codes import stray_codes
from difpipe.inputs.formats.table import Codebook
from difpipe.inputs.read.columns import Column, as_text, flags, is_blank, levels, stacked
from difpipe.inputs.read.ingested import Ingested
from difpipe.inputs.read.numerals import Unreadable, numbers
from difpipe.inputs.scoring.labels import means_unknown
from difpipe.inputs.text import BLANKS, canonical, find, number, plain, suggestion


@dataclass(frozen=True)
class FileStack:
    """Files whose rows follow one another. `decimal` is their decimal mark, if the config gives it.

    Where a person may have several rows, `owner` has the person of each, numbered in order of appearance.
    """

    files: list[Ingested]
    decimal: str | None = None
    owner: Array | None = None
    later_wins: bool = False

    def __len__(self) -> int:
        return sum(len(file.rows) for file in self.files)

    @cached_property
    def n_people(self) -> int:
        return len(self) if self.owner is None else int(self.owner.max()) + 1

    @cached_property
    def _last_rows(self) -> dict[tuple[bool, ...], tuple[Array, Array, Array]]:
        return {}

    def last_rows(self, name: str) -> tuple[Array, Array, Array]:
        """Each person's last row that has a column, if any does; the earlier such rows; and their last."""
        assert self.owner is not None
        having = tuple(own is not None for own in self.spelled(name))
        if having not in self._last_rows:
            has = self.by_row(having)
            last = _highest(np.zeros(self.n_people, dtype=np.int64), self.owner, np.arange(len(has)), has)
            earlier = np.flatnonzero(has & (last[self.owner] != np.arange(len(has))))
            self._last_rows[having] = last, earlier, last[self.owner[earlier]]
        return self._last_rows[having]

    def by_row(self, by_file: Sequence[object]) -> Array:
        return np.repeat(np.array(by_file), [len(file.rows) for file in self.files])

    def by_file(self, by_row: Array) -> list[Array]:
        return np.split(by_row, np.cumsum([len(file.rows) for file in self.files])[:-1])

    def only(self, kept: Array) -> FileStack:
        """The rows of a mask, in the files that keep any."""
        parts = zip(self.files, self.by_file(kept), strict=True)
        return FileStack([file.only(own) for file, own in parts if own.any()], self.decimal)

    def names(self) -> list[str]:
        return list(dict.fromkeys(name for file in self.files for name in file.columns.column_names))

    def spelled(self, name: str) -> list[str | None]:
        """The column's name in each file, where it has one."""
        return [find(name, file.columns.column_names) for file in self.files]

    def column(self, name: str) -> Column:
        """Empty in the files that lack it."""
        parts = [
            file.columns[own] if own else pa.nulls(len(file.rows))
            for file, own in zip(self.files, self.spelled(name), strict=True)
        ]
        return stacked(parts)

    def field(self, name: str) -> Field:
        """A column with an entry per row, and what the files say of its values."""
        labels: dict[str, str] = {}
        missing = []
        for file, own in zip(self.files, self.spelled(name), strict=True):
            for value, label in file.codebook.labels.get(own or "", {}).items():
                if canonical(labels.setdefault(value, label)) != canonical(label):
                    raise InputError(
                        f"{file.file}, column '{name}': {value} is labelled '{label}' here and "
                        f"'{labels[value]}' in an earlier file. Code the column in the same way in all files."
                    )
            missing += file.codebook.missing.get(own or "", [])
        return Field(name, self.column(name), Codebook({}, {name: labels}, {name: missing}), self)

    def without(self, name: str) -> Ingested | None:
        """A file that lacks a column, and has nobody with a row in a file that has it."""
        spelled = self.spelled(name)
        lacking = [at for at, own in enumerate(spelled) if own is None]
        if lacking and self.owner is not None:
            described = self.by_row([own is not None for own in spelled])[self.last_rows(name)[0]]
            people = self.by_file(self.owner)
            lacking = [at for at in lacking if not described[people[at]].any()]
        return self.files[lacking[0]] if lacking else None

    def locate(self, row: int) -> tuple[Ingested, int]:
        """A row's file, and its position there."""
        starts = np.cumsum([0, *(len(file.rows) for file in self.files)])
        position = int(np.searchsorted(starts, row, side="right")) - 1
        return self.files[position], row - starts[position]

    def where(self, row: int, column: str = "") -> str:
        file, position = self.locate(row)
        return file.where(position, column)


@dataclass(frozen=True)
class Field:
    """A column with an entry per person. `rows` is each person's row of `stack`, or None for the same."""

    name: str
    values: Column
    codebook: Codebook
    stack: FileStack
    rows: Array | None = None

    def where(self, person: int) -> str:
        row = person if self.rows is None else int(self.rows[person])
        return self.stack.where(row, self.name) if row >= 0 else f"Column '{self.name}'"

    def files(self) -> Array:
        """The position of each person's file in the stack, or -1."""
        if self.rows is None:
            return self.stack.by_row(range(len(self.stack.files)))
        return np.append(self.stack.by_row(range(len(self.stack.files))), -1)[self.rows]

    def taken(self, entries: Array) -> Field:
        """The field at some of its entries. -1 is for someone who has none."""
        rows = entries if self.rows is None else np.append(self.rows, -1)[entries]
        return replace(self, values=self.values.take(pa.array(entries, mask=entries < 0)), rows=rows)

    def label(self, value: str) -> str:
        return self.codebook.label(self.name, value)

    def is_missing(self, value: str) -> bool:
        """Whether the file says that a canonical value stands for no answer."""
        return self.codebook.is_missing(self.name, value) or means_unknown(self.label(value))

    def numbers(self) -> Array:
        """NaN where a cell is empty or missing."""
        try:
            values = numbers(self.values, self.stack.decimal)
        except Unreadable as fault:
            raise InputError(f"{self.where(fault.position)}: {fault}") from None
        codes = [[code, code] for code in self.codebook.labels.get(self.name, {}) if self.is_missing(code)]
        for ends in (*codes, *self.codebook.missing.get(self.name, ())):
            if number(ends[0]) is not None or ends[0] != ends[1]:
                values = np.where((values >= float(ends[0])) & (values <= float(ends[1])), np.nan, values)
        return values

    def scores(self, missing: Sequence[object] | None, remedy: str) -> Array:
        """Numbers to match people on. Unless the `missing` codes are listed, there must seem to be none."""
        values = self.numbers()
        if missing is not None:
            codes = [code for value in missing if (code := number(canonical(value))) is not None]
            return np.where(np.isin(values, codes), np.nan, values)
        if strays := stray_codes(values):
            raise InputError(
                f"{self.where(int((values == strays[0]).argmax()))}: {strays[0]:.12g} lies far from the "
                f"other scores and looks like a missing code. {remedy}"
            )
        return values


@dataclass(frozen=True)
class Roster:
    """`background_rows` is each person's position among the background's people, or -1."""

    own: FileStack
    background: FileStack | None = None
    background_rows: Array | None = None

    def __len__(self) -> int:
        return self.own.n_people

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.own.names(), *(self.background.names() if self.background else [])]))

    def field(self, name: str, setting: str) -> Field:
        """The column that a setting names. Where both files have it, each fills the other's gaps."""
        stacks = [stack for stack in (self.own, self.background) if stack and any(stack.spelled(name))]
        if all(stack.without(name) for stack in stacks):
            raise InputError(
                lacking(name, setting, [stack for stack in (self.own, self.background) if stack])
            )
        fields = [self._field(name, stack) for stack in stacks]
        return fields[0] if len(fields) == 1 else _merged(*fields)

    def _field(self, name: str, stack: FileStack) -> Field:
        field = stack.field(name)
        if stack.owner is not None:
            field = field.taken(_telling_rows(field, stack.owner))
        return (
            field if stack is self.own or self.background_rows is None else field.taken(self.background_rows)
        )


def lacking(name: str, setting: str, stacks: list[FileStack]) -> str:
    """Why the response files and the background do not give a column that a setting names."""
    for file in stacks[0].files:
        if own := find(name, list(file.varying)):
            place = f"{file.file}, row {file.varying[own]}"
            return f"{place}: '{name}' changes within a person, and {setting} needs one value for each."
        if find(name, file.items):
            return f"{setting}: '{name}' also matches responses.items. Narrow that pattern."
    for stack in stacks:
        if any(stack.spelled(name)) and (other := stack.without(name)):
            return (
                f"{other.file}: it has no column '{name}', which {setting} names and other files have. Add "
                "it."
            )
    names = list(dict.fromkeys(name for stack in stacks for name in stack.names()))
    files = listed((file.file for stack in stacks for file in stack.files), 3)
    return f"{setting}: no file has a column '{name}' ({files}). Correct the name. {suggestion(name, names)}"


def _telling_rows(field: Field, owner: Array) -> Array:
    """Each person's last row that gives a value. Unless the later wins, all that give one must agree."""
    last, earlier, their_last = field.stack.last_rows(field.name)
    if not len(earlier):
        return last
    if pa.types.is_floating(field.values.type):
        value = field.numbers()
        says = 2 * ~np.isnan(value)
    else:
        found = levels(field.values)
        forms = [canonical(text) for text in found.values]
        by_level = [bool(form) + (form not in BLANKS and not field.is_missing(form)) for form in forms]
        value, says = found.index, np.array(by_level, dtype=np.int8).take(found.index)
    if not len(others := earlier[value[earlier] != value[their_last]]):
        return last
    rows = _highest(last + (says[last].astype(np.int64) << 40), owner[others], others, says[others])
    if not field.stack.later_wins:
        clashing = others[(value[others] != value[rows[owner[others]]]) & (says[others] == 2)]
        pairs = value[clashing] + 1j * value[rows[owner[clashing]]]
        for row in np.sort(clashing[np.unique(pairs, return_index=True)[1]]).tolist():
            other = int(rows[owner[row]])
            one, two = (plain(field.values[at].as_py()) for at in (row, other))
            if not _same(canonical(one), canonical(two)):
                raise InputError(
                    f"{field.where(row)}: it is '{one}', but '{two}' in {field.stack.where(other)}, which "
                    "has the same id. Correct one, or set responses.repeated_ids to last if the later row "
                    "holds."
                )
    return rows


def _highest(best: Array, people: Array, rows: Array, ranks: Array) -> Array:
    """Each person's last row among those of their highest rank. `best` has rank × 2⁴⁰ + row so far."""
    np.maximum.at(best, people, rows + (ranks.astype(np.int64) << 40))
    return best & (2**40 - 1)


def _merged(own: Field, other: Field) -> Field:
    first, second = as_text(own.values), as_text(other.values)
    book = Codebook(
        labels={own.name: other.codebook.labels[own.name] | own.codebook.labels[own.name]},
        missing={own.name: own.codebook.missing[own.name] + other.codebook.missing[own.name]},
    )
    both = replace(own, values=first, codebook=book)
    use_other = is_blank(first) & flags(pc.not_equal(second, ""))
    differing = np.flatnonzero(flags(pc.not_equal(first, second)) & ~is_blank(first) & ~is_blank(second))
    ours, theirs = levels(first.take(differing)), levels(second.take(differing))
    pairs, examples, pair_of = np.unique(
        ours.index.astype(np.int64) * len(theirs.values) + theirs.index,
        return_index=True,
        return_inverse=True,
    )
    ours_missing = np.zeros(len(pairs), dtype=bool)
    for pair, at in enumerate(examples):
        one, two = ours.values[ours.index[at]], theirs.values[theirs.index[at]]
        ours_missing[pair] = both.is_missing(canonical(one))
        if not (
            ours_missing[pair] or both.is_missing(canonical(two)) or _same(canonical(one), canonical(two))
        ):
            raise InputError(
                f"{own.where(differing[at])}: it is '{one}', but '{two}' in {other.where(differing[at])}. "
                "Correct one of them, or list the column in responses.drop to use the background's."
            )
    use_other[differing[ours_missing[pair_of]]] = True
    return replace(both, values=pc.if_else(use_other, second, first))


def _same(one: str, two: str) -> bool:
    """Two files may round the same weight differently."""
    first, second = number(one), number(two)
    if first is None or second is None or (first.is_integer() and second.is_integer()):
        return one == two
    return abs(first - second) <= 1e-4 * abs(first)
