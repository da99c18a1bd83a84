"""Whole runs under defaults on other designs than one complete form. No job may pass 2 GiB."""

import tempfile
from pathlib import Path

from benchmarks.harness import Result
from benchmarks.pipeline_cycles import (
    A_TENTH_SLOWER,
    release_seconds,
    run_cycle,
    scenario,
    write_config,
    write_test,
)
from benchmarks.release import RELEASE

SHAPES = {
    "300 items in 30 booklets": (300, 5, {"booklets": 30, "blocks": 4}),
    "40 polytomous items": (40, 5, {"polytomous": 1.0}),
    "60 items, 5% scattered gaps": (60, 5, {"gaps": 0.05}),
    "adaptive, 40 of 1,000 items": (1000, 2, {"adaptive": 40}),
    "60 items, 20 variables": (60, 20, {}),
    "60 items, 150 replicates": (60, 5, {"clusters": 150, "jackknife": True, "weight_sd": 0.4}),
}


def run(quick: bool) -> list[Result]:
    people, results = 5_000 if quick else 20_000, []
    for name, (items, variables, shape) in SHAPES.items():
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            settings = write_test(folder, "test", scenario(people, items, variables, **shape))
            before, usage = release_seconds(write_config(folder, settings)), run_cycle(folder)
        case = f"CSV to report, {people:,} people, {name}"
        target = 2 if "adaptive" in shape else A_TENTH_SLOWER
        memory = {"peak_mib": usage.peak_mib(), "limit_mib": 2048, "note": usage.note}
        results.append(Result(case, "CLI", usage.seconds, RELEASE, before, target, **memory))
    return results
