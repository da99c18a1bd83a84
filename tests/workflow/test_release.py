"""A results folder of release 0.1.0 still serves.

release_0.1.0.zip holds the results that its `difpipe run` wrote for the `cycle` fixture.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from difpipe.cli.main import app
from difpipe.core.errors import InputError
from difpipe.workflow.software import VERSION


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


@pytest.fixture
def old(mh_cycle):
    shutil.unpack_archive(Path(__file__).with_name("release_0.1.0.zip"), mh_cycle.results)
    return mh_cycle


def test_it_verifies_and_is_known_to_come_from_an_earlier_release(old):
    assert "are complete" in command("verify", old.results, "--outputs-only")
    with pytest.raises(InputError, match=rf"difpipe is now {VERSION} \(was 0.1.0\)") as raised:
        command("verify", old.results)
    assert "data/" not in str(raised.value)
    assert "tests." not in str(raised.value)
    (old.results / "mh.csv").write_text("edited")
    with pytest.raises(InputError, match=r"mh\.csv in the results has been altered"):
        command("verify", old.results, "--outputs-only")


def test_it_gives_a_decisions_workbook(old):
    listed = pd.read_parquet(old.results / "flags.parquet").query("verdict == 'review'")
    assert "M03" in set(listed["item"])
    assert f"with {len(listed)} rows" in command("decisions", old.results, old.folder / "board.xlsx")


def test_it_serves_as_history(old):
    before = {path.name: path.read_bytes() for path in old.results.iterdir()}
    for number in (1, 2):
        old.write_booklet(number, seed=10 + number)
    old.change(cycle="autumn", output="autumn", history=["results"])
    old.run_here()
    pooled = pd.read_parquet(old.folder / "autumn/pooled.parquet")
    assert set(pooled["n_cycles"]) == {2}
    assert "M03" in set(pooled["item"])
    assert {path.name: path.read_bytes() for path in old.results.iterdir()} == before


def test_a_rerun_replaces_it_and_redoes_its_work_folder(old, tmp_path):
    job = old.work / "main/recode-735f93cabd96dc957aa0"
    job.mkdir(parents=True)
    for path in (
        job / "index.json",
        job / "arrays.parquet",
        old.work / "difpipe.lock",
        old.work / "plan.json",
    ):
        path.write_text("{}")
    assert "ingest" in {job.rule for job in old.run_here()}
    assert not job.exists()
    assert "complete and current" in command("verify", old.results)
    manifest = json.loads((old.results / "manifest.json").read_text())
    assert {path.name for path in old.results.iterdir()} == {"manifest.json", *manifest["outputs"]}
    assert manifest["summary"]["n_changed"] is not None
