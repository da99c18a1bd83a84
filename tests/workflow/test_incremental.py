"""A change reruns what depends on it, and nothing else."""

import os
import re
import shutil
import time
from collections import Counter

import pandas as pd
import pytest

import difpipe
from difpipe.config.load import load_config
from difpipe.workflow import fingerprints
from difpipe.workflow.run import preview
from difpipe.workflow.wording import describe_jobs, describe_reasons

LAST = {"review", "consequences", "gather", "report", "workbook", "publish"}


def files_read(cycle):
    return [job.part for job in cycle.to_do() if job.rule == "ingest"]


def test_a_setting_reruns_only_the_stages_that_read_it(cycle):
    cycle.change(mimic={"methods": ["dftd", "sp"]})
    cycle.run_here()
    original = dict(cycle.settings)
    for change, expected in [
        ({"mh": {"matching": "deciles"}}, {"mh"}),
        ({"mimic": {"anchors": 3}}, {"anchors dftd", "effects dftd"}),
        ({"mimic": {"methods": ["dftd", "sp", "dsp"]}}, {"anchors dsp", "effects dsp"}),
        ({"mimic": {"slopes": True}}, {"slopes"}),
    ]:
        cycle.settings = dict(original)
        cycle.change(**change)
        jobs = {job.rule if job.rule in LAST else f"{job.rule} {job.part}".strip() for job in cycle.to_do()}
        assert jobs == expected | LAST
    cycle.settings = dict(original)
    cycle.change(mimic={"model": "rasch"})
    assert "fit" in {job.rule for job in cycle.to_do()}
    assert not {"ingest", "recode", "matching", "mh"} & {job.rule for job in cycle.to_do()}


def test_only_a_new_or_corrected_file_is_read_again(mh_cycle):
    mh_cycle.run_here()
    mh_cycle.write_booklet(3, seed=3)
    assert files_read(mh_cycle) == ["data/booklet_3.csv"]
    mh_cycle.run_here()
    mh_cycle.write_booklet(1, seed=9)
    mh_cycle.write_key(also_right="M01")
    mh_cycle.change(groups={"books": {"focal": {"at_most": 1}}})
    assert files_read(mh_cycle) == ["data/booklet_1.csv"]


def test_other_tests_of_the_cycle_are_untouched_and_the_run_says_so(mh_cycle):
    tests = {f"test {k}": {"responses": {"files": [f"data/booklet_{k}.csv"]}} for k in (1, 2)}
    mh_cycle.change(tests=tests)
    mh_cycle.run_here()
    mh_cycle.write_booklet(2, seed=9)
    assert {job.wildcards.get("test") for job in mh_cycle.to_do()} == {"test_2", None}
    said = "\n".join(
        describe_reasons(preview(load_config(mh_cycle.config)).reasons)
        + describe_jobs(mh_cycle.to_do(), {"test_1": "test 1", "test_2": "test 2"})
    )
    assert "data/booklet_2.csv has changed" in said
    assert "test 2: read data/booklet_2.csv; " in said
    assert "Kept as before: test 1." in said


def test_a_change_to_one_tests_rows_of_a_shared_bank_redoes_that_test_alone(mh_cycle):
    def write_bank(key):
        rows = [(f"M{k:02}", "A" if grade == 3 else key, grade) for grade in (3, 4) for k in range(12)]
        pd.DataFrame(rows, columns=["item", "key", "grade"]).to_csv(mh_cycle.folder / "bank.csv", index=False)

    write_bank("A")
    tables = {f"g{grade}": {"file": "bank.csv", "include": {"grade": [grade]}} for grade in (3, 4)}
    mh_cycle.change(tests={name: {"responses": {"item_table": table}} for name, table in tables.items()})
    mh_cycle.run_here()
    write_bank("A|B")
    assert {job.wildcards.get("test") for job in mh_cycle.to_do()} == {"g4", None}


def test_a_late_session_file_is_read_alone_and_redoes_its_test_alone(mh_cycle):
    data = mh_cycle.folder / "data"
    whole = pd.read_csv(data / "booklet_1.csv", index_col="id")
    whole.iloc[:, :6].to_csv(data / "session_1.csv")
    whole.iloc[50:, 6:].to_csv(data / "session_2.csv")
    sessions = {"responses": {"files": ["data/session_*.csv"], "repeated_ids": "join"}}
    mh_cycle.change(tests={"sessions": sessions, "merged": {"responses": {"files": ["data/booklet_1.csv"]}}})
    mh_cycle.run_here()
    whole.iloc[:50, 6:].to_csv(data / "session_2_late.csv")
    assert files_read(mh_cycle) == ["data/session_2_late.csv"]
    assert {job.wildcards.get("test") for job in mh_cycle.to_do()} == {"sessions", None}
    mh_cycle.run_here()
    tables = pd.read_csv(mh_cycle.results / "mh.csv").groupby("test")
    one, other = (table.drop(columns="test").reset_index(drop=True) for _, table in tables)
    pd.testing.assert_frame_equal(one, other)


@pytest.mark.long
def test_snakemake_redoes_what_changed_even_in_a_copy_and_more_only_if_forced(mh_cycle, tmp_path):
    def finished():
        return Counter(re.findall(r"Finished jobid: \d+ \(Rule: (\w+)", log.read_text()))

    mh_cycle.run_here()
    mh_cycle.folder = shutil.copytree(mh_cycle.folder, tmp_path / "copy", copy_function=shutil.copy)
    os.utime(mh_cycle.work / "main/responses/booklet_2.csv.parquet", (1e9, 1e9))
    log = mh_cycle.work / "snakemake.log"
    mh_cycle.write_booklet(1, seed=9)
    mh_cycle.run()
    assert finished()["ingest"] == 1
    mh_cycle.run("--forcerun", "ingest")
    assert finished()["ingest"] == 3
    assert set(finished()) == {"ingest", "recode", "matching", "mh", "all"} | LAST


def test_touching_moving_or_copying_reruns_nothing(mh_cycle, tmp_path):
    mh_cycle.run_here()
    for path in (mh_cycle.folder / "data").iterdir():
        os.utime(path, (2e9, 2e9))
    mh_cycle.folder = shutil.copytree(mh_cycle.folder, tmp_path / "moved", copy_function=shutil.copy)
    assert mh_cycle.to_do() == []
    mh_cycle.change(mh={"refine": "none"})
    assert {job.rule for job in mh_cycle.to_do()} == {"mh"} | LAST


def test_a_remembered_hash_is_not_fooled_by_the_same_size_and_time_stamp(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprints, "SETTLED_NS", 0)
    path, known = tmp_path / "booklet.csv", fingerprints.Fingerprints(tmp_path / "cache.json")
    path.write_text("1,0")
    before, status = known.of(path), path.stat()
    known.save()
    time.sleep(0.02)  # The kernel's clock ticks in milliseconds.
    path.write_text("0,1")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert fingerprints.Fingerprints(tmp_path / "cache.json").of(path) != before


@pytest.mark.parametrize("settled, reads", [(0, 1), (10**12, 2)])
def test_a_file_is_hashed_once_unless_it_was_only_just_written(tmp_path, monkeypatch, settled, reads):
    hashed = []
    monkeypatch.setattr(fingerprints, "SETTLED_NS", settled)
    monkeypatch.setattr(fingerprints, "sha256", lambda path: hashed.append(path) or "hash")
    (tmp_path / "booklet.csv").write_text("1,0")
    for _ in range(2):
        known = fingerprints.Fingerprints(tmp_path / "cache.json")
        known.of(tmp_path / "booklet.csv")
        known.save()
    assert len(hashed) == reads


@pytest.mark.parametrize("damage", [lambda content: b"", lambda content: content[::-1]])
def test_a_damaged_intermediate_is_made_again(mh_cycle, damage):
    mh_cycle.run_here()
    scores = mh_cycle.work / "main/sample/scores_1.parquet"
    scores.write_bytes(damage(scores.read_bytes()))
    mh_cycle.change(mh={"refine": "none"})
    assert {job.rule for job in mh_cycle.run_here()} == {"recode", "matching", "mh"} | LAST


def test_superseded_intermediates_are_removed(mh_cycle):
    mh_cycle.run_here()
    (mh_cycle.folder / "data/booklet_2.csv").unlink()
    mh_cycle.run_here()
    kept = {path.name for path in (mh_cycle.work / "main/responses").iterdir()}
    assert kept == {"booklet_1.csv.parquet", "booklet_1.csv"}
    assert [path.name for path in mh_cycle.work.glob("main/sample/scores_*")] == ["scores_1.parquet"]


def test_the_pipeline_gives_what_the_python_functions_give(cycle):
    cycle.change(mh={"outside_score": "books"}, mimic={"anchors": 3})
    del cycle.settings["groups"]["books"]
    cycle.save()
    cycle.run_here()
    answers = pd.concat(pd.read_csv(path, index_col="id") for path in sorted(cycle.folder.glob("data/book*")))
    people = pd.read_csv(cycle.folder / "data/students.csv", index_col="id").loc[answers.index]
    booklet = pd.Series(answers.index // 300, answers.index)
    given = {
        "responses": (answers == "A").astype(int),
        "groups": people[["gender"]],
        "reference": {"gender": "M"},
    }
    for name, expected, column in [
        ("mh", difpipe.mantel_haenszel(**given, matching=people["books"], booklet=booklet), "delta"),
        ("mimic", difpipe.mimic(**given, anchors=3), "estimate"),
    ]:
        found = pd.read_parquet(cycle.results / f"{name}.parquet")
        pd.testing.assert_frame_equal(
            found[["item", column, "se"]], expected[["item", column, "se"]], atol=1e-3
        )
