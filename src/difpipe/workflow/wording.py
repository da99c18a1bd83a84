"""Say in plain words what a run will redo, and why."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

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
MOST_LINES, MOST_REASONS, MOST_PARTS = 12, 5, 4
LONGEST_REASON, LONGEST_NAMES = 150, 70


def describe_reasons(reasons: list[str]) -> list[str]:
    """With `describe_jobs`, this fits on a screen of 24 lines by 80."""
    if not reasons:
        return ["Nothing to do: the results are complete and current."]
    short = [text if len(text) <= LONGEST_REASON else f"…{text[-LONGEST_REASON:]}" for text in reasons]
    return ["Why:", *bullets(short, MOST_REASONS)]


def describe_jobs(jobs: Collection[Job], tests: Mapping[str, str]) -> list[str]:
    """`tests` has each test's name by its folder."""
    touched = {job.wildcards.get("test") for job in jobs}
    redone, kept = ([name for k, name in tests.items() if (k in touched) == side] for side in (True, False))
    steps = [_steps(job for job in jobs if ("test" in job.wildcards) == side) for side in (True, False)]
    if redone and len(tests) > 1:
        steps[0] = f"{_some(redone)}: {steps[0]}"
    lines = ["To do:", *bullets(list(filter(None, steps)))]
    return lines + [f"Kept as before: {_some(kept)}."] * bool(kept) if jobs else []


def bullets(lines: list[str], most: int = MOST_LINES) -> list[str]:
    if len(lines) > most:
        lines = [*lines[: most - 2], f"and {len(lines) - most + 1} more", lines[-1]]
    return [f"  - {line}" for line in lines]


def _steps(jobs: Iterable[Job]) -> str:
    parts = defaultdict(list)
    for job in jobs:
        parts[job.rule].append(job.part)
    return "; ".join(STAGES[stage].format(_some(parts[stage])) for stage in STAGES if stage in parts)


def _some(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    count = len(names) if len(names) <= MOST_PARTS else MOST_PARTS - 1
    while count > 1 and len(", ".join(names[:count])) > LONGEST_NAMES:
        count -= 1
    shown = ", ".join(names[:count])
    shown = shown if len(shown) <= LONGEST_NAMES else f"…{shown[-LONGEST_NAMES:]}"
    return shown + f" and {len(names) - count} more" * (count < len(names))
