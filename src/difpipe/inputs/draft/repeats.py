"""See why ids repeat: sessions, records that were sent again, or second attempts."""

import pyarrow as pa
import pyarrow.compute as pc

from difpipe.inputs.draft import guesses
from difpipe.inputs.draft.answers import Answers
from difpipe.inputs.draft.delivery import DraftedTest
from difpipe.inputs.draft.file_names import is_resent, is_session
from difpipe.inputs.draft.lines import Line, Setting, question
from difpipe.inputs.text import quoted


def repeated_ids(test: DraftedTest, tests: list[DraftedTest], background: list[Answers]) -> list[Line]:
    """`last` replaces answers, so it is active only where a resent file is all that it could act on."""
    ids = test.files[0].ids
    if not ids or not all(one.people.has(ids) for one in test.files):
        return []
    sent_once = [[one for one in files if not is_resent(one.file)] for files in test.by_session()]
    is_unexplained = any(
        _repeat(files, ids + guesses.record_columns(files[0].people)) for files in sent_once if files
    )
    resent = [one.file for one in test.files if is_resent(one.file)] if any(sent_once) else []
    # Second attempts stop `check`, until they are filtered, in any test that has no `last`.
    is_asked = any(_has_repeaters(own) and not any(is_resent(one.file) for one in own.files) for own in tests)
    if resent and not is_unexplained and (is_asked or not _has_repeaters(test)):
        return [Setting("repeated_ids", "last", f"guess: {quoted(resent)} replaces what was sent before")]
    lines = _join(test, background, ids)
    if resent or is_unexplained:
        lines.append(question("repeated_ids", "last", "if a later record of an id replaces the earlier"))
    return lines


def _join(test: DraftedTest, background: list[Answers], ids: list[str]) -> list[Line]:
    people = [_distinct(files, ids) for files in test.by_session()]
    in_several = sum(people) - _distinct(test.files, ids)
    if any(one.people.named("session") and one.people.distinct_share(ids) < 1 for one in test.files):
        return [Setting("repeated_ids", "join", "guess: a row for each session")]
    if in_several and all(_are_row_numbers(one, ids) and not is_session(one.file) for one in test.files):
        return [question("repeated_ids", "join", "if the same number is the same person in every file")]
    if in_several >= (sum(people) - max(people)) / 2 > 0:
        return [Setting("repeated_ids", "join", "guess: the same people answer other items in each file")]
    if len({frozenset(one.people.names) for one in background if one.people.has(ids)}) > 1:
        return [Setting("repeated_ids", "join", "guess: the background files have different columns")]
    return []


def _has_repeaters(test: DraftedTest) -> bool:
    return any(len(one.people.counts.get(guesses.attempt(one.people) or "", ())) > 1 for one in test.files)


def _repeat(files: list[Answers], ids: list[str]) -> bool:
    return _distinct(files, ids) < sum(one.people.head.num_rows for one in files)


def _distinct(files: list[Answers], ids: list[str]) -> int:
    columns = [one.people.ids([name for name in ids if one.people.has([name])]) for one in files]
    return int(pc.count_distinct(pa.chunked_array([part for own in columns for part in own.chunks])).as_py())


def _are_row_numbers(one: Answers, ids: list[str]) -> bool:
    return one.people.ids(ids)[:100].to_pylist() == [str(n + 1) for n in range(min(100, one.people.n_rows))]
