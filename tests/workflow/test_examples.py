"""The documented examples run from the public files to the report."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    "name, items, model",
    [
        ("timss2019_math", 206, "3pl"),
        ("timss2019_paper", 29, "linear"),
        ("pisa2009_reading", 11, "3pl"),
        ("pisa2000_reading", 26, "2pl"),
    ],
)
@pytest.mark.long
def test_an_example_analyses_its_items_by_both_methods(cycle, reference_data, tmp_path, name, items, model):
    config = shutil.copy(EXAMPLES / f"{name}.yaml", tmp_path)
    (tmp_path / "data").symlink_to(reference_data)
    cycle.difpipe("run", config)
    mh, mimic = (
        pd.read_parquet(tmp_path / "results" / name / f"{table}.parquet") for table in ("mh", "mimic")
    )
    assert set(mimic["model"]) == {model}
    for table in (mh, mimic):
        assert table["item"].nunique() == items
        assert (table["status"] == "ok").mean() > 0.9
