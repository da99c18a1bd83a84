"""Say in plain words what a run will redo, and why."""

from collections import defaultdict

from difpipe.workflow.jobs import Job, Plan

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
    "gather": "bring the tests together",
    "report": "write the tables and the report",
    "workbook": "write the workbook",
}
MOST_LINES, MOST_PARTS = 12, 4


def describe_run(plan: Plan, reasons: list[str]) -> str:
    if not reasons:
        return "Nothing to do: the results are complete and current."
    by_test = defaultdict(list)
    for name in plan.pending():
        by_test[plan.jobs[name].test].append(plan.jobs[name])
    tests = plan.basis.settings["tests"]
    steps = []
    for test, jobs in by_test.items():
        steps.append(
            f"{test}: {'; '.join(_steps(jobs))}" if test and len(tests) > 1 else "; ".join(_steps(jobs))
        )
    untouched = [test for test in tests if test not in by_test]
    kept = [f"Kept as before: {_some(untouched)}."] if untouched else []
    return "\n".join(["Why:", *bullets(reasons), "To do:", *bullets(steps), *kept])


def bullets(lines: list[str]) -> list[str]:
    if len(lines) > MOST_LINES:
        lines = [*lines[: MOST_LINES - 2], f"and {len(lines) - MOST_LINES + 1} more", lines[-1]]
    return [f"  - {line}" for line in lines]


def _steps(jobs: list[Job]) -> list[str]:
    parts = {stage: [job.part for job in jobs if job.stage == stage] for stage in STAGES}
    return [STAGES[stage].format(_some(found)) for stage, found in parts.items() if found]


def _some(names: list[str]) -> str:
    more = f" and {len(names) - MOST_PARTS + 1} more" if len(names) > MOST_PARTS else ""
    return ", ".join(names[: MOST_PARTS - 1] if more else names) + more
