"""The commands, as a user meets them."""

import json
import os
import re
import shutil

import pandas as pd
import pytest
from typer.testing import CliRunner

from difpipe.cli.main import app
from difpipe.core.errors import InputError
from difpipe.workflow.files import PARTIAL
from difpipe.workflow.jobs import job_file, receipt_file
from difpipe.workflow.launcher import progress
from difpipe.workflow.launcher.launch import snakemake_command

MODULE = """
from difpipe.workflow.software import snakefile

module dif:
    snakefile: snakefile()
    config: {"configfile": "../config.yaml"}

use rule * from dif as dif_*

rule all:
    default_target: True
    input: rules.dif_all.input, "count.txt"

rule count:
    input: rules.dif_all.input
    output: "count.txt"
    shell: "wc -l < ../results/flags.csv > {output}"
"""


def test_a_run_says_what_it_does_and_a_second_one_loads_no_table_library(cycle, tmp_path):
    cycle.folder = cycle.folder.rename(tmp_path / "Año 2027 {spring} $HOME 'a'")
    (cycle.folder / "data/booklet_2.csv").rename(cycle.folder / "data/booklet_{2} $(x).csv")
    said = cycle.run()
    assert "fit the MIMIC model" in said
    assert said.endswith("Report: results/report.html\n")
    assert "Finished jobid" not in said
    assert "Finished jobid" in (cycle.work / "snakemake.log").read_text()
    assert {path.name for path in cycle.folder.iterdir()} == {"config.yaml", "data", "results", "work"}
    flags = pd.read_parquet(cycle.results / "flags.parquet")
    assert list(flags.columns[:3]) == ["cycle", "test", "item"]
    assert flags.query("item == 'M03' and variable == 'gender'")["verdict"].tolist() == ["review"]

    manifest = (cycle.results / "manifest.json").read_bytes()
    # Snakemake's Slurm plugin itself imports pandas.
    for launcher, heavy in [("difpipe", "numpy"), ("snakemake", "scipy|difpipe.workflow.task")]:
        said = cycle.call("-X", "importtime", *cycle.command(launcher))
        assert "Nothing to do" in said
        assert not re.search(rf"\| +({heavy})$", said, re.MULTILINE)
    assert (cycle.results / "manifest.json").read_bytes() == manifest


def test_a_bad_file_gives_one_message_and_no_results(mh_cycle):
    (mh_cycle.folder / "data/booklet_2.csv").write_text("id,other\n1,2\n")
    said = mh_cycle.run(status=1)
    assert said.count("Error: ") == 1
    assert "booklet_2.csv" in said.partition("Error: ")[2]
    assert "Traceback" not in said
    assert not mh_cycle.results.exists()


def test_a_dry_run_writes_nothing(cycle):
    said = CliRunner().invoke(app, ["run", str(cycle.config), "-n"], catch_exceptions=False).output
    assert "read data/booklet_1.csv" in said
    assert {path.name for path in cycle.folder.iterdir()} == {"config.yaml", "data"}


def test_another_workflow_can_use_the_rules_as_a_module(mh_cycle):
    outer = mh_cycle.folder / "outer"
    outer.mkdir()
    (outer / "Snakefile").write_text(MODULE)
    mh_cycle.call("-m", "snakemake", "--cores", "2", "--scheduler", "greedy", cwd=outer)
    assert int((outer / "count.txt").read_text()) == 1 + 12 * 2
    mh_cycle.change(groups={"low": {"column": "books", "focal": [1]}})
    shutil.rmtree(outer / ".snakemake")
    mh_cycle.call("-m", "snakemake", "--cores", "2", "--scheduler", "greedy", cwd=outer)
    assert int((outer / "count.txt").read_text()) == 1 + 12 * 3


def test_a_job_outside_the_fork_server_gets_its_rules_threads(mh_cycle):
    first, threads = mh_cycle.run_here()[0], min(2, os.cpu_count())
    launcher = mh_cycle.code / "src/difpipe/workflow/launcher/standalone.py"
    mh_cycle.call("-P", launcher, first.script, job_file(mh_cycle.work, first.name), "job.log", threads)
    assert json.loads(receipt_file(mh_cycle.work, first.name).read_text())["usage"]["threads"] == threads


def test_check_reads_everything_and_writes_nothing(cycle):
    arguments = ["check", str(cycle.config)]
    assert "No faults found" in CliRunner().invoke(app, arguments, catch_exceptions=False).output
    assert {path.name for path in cycle.folder.iterdir()} == {"config.yaml", "data"}
    cycle.change(mimic={"methods": ["constant"], "anchors": ["M01", "M99"]})
    with pytest.raises(InputError, match="M99"):
        CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_init_drafts_a_config_and_never_replaces_one(cycle):
    draft = cycle.folder / "draft.yaml"
    arguments = ["init", *map(str, sorted((cycle.folder / "data").iterdir())), "--output", str(draft)]
    CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert "gender" in draft.read_text()
    with pytest.raises(InputError, match="exists"):
        CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_the_users_snakemake_options_win(tmp_path):
    assert "all" in snakemake_command(tmp_path, tmp_path, [])
    assert "all" not in snakemake_command(tmp_path, tmp_path, ["-c1"])
    assert "greedy" not in snakemake_command(tmp_path, tmp_path, ["--scheduler=ilp"])
    limited = snakemake_command(tmp_path, tmp_path, ["--max-jobs-per-timespan=5/1s"], jobs=1000)
    assert [part for part in limited if part.endswith(("/1s", "/11s"))] == ["5/1s"]
    command = snakemake_command(tmp_path, tmp_path, ["--profile", "slurm"], jobs=1000)
    assert "--max-jobs-per-timespan" not in command
    assert command[command.index("--profile") + 1].endswith("config/profiles/slurm")


def test_a_long_run_says_how_far_it_is_whenever_that_changes(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(progress, "LINE_SECONDS", 0)
    receipts, job = [tmp_path / "a", tmp_path / "b"], tmp_path / f"{PARTIAL}math_3.fit.x1"
    events = [job.mkdir, list, receipts[0].touch, job.rmdir]
    progress.show_progress(lambda: not events or bool(events.pop(0)()), receipts, tmp_path)
    assert capsys.readouterr().err.splitlines() == [
        "0 of 2 jobs done; running math_3 fit",
        "1 of 2 jobs done; running math_3 fit",
        "1 of 2 jobs done",
    ]
