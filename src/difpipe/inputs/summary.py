"""What was read, as counts. It holds nothing about any one student, so it can go into the report."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from difpipe.core.arrays import Array
from difpipe.core.groups import Variable
from difpipe.core.privacy import FEWEST, people_count
from difpipe.core.responses import NOT_ADMINISTERED, NOT_REACHED, OMITTED
from difpipe.core.sample import Sample
from difpipe.core.tables import Note, notes_table
from difpipe.inputs.read.ingested import Ingested
from difpipe.inputs.scoring.distractors import options_table
from difpipe.inputs.scoring.identity import Identified
from difpipe.inputs.scoring.item_table import ItemRow
from difpipe.inputs.scoring.scored import Scored
from difpipe.inputs.text import folded, quoted

_MISSING = {"n_omitted": OMITTED, "n_not_reached": NOT_REACHED, "n_blank": NOT_ADMINISTERED}
CHUNK_CELLS = 1_000_000
MOST_OMITTED = 0.4


@dataclass(frozen=True)
class InputSummary:
    """Counts are unweighted. `n_blank` counts items that a person's booklet carries and they were not given.

    files: file, n_rows.
    items: item, item_type, role, max_score, key, scoring, n_responses, mean_score, and the missing counts.
    item_labels: item, and the item table's other columns as text.
    booklets: booklet, n_people, n_items.
    exclusions: reason, n_people.
    groups: variable, group, role (reference, focal or unknown), n_people, n_cells, and the missing counts.
    options: item, variable, group, option, correct, n, share; for the items scored by a key.
    """

    n_people: int
    design: str
    files: pd.DataFrame
    items: pd.DataFrame
    item_labels: pd.DataFrame
    booklets: pd.DataFrame
    exclusions: pd.DataFrame
    groups: pd.DataFrame
    options: pd.DataFrame
    notes: pd.DataFrame


def summarise(
    sample: Sample,
    scored: Scored,
    kept: Array,
    files: Sequence[Ingested],
    identified: Identified,
    exclusions: dict[str, int],
    notes: list[Note],
) -> InputSummary:
    by_item, by_person = _counts(sample)
    items = _items(scored, by_item)
    booklets = [
        (booklet.name, len(booklet.people), len(booklet.items)) for booklet in sample.responses.booklets
    ]
    return InputSummary(
        n_people=sample.responses.n_people,
        design=sample.design.description if sample.design else "",
        files=pd.DataFrame([(file.file, len(file.rows)) for file in files], columns=["file", "n_rows"]),
        items=items,
        item_labels=_labels(scored.items.names, identified.files, identified.rows),
        booklets=pd.DataFrame(booklets, columns=["booklet", "n_people", "n_items"]),
        exclusions=pd.DataFrame(exclusions.items(), columns=["reason", "n_people"]).astype(
            {"reason": "str", "n_people": "int64"}
        ),
        groups=pd.concat(
            [
                _groups(v, codes, by_person)
                for v, codes in zip(sample.groups.variables, sample.groups.codes.T, strict=True)
            ],
            ignore_index=True,
        ),
        options=options_table(scored, sample.groups, kept),
        notes=notes_table([*notes, *_item_notes(items), *_idle_people(by_person)]),
    )


def _counts(sample: Sample) -> tuple[dict[str, Array], dict[str, Array]]:
    """Cells and missing codes, by item and by person. Items also have their sum of scores."""
    responses = sample.responses
    by_item = {name: np.zeros(len(responses.items), np.int64) for name in ("n_cells", "points", *_MISSING)}
    by_person = {name: np.zeros(responses.n_people, np.int16) for name in ("n_cells", *_MISSING)}
    for booklet in responses.booklets:
        by_item["n_cells"][booklet.items] += len(booklet.people)
        by_person["n_cells"][booklet.people] = len(booklet.items)
        size = max(1, CHUNK_CELLS // len(booklet.items))
        for start in range(0, len(booklet.people), size):
            codes, people = booklet.codes[start : start + size], booklet.people[start : start + size]
            by_item["points"][booklet.items] += np.maximum(codes, 0).sum(axis=0, dtype=np.int32)
            for name, code in _MISSING.items():
                if (found := codes == code).any():
                    by_item[name][booklet.items] += found.sum(axis=0, dtype=np.int32)
                    by_person[name][people] = found.sum(axis=1, dtype=np.int16)
    return by_item, by_person


def _items(scored: Scored, counts: dict[str, Array]) -> pd.DataFrame:
    responses = counts["n_cells"] - counts["n_not_reached"] - counts["n_blank"]
    return pd.DataFrame(
        {
            "item": scored.items.names,
            "item_type": scored.items.types,
            "role": [rule.role for rule in scored.rules],
            "max_score": scored.items.max_score,
            "key": [scores.key for scores in scored.scores],
            "scoring": [scores.method for scores in scored.scores],
            "n_responses": responses,
            "mean_score": counts["points"] / np.where(responses, responses, np.nan),
            **{name: counts[name] for name in _MISSING},
        }
    )


def _labels(names: Sequence[str], files: Sequence[Ingested], rows: dict[str, ItemRow]) -> pd.DataFrame:
    described = {
        folded(item): {"label": file.codebook.descriptions[item]}
        for file in files
        for item in file.items
        if item in file.codebook.descriptions
    }
    labels = [
        {"item": name, **described.get(form, {}), **(rows[form].labels if form in rows else {})}
        for name, form in zip(names, map(folded, names), strict=True)
    ]
    return pd.DataFrame(labels, dtype="str").fillna("")


def _groups(variable: Variable, codes: Array, by_person: dict[str, Array]) -> pd.DataFrame:
    groups = [variable.reference, *variable.focal, "unknown"]
    index = codes.astype(np.intp) + 1

    people = np.roll(np.bincount(index, minlength=len(groups)), -1)

    def total(counts: Array) -> Array:
        if counts.min() == counts.max():
            return people * int(counts[0])
        return np.roll(np.bincount(index, counts, len(groups)), -1).astype(np.int64)

    roles = ["reference", *["focal"] * len(variable.focal), "unknown"]
    totals = {"n_people": people} | {name: total(counts) for name, counts in by_person.items()}
    return pd.DataFrame({"variable": variable.name, "group": groups, "role": roles, **totals})


def _idle_people(counts: dict[str, Array]) -> list[Note]:
    idle = int((counts["n_cells"] == sum(counts[name] for name in _MISSING)).sum())
    message = (
        f"{people_count(idle)} omitted every item, and score 0. If they were absent, leave them out with "
        "'exclude'."
    )
    return [Note("all_omitted", message)] if idle else []


def _item_notes(items: pd.DataFrame) -> list[Note]:
    notes = []
    if len(empty := items["item"][items["n_responses"] == 0]):
        notes.append(Note("empty_items", f"Nobody has a response to {quoted(empty)}.", warning=True))
    keyed = (items["key"] != "") & (items["n_responses"] >= FEWEST)
    if len(unmet := items["item"][keyed & (items["mean_score"] == 0)]):
        notes.append(
            Note("key_never_given", f"Nobody gave the key of {quoted(unmet)}. Check it.", warning=True)
        )
    if len(
        unscored := items["item"][
            (items["key"] == "") & (items["mean_score"] == 0) & (items["n_omitted"] > 0)
        ]
    ):
        message = (
            f"Nobody has a point on {quoted(unscored)}. Check that no score is listed as a missing code."
        )
        notes.append(Note("no_points", message, warning=True))
    if (share := items["n_omitted"].sum() / items["n_responses"].sum()) > MOST_OMITTED:
        message = (
            f"{share:.0%} of the responses count as omitted and score 0. If blanks are items that "
            "people were not given, set responses.booklet, or responses.blank to not_administered."
        )
        notes.append(Note("many_omitted", message, warning=True))
    return notes
