"""Say in plain words what a run will redo, and why."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from difpipe.workflow.jobs import Job

STAGES = {
    "ingest": "read {}",
    "recode": "score the responses and recode the groups",
    "matching": "compute matching scores",
    "mh": "run Mantel-Haenszel",
    "fit": "fit the MIMIC model",
    "ranking": "rank the items",
    "anchors": "choose anchors ({})",
    "effects": "test the items ({})",
    "slopes": "test for non-uniform DIF",
    "diagnostics": "check the model",
    "review": "flag the items",
    "consequences": "work out the consequences",
    "bundles": "sum the bundles",
    "gather": "bring the tests together",
    "report": "write the tables and the report",
    "workbook": "write the workbook",
}
MOST_LINES, MOST_PARTS = 12, 4


def describe_reasons(reasons: list[str]) -> list[str]:
    return (
        ["Why:", *bullets(reasons)] if reasons else ["Nothing to do: the results are complete and current."]
    )


def describe_jobs(jobs: Iterable[Job], tests: Mapping[str, str]) -> list[str]:
    """`tests` has each test's name by its folder."""
    by_test = defaultdict(list)
    for job in jobs:
        by_test[tests.get(job.wildcards.get("test", ""), "")].append(job)
    steps = [
        f"{test}: {'; '.join(_steps(jobs))}" if test and len(tests) > 1 else "; ".join(_steps(jobs))
        for test, jobs in by_test.items()
    ]
    untouched = [test for test in tests.values() if test not in by_test]
    kept = [f"Kept as before: {_some(untouched)}."] if untouched else []
    return ["To do:", *bullets(steps), *kept] if steps else []


def bullets(lines: list[str]) -> list[str]:
    if len(lines) > MOST_LINES:
        lines = [*lines[: MOST_LINES - 2], f"and {len(lines) - MOST_LINES + 1} more", lines[-1]]
    return [f"  - {line}" for line in lines]


def _steps(jobs: list[Job]) -> list[str]:
    parts = {stage: [job.part for job in jobs if job.rule == stage] for stage in STAGES}
    return [STAGES[stage].format(_some(found)) for stage, found in parts.items() if found]


def _some(names: list[str]) -> str:
    more = f" and {len(names) - MOST_PARTS + 1} more" if len(names) > MOST_PARTS else ""
    return ", ".join(names[: MOST_PARTS - 1] if more else names) + more
