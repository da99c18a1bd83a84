"""A rerun after one file changes in a cycle of ten tests, against the first run."""

import tempfile
from pathlib import Path

from benchmarks.harness import Result
from benchmarks.pipeline_cycles import best_run, run_cycle, scenario, write_config, write_test

# Starting up and writing the report cost the same in both runs, so small tests gain less.
PEOPLE = (20_000, 200_000, 500_000)
REPEATS = 2


def run(quick: bool) -> list[Result]:
    results = []
    for people in (2_000,) if quick else PEOPLE:
        with tempfile.TemporaryDirectory() as name:
            results.append(_one_change(Path(name), people))
    return results


def _one_change(folder: Path, people: int) -> Result:
    test = scenario(people, 40, 5, booklets=4)
    write_config(folder, {"tests": {f"t{k}": write_test(folder, f"t{k}", test, k) for k in range(10)}})
    first = best_run(folder, "CLI", True, REPEATS).seconds
    again = min(_corrected_run(folder) for _ in range(REPEATS))
    case = f"One file changed in ten tests of {people:,} × 40 × 5"
    return Result(case, "CLI", again, "the first run", first, 5)


def _corrected_run(folder: Path) -> float:
    corrected = folder / "t0_00.csv"
    corrected.write_text("".join(corrected.read_text().splitlines(keepends=True)[:-1]))
    return run_cycle(folder, clean=False).seconds
