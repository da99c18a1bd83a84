"""Results are never lost, never half written, and never taken for current when they are not."""

import hashlib
import json
import shutil
import stat
from pathlib import Path

import pytest
from typer.testing import CliRunner

from difpipe.cli.main import app
from difpipe.core.errors import InputError
from difpipe.workflow.jobs import is_done
from difpipe.workflow.run import begin

CYCLE_STAGES = ["gather", "report", "workbook", "publish"]


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_manifest_records_inputs_settings_versions_and_every_output(mh_cycle):
    inputs = contents(mh_cycle.folder / "data")
    mh_cycle.run_here()
    outputs = contents(mh_cycle.results)
    manifest = json.loads(outputs.pop("manifest.json"))
    assert manifest["format"] == 1
    hashes = {f"data/{k}": hashlib.sha256(v).hexdigest() for k, v in inputs.items()}
    assert manifest["inputs"] == hashes | {"data/items.csv": manifest["inputs"]["data/items.csv"]}
    assert manifest["outputs"] == {k: hashlib.sha256(v).hexdigest() for k, v in outputs.items()}
    assert manifest["settings"]["tests"]["main"]["mh"]["matching"] == "thin"
    assert {"difpipe", "python", "numpy", "pandas"} <= set(manifest["versions"])
    assert contents(mh_cycle.folder / "data") == inputs
    for path in [mh_cycle.work, *mh_cycle.work.glob("main/**/*.parquet")]:
        assert not path.stat().st_mode & stat.S_IRWXO
    assert (mh_cycle.results / "mh.csv").stat().st_mode == mh_cycle.config.stat().st_mode


def test_verify_names_every_way_in_which_results_are_not_current(mh_cycle, tmp_path):
    mh_cycle.run_here()
    assert "complete and current" in command("verify", mh_cycle.results)
    archive = shutil.copytree(mh_cycle.results, tmp_path / "archive")
    assert "complete." in command("verify", archive, "--outputs-only")
    with pytest.raises(InputError, match="config has moved"):
        command("verify", archive)
    mh_cycle.write_booklet(1, seed=9)
    mh_cycle.write_booklet(3, seed=3)
    (mh_cycle.folder / "data/booklet_2.csv").unlink()
    mh_cycle.change(mh={"matching": "deciles"})
    (mh_cycle.results / "mh.csv").write_text("edited")
    (mh_cycle.results / "report.xlsx").unlink()
    with pytest.raises(InputError) as raised:
        command("verify", mh_cycle.config)
    for fault in [
        "booklet_1.csv has changed",
        "booklet_2.csv is no longer read",
        "booklet_3.csv is new",
        "mh.matching is now deciles (was thin)",
        "mh.csv in the results has been altered",
        "report.xlsx in the results is missing",
    ]:
        assert fault in str(raised.value)


@pytest.mark.parametrize("fault", ["bad file", "no file"])
def test_a_failed_run_keeps_the_last_results_and_marks_them(mh_cycle, fault):
    mh_cycle.run_here()
    tables, key = mh_cycle.tables(), mh_cycle.folder / "data/items.csv"
    key.write_text("nothing,useful\n1,2\n") if fault == "bad file" else key.unlink()
    with pytest.raises(InputError, match=r"items\.csv"):
        mh_cycle.run_here()
    assert mh_cycle.tables() == tables
    assert (mh_cycle.results / "OUT_OF_DATE.txt").exists()
    assert "These results are out of date" in (mh_cycle.results / "report.html").read_text()
    with pytest.raises(InputError, match="not current"):
        command("decisions", mh_cycle.results, mh_cycle.folder / "board.xlsx")

    mh_cycle.write_key()
    # A job that was tried and failed has lost its earlier output.
    tried = ["recode", "matching", "mh", "review", "consequences"] if fault == "bad file" else []
    assert [job.rule for job in mh_cycle.run_here()] == tried + CYCLE_STAGES
    assert "These results are out of date" not in (mh_cycle.results / "report.html").read_text()
    assert "complete and current" in command("verify", mh_cycle.results)
    assert not list(mh_cycle.results.glob("*edited*"))


def test_an_out_of_date_workbook_says_so_in_its_name_and_edits_to_it_are_kept(mh_cycle):
    def workbooks():
        return {path.name: path.read_bytes() for path in mh_cycle.results.glob("*.xlsx")}

    def fail():
        (mh_cycle.folder / "data/items.csv").unlink()
        for _ in range(2):
            with pytest.raises(InputError):
                mh_cycle.run_here()
        mh_cycle.write_key()

    mh_cycle.run_here()
    written = workbooks()["report.xlsx"]
    fail()
    assert workbooks() == {"report.OUT_OF_DATE.xlsx": written}
    with pytest.raises(InputError, match=r"check:\n  - the last run did not finish$"):
        command("verify", mh_cycle.results)
    mh_cycle.run_here()
    assert list(workbooks()) == ["report.xlsx"]
    fail()
    (mh_cycle.results / "report.OUT_OF_DATE.xlsx").write_text("my notes")
    (mh_cycle.results / "report.xlsx").write_text("saved from a window that was open")
    mh_cycle.run_here()
    edited = {content for name, content in workbooks().items() if ".edited-" in name}
    assert edited == {b"my notes", b"saved from a window that was open"}
    assert len(workbooks()) == 3


def test_a_new_cycle_never_replaces_an_earlier_one(mh_cycle):
    mh_cycle.run_here()
    spring = contents(mh_cycle.results)
    mh_cycle.change(cycle="autumn")
    with pytest.raises(InputError, match="holds the results of cycle 'spring'"):
        mh_cycle.run_here()
    mh_cycle.change(output="autumn", history=["results"])
    mh_cycle.run_here()
    assert contents(mh_cycle.results) == spring
    assert (
        "results/flags.parquet"
        in json.loads((mh_cycle.folder / "autumn/manifest.json").read_text())["inputs"]
    )
    (mh_cycle.results / "flags.parquet").write_text("damaged")
    with pytest.raises(InputError, match=r"history: .* has been altered"):
        mh_cycle.run_here()


def test_nobodys_own_files_are_replaced_or_deleted(mh_cycle):
    mh_cycle.results.mkdir()
    (mh_cycle.results / "report.xlsx").write_text("mine")
    with pytest.raises(InputError, match=r"report\.xlsx would be replaced"):
        mh_cycle.run_here()
    (mh_cycle.results / "report.xlsx").rename(mh_cycle.results / "minutes.xlsx")
    mh_cycle.run_here()
    (mh_cycle.results / "flags.csv").write_text("my notes")
    (mh_cycle.work / "main" / "notes.txt").write_text("mine too")
    mh_cycle.write_booklet(1, seed=9)
    mh_cycle.run_here()
    assert (mh_cycle.results / "minutes.xlsx").read_text() == "mine"
    assert [path.read_text() for path in mh_cycle.results.glob("flags.edited-*.csv")] == ["my notes"]
    assert (mh_cycle.work / "main" / "notes.txt").exists()


@pytest.mark.parametrize(
    "folders, message",
    [
        ({"work": "results/work"}, "cannot lie within the results"),
        ({"output": "."}, "cannot lie within the results"),
        ({"work": "."}, "a folder of its own"),
        ({"work": "data"}, "lies among the files that difpipe writes"),
        ({"output": "data"}, r"items\.csv would be replaced"),
        ({"output": ".", "work": "../work"}, "holds student-level data, and lies within the results"),
        ({"work": "~/work"}, "Write the path in full"),
    ],
)
def test_folders_that_would_leak_or_lose_data_are_refused(mh_cycle, folders, message):
    inputs = contents(mh_cycle.folder / "data")
    mh_cycle.change(**folders)
    with pytest.raises(InputError, match=message):
        mh_cycle.run_here()
    assert contents(mh_cycle.folder / "data") == inputs


def test_a_folder_of_data_folders_is_refused_as_work_and_left_as_it_was(mh_cycle):
    data = mh_cycle.folder / "data"
    booklets = data.rename(mh_cycle.folder / "spring")
    data.mkdir()
    booklets.rename(data / "spring")
    mode = data.stat().st_mode
    responses = {"files": ["data/spring/booklet_*.csv"], "item_table": "data/spring/items.csv"}
    mh_cycle.change(work="data", responses=responses, background={"file": "data/spring/students.csv"})
    with pytest.raises(InputError, match="lies among the files that difpipe writes"):
        mh_cycle.run_here()
    assert ([path.name for path in data.iterdir()], data.stat().st_mode) == (["spring"], mode)


def test_a_folder_that_holds_somebodys_files_is_refused_as_work(mh_cycle):
    mh_cycle.work.mkdir()
    (mh_cycle.work / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="did not create"):
        mh_cycle.run_here()


def test_a_test_may_be_named_errors(mh_cycle):
    mh_cycle.change(tests={"errors": {}})
    mh_cycle.run_here()
    mh_cycle.change(mh={"matching": "deciles"})
    assert "ingest" not in [job.rule for job in mh_cycle.run_here()]


def test_a_booklet_that_arrives_during_a_run_fails_it(mh_cycle):
    with mh_cycle.begun() as jobs:
        mh_cycle.write_booklet(3, seed=3)
        messages = [mh_cycle.execute(job) for job in jobs]
    assert "booklet_3.csv appeared during the run" in messages[-1]
    assert not mh_cycle.results.exists()


def test_a_setting_that_changes_during_a_run_fails_it(mh_cycle, monkeypatch):
    mh_cycle.run_here()

    def edit_and_begin(*arguments):
        mh_cycle.change(mh={"matching": "deciles"})
        return begin(*arguments)

    monkeypatch.setattr("difpipe.cli.cycle.begin", edit_and_begin)
    with pytest.raises(InputError, match=r"config\.yaml changed during the run"):
        command("run", mh_cycle.config)
    assert (mh_cycle.results / "OUT_OF_DATE.txt").exists()


def test_a_file_that_changes_during_a_run_is_not_kept_under_its_old_hash(mh_cycle):
    with mh_cycle.begun() as (first, *_):
        mh_cycle.write_booklet(1, seed=9)
        assert "booklet_1.csv changed during" in mh_cycle.execute(first)
        mh_cycle.write_booklet(1, seed=1)
        assert "code changed during" in mh_cycle.execute(first, source="other code")
        assert not is_done(mh_cycle.work, first)


@pytest.mark.parametrize("first_run", [True, False])
def test_a_run_that_stops_among_the_renames_is_finished_by_the_next(
    mh_cycle, monkeypatch, tmp_path, first_run
):
    if not first_run:
        mh_cycle.run_here()
        mh_cycle.write_booklet(1, seed=9)
    replace = Path.replace

    def stop_at_mimic(path, target):
        if target == mh_cycle.results / "mimic.csv":
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", stop_at_mimic)
        mh_cycle.run_here()
    with pytest.raises(InputError):
        command("verify", mh_cycle.results)
    mh_cycle.run_here()
    clean = mh_cycle.copy(tmp_path / "clean")
    clean.run_here()
    assert mh_cycle.tables() == clean.tables()
    assert contents(mh_cycle.results).keys() == contents(clean.results).keys()


def test_the_report_counts_the_flags_that_changed_since_the_last_complete_run(mh_cycle):
    def changed():
        return json.loads((mh_cycle.results / "manifest.json").read_text())["summary"]["n_changed"]

    mh_cycle.run_here()
    assert changed() is None
    mh_cycle.change(mh={"min_group": 5000})
    mh_cycle.run_here()
    assert (count := changed()) > 0
    mh_cycle.change(mh={"min_group": 6000})
    mh_cycle.run_here()
    assert changed() == count  # No statistic has changed, so the list of changes is kept.


def test_no_rerun_touches_the_boards_workbook(mh_cycle):
    mh_cycle.run_here()
    workbook = mh_cycle.folder / "board.xlsx"
    command("decisions", mh_cycle.config, workbook)
    written = workbook.read_bytes()
    mh_cycle.change(decisions="board.xlsx")
    assert [job.rule for job in mh_cycle.run_here()] == ["consequences", *CYCLE_STAGES]
    assert workbook.read_bytes() == written


def test_a_fault_in_the_config_marks_the_results_unless_the_run_is_dry(mh_cycle):
    mh_cycle.run_here()
    mh_cycle.change(mh={"matching": "thick"})
    for options, marked in [(["-n"], False), ([], True)]:
        with pytest.raises(InputError, match="thick"):
            command("run", mh_cycle.config, *options)
        assert (mh_cycle.results / "OUT_OF_DATE.txt").exists() == marked


def test_two_configs_that_name_no_cycle_do_not_replace_each_others_results(mh_cycle):
    del mh_cycle.settings["cycle"]
    mh_cycle.save()
    mh_cycle.run_here()
    with pytest.raises(InputError, match="this is cycle 'autumn'"):
        command("run", shutil.copy(mh_cycle.config, mh_cycle.folder / "autumn.yaml"))


@pytest.fixture
def unnamed(mh_cycle):
    """A cycle that has run, with no name and with its results outside its folder."""
    del mh_cycle.settings["cycle"]
    mh_cycle.change(output="../results")
    mh_cycle.run_here()
    return mh_cycle


@pytest.mark.parametrize("case", ["same data", "first is gone", "faulty config", "missing file"])
def test_nor_do_two_that_are_both_called_config_yaml(unnamed, tmp_path, case):
    before, autumn = contents(tmp_path / "results"), unnamed.copy(tmp_path / "autumn")
    if case == "first is gone":
        shutil.rmtree(unnamed.folder)
        for number in (1, 2):
            autumn.write_booklet(number, seed=10 + number)
    autumn.change(mh={"matching": "thick" if case == "faulty config" else "deciles"})
    if case == "missing file":
        (autumn.folder / "data/items.csv").unlink()
    with pytest.raises(InputError, match="thick" if case == "faulty config" else "results of another config"):
        command("run", autumn.config)
    assert contents(tmp_path / "results") == before


def test_an_unnamed_cycle_may_move_away_from_its_results_and_a_copy_may_claim_them(unnamed, tmp_path):
    unnamed.folder = unnamed.folder.rename(tmp_path / "moved")
    assert unnamed.run_here() == []
    assert "complete and current" in command("verify", tmp_path / "results")
    unnamed.folder = unnamed.folder.rename(tmp_path / "moved again")
    unnamed.write_booklet(1, seed=9)
    assert unnamed.run_here()
    twin = unnamed.copy(tmp_path / "twin")
    twin.change(cycle="unnamed", mh={"matching": "deciles"})
    assert twin.run_here()
