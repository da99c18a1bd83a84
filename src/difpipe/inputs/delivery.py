"""Find the people who count: filter their rows, check their ids, and find their background."""

from collections.abc import Sequence
from dataclasses import replace

from difpipe.config.inputs import InputsConfig
from difpipe.core.errors import InputError
from difpipe.core.tables import Note
from difpipe.inputs.people.filters import Filtered, filtered
from difpipe.inputs.people.ids import (
    background_rows,
    checked_ids,
    refuse_copies,
    refuse_key_row,
    unmatched_notes,
    with_ids,
)
from difpipe.inputs.people.roster import FileStack, Roster
from difpipe.inputs.read.closing_rows import without_closing_rows, without_dashes
from difpipe.inputs.read.ingested import Ingested
from difpipe.inputs.read.tokens import short_names
from difpipe.inputs.scoring.item_table import no_answer_codes
from difpipe.inputs.text import find, suggestion


def counted_rows(files: Sequence[Ingested], background: Sequence[Ingested], config: InputsConfig) -> Filtered:
    codes = no_answer_codes(config.responses)
    cleaned = [without_closing_rows(without_dashes(file), codes) for file in (*files, *background)]
    own = _with_booklet_names([file for file, _ in cleaned[: len(files)]], config.responses.booklet)
    others = None
    if config.background:
        others = FileStack([file for file, _ in cleaned[len(files) :]], config.background.decimal)
        others = with_ids(others, config.background.id or config.responses.id)
    found = filtered(FileStack(own, config.responses.decimal), others, config)
    return replace(found, notes=[*(note for _, notes in cleaned for note in notes), *found.notes])


def _with_booklet_names(files: list[Ingested], column: str | None) -> list[Ingested]:
    if column is None:
        names = short_names([file.file for file in files])
        return [file.in_booklet(names[file.file]) for file in files]
    if not any(find(column, file.columns.column_names) for file in files):
        raise InputError(
            f"{files[0].file}: it has no column '{column}', which responses.booklet names. "
            + suggestion(column, files[0].columns.column_names)
        )
    return files


def roster_of(rows: Filtered, config: InputsConfig) -> tuple[Roster, list[Note], list[Note]]:
    """Everyone's columns, with the notes on the join that may be shared and those that may not."""
    responses = config.responses
    if not responses.id:
        refuse_key_row(rows.own)
        refuse_copies(rows.own.files)
        return Roster(rows.own), [], []
    own, ids = checked_ids(rows.own, responses.id, "responses.id", responses.repeated_ids)
    if not config.background or not rows.background:
        return Roster(own), [], []
    names = config.background.id or responses.id
    other, other_ids = checked_ids(rows.background, names, "background.id", responses.repeated_ids)
    found = background_rows(ids, other_ids, other.files[0].file)
    return Roster(own, other, found), *unmatched_notes(ids, found, own)
