"""Whole runs under defaults, from CSV to report: small, large, and with nothing to do."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Result
from benchmarks.pipeline_cycles import (
    A_TENTH_SLOWER,
    best_run,
    empty_snakemake_seconds,
    read_csv_seconds,
    release_seconds,
    run_cycle,
    scenario,
    write_config,
    write_test,
)
from benchmarks.release import RELEASE

INTERFACES = ("CLI", "Snakemake")
EMPTY = "an empty Snakemake run"


def run(quick: bool) -> list[Result]:
    with tempfile.TemporaryDirectory() as name:
        folder, people = Path(name), 20_000 if quick else 1_000_000
        return [
            *_small(folder / "small", 1 if quick else 3),
            *_large(folder, people, empty_snakemake_seconds(folder / "empty")),
            _guessing(folder / "guessing", people),
        ]


def _small(folder: Path, repeats: int) -> Iterator[Result]:
    write_config(folder, write_test(folder, "test", scenario(1000, 30, 5)))
    for interface in INTERFACES:
        before, usage = (
            release_seconds(folder, interface, repeats),
            best_run(folder, interface, True, repeats),
        )
        case, peak = "CSV to report, 1,000 × 30 × 5", usage.peak_mib()
        yield Result(case, interface, usage.seconds, RELEASE, before, A_TENTH_SLOWER, peak_mib=peak)


def _large(parent: Path, people: int, empty: float) -> Iterator[Result]:
    small, folder = (
        write_config(parent / name, write_test(parent / name, "test", scenario(size, 60, 10)))
        for name, size in [("tenth", people // 10), ("whole", people)]
    )
    before, tenth, whole = release_seconds(folder), run_cycle(small), run_cycle(folder)
    case = f"CSV to report, {people:,} × 60 × 10"
    memory = {"peak_mib": whole.peak_mib(), "limit_mib": 2048, "note": whole.note}
    yield Result(case, "CLI", whole.seconds, "pandas.read_csv", read_csv_seconds(folder), 1 / 12, **memory)
    yield Result(case, "CLI", whole.seconds, RELEASE, before, A_TENTH_SLOWER)
    yield Result(case, "CLI", whole.seconds, "a tenth of the people", tenth.seconds, 1 / 12)
    for interface in INTERFACES:
        again = best_run(folder, interface, False, 3)
        yield Result(f"Nothing to do, {people:,} people", interface, again.seconds, EMPTY, empty, 1 / 2)


def _guessing(folder: Path, people: int) -> Result:
    usage = run_cycle(
        write_config(folder, write_test(folder, "test", scenario(people, 60, 10, guessing=0.2)))
    )
    case = f"CSV to report, {people:,} × 60 × 10, with guessing"
    memory = {"peak_mib": usage.peak_mib(), "limit_mib": 2048, "note": usage.note}
    return Result(case, "CLI", usage.seconds, "pandas.read_csv", read_csv_seconds(folder), 1 / 40, **memory)
