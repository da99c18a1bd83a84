"""Time and memory grow no faster than the job: many tests, files, groups or items."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Result
from benchmarks.pipeline_cycles import run_cycle, scenario, write_config, write_test


def _tests(folder: Path, count: int) -> dict:
    return {"tests": {f"t{k}": write_test(folder, f"t{k}", scenario(2000, 40, 3), k) for k in range(count)}}


def _files(folder: Path, count: int) -> dict:
    """One test, which comes as a file for each school."""
    settings = write_test(folder, "test", scenario(200 * count, 40, 3))
    whole = pd.read_csv(folder / "test_00.csv").assign(form="A")
    for number, school in whole.groupby(np.arange(len(whole)) // 200):
        school.to_csv(folder / f"test_{number:02}.csv", index=False)
    return settings | {"responses": settings["responses"] | {"booklet": "form"}}


def _countries(folder: Path, count: int) -> dict:
    settings = write_test(folder, "test", scenario(2000 * count, 40, 1))
    whole = pd.read_csv(folder / "test_00.csv")
    whole.assign(country=whole["id"] % count).to_csv(folder / "test_00.csv", index=False)
    return settings | {"groups": {"country": {"reference": [0], "focal": "each"}}}


def _items(folder: Path, count: int) -> dict:
    return write_test(folder, "test", scenario(20 * count, count, 2, adaptive=40))


SHAPES: dict[str, tuple[Callable[[Path, int], dict], int]] = {
    "tests of 2,000 × 40 × 3": (_tests, 60),
    "files of 200 people": (_files, 500),
    "countries of 2,000 people": (_countries, 40),
    "items, 40 for each person": (_items, 2000),
}


def run(quick: bool) -> list[Result]:
    results = []
    for name, (write, full) in SHAPES.items():
        sizes, runs = (full // 10, full // 5 if quick else full), []
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                runs.append(run_cycle(write_config(Path(folder), write(Path(folder), size))))
        (part, whole), growth = runs, sizes[1] / sizes[0]
        results.append(
            Result(
                f"CSV to report, {sizes[1]:,} {name}",
                "CLI",
                whole.seconds,
                f"{sizes[0]:,} of them",
                part.seconds,
                target=1 / growth,
                peak_mib=whole.peak_mib(),
                limit_mib=growth * part.peak_mib(),
                note=whole.note,
            )
        )
    return results
