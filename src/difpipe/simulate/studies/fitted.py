"""A team's own items as a bank to simulate: from a table of parameters, or fitted to a cycle's responses."""

from pathlib import Path

import numpy as np

from difpipe.config.inputs import FileOptions
from difpipe.config.load import load_config
from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.core.tables import listed
from difpipe.inputs.check import check
from difpipe.inputs.read.ingest import ingest_background
from difpipe.inputs.read.ingested import Ingested
from difpipe.inputs.text import BLANKS, canonical, folded, number, plain
from difpipe.models.estimation.calibration import Calibration, calibrate
from difpipe.simulate.bank import Bank, highest_scores

# Each parameter's column names, its value when there is no such column, and its range.
PARAMETERS = {
    "difficulty": (("difficulty", "b"), None, -10, 10),
    "slope": (("slope", "discrimination", "a"), 1.0, 0.01, 10),
    "guessing": (("guessing", "c", "g"), 0.0, 0, 0.9),
}
SUMMARY_ROWS = {"total", "grandtotal", "sum", "mean", "average", "sd"}


def read_bank(path: Path) -> Bank:
    """A row for each binary item, with slopes in logits and the reference group's ability standard normal."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Name a table of item parameters.")
    table = ingest_background(str(path), FileOptions(), Path())
    for row, label in enumerate(table.columns[0].to_pylist()):
        if folded(label).rstrip(":") in SUMMARY_ROWS:
            raise InputError(f"{table.where(row)}: '{plain(label)}' is not an item. Remove that row.")
    difficulty, slope, guessing = (_parameter(table, name) for name in PARAMETERS)
    return Bank(slope, difficulty, np.zeros((len(slope), 1)), guessing)


def _parameter(table: Ingested, parameter: str) -> Array:
    names, default, low, high = PARAMETERS[parameter]
    columns = table.columns.column_names
    found = [column for column in columns if folded(column) in names]
    if not found and default is not None:
        return np.full(table.columns.num_rows, default)
    if len(found) != 1:
        raise InputError(
            f"{table.file}: exactly one column must be named {' or '.join(names)}. It has {listed(columns)}."
        )
    values = []
    for row, cell in enumerate(table.columns[found[0]].to_pylist()):
        # No parameter is in the thousands, so a comma is a decimal mark.
        text = canonical(plain(cell).replace(",", "."))
        value = 0.0 if parameter == "guessing" and text in BLANKS else number(text)
        if value is None or not low <= value <= high:
            raise InputError(
                f"{table.where(row)}: the {parameter} is '{plain(cell)}'. It must be a number from {low} to "
                f"{high}, on a scale where ability has mean 0 and SD 1."
            )
        values.append(value)
    return np.array(values)


def fit_bank(path: Path, test: str | None) -> Bank:
    """The parameters of the items in the test's most taken booklet."""
    config = load_config(path)
    names = [name for name in config.tests if test in (None, name)]
    if len(names) != 1:
        raise InputError(f"{path} has the tests {listed(config.tests)}. Name one of them with --test.")
    responses = check(config.tests[names[0]], config.folder).sample.responses
    calibration = calibrate(responses)
    if not calibration.converged:
        raise InputError(f"{path}: the items could not be fitted. Describe them with --items or --item-file.")
    booklet = max(responses.booklets, key=lambda booklet: len(booklet.people))
    return bank_from(calibration, booklet.items[~responses.items.field_test[booklet.items]])


def bank_from(calibration: Calibration, items: Array) -> Bank:
    """Items that tell nothing of ability are left out."""
    items = items[np.isfinite(calibration.steps[items]).any(axis=1) & (calibration.slope[items] > 0)]
    slope, steps = calibration.slope[items], calibration.steps[items]
    top = highest_scores(steps)
    difficulty = -steps[np.arange(len(items)), top - 1] / (top * slope)
    offsets = steps + np.outer(slope * difficulty, np.arange(1, steps.shape[1] + 1))
    return Bank(slope, difficulty, offsets, calibration.guessing[items])
