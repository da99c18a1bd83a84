"""The review board's workbook of decisions. No rule writes it, so no rerun can lose them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from difpipe.core.errors import InputError
from difpipe.core.tables import COMPARISON_KEY, ROW_KEY, listed
from difpipe.report.bank import with_labels
from difpipe.report.counts import with_signs
from difpipe.report.sheets import Sheet, render_sheets
from difpipe.report.stored import read_result
from difpipe.verdicts.changes import FLAG_KEY
from difpipe.verdicts.flags import Verdict
from difpipe.verdicts.history import come_to_light

KEY = ["cycle", *FLAG_KEY]
ANSWERS = ["decision", "reason", "decided_by"]
EVIDENCE = ["verdict", "probability", "favours", "mh_class", "mimic_class", "explanation", "role"]
CHOICES = ["keep", "revise", "drop", "defer"]


def write_decisions(results: Path, path: Path, carry: Path | None = None) -> int:
    """Write the list in its order, with the decisions made in `carry`, and count the rows."""
    if path.suffix.lower() != ".xlsx":
        raise InputError(f"{path}: the decisions workbook is an Excel file. End its name in .xlsx.")
    if path.resolve().is_relative_to(results.resolve()):
        raise InputError(
            f"{path} is inside the results folder, which reruns replace. Put it beside the config."
        )
    flags, items, pooled = (read_result(results, f"{name}.parquet") for name in ("flags", "items", "pooled"))
    made = read_decisions(carry, flags["cycle"].iloc[0])
    flags = with_signs(flags).assign(by_pooling=come_to_light(flags, pooled))
    flags.loc[flags["by_pooling"], "explanation"] += " Pooled with earlier cycles, it meets the review rule."
    bundled = _bundle_remarks(results, flags, items)
    flags = flags.assign(
        explanation=bundled + flags["explanation"], added=flags["by_pooling"] | (bundled != "")
    )
    # A decision is carried over even if its row is no longer flagged, or no longer there.
    rows = pd.concat([flags.merge(made, how="left", on=KEY), unmatched(made, flags)], ignore_index=True)
    rows = rows[(rows["verdict"] == Verdict.REVIEW) | rows["added"].eq(True) | rows["decision"].notna()]
    rows = rows.sort_values("verdict", key=lambda verdicts: verdicts != Verdict.REVIEW, kind="stable")
    # Results of format 1 have no `probability` or `role`.
    table = with_labels(rows.filter([*KEY, *ANSWERS, *EVIDENCE]), items)
    content = render_sheets(
        [Sheet("decisions", table, wrap=True, to_fill=ANSWERS, menus={"decision": CHOICES})]
    )
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError as error:
        raise InputError(
            f"{path} exists, and may hold decisions. Choose a new name, and add `--carry {path}` to keep "
            "them."
        ) from error
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another place.") from error
    return len(table)


def _bundle_remarks(results: Path, flags: pd.DataFrame, items: pd.DataFrame) -> pd.Series:
    """For each flag, the listed bundles that hold it. A board keeps or drops a bundle by its items."""
    remarks = pd.Series("", index=flags.index, dtype="str")
    if not (results / "bundles.parquet").exists():  # As in results of format 1.
        return remarks
    bundles, key = read_result(results, "bundles.parquet"), ["test", "role", *COMPARISON_KEY]
    for _, bundle in bundles[bundles["verdict"] == Verdict.REVIEW].iterrows():
        labels = items.loc[:, items.columns.str.casefold() == bundle["label"].casefold()]
        members = items.loc[
            (items["test"] == bundle["test"]) & labels.eq(bundle["bundle"]).any(axis=1), "item"
        ]
        inside = flags[key].eq(bundle[key]).all(axis=1) & flags["item"].isin(members)
        remarks[inside] += f"Listed with {bundle['label']} {bundle['bundle']}. {bundle['explanation']} "
    return remarks.where(remarks == "", remarks + "The item alone: ")


def read_decisions(path: Path | None, cycle: str) -> pd.DataFrame:
    """The rows that the board filled in, as KEY and ANSWERS. Rows may be sorted, added or deleted."""
    records: dict[tuple[str, ...], tuple[int, dict[str, str]]] = {}
    for number, row in _filled_rows(path) if path else ():
        if row["cycle"] != cycle.strip():
            raise InputError(
                f"{path}, row {number}: this decision is for cycle '{row['cycle']}', and the run is for "
                f"'{cycle}'. Name this cycle's workbook; earlier decisions come in through `history`."
            )
        row["cycle"] = cycle
        if row["decision"].lower() in CHOICES:
            row["decision"] = row["decision"].lower()
        first, earlier = records.setdefault(tuple(row[name] for name in KEY), (number, row))
        if earlier != row:
            raise InputError(
                f"{path}: rows {first} and {number} give different answers for item {row['item']}, "
                f"{row['variable']} {row['focal']}. Keep one of them."
            )
    return pd.DataFrame([row for _, row in records.values()], columns=KEY + ANSWERS).astype("str")


def decisions_table(made: pd.DataFrame, flags: pd.DataFrame) -> pd.DataFrame:
    """The decisions on rows that this run has, as a result table."""
    return flags[["cycle", "test", *ROW_KEY]].merge(made, on=KEY)


def unmatched(made: pd.DataFrame, flags: pd.DataFrame) -> pd.DataFrame:
    """The decisions on rows that this run does not have."""
    return made.merge(flags[KEY], how="left_anti", on=KEY)


def _filled_rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows with an answer, under the first header in the workbook that has the columns."""
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = [
                _cells(book.get_sheet_by_name(name, load_merged_cells=True)) for name in book.sheet_names
            ]
    except (OSError, CalamineError) as error:
        raise InputError(
            f"{path} cannot be read as a workbook ({error}). Write it with `difpipe decisions`, and keep it "
            "as .xlsx."
        ) from error
    needed = [*KEY, "decision"]
    for sheet in sheets:
        for top, cells in enumerate(sheet):
            header = [_text(cell).strip().lower().replace(" ", "_") for cell in cells]
            if not set(needed) <= set(header):
                continue
            for number, values in enumerate(sheet[top + 1 :], start=top + 2):
                row = {
                    name: _text(values[header.index(name)]) if name in header else ""
                    for name in KEY + ANSWERS
                }
                row |= {name: row[name].strip() for name in ("cycle", *ANSWERS)}
                if any(row[name] for name in ANSWERS):
                    yield number, row
            return
    raise InputError(
        f"{path} has no sheet with the columns {listed(needed)}. Restore them, or write it with `difpipe "
        "decisions`."
    )


def _cells(sheet: CalamineSheet) -> list[list[Any]]:
    """A value in cells that were merged downwards, as for all rows of one item, holds for each row."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _text(cell: Any) -> str:
    """A spreadsheet turns a retyped 7 into a number, which must still match the item named 7."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
