"""Simulated cycles on disk, and whole runs of them through `difpipe run` or Snakemake."""

import json
import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benchmarks.harness import MIB, Timing, threads, time_call, time_command
from benchmarks.release import release_environment, release_root
from difpipe.simulate.generate import Scenario, generate
from difpipe.workflow.files import read_json
from difpipe.workflow.jobs import RECEIPT
from difpipe.workflow.paths import JOBS
from difpipe.workflow.software import workflow_root

A_TENTH_SLOWER = 1 / 1.1
TYPICAL = Scenario(slope_sd=0.25, focal_share=0.35, correlation=0.3, impact=-0.2, dif_share=0.1)


@dataclass(frozen=True)
class Usage:
    """A run's wall time, and each job's own seconds and peak memory by stage."""

    seconds: float
    jobs: pd.DataFrame

    def peak_mib(self, at_once: int = 1) -> float:
        """No more than this is ever held by that many jobs together."""
        return self.jobs["peak_bytes"].nlargest(at_once).sum() / MIB

    @property
    def note(self) -> str:
        slowest = self.jobs.groupby("stage")["seconds"].sum().nlargest(3)
        return "slowest stages: " + ", ".join(
            f"{stage} {seconds:.1f} s" for stage, seconds in slowest.items()
        )


def scenario(people: int, items: int, variables: int, **shape: float) -> Scenario:
    return replace(TYPICAL, people=people, items=items, variables=variables, **shape)


def write_test(folder: Path, name: str, test: Scenario, seed: int = 1) -> dict:
    """Write a CSV file for each booklet, and return the test's settings."""
    folder.mkdir(exist_ok=True)
    sample = generate(test, seed)
    variables = [variable.name for variable in sample.groups.variables]
    items = [f"item{number:04}" for number in range(test.items)]
    people = {"id": np.arange(test.people), **dict(zip(variables, sample.groups.codes.T, strict=True))}
    settings = {
        "responses": {"files": [f"{name}_*.csv"], "id": "id", "items": "item*"},
        "groups": {variable: {} for variable in variables},
    }
    if test.jackknife and (design := sample.design):
        people |= {"weight": design.weights, "zone": design.units // 2, "half": design.units % 2}
        settings["weights"] = {"column": "weight", "jackknife": {"zone": "zone", "half": "half"}}
    for number, booklet in enumerate(sample.responses.booklets):
        columns = {column: values[booklet.people] for column, values in people.items()}
        for item, codes in zip(booklet.items, booklet.codes.T, strict=True):
            columns[items[item]] = pa.array(codes, mask=codes < 0)
        csv.write_csv(pa.table(columns), folder / f"{name}_{number:02}.csv")
    return settings


def write_config(folder: Path, settings: dict) -> Path:
    (folder / "config.yaml").write_text(json.dumps(settings))
    return folder


def _time_run(folder: Path, interface: str, clean: bool, root: Path, env: dict | None = None) -> Timing:
    for name in ("work", "results") if clean else ():
        shutil.rmtree(folder / name, ignore_errors=True)
    direct = ["snakemake", "-s", root / "Snakefile", "--configfile"]
    command = [
        *(["difpipe", "run"] if interface == "CLI" else direct),
        "config.yaml",
        "--cores",
        str(threads()),
    ]
    return time_command([sys.executable, "-m", *command], folder, env)


def run_cycle(folder: Path, interface: str = "CLI", clean: bool = True) -> Usage:
    timing = _time_run(folder, interface, clean, workflow_root())
    jobs = [
        {"stage": read_json(path.with_suffix(".json"))["rule"]} | read_json(path)["usage"]
        for path in folder.glob(f"work/{JOBS}/**/*{RECEIPT}")
    ]
    # Snakemake itself can be the largest process.
    launcher = {"stage": "Snakemake", "seconds": 0.0, "peak_bytes": timing.peak_mib * MIB}
    return Usage(timing.seconds, pd.DataFrame([*jobs, launcher]))


def release_seconds(folder: Path, interface: str = "CLI", repeats: int = 1) -> float:
    return min(
        _time_run(folder, interface, True, release_root(), release_environment()).seconds
        for _ in range(repeats)
    )


def best_run(folder: Path, interface: str, clean: bool, repeats: int) -> Usage:
    return min((run_cycle(folder, interface, clean) for _ in range(repeats)), key=lambda run: run.seconds)


def read_csv_seconds(folder: Path) -> float:
    return time_call(lambda: [len(pd.read_csv(path)) for path in folder.glob("*.csv")], repeats=2).seconds


def empty_snakemake_seconds(folder: Path) -> float:
    """With no job to run. A Snakemake that runs even one empty job takes a second longer."""
    folder.mkdir()
    (folder / "Snakefile").write_text('rule all:\n    input: "Snakefile"\n')
    return min(time_command([sys.executable, "-m", "snakemake", "-c1"], folder).seconds for _ in range(3))
