"""The Python API's way in: DataFrames to a Sample, by the same rules as files."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from difpipe.config.inputs import GroupConfig, ItemTableFile, ResponsesConfig, WeightsConfig
from difpipe.core.arrays import Array
from difpipe.core.errors import DifWarning, InputError
from difpipe.core.sample import Sample
from difpipe.inputs.assemble import check_scored, kept_groups, laid_out
from difpipe.inputs.checks.overlap import check_groups
from difpipe.inputs.formats.table import Codebook
from difpipe.inputs.limits import within
from difpipe.inputs.people.recode import Recoded, recode
from difpipe.inputs.people.roster import FileStack, Roster
from difpipe.inputs.people.weights import design, sampling_weights
from difpipe.inputs.read.columns import from_values
from difpipe.inputs.read.ingest import with_items
from difpipe.inputs.read.ingested import Ingested
from difpipe.inputs.scoring.bank import ItemTable, bank_of, rule_columns
from difpipe.inputs.scoring.identity import identify
from difpipe.inputs.scoring.scored import Scored, score
from difpipe.inputs.text import plain, quoted

ONE_BOOKLET = "all"
BOOKLET_COLUMN = "(booklet)"
_DEFAULTS = ResponsesConfig(files=["responses"], items=["*"])


def sample_from_frames(responses: pd.DataFrame, groups: pd.DataFrame | pd.Series, **more: Any) -> Sample:
    """The Sample of `people_from_frames`, whose keyword arguments it takes."""
    return people_from_frames(responses, groups, **more)[0]


def people_from_frames(
    responses: pd.DataFrame,
    groups: pd.DataFrame | pd.Series,
    *,
    reference: Mapping[str, Any] | None = None,
    item_table: pd.DataFrame | None = None,
    booklet: Any = None,
    weights: Any = None,
    cluster: Any = None,
) -> tuple[Sample, Array]:
    """A Sample, and a mask of the rows in it: those with a response and a weight above 0."""
    if not isinstance(responses, pd.DataFrame) or not len(responses):
        raise InputError("responses must be a DataFrame with a row per person and a column per item.")
    within("people", len(responses), "responses")
    within("items", responses.shape[1], "responses")
    groups = _aligned(groups, responses, "groups")
    if both := [name for name in groups.columns if isinstance(name, str) and name in responses.columns]:
        raise InputError(f"{quoted(both)} is in both responses and groups. Keep only items in responses.")
    recoded = _recoded(groups, reference or {})
    given = {"weights": weights, "cluster": cluster}
    columns = {name: aligned(values, responses, name) for name, values in given.items() if values is not None}
    config, people, amounts = None, Roster(FileStack([])), np.ones(len(responses))
    if columns:
        people = _people("the arguments", columns)
        config = WeightsConfig(
            column=None if weights is None else "weights", cluster=["cluster"] * (cluster is not None)
        )
        amounts = sampling_weights(config, people)
    forms = None if booklet is None else from_values(aligned(booklet, responses, "booklet"))
    try:
        scored = _scored(responses, _bank(item_table, _names(responses, "responses")), forms)
        scores, kept, left_out = laid_out(scored, _DEFAULTS.blank, amounts)
        notes = check_scored(scores, scored, vouched=True)
    except InputError as error:
        hint = "In Python, scoring settings are columns of item_table, and responses holds only items."
        raise InputError(f"{error}\n{hint}") from None
    sample = Sample(scores, kept_groups(recoded, kept), design(config, people, amounts, kept))
    messages = [note.message for note in (*notes, *check_groups(sample.groups)) if note.warning]
    messages += [f"Left out with {reason}: {n:,} of the people." for reason, n in left_out.items()]
    for message in messages:
        warnings.warn(message, DifWarning, stacklevel=3)
    return sample, kept


def outside_score(values: Any, responses: pd.DataFrame) -> Array:
    """A score for each row of `responses`, NaN where it is unknown."""
    field = _people("the arguments", {"matching": aligned(values, responses, "matching")}).field(
        "matching", ""
    )
    return field.scores(None, "Replace such codes by NaN. If they are real scores, pass their ranks.")


def aligned(values: Any, responses: pd.DataFrame, name: str) -> Array:
    """One value for each row of `responses`: a Series by its index, anything else by position."""
    if np.ndim(values) != 1:
        raise InputError(f"{name} must be a Series or an array with one value for each row of responses.")
    series = _aligned(values, responses, name).iloc[:, 0]
    is_nullable_number = series.dtype.kind in "iuf" and series.hasnans
    return series.to_numpy(float, na_value=np.nan) if is_nullable_number else series.to_numpy()


def _aligned(values: Any, responses: pd.DataFrame, name: str) -> pd.DataFrame:
    if not pd.api.types.is_list_like(values):
        raise InputError(f"{name} must be a DataFrame with one row for each row of responses.")
    parts = values.values() if isinstance(values, Mapping) else [values]
    is_indexed = any(isinstance(part, pd.DataFrame | pd.Series) for part in parts)
    frame = values if isinstance(values, pd.DataFrame) else pd.DataFrame(values)
    if not is_indexed and len(frame) != len(responses):
        raise InputError(
            f"{name} has {len(frame):,} values and responses {len(responses):,} rows. Give one per row."
        )
    if not is_indexed or frame.index.equals(responses.index):
        return frame
    if not frame.index.is_unique or not responses.index.is_unique:
        raise InputError(f"The indexes of {name} and responses differ and repeat. Give both the same index.")
    if len(lacking := responses.index.difference(frame.index)):
        raise InputError(
            f"{name} has no row for {len(lacking):,} of the people in responses: index {quoted(lacking)}. "
            "Give both the same index."
        )
    if len(frame) > len(responses) and responses.index.equals(pd.RangeIndex(len(responses))):
        raise InputError(
            f"{name} has {len(frame):,} rows and responses {len(responses):,}, which are numbered from 0 as "
            f"after reset_index, so they may be other people. Select the same rows of {name}."
        )
    return frame.loc[responses.index]


def _names(frame: pd.DataFrame, name: str) -> list[str]:
    names = [str(column) for column in frame.columns.tolist()]
    if len(set(names)) < len(names):
        repeated = frame.columns[frame.columns.duplicated()]
        raise InputError(
            f"{name} has more than one column named {quoted(repeated)}. Rename or remove the copies."
        )
    return names


def _ingested(name: str, columns: Mapping[str, Any]) -> Ingested:
    table = pa.table({column: from_values(values) for column, values in columns.items()})
    return Ingested(name, np.arange(1, table.num_rows + 1), table, Codebook())


def _people(name: str, columns: Mapping[str, Any]) -> Roster:
    return Roster(FileStack([_ingested(name, columns)]))


def _bank(table: pd.DataFrame | None, names: list[str]) -> ItemTable:
    if table is None:
        return ItemTable()
    table = pd.DataFrame(table)
    if "item" not in rule_columns(map(str, table.columns)).values() and {*map(str, table.index)} & {*names}:
        table = table.rename_axis("item").reset_index()
    read = _ingested("item_table", {str(name): column for name, column in table.items()})
    return bank_of(read, ItemTableFile(file="item_table"))


def _recoded(groups: pd.DataFrame, reference: Mapping[str, Any]) -> list[Recoded]:
    names = _names(groups, "groups")
    within("grouping variables", len(names), "groups")
    if not names:
        raise InputError("groups has no columns. Give it one for each grouping variable.")
    if not isinstance(reference, Mapping) or not set(map(str, reference)) <= set(names):
        raise InputError(f"reference must map columns of groups, which are {quoted(names)}, to their labels.")
    references = {str(name): label for name, label in reference.items()}
    people = _people("groups", {name: groups.iloc[:, at] for at, name in enumerate(names)})
    return [recode(name, _group(references.get(name)), people) for name in names]


def _group(reference: Any) -> GroupConfig:
    if reference is None:
        return GroupConfig()
    labels = reference if isinstance(reference, list | tuple | set) else [reference]
    return GroupConfig(reference=[plain(label) for label in labels], focal="each", unknown=[])


def _scored(frame: pd.DataFrame, bank: ItemTable, booklet: pa.Array | None) -> Scored:
    """A frame goes the way of a file."""
    names = _names(frame, "responses")
    columns = dict(zip(names, (values for _, values in frame.items()), strict=True))
    if booklet is not None:
        columns[BOOKLET_COLUMN] = booklet
    config = _DEFAULTS if booklet is None else _DEFAULTS.model_copy(update={"booklet": BOOKLET_COLUMN})
    file = with_items(_ingested("responses", columns), names, config.booklet)
    return score(identify([file if config.booklet else file.in_booklet(ONE_BOOKLET)], bank, config), config)
