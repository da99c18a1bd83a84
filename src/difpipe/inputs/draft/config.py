"""Write a first config from the data. What the files bear out is a guess, and the rest is left to decide."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path

import pyarrow.compute as pc

from difpipe.core.errors import InputError
from difpipe.inputs.draft import codes, delivery, groups, guesses
from difpipe.inputs.draft.answers import Answers, answers_in
from difpipe.inputs.draft.bank import item_banks
from difpipe.inputs.draft.delivery import DraftedTest
from difpipe.inputs.draft.file_names import is_resent
from difpipe.inputs.draft.files import data_files, table_profile
from difpipe.inputs.draft.lines import DECIDE, GUESS, Line, Setting, section, typed, written
from difpipe.inputs.draft.repeats import repeated_ids
from difpipe.inputs.files import delivery_order
from difpipe.inputs.problems import map_all
from difpipe.inputs.text import natural, quoted


def draft_config(paths: Sequence[Path], folder: Path) -> str:
    """The text of a config that is to be saved in `folder`. A path may be a folder of data files."""
    files, passed_over = data_files(paths, folder)
    profiles = map_all(lambda file: table_profile(file, folder), files)
    banks = item_banks(profiles)
    tables = [one.profile.file for one in banks]
    data = [answers_in(one, banks) for one in profiles if one.file not in tables]
    tests, background = delivery.sort_files(data)
    responses = [one for test in tests for one in test.files]
    first = responses[0]

    taken = {*first.ids, *(name for one in responses for name in (*one.taken, *one.columns.names))}
    taken |= {name for test in tests for name in (*test.in_files, *test.in_bank)}
    # One file of each session would count its people again.
    people = [one.people for one in _each_person_once(tests)]
    offered = [
        one.people for one in (*background, *([] if first.columns.study and background else responses))
    ]
    found = groups.candidates(offered, people, taken)
    filters, filtered_on = groups.filters(found)

    used = {one.bank.profile.file for one in responses if one.bank}
    each: list[list[Line]] = [
        [
            Setting("files", _files(test, folder) if len(tests) > 1 else _listed(test), ""),
            *_responses(test, repeated_ids(test, tests, background)),
            *_item_table(test, [file for file in tables if file not in used]),
        ]
        for test in tests
    ]
    shared, own = _shared(each)
    study = f", which took the data for {first.columns.study}" if first.columns.study else ""
    lines: list[Line] = [
        f"Drafted by `difpipe init`{study}.",
        f"Check each line marked '{GUESS}', settle each marked '{DECIDE}', and choose the groups.",
        "Then run `difpipe check` on this file.",
        *([f"Not read, as they do not look like data: {quoted(passed_over)}."] if passed_over else []),
        *section("responses", [*shared, *codes.scoring(responses)]),
        *_background(background, responses),
        *filters,
        *groups.groups([one for one in found if one.column not in filtered_on]),
        *guesses.weights([one.people for one in data]),
        *(first.bank.bundles() if first.bank else []),
        *(_tests(tests, own) if len(tests) > 1 else _other_subjects(tests[0])),
    ]
    return "\n".join(written(lines)) + "\n"


def _each_person_once(tests: list[DraftedTest]) -> list[Answers]:
    """The response files that share no people with an earlier one, as far as their first ids show."""
    seen: set[str] = set()
    chosen = []
    for one in {one.file: one for test in tests for one in test.files}.values():
        ids = set(one.people.ids(one.ids).to_pylist()) if one.ids else set()
        if len(ids & seen) <= len(ids) / 2:
            chosen.append(one)
            seen |= ids
    return chosen


def _responses(test: DraftedTest, repeats: list[Line]) -> list[Line]:
    first = test.files[0]
    lines = list(first.layout)
    lines.append(
        Setting("id", first.ids) if first.ids else "No id column was found, so each row is one person."
    )
    lines += repeats
    booklet = guesses.booklet(first.people)
    if booklet and all(one.people.has([booklet]) for one in test.files):
        count = len({value for one in test.files for value in one.people.counts.get(booklet, ())})
        lines.append(Setting("booklet", booklet, f"{GUESS}: {count} booklets"))
    if not test.is_listed_by_bank:
        lines += _items(test.items, test)
        if unrelated := first.columns.unrelated:
            lines.append(f"{DECIDE}: {quoted(unrelated, 4)} do not go with the scores, and are left out.")
    elif first.patterns and first.is_string:
        lines.append(Setting("items", first.patterns, ""))
    return lines


def _item_table(test: DraftedTest, unused: list[str]) -> list[Line]:
    bank = test.files[0].bank
    if bank is None:
        return []
    include = {name: [typed(value)] for name, value in test.in_bank.items()}
    own = [Setting("include", include, f"{GUESS}: {len(test.items)} items")] if include else []
    lines = section("item_table", [*bank.lines(unused), *own])
    guessed = sorted(
        {name for one in test.files if not one.is_string for name in one.columns.names}, key=natural
    )
    known = set(bank.among(guessed))
    if test.is_listed_by_bank and (strangers := [name for name in guessed if name not in known]):
        lines.append(f"{DECIDE}: {quoted(strangers)} are left out, unless you add them to the bank.")
    return lines


def _listed(test: DraftedTest) -> list[str]:
    return [one.file for one in test.files]


def _files(test: DraftedTest, folder: Path) -> list[str]:
    """A pattern where one fits, so that a late file is taken in. Resent files must sort last."""
    listed = _listed(test)
    shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*listed, strict=False))
    start = "".join(letters[0] for letters in shared)
    start = start[: max(map(start.rfind, "_- ")) + 1]
    pattern = f"{start}*{Path(listed[0]).suffix}"
    by_name = (sorted((one.file for one in files), key=delivery_order) for files in test.by_session())
    if (
        len(listed) < 2
        or set(start) & set("*?[")
        or any(own != sorted(own, key=is_resent) for own in by_name)
    ):
        return listed
    beside = (Path(start + "_").parent / path.name for path in (folder / (start + "_")).parent.iterdir())
    is_exact = {path.as_posix() for path in beside if fnmatchcase(path.as_posix(), pattern)} == set(listed)
    return [pattern] if is_exact else listed


def _items(items: list[str], test: DraftedTest) -> list[Line]:
    if (patterns := test.files[0].patterns) is not None:
        return [Setting("items", patterns, "")] if patterns else []
    names = list(dict.fromkeys(name for one in test.files for name in one.people.names))
    chosen, drop = guesses.patterns(items, names)
    lines: list[Line] = [Setting("items", chosen, f"{GUESS}: {len(items)} items")]
    if drop:
        lines.append(
            Setting("drop", drop, f"{GUESS}: process data, parts of combined items, and empty columns")
        )
    return lines


def _shared(each: list[list[Line]]) -> tuple[list[Line], list[list[Line]]]:
    """The lines that every test has, and each test's other lines. So too for one item table's."""
    tables = [_table_lines(lines) for lines in each]
    is_one_table = all(table and table[0] == tables[0][0] for table in tables)
    shared: list[Line] = []
    own: list[list[Line]] = [[] for _ in each]
    for at, lines in enumerate(each):
        for line in lines:
            if is_one_table and isinstance(line, Setting) and line.key == "item_table":
                common, rest = _shared(tables)
                shared += section(line.key, common) if at == 0 else []
                own[at] += section(line.key, rest[at])
            elif not all(line in other for other in each):
                own[at].append(line)
            elif at == 0:
                shared.append(line)
    return shared, own


def _table_lines(lines: list[Line]) -> list[Line]:
    return next(
        (list(line.value) for line in lines if isinstance(line, Setting) and line.key == "item_table"), []
    )


def _tests(tests: list[DraftedTest], own: list[list[Line]]) -> list[Line]:
    entries = []
    for test, lines in zip(tests, own, strict=True):
        include = {name: [typed(value)] for name, value in test.in_files.items()}
        entries += section(
            test.name, [*section("responses", lines), *([Setting("include", include)] if include else [])]
        )
    return section("tests", entries, GUESS)


def _other_subjects(test: DraftedTest) -> list[Line]:
    subjects: dict[str, list[str]] = {}
    for one in test.files:
        for name, items in one.columns.tests.items():
            subjects[name] = list(dict.fromkeys([*subjects.get(name, []), *items]))
    if len(subjects) < 2:
        return []
    main, *others = subjects
    entries: list[Line] = [Setting(main, {}, "")]
    for name in others:
        lines = _items(subjects[name], test)
        entries += section(
            name, section("responses", lines if lines[1:] else [*lines, Setting("drop", [], "")])
        )
    remark = f"The items above are {main}. To analyse the other subjects too, remove the # below."
    return [remark, Setting("tests", tuple(entries), "", is_active=False)]


def _background(files: list[Answers], responses: list[Answers]) -> list[Line]:
    if not files:
        return []
    lines: list[Line] = [Setting("file", [one.file for one in files])]
    ids = responses[0].ids
    if not ids or not all(one.people.has(ids) for one in files):
        own = _same_ids(files[0], responses) if len(ids) == 1 else None
        if not own or not all(one.people.has([own]) for one in files):
            lacking = next((one for one in files if not ids or not one.people.has(ids)), files[0])
            raise InputError(
                f"{lacking.file}: it has no items, and no id column that it shares with "
                f"{responses[0].file}. Give the id the same name in both, or leave this file out."
            )
        lines.append(Setting("id", [own], f"{GUESS}: it holds the ids of the responses"))
    if items := [item for one in files for item in delivery.numbered(one.items)]:
        lines.append(f"Its columns {quoted(items, 4)} are not analysed as items.")
    return section("background", lines)


def _same_ids(background: Answers, responses: list[Answers]) -> str | None:
    """The background's column that holds most of a response file's ids, under another name."""
    wanted = responses[0].people.ids(responses[0].ids)
    for name in background.people.names:
        is_unique = background.people.distinct_share([name]) >= guesses.NEARLY_UNIQUE
        if is_unique and pc.mean(pc.is_in(wanted, background.people.ids([name]))).as_py() > 0.5:
            return name
    return None
