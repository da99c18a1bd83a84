"""The same results from a wheel, a git URL, a conda environment and a Slurm cluster."""

import io
import shutil
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pandas as pd
import pytest
import yaml

CHECKOUT = Path(__file__).parents[2]
STATA_FILE = """
import numpy, pandas
scores = pandas.DataFrame(numpy.random.default_rng(0).integers(0, 2, (200, 8))).add_prefix("item")
scores.assign(sex=["F", "M"] * 100).to_stata("scores.dta", write_index=False)
"""


def assert_same_tables(found, expected):
    """Another build of the libraries, or another number of threads, rounds differently."""
    assert found.keys() == expected.keys()
    for name in expected:
        tables = (pd.read_csv(io.BytesIO(source[name])) for source in (found, expected))
        pd.testing.assert_frame_equal(*tables, rtol=1e-6, atol=1e-8)


@pytest.mark.install
@pytest.mark.parametrize("source", ["wheel", "git", "oldest libraries"])
def test_the_demo_runs_from_a_clean_install(tmp_path, source):
    requirement = f"git+{CHECKOUT.as_uri()}"
    if source != "git":
        subprocess.run(
            [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, CHECKOUT], check=True
        )
        (requirement,) = tmp_path.glob("*.whl")
    venv.create(tmp_path / "env")
    python, difpipe = tmp_path / "env/bin/python", tmp_path / "env/bin/difpipe"
    # uv fills a new environment in seconds, where pip takes a minute.
    install = [sys.executable, "-m", "uv", "pip", "install", "-q", "-p", python, requirement]
    if source == "oldest libraries":
        project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
        install += [*project["dependencies"], "--resolution", "lowest-direct"]
    subprocess.run(install, check=True)
    subprocess.run([python, "-c", STATA_FILE], cwd=tmp_path, check=True)
    subprocess.run([difpipe, "init", "scores.dta", "--output", "-"], cwd=tmp_path, check=True)
    subprocess.run([difpipe, "run", "--help"], check=True)
    subprocess.run([difpipe, "demo", "demo"], cwd=tmp_path, check=True)
    subprocess.run([difpipe, "verify", "demo/results"], cwd=tmp_path, check=True)
    assert "review" in set(pd.read_parquet(tmp_path / "demo/results/flags.parquet")["verdict"])
    (package,) = tmp_path.glob("env/lib/*/site-packages/difpipe")
    for name in [
        "py.typed",
        "config/config.schema.json",
        "config/profiles/slurm/config.yaml",
        "profiles/default/config.yaml",
        "rules/study.smk",
    ]:
        assert (package / name).is_file()


@pytest.mark.conda
def test_the_demo_runs_in_the_conda_environment(cycle, tmp_path, monkeypatch):
    monkeypatch.setenv("CONDA_CHANNELS", "conda-forge")
    assert shutil.which("conda"), "conda is not on the PATH"
    cycle.difpipe("demo", tmp_path / "plain")
    cycle.difpipe("demo", tmp_path / "conda", "--sdm", "conda")
    assert "Activating conda environment" in (tmp_path / "conda/work/snakemake.log").read_text()
    tables = []
    for name in ("conda", "plain"):
        cycle.folder = tmp_path / name
        tables.append(cycle.tables())
    assert_same_tables(*tables)


@pytest.mark.slurm
@pytest.mark.parametrize("launcher", ["difpipe", "snakemake"])
def test_a_cycle_of_several_tests_gives_the_same_tables_on_slurm(cycle, tmp_path, launcher):
    cycle.folder = cycle.folder.rename(tmp_path / "a cycle")
    cycle.change(tests={"both": {}, "first": {"responses": {"files": ["data/booklet_1.csv"]}}})
    local = cycle.copy(tmp_path / "local")
    local.run()
    said = cycle.run("--profile", cycle.code / "config/profiles/slurm", "--cores", "2", launcher=launcher)
    log = said if launcher == "snakemake" else (cycle.work / "snakemake.log").read_text()
    jobs = list(cycle.work.glob("_jobs/**/*.done"))
    assert 0 < log.count("has been submitted with SLURM jobid") < len(jobs) - 1
    assert cycle.tables() == local.tables()
    cycle.difpipe("verify", "results")


@pytest.mark.slurm
def test_a_study_gives_the_same_tables_on_slurm(cycle, tmp_path):
    study = yaml.safe_load((CHECKOUT / "config/studies/zilberberg.yaml").read_text())
    study |= {"replications": 5, "grid": {"people": [500], "focal_share": [0.5]}}
    tables = []
    for name, options in [("local", []), ("cluster", ["--profile", "slurm"])]:
        cycle.folder = tmp_path / name
        cycle.folder.mkdir()
        cycle.config.write_text(yaml.safe_dump(study | {"output": "results", "work": "work"}))
        cycle.difpipe("study", cycle.config, *options)
        tables.append(cycle.tables())
    assert "has been submitted with SLURM jobid" in (cycle.work / "snakemake.log").read_text()
    assert tables[0]
    assert tables[0] == tables[1]
