"""Sort a delivery's files into tests and background."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow.compute as pc
from scipy.sparse.csgraph import connected_components

from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.inputs.draft import bank as banks
from difpipe.inputs.draft.answers import Answers
from difpipe.inputs.draft.bank import ItemBank
from difpipe.inputs.draft.file_names import (
    is_named,
    is_resent,
    is_session,
    name_of_test,
    subject_and_grade,
    subject_in,
)
from difpipe.inputs.draft.item_columns import ItemColumns
from difpipe.inputs.draft.profile import SAMPLE_ROWS, Profile
from difpipe.inputs.read.columns import as_text, is_blank
from difpipe.inputs.read.tokens import short_names
from difpipe.inputs.text import bare, canonical, folded, natural, quoted

USUAL_SHARE = 0.9


@dataclass(frozen=True)
class DraftedTest:
    """`in_bank` picks the test's rows of the item table, and `in_files` its rows of the response files."""

    name: str
    files: list[Answers]
    in_bank: dict[str, str] = field(default_factory=dict)
    in_files: dict[str, str] = field(default_factory=dict)

    @property
    def items(self) -> list[str]:
        return list(dict.fromkeys(item for one in self.files for item in one.items))

    @property
    def is_listed_by_bank(self) -> bool:
        """Whether `in_bank` picks this test's items and no others."""
        bank = self.files[0].bank
        return bool(bank and self.in_bank and self.in_bank.keys() == bank.test_values.keys())

    def joined(self, other: DraftedTest) -> DraftedTest:
        in_bank = {name: value for name, value in self.in_bank.items() if other.in_bank.get(name) == value}
        return replace(self, files=[*self.files, *other.files], in_bank=in_bank)

    def by_session(self) -> list[list[Answers]]:
        """The files that have the same items."""
        alike = defaultdict(list)
        for one in self.files:
            alike[frozenset(one.items)].append(one)
        return list(alike.values())


def sort_files(data: list[Answers]) -> tuple[list[DraftedTest], list[Answers]]:
    """The tests, and the background files."""
    ranked = sorted(data, key=lambda one: (not one.columns.study, not _in_bank(one), -len(one.items)))
    if not data or not ranked[0].items:
        raise InputError(
            f"No columns of {quoted(one.file for one in data)} look like items, which hold a few "
            "different values each. Name a file of responses. If one column holds all of a person's "
            "responses, write the config with responses.response_string."
        )
    responses = ranked[:1]
    for one in ranked[1:]:
        if one.items and _holds_responses(one, responses):
            responses.append(one)
    files = {one.file for one in responses}
    tests: dict[str, DraftedTest] = {}
    for one in sorted((one for one in data if one.file in files), key=lambda one: is_resent(one.file)):
        for part in _parts(one):
            tests[part.name] = tests[part.name].joined(part) if part.name in tests else part
    unnamed = _linked(tests.pop("")) if "" in tests else []
    background = [one for one in data if one.file not in files]
    return sorted([*tests.values(), *unnamed], key=lambda test: natural(test.name)), background


def _linked(unnamed: DraftedTest) -> list[DraftedTest]:
    """Files are one test if they share items, or if the same people sat them and their names are alike."""
    sessions = unnamed.by_session()
    items = [set(files[0].items) for files in sessions]
    people = [
        {own for one in files if one.ids for own in one.people.ids(one.ids).to_pylist()} for files in sessions
    ]

    def are_linked(a: int, b: int) -> bool:
        first, second = sessions[a][0], sessions[b][0]
        if first.columns.study or not items[a].isdisjoint(items[b]):
            return True
        are_alike = _prefix(first) == _prefix(second) or (is_session(first.file) and is_session(second.file))
        return are_alike and not people[a].isdisjoint(people[b])

    every = range(len(sessions))
    links = np.array([[a < b and are_linked(a, b) for b in every] for a in every])
    count, test = connected_components(links, directed=False)
    test_of = {one.file: own for files, own in zip(sessions, test, strict=True) for one in files}
    apart = [[one for one in unnamed.files if test_of[one.file] == own] for own in range(count)]
    names = short_names([files[0].file for files in apart])
    return [DraftedTest(name_of_test(names[files[0].file]), files) for files in apart]


def _in_bank(one: Answers) -> bool:
    return one.bank is not None and bool(one.bank.among(one.items))


def _holds_responses(one: Answers, others: list[Answers]) -> bool:
    """Another file about the same people is a questionnaire, unless its name or its items say otherwise."""
    if _in_bank(one) or any(set(one.items) & set(other.items) for other in others):
        return True
    if others[0].columns.study:
        return bool(one.columns.study)
    has_test_name = any(subject_and_grade(one.file)) or is_session(one.file)
    if (has_test_name and len(numbered(one.items)) > 4) or _prefix(one) in map(_prefix, others):
        return True
    ids = others[0].ids
    if not ids or not one.people.has(ids):
        return not _in_bank(others[0]) or not one.ids
    own = one.people.ids(ids)
    return not any(pc.any(pc.is_in(own, o.people.ids(ids))).as_py() for o in others if o.people.has(ids))


def numbered(names: list[str]) -> list[str]:
    """Items have numbers in their names, and a student file's flags do not."""
    return [name for name in names if re.search(r"\d", name)]


def _prefix(one: Answers) -> str:
    starts = {re.split(r"\d", item)[0] for item in one.items}
    return starts.pop() if len(starts) == 1 else one.file


def _parts(one: Answers) -> Iterator[DraftedTest]:
    """The tests that a file belongs to: by the bank's rows for its items, or by its name and columns."""
    bank, (subject, grade) = one.bank, subject_and_grade(one.file)
    subject, grade = (
        subject or _constant(one.people, banks.SUBJECT),
        grade or _constant(one.people, banks.GRADE),
    )
    found = _bank_tests(one, bank, subject, grade) if bank else []
    sole = [_constant(bank.profile, names) if bank else "" for names in (banks.SUBJECT, banks.GRADE)]
    for in_bank, items in found:
        named = _usual_values(bank, items, subject, grade) | in_bank if bank else {}
        own = one if one.is_string else replace(one, columns=ItemColumns({"test": items}, parts=one.items))
        columns = {one.people.named(bare(name)): value for name, value in in_bank.items()}
        in_files = {name: value for name, value in columns.items() if name and len(found) > 1}
        in_files = {name: value for name, value in in_files.items() if canonical(value) in _forms(one, name)}
        yield DraftedTest(name_of_test(sole[0], *named.values(), sole[1]), [own], in_bank, in_files)
    if not found:
        usual = _usual_values(bank, one.items, subject, grade).values() if bank else ()
        named_by_bank = any(usual) and name_of_test(sole[0], *usual, sole[1])
        yield DraftedTest(named_by_bank or name_of_test(subject, grade), [one])


def _usual_values(bank: ItemBank, items: list[str], subject: str, grade: str) -> dict[str, str]:
    """What names a test in each of the bank's columns, though a few linking items are another grade's."""
    wanted, usual = set(map(folded, items)), {}
    for name, values in bank.test_values.items():
        own = Counter(value for value, item in zip(values, bank.items, strict=True) if item in wanted)
        fitting = (
            v for v, n in own.most_common() if is_named(v, subject, grade) or n >= USUAL_SHARE * own.total()
        )
        usual[name] = next(fitting, "")
    return usual


def _forms(one: Answers, column: str) -> set[str]:
    return set(map(canonical, one.people.counts.get(one.people.named(bare(column)) or "", ())))


def _constant(profile: Profile, names: Sequence[str]) -> str:
    values = set(map(canonical, profile.counts.get(profile.named(*names) or "", ())))
    return values.pop() if len(values) == 1 else ""


def _bank_tests(
    one: Answers, bank: ItemBank, subject: str, grade: str
) -> list[tuple[dict[str, str], list[str]]]:
    """The bank's tests that the file has items of. A column that only labels one test's items splits none."""
    spelled = {folded(name): name for name in one.items}
    table = bank.test_values
    rows = [at for at, item in enumerate(bank.items) if one.is_string or item in spelled]
    splitting = []
    for name, values in table.items():
        own = _forms(one, name)
        by_name = [at for at in rows if is_named(values[at], subject, grade)]
        in_rows = [at for at in rows if canonical(values[at]) in own]
        repeats = len({bank.items[at] for at in rows}) < len(rows) or one.is_string
        rows = (by_name if repeats else []) or (in_rows if repeats else []) or rows
        distinct = {values[at] for at in rows}
        if repeats:
            is_by_row = len(own) > 1
        else:
            is_by_row = len(distinct) > 1 and _each_takes_one(
                one, {bank.items[at]: values[at] for at in rows}
            )
        if "" not in distinct and (len(distinct) == 1 or is_by_row or all(map(subject_in, distinct))):
            splitting.append(name)
    tests: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for at in rows if splitting else ():
        tests[tuple(table[name][at] for name in splitting)].append(bank.items[at])
    return [
        (dict(zip(splitting, values, strict=True)), [name for form, name in spelled.items() if form in items])
        for values, items in zip(tests, map(set, tests.values()), strict=True)
    ]


def _each_takes_one(one: Answers, value_of: dict[str, str]) -> bool:
    """Whether each person answers the items of a single value, as the students of a grade do."""
    answered: dict[str, Array] = {}
    for item in one.items:
        if (value := value_of.get(folded(item))) is not None:
            answered[value] = answered.get(value, 0) + ~is_blank(as_text(one.cells.head[item][:SAMPLE_ROWS]))
    counts = np.array(list(answered.values()))
    return bool(answered and counts.max(axis=0).sum() > 0.97 * counts.sum())
