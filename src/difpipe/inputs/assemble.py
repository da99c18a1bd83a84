"""Bring one test's files together: score them, recode the groups, and set up the design."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from difpipe.config.inputs import GroupConfig, InputsConfig, ResponsesConfig
from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.core.groups import Groups
from difpipe.core.privacy import people_count
from difpipe.core.responses import Responses
from difpipe.core.sample import Sample
from difpipe.core.tables import Note, notes_table
from difpipe.inputs.checks.overlap import check_groups
from difpipe.inputs.checks.plausibility import check_scores
from difpipe.inputs.files import item_table_file
from difpipe.inputs.limits import within
from difpipe.inputs.people.ids import SESSIONS, background_rows, checked_ids, refuse_copies, unmatched_notes
from difpipe.inputs.people.recode import Recoded, recode
from difpipe.inputs.people.roster import FileStack, Roster
from difpipe.inputs.people.weights import design, sampling_weights
from difpipe.inputs.problems import Problems
from difpipe.inputs.read.ingest import ingest_background
from difpipe.inputs.read.ingested import Ingested
from difpipe.inputs.read.tokens import short_names
from difpipe.inputs.scoring.booklets import lay_out
from difpipe.inputs.scoring.item_table import ItemRow, item_rows
from difpipe.inputs.scoring.scored import Scored, score
from difpipe.inputs.summary import InputSummary, summarise
from difpipe.inputs.text import matching, quoted, shape


@dataclass(frozen=True)
class Assembly:
    """`kept` marks the rows of the files that are in the sample.

    `private_notes` name students, so they are for the console and never for the results.
    """

    sample: Sample
    summary: InputSummary
    kept: Array
    private_notes: pd.DataFrame


def assemble(
    files: Sequence[Ingested], background: Sequence[Ingested], config: InputsConfig, folder: Path
) -> Assembly:
    within("people", sum(len(file.rows) for file in files), "responses.files")
    problems = Problems()
    with problems.noted():
        _check_items_found(files, config.responses)
    with problems.noted():
        rows = _item_rows(config, folder)
        scored = score(files, config.responses, rows)
    with problems.noted():
        people, notes, private = _people(files, background, config)
        with problems.noted():
            weights = sampling_weights(config.weights, people)
        recoded = recode_all(config.groups, people)
    problems.stop()

    renamed = {} if config.responses.booklet else short_names([file.file for file in files])
    responses, kept = lay_out(scored, config.responses.blank, weights > 0, renamed)
    groups = kept_groups(recoded, kept)
    with problems.noted():
        notes += check_scored(responses, scored)
    with problems.noted():
        notes += check_groups(groups)
    with problems.noted():
        sample = Sample(responses, groups, design(config.weights, people, weights, kept))
    problems.stop()

    notes += [note for variable in recoded for note in variable.notes]
    notes += _items_in_background(scored.items.names, files, background)
    left_out = exclusions(weights, kept)
    if left_out["no weight"]:
        notes.append(
            Note("no_weight", f"{people_count(left_out['no weight'])} have no weight and are left out.", True)
        )
    summary = summarise(sample, scored, kept, [*files, *background], rows, left_out, notes)
    return Assembly(sample, summary, kept, notes_table(private))


def outside_score(
    files: Sequence[Ingested], background: Sequence[Ingested], config: InputsConfig, kept: Array, column: str
) -> Array:
    """A numeric column for the sample's people, NaN where it is unknown."""
    field = _people(files, background, config)[0].field(column, "mh.outside_score")
    remedy = "List such codes in responses.outside_missing, or set that to [] if they are real scores."
    return field.scores(config.responses.outside_missing, remedy)[kept]


def recode_all(groups: dict[str, GroupConfig], people: Roster) -> list[Recoded]:
    within("grouping variables", len(groups), "groups")
    problems, recoded = Problems(), []
    for name, config in groups.items():
        with problems.noted():
            recoded.append(recode(name, config, people.field(config.column or name, f"groups.{name}")))
    problems.stop()
    return recoded


def kept_groups(recoded: Sequence[Recoded], kept: Array) -> Groups:
    codes = np.stack([variable.codes for variable in recoded], axis=1)
    return Groups(tuple(variable.variable for variable in recoded), codes if kept.all() else codes[kept])


def check_scored(responses: Responses, scored: Scored) -> list[Note]:
    as_given = np.array([scores.method in ("as given", "reversed") for scores in scored.scores])
    return check_scores(responses, scored.rules, as_given, np.array([bool(s.key) for s in scored.scores]))


def exclusions(weights: Array, kept: Array) -> Counter[str]:
    """How many people are left out, by reason."""
    reasons = {
        "no responses": ~kept & (weights > 0),
        "no weight": np.isnan(weights),
        "zero weight": weights == 0,
    }
    return Counter({reason: int(people.sum()) for reason, people in reasons.items()})


def _check_items_found(files: Sequence[Ingested], config: ResponsesConfig) -> None:
    items = list(dict.fromkeys(item for file in files for item in file.items))
    dropped = matching(config.drop, config.items)
    if lacking := [name for name in config.items if name not in dropped and not matching([name], items)]:
        raise InputError(
            f"responses.items: no file has an item like {quoted(lacking)}. Correct or remove it."
        )


def _items_in_background(
    items: Sequence[str], files: Sequence[Ingested], background: Sequence[Ingested]
) -> list[Note]:
    """A second session given as the background would be left out without a word."""
    shapes = {shape(item) for item in items if re.search(r"\d", item)}
    known = {*items, *(name for file in files for name in file.columns.column_names)}
    names = dict.fromkeys(name for file in background for name in file.columns.column_names)
    alike = [name for name in names if shape(name) in shapes and name not in known]
    message = f"The background has {quoted(alike)}, which are named like items but not analysed. {SESSIONS}"
    return [Note("items_in_background", message, warning=True)] if alike else []


def _item_rows(config: InputsConfig, folder: Path) -> dict[str, ItemRow]:
    table = config.responses.item_table
    if table is None:
        return {}
    return item_rows(ingest_background(item_table_file(config, folder)[0], table, folder))


def _people(
    files: Sequence[Ingested], background: Sequence[Ingested], config: InputsConfig
) -> tuple[Roster, list[Note], list[Note]]:
    """Everyone's columns, with the notes on the join that may be shared and those that may not."""
    own = FileStack(files, config.responses.decimal)
    if not config.responses.id:
        refuse_copies(files)
        return Roster(own), [], []
    ids = checked_ids(own, config.responses.id, "responses.id")
    if not config.background:
        return Roster(own), [], []
    other = FileStack(background, config.background.decimal)
    other_ids = checked_ids(other, config.background.id or config.responses.id, "background.id")
    rows = background_rows(ids, other_ids, background[0].file)
    return Roster(own, other, rows), *unmatched_notes(ids, rows, own)
