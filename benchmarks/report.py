"""A TIMSS run, and how the report of 20 such tests opens and filters in Chromium."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import Result, time_call
from benchmarks.pipeline_cycles import (
    A_TENTH_SLOWER,
    release_seconds,
    run_cycle,
    scenario,
    write_config,
    write_test,
)
from benchmarks.release import RELEASE
from difpipe.config.load import read_yaml
from difpipe.mh.settings import MHSettings
from difpipe.mimic_analysis.settings import AnchorSettings, FitSettings
from difpipe.report.cycle import gather_cycle
from difpipe.report.results import write_report
from difpipe.report.run import CycleSources, Provenance, Settings
from difpipe.verdicts.findings import Findings
from difpipe.workflow.tables import load

EXAMPLE = Path(__file__).parents[1] / "examples" / "timss2019_math.yaml"
LARGEST_MB = 5
# Until the browser has painted the result.
ACT = """async ([selector, value]) => {
    const control = document.querySelector(selector), start = performance.now();
    if (value === null) control.click();
    else Object.assign(control, {value}).dispatchEvent(new Event("input", {bubbles: true}));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return (performance.now() - start) / 1000;
}"""
ACTIONS = [
    ("#filters [name=verdict]", "all"),
    ("#item-table th:nth-child(2) button", None),
    ("#filters [name=search]", "2"),
    ("#filters [name=comparison]", "gender: girls vs boys"),
    ("#filters [name=test]", "test 1"),
]


def run(quick: bool) -> list[Result]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        case = _write_timss(folder)
        before, usage = release_seconds(folder), run_cycle(folder)
        size = _megabytes(folder / "results")
        if size >= LARGEST_MB:
            raise RuntimeError(f"report.html has {size:.1f} MB, and the limit is {LARGEST_MB}.")
        note = f"report.html of {size:.1f} MB; {usage.note}"
        whole = Result(
            f"Files to report, {case}", "CLI", usage.seconds, RELEASE, before, A_TENTH_SLOWER, note=note
        )
        [stored] = folder.glob("work/*/flags.parquet")
        return [whole, *_many_tests(folder / "many", load(stored, Findings), 3 if quick else 20)]


def _write_timss(folder: Path) -> str:
    """The example's config on the public data, or without it a simulated test of the same shape."""
    if data := os.environ.get("DIFPIPE_REFERENCE_DATA"):
        (folder / "data").symlink_to(Path(data).resolve())
        write_config(folder, read_yaml(EXAMPLE) | {"output": "results", "work": "work"})
        return "TIMSS 2019, 206 items × 6 variables"
    write_config(folder, write_test(folder, "test", scenario(4077, 206, 6, booklets=14)))
    return "simulated, 206 items × 6 variables"


def _many_tests(folder: Path, findings: Findings, count: int) -> Iterator[Result]:
    # The page stores equal sentences once, so copies of one test would be smaller than a real cycle.
    flags = findings.flags
    reasons = flags["explanation"].where(flags["verdict"] == "review")
    tests = {
        f"test {k}": replace(
            findings, flags=flags.assign(explanation=(reasons + f" {k}").fillna(flags["explanation"]))
        )
        for k in range(count)
    }
    settings = dict.fromkeys(tests, Settings(MHSettings(), FitSettings(), AnchorSettings()))
    folder.mkdir()
    many = CycleSources("many", tests, settings, Provenance({}, {}, {}))
    timing = time_call(lambda: write_report(folder, gather_cycle(many)), 1)
    case = f"the report of {count} such tests"
    yield Result(
        f"Write {case}", "Python", timing.seconds, note=f"report.html of {_megabytes(folder):.1f} MB"
    )
    if chromium := shutil.which(os.environ.get("DIFPIPE_CHROMIUM", "chromium")):
        opening, slowest = _in_browser(chromium, folder / "report.html")
        yield Result(f"Open {case}", "Chromium", opening, "one second", 1.0, 1)
        yield Result(
            f"Filter or sort {case}",
            "Chromium",
            slowest,
            "a fifth of a second",
            0.2,
            1,
            note="the slowest action",
        )


def _in_browser(chromium: str, report: Path) -> tuple[float, float]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        opening = time_call(lambda: page.goto(report.as_uri()), repeats=3).seconds
        return opening, max(page.evaluate(ACT, action) for action in ACTIONS)


def _megabytes(folder: Path) -> float:
    return (folder / "report.html").stat().st_size / 1e6
