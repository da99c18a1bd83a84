"""A column's distinct values, and which of them a list or a cut in the config names."""

import operator
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from difpipe.config.inputs import Cut
from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.inputs.checks.garbled import refuse_garbled
from difpipe.inputs.checks.stray_codes import stray_codes
from difpipe.inputs.people.roster import Field
from difpipe.inputs.read.columns import levels
from difpipe.inputs.read.numerals import Unreadable, numbers
from difpipe.inputs.text import (
    BLANKS,
    canonical,
    folded,
    label_forms,
    na_is_a_code,
    natural,
    number,
    plain,
    quoted,
    spellings,
)

_COMPARE = {"at_least": operator.ge, "above": operator.gt, "at_most": operator.le, "below": operator.lt}
YES, NO = {"y", "yes", "true", "1"}, {"n", "no", "false", "0"}
_NO_ROW = "\0"


class DistinctValues:
    """A column's distinct values, with the spellings of one value merged. Masks run over these.

    `empty` marks empty cells, and `blank` also the file's missing codes and having no background row.
    """

    def __init__(self, field: Field, setting: str) -> None:
        found = levels(field.values)
        self.field, self.setting, self._found = field, setting, found
        spelled, index = found.values, found.index
        if field.rows is not None and (field.rows < 0).any():
            spelled, index = [*spelled, _NO_ROW], np.where(field.rows < 0, np.int32(len(spelled)), index)
        used = np.bincount(index, minlength=len(spelled))
        forms = label_forms(spelled, self._by_file)
        position: dict[str, int] = {}
        first: list[int] = []
        merged = np.zeros(len(spelled), dtype=np.int32)
        for at in np.flatnonzero(used).tolist():
            merged[at] = position.setdefault(forms[at], len(position))
            first += [at] * (len(position) - len(first))
        self.index = index if len(position) == len(spelled) else merged.take(index)
        self.counts = np.bincount(merged, used, len(position)).astype(np.int64)
        self.absent = np.array([form == _NO_ROW for form in position])
        self.forms = [form.strip(_NO_ROW) for form in position]
        self.texts = [spelled[at].strip(_NO_ROW) for at in first]
        self.labels = [field.label(form) for form in self.forms]
        self.coded_na = np.array([form == "na" for form in self.forms]) & na_is_a_code(found.values)
        self.empty = np.array([form in BLANKS for form in self.forms]) & ~self.coded_na & ~self.absent
        self.blank = self.empty | self.absent
        if any(field.codebook.labels.values()) or any(field.codebook.missing.values()):
            self.blank |= np.array([field.is_missing(form) for form in self.forms])

    def _by_file(self) -> Iterator[list[str]]:
        file_of = self.field.files()
        for file in np.unique(file_of):
            yield [self._found.values[at] for at in np.unique(self._found.index[file_of == file])]

    def respelled(self, fewest: int) -> list[list[str]]:
        """The sets of spellings that count as one value, each given by at least `fewest` people."""
        alike: dict[int, list[str]] = {}
        if len(self._found.values) <= len(self.forms) - self.absent.sum():
            return []
        for at in np.flatnonzero(np.bincount(self._found.index) >= fewest).tolist():
            first = (self._found.index == at).argmax()
            alike.setdefault(self.index[first], []).append(self._found.values[at])
        return [sorted({*texts}) for at, texts in alike.items() if len({*texts}) > 1 and not self.blank[at]]

    def name(self, at: int | np.integer) -> str:
        return self.labels[at] or (self.texts[at] if number(self.forms[at]) is None else self.forms[at])

    def names(self, mask: Array) -> list[str]:
        return [self.name(at) for at in sorted(np.flatnonzero(mask), key=lambda at: natural(self.forms[at]))]

    def found(self) -> str:
        shown = sorted(np.argsort(-self.counts)[:15], key=lambda at: natural(self.forms[at]))
        described = (f"{self.texts[at]}{f' ({self.labels[at]})' if self.labels[at] else ''}" for at in shown)
        more = ", among others" if len(self.forms) > 15 else ""
        return f"Column '{self.field.name}' has {quoted(filter(None, described), 15)}{more}."

    def where(self, at: int | np.integer) -> str:
        return self.field.where(int((self.index == at).argmax()))

    def equal(self, wanted: object) -> Array:
        """The values that a setting names, by value or by label. "" names the empty cells."""
        if not plain(wanted):
            return self.empty
        exact = folded(plain(wanted))
        forms = spellings(wanted) if exact == canonical(wanted) or exact not in self.forms else {exact}
        by_value = np.array([form in forms for form in self.forms])
        if not any(self.labels) or any(self.labels[at] for at in np.flatnonzero(by_value)):
            return by_value
        # One file may have the labels as text where another has numbers that carry them.
        return by_value | np.array([bool(label) and canonical(label) in forms for label in self.labels])

    def any_of(self, wanted: Sequence[object]) -> Array:
        return np.any([np.zeros(len(self.forms), dtype=bool), *map(self.equal, wanted)], axis=0)

    def within(self, cut: Cut, order: Sequence[object], known: Array, remedy: str) -> Array:
        """The `known` values inside a cut. `remedy` says what to do about values that are no numbers."""
        positions = self._positions(order, known, remedy)
        inside = known.copy()
        for kind, bound in cut.bounds().items():
            place = self._bound(bound, order)
            # Stata and Parquet may hold 5.9 in single precision, which reads as 5.9000001.
            inside &= _COMPARE[kind](np.where(positions == float(np.float32(place)), place, positions), place)
        return inside

    def meeting(self, condition: Cut | Sequence[object], known: Array | None = None) -> Array:
        """The values that meet a condition of a filter or a level."""
        if isinstance(condition, Cut):
            remedy = f"A cut needs numbers, so list the values in {self.setting}."
            return self.within(condition, [], ~self.blank if known is None else known, remedy)
        self.refuse_garbled(condition)
        met = self.any_of(condition)
        for words in (YES, NO):
            others = np.array([form in words for form in self.forms]) & ~met
            if others.any() and words & set(map(canonical, condition)) and not self._are_codes(words):
                raise InputError(
                    f"{self.where(others.argmax())}: it is '{self.texts[others.argmax()]}', and "
                    f"{self.setting} lists {quoted(map(plain, condition))}. If they mean the same, list "
                    "both."
                )
        return met

    def _are_codes(self, words: set[str]) -> bool:
        """Among 0, 1, 2 and N, an N is no other spelling of 0."""
        answers = {form for form, blank in zip(self.forms, self.blank, strict=True) if not blank}
        return any(form.isdigit() for form in answers - YES - NO) and bool(answers & words)

    def refuse_garbled(self, written: Sequence[object]) -> None:
        spelled = [*self.texts, *self.labels]
        refuse_garbled(
            spelled, [*map(plain, written), *spelled], f"{self.setting}, column '{self.field.name}'"
        )

    def refuse_missing_codes(self, known: Array, swept: Array, setting: str) -> None:
        """A cut, or 'everyone else', would take a 9 or a 999 into a group without a word."""
        amounts = np.array([number(form) for form in self.forms], dtype=float)
        for code in stray_codes(amounts[known]):
            at = int((amounts == code).argmax())
            if swept[at] and not self.labels[at]:
                raise InputError(
                    f"{self.where(at)}: {self.forms[at]} lies far from the other values and looks like a "
                    f"missing code. List such codes in {setting}.unknown, or set that to [] if they are real "
                    "values."
                )
        if (doubtful := self.coded_na & swept).any():
            raise InputError(
                f"{self.where(doubtful.argmax())}: NA may be a code like the column's others, or mean that "
                f"the value is not known. Set {setting}.unknown to [] if it is a code, and to [NA] if not."
            )

    def _positions(self, order: Sequence[object], known: Array, remedy: str) -> Array:
        """Where each known value lies on the column's scale."""
        if order:
            positions = np.full(len(known), np.nan)
            for rank, value in enumerate(order):
                positions[self.equal(value)] = rank
            if (unordered := known & np.isnan(positions)).any():
                raise InputError(
                    f"{self.setting}.order: it lacks {quoted(self.names(unordered))}. Add them "
                    "there or to 'unknown'."
                )
            return positions
        try:
            return numbers(pa.array(self.texts, mask=~known), self.field.stack.decimal)
        except Unreadable as fault:
            raise InputError(f"{self.where(fault.position)}: {fault} {remedy}") from None

    def _bound(self, bound: float | str, order: Sequence[object]) -> float:
        form = canonical(bound)
        if order:
            places = {spelling: rank for rank, value in enumerate(order) for spelling in spellings(value)}
            place: float | None = places.get(form)
        elif (place := number(form)) is None:
            book = self.field.codebook.labels.get(self.field.name, {})
            place = next((number(value) for value, label in book.items() if canonical(label) == form), None)
        if place is None:
            kinds = "in its order" if order else "a number or a value label"
            raise InputError(f"{self.setting}: the cut at '{plain(bound)}' is not {kinds}. {self.found()}")
        return place
