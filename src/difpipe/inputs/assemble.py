"""Bring one test's files together: score them, recode the groups, and set up the design."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from difpipe.config.inputs import InputsConfig
from difpipe.core.arrays import Array
from difpipe.core.groups import Groups
from difpipe.core.privacy import people_count
from difpipe.core.responses import Responses
from difpipe.core.sample import Sample
from difpipe.core.tables import Note, notes_table
from difpipe.inputs.checks.form_column import check_form_column
from difpipe.inputs.checks.overlap import check_groups
from difpipe.inputs.checks.plausibility import check_scores
from difpipe.inputs.checks.scrambled import check_forms
from difpipe.inputs.checks.traits import unrelated_traits
from difpipe.inputs.delivery import counted_rows, roster_of
from difpipe.inputs.files import item_table_file
from difpipe.inputs.limits import within
from difpipe.inputs.people.filters import Filtered
from difpipe.inputs.people.ids import SESSIONS
from difpipe.inputs.people.recode import Recoded, recode
from difpipe.inputs.people.weights import design, sampling_weights
from difpipe.inputs.problems import Problems, map_all
from difpipe.inputs.read.ingested import Ingested
from difpipe.inputs.scoring.bank import ItemTable, read_bank
from difpipe.inputs.scoring.booklets import lay_out
from difpipe.inputs.scoring.identity import identify, with_listed_items
from difpipe.inputs.scoring.item_table import MISSING_CODES
from difpipe.inputs.scoring.scored import Scored, score
from difpipe.inputs.summary import InputSummary, summarise
from difpipe.inputs.text import quoted, shape


@dataclass(frozen=True)
class Assembly:
    """`kept` marks the people, of those whom the filters leave, who are in the sample.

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
    bank, rows = _bank_and_rows(files, background, config, folder)
    problems, owner = Problems(), None
    with problems.noted():
        people, notes, private = roster_of(rows, config)
        owner = people.own.owner
        with problems.noted():
            weights = sampling_weights(config.weights, people)
        within("grouping variables", len(config.groups), "groups")
        recoded = map_all(lambda name: recode(name, config.groups[name], people), config.groups)
    with problems.noted():
        identified = identify(rows.own.files, bank, config.responses)
        scored = score(identified, config.responses, owner)
    problems.stop()

    responses, kept, left_out = laid_out(scored, config.responses.blank, weights)
    groups = kept_groups(recoded, kept)
    with problems.noted():
        notes += check_scored(responses, scored, config.responses.columns_are is not None)
        if not config.responses.booklet and not config.responses.columns_are:
            check_form_column(
                responses, people, kept, _options(scored), MISSING_CODES[config.responses.blank]
            )
    with problems.noted():
        notes += check_groups(groups)
    with problems.noted():
        sample = Sample(responses, groups, design(config.weights, people, weights, kept))
    problems.stop()

    notes += [*rows.notes, *(note for variable in recoded for note in variable.notes)]
    private += [note for variable in recoded for note in variable.private_notes]
    notes += _items_in_background(scored.items.names, rows.own.files, background)
    if lacking := left_out.get("no weight"):
        notes.append(Note("no_weight", f"{people_count(lacking)} have no weight and are left out.", True))
    read = [*files, *background]
    summary = summarise(sample, scored, kept, read, identified, rows.exclusions | left_out, notes)
    return Assembly(sample, summary, kept, notes_table(private))


def outside_score(
    files: Sequence[Ingested],
    background: Sequence[Ingested],
    config: InputsConfig,
    kept: Array,
    column: str,
    folder: Path,
) -> Array:
    """A numeric column for the sample's people, NaN where it is unknown."""
    rows = _bank_and_rows(files, background, config, folder)[1]
    field = roster_of(rows, config)[0].field(column, "mh.outside_score")
    remedy = "List such codes in responses.outside_missing, or set that to [] if they are real scores."
    return field.scores(config.responses.outside_missing, remedy)[kept]


def _bank_and_rows(
    files: Sequence[Ingested], background: Sequence[Ingested], config: InputsConfig, folder: Path
) -> tuple[ItemTable, Filtered]:
    table = config.responses.item_table
    bank = read_bank(table, item_table_file(config, folder)[0], folder) if table else ItemTable()
    return bank, counted_rows(with_listed_items(files, bank, config.responses), background, config)


def kept_groups(recoded: Sequence[Recoded], kept: Array) -> Groups:
    codes = np.stack([variable.codes for variable in recoded], axis=1)
    return Groups(tuple(variable.variable for variable in recoded), codes if kept.all() else codes[kept])


def laid_out(scored: Scored, blank: str, weights: Array) -> tuple[Responses, Array, dict[str, int]]:
    """The responses, a mask of the people in them, and how many others there are, by reason."""
    responses, kept = lay_out(scored, blank, weights > 0)
    reasons = {
        "no responses": ~kept & (weights > 0),
        "no weight": np.isnan(weights),
        "zero weight": weights == 0,
    }
    left_out = {reason: int(people.sum()) for reason, people in reasons.items() if people.any()}
    return responses, kept, left_out


def check_scored(responses: Responses, scored: Scored, vouched: bool) -> list[Note]:
    """`vouched` says that the user has stated which item each column is."""
    as_given = np.array([scores.method in ("as given", "reversed") for scores in scored.scores])
    keyed = np.array([bool(scores.key) for scores in scored.scores])
    notes = check_forms(responses, _options(scored), vouched)
    return [
        *scored.notes,
        *notes,
        *check_scores(responses, scored.rules, as_given, keyed),
        *unrelated_traits(responses),
    ]


def _options(scored: Scored) -> Array:
    """Each keyed item's number of different answers, and 0 for the others."""
    answers = (
        {response.value for response, code in item.codes.items() if code >= 0 and item.key}
        for item in scored.scores
    )
    return np.array([len(own) for own in answers])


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
