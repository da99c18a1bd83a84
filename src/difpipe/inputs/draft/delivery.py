"""Sort a delivery's files into tests and background, and see how each test's records fit together."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath

import pyarrow as pa
import pyarrow.compute as pc

from difpipe.core.errors import InputError
from difpipe.inputs.draft import bank as banks
from difpipe.inputs.draft import guesses
from difpipe.inputs.draft.answers import Answers
from difpipe.inputs.draft.bank import ItemBank
from difpipe.inputs.draft.item_columns import ItemColumns
from difpipe.inputs.draft.lines import Line, Setting, question
from difpipe.inputs.draft.profile import SAMPLE_ROWS
from difpipe.inputs.text import bare, canonical, folded, natural, quoted

_SUBJECTS = {
    "ela": "ela|english",
    "reading": "read|reading",
    "writing": "writing",
    "math": "mat|maths?|mathematics",
    "science": "sci|science",
    "social_studies": "soc|social",
}
_GRADE = re.compile(r"\b(?:g|gr|grade|year|y) 0?(\d\d?)\b")
_SESSION = re.compile(r"\b(s|sess?|session|part|pt|day|section|unit) \d\b")
_RESENT = re.compile(
    r"\b(resent|resend|resubmi\w*|correct(ed|ions?)|revised|rescored?|updated?|replacement)\b"
)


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

    def by_session(self) -> list[list[Answers]]:
        """The files that have the same items."""
        alike = defaultdict(list)
        for one in self.files:
            alike[frozenset(one.items)].append(one)
        return list(alike.values())


def sort_files(data: list[Answers], bank: ItemBank | None) -> tuple[list[DraftedTest], list[Answers]]:
    """The tests, and the background files."""
    ranked = sorted(data, key=lambda one: (not one.columns.study, not _in_bank(one, bank), -len(one.items)))
    if not data or not ranked[0].items:
        raise InputError(
            f"No columns of {quoted(one.file for one in data)} look like items, which hold a few "
            "different values each. Name a file of responses. If one column holds all of a person's "
            "responses, write the config with responses.response_string."
        )
    responses = ranked[:1]
    for one in ranked[1:]:
        if one.items and _holds_responses(one, responses, bank):
            responses.append(one)
    files = {one.file for one in responses}
    tests: dict[str, DraftedTest] = {}
    for one in sorted((one for one in data if one.file in files), key=is_resent):
        for part in _parts(one, bank):
            if tests.setdefault(part.name, part) is not part:
                tests[part.name].files.extend(part.files)
    return sorted(tests.values(), key=lambda test: natural(test.name)), [
        o for o in data if o.file not in files
    ]


def _in_bank(one: Answers, bank: ItemBank | None) -> bool:
    return bank is not None and bool(bank.among(one.items))


def _holds_responses(one: Answers, others: list[Answers], bank: ItemBank | None) -> bool:
    """Another file about the same people is a questionnaire, unless its name or its items say otherwise."""
    if _in_bank(one, bank) or any(set(one.items) & set(other.items) for other in others):
        return True
    if others[0].columns.study:
        return bool(one.columns.study)
    is_named = any(_test_name(one.file)) or _SESSION.search(_words(one.file))
    if (is_named and len(numbered(one.items)) > 4) or _prefix(one) in map(_prefix, others):
        return True
    ids = others[0].ids
    if not ids or not one.people.has(ids):
        return not _in_bank(others[0], bank) or not one.ids
    own = one.people.ids(ids)
    return not any(pc.any(pc.is_in(own, o.people.ids(ids))).as_py() for o in others if o.people.has(ids))


def numbered(names: list[str]) -> list[str]:
    """Items have numbers in their names, and a student file's flags do not."""
    return [name for name in names if re.search(r"\d", name)]


def _prefix(one: Answers) -> str:
    starts = {re.split(r"\d", item)[0] for item in one.items}
    return starts.pop() if len(starts) == 1 else one.file


def _words(text: str) -> str:
    """'ELA_G03S1' as 'ela g 03 s 1'."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", text)).casefold()


def _subject(text: str) -> str:
    words = _words(text)
    return next((name for name, pattern in _SUBJECTS.items() if re.search(rf"\b({pattern})\b", words)), "")


def _test_name(file: str) -> tuple[str, str]:
    """The subject and grade that a file's name gives, or else its folder's."""
    found = []
    for text in PurePath(file).parts[:-3:-1]:
        subject = "" if re.search(r"(?i)english", text) else _subject(text)
        grade = _GRADE.search(_words(text))
        found.append((subject, grade[1] if grade else ""))
    return next((s for s, _ in found if s), ""), next((g for _, g in found if g), "")


def is_resent(one: Answers) -> bool:
    return bool(_RESENT.search(_words(PurePath(one.file).name)))


def _parts(one: Answers, bank: ItemBank | None) -> Iterator[DraftedTest]:
    """The tests that a file belongs to: by the bank's rows for its items, or by its name and columns."""
    subject, grade = _test_name(one.file)
    subject, grade = subject or _constant(one, banks.SUBJECT), grade or _constant(one, banks.GRADE)
    found = _bank_tests(one, bank, subject, grade) if bank else []
    for in_bank, items in found:
        own = one if one.is_string else replace(one, columns=ItemColumns({"test": items}, parts=one.items))
        columns = {one.people.named(bare(name)): value for name, value in in_bank.items()}
        in_files = {name: value for name, value in columns.items() if name and len(found) > 1}
        yield DraftedTest(_name(*in_bank.values()), [own], in_bank, in_files)
    if not found:
        yield DraftedTest(_name(subject, grade), [one])


def _constant(one: Answers, names: Sequence[str]) -> str:
    values = one.people.counts.get(one.people.named(*names) or "", ())
    return next(iter(values)) if len(values) == 1 else ""


def _name(*values: str) -> str:
    name = re.sub(r"[\W_]+", "_", " ".join(map(str.casefold, values))).strip("_")
    return f"grade_{name}" if name.isdigit() else name or "main"


def _bank_tests(
    one: Answers, bank: ItemBank, subject: str, grade: str
) -> list[tuple[dict[str, str], list[str]]]:
    """The bank's tests that the file has items of. A column that only labels one test's items splits none."""
    spelled = {folded(name): name for name in one.items}
    table = {name: bank.profile.texts(name) for name in bank.test_columns}
    rows = [at for at, item in enumerate(bank.items) if one.is_string or item in spelled]
    splitting = []
    for name, values in table.items():
        own = {canonical(value) for value in one.people.counts.get(one.people.named(bare(name)) or "", ())}
        by_name = [at for at in rows if _is_named(values[at], subject, grade)]
        in_rows = [at for at in rows if canonical(values[at]) in own]
        repeats = len({bank.items[at] for at in rows}) < len(rows) or one.is_string
        rows = (by_name if repeats else []) or (in_rows if repeats else []) or rows
        distinct = {values[at] for at in rows}
        pairs = {(bank.items[at], canonical(values[at])) for at in rows}
        is_by_row = len(own) > 1 and (one.is_string or _take_own_items(one, name, pairs))
        if "" not in distinct and (len(distinct) == 1 or is_by_row or all(map(_subject, distinct))):
            splitting.append(name)
    tests: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for at in rows if splitting else ():
        tests[tuple(table[name][at] for name in splitting)].append(bank.items[at])
    return [
        (dict(zip(splitting, values, strict=True)), [name for form, name in spelled.items() if form in items])
        for values, items in zip(tests, map(set, tests.values()), strict=True)
    ]


def _take_own_items(one: Answers, column: str, pairs: set[tuple[str, str]]) -> bool:
    """Whether people answer only the items that the bank gives to their grade, or the like."""
    values = list(map(canonical, one.people.texts(one.people.named(bare(column)) or "", SAMPLE_ROWS)))
    fits = [
        (folded(item), value) in pairs
        for item in one.items
        for value, answer in zip(values, one.cells.texts(item, SAMPLE_ROWS), strict=False)
        if answer
    ]
    return sum(fits) > 0.9 * len(fits)


def _is_named(value: str, subject: str, grade: str) -> bool:
    digits = re.fullmatch(r"\D*0?(\d\d?)", value)
    return bool(subject and _subject(value) == (_subject(subject) or subject)) or bool(
        digits and digits[1] == grade
    )


def repeated_ids(test: DraftedTest, ids: list[str], repeaters_pass: bool) -> list[Line]:
    """`join` for sessions. `last` only for a file whose name says that it was sent again.

    `repeaters_pass` says that, with `last`, nothing would stop a second attempt from replacing the first.
    """
    if not ids or not all(one.people.has(ids) for one in test.files):
        return []
    sessions = test.by_session()
    people = [_distinct(files, ids) for files in sessions]
    in_several = sum(people) - _distinct(test.files, ids)
    sent_once = [[one for one in files if not is_resent(one)] for files in sessions]
    resent = [one.file for one in test.files if is_resent(one)]
    is_numbered = len(sessions) > 1 and all(_are_row_numbers(one, ids) for one in test.files)
    lines: list[Line] = []
    if any(one.people.named("session") and one.people.distinct_share(ids) < 1 for one in test.files):
        lines.append(Setting("repeated_ids", "join", "guess: a row for each session"))
    elif in_several and is_numbered and not all(_SESSION.search(_words(one.file)) for one in test.files):
        return [question("repeated_ids", "join", "if the same number is the same person in every file")]
    elif in_several >= (sum(people) - max(people)) / 2 > 0:
        lines.append(
            Setting("repeated_ids", "join", "guess: the same people answer other items in each file")
        )
    if resent and any(sent_once) and not repeaters_pass:
        return [Setting("repeated_ids", "last", f"guess: {quoted(resent)} replaces what was sent before")]
    is_repeated = any(
        _distinct(files, ids + guesses.record_columns(files[0].people))
        < sum(o.people.head.num_rows for o in files)
        for files in sessions
    )
    if is_repeated or (resent and any(sent_once)):
        lines.append(question("repeated_ids", "last", "some ids repeat; `last` keeps the later record"))
    return lines


def has_repeaters(test: DraftedTest) -> bool:
    return any(len(one.people.counts.get(guesses.attempt(one.people) or "", ())) > 1 for one in test.files)


def _distinct(files: list[Answers], ids: list[str]) -> int:
    columns = [one.people.ids([name for name in ids if one.people.has([name])]) for one in files]
    return int(pc.count_distinct(pa.chunked_array([part for own in columns for part in own.chunks])).as_py())


def _are_row_numbers(one: Answers, ids: list[str]) -> bool:
    return one.people.ids(ids)[:100].to_pylist() == [str(n + 1) for n in range(min(100, one.people.n_rows))]
