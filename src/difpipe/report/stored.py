"""Reading the results that an earlier run left."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from difpipe.core.errors import InputError
from difpipe.report.run import CHANGES, HISTORY_FILES
from difpipe.verdicts.changes import FLAG_KEY, changed_flags, same_statistics


def read_result(folder: Path, name: str) -> pd.DataFrame:
    """One table of a results folder."""
    try:
        return pq.ParquetFile(folder / name).read().to_pandas()
    except (OSError, pa.ArrowInvalid) as error:
        cause = "is missing" if isinstance(error, FileNotFoundError) else "cannot be read"
        raise InputError(
            f"{folder} does not hold complete results: {name} {cause}. "
            "Name the output folder of a finished run, or run that cycle again."
        ) from error


def changes_since(previous: Path, flags: pd.DataFrame) -> pd.DataFrame:
    """What differs from an earlier flags.parquet. A run that changes no statistic keeps its changes."""
    before = read_result(previous.parent, previous.name)
    changes = changed_flags(before, flags)
    if changes.empty and same_statistics(before, flags):
        with suppress(InputError):  # A folder of format 1 has no such file.
            return read_result(previous.parent, CHANGES)
    return changes


def read_history(folders: Sequence[Path], cycle: str) -> pd.DataFrame | None:
    """The flags of earlier cycles, each with the board's `decision` and `reason`, in the order given."""
    seen, tables = {cycle: "this run"}, []
    for folder in folders:
        flags, decisions = (read_result(folder, name) for name in HISTORY_FILES)
        name = flags["cycle"].iloc[0]
        if name in seen:
            raise InputError(
                f"history: {folder} holds cycle '{name}', and so does {seen[name]}. Pooling would count its "
                "people twice. Remove the folder from `history`, or give each cycle its own `cycle` name."
            )
        seen[name] = str(folder)
        flags = flags.astype({"n_reference": "Int64", "n_focal": "Int64"})
        tables.append(flags.merge(decisions[[*FLAG_KEY, "decision", "reason"]], how="left", on=FLAG_KEY))
    return pd.concat(tables, ignore_index=True).fillna({"decision": "", "reason": ""}) if tables else None
