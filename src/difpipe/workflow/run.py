"""Begin a run: take the work folder's lock, plan the jobs, and mark results that are out of date.

`difpipe run` does this before it launches Snakemake. When Snakemake is called directly, the Snakefile does.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from difpipe.config.load import GivenConfig, load_config, parse_config, parse_cycle
from difpipe.config.model import Config
from difpipe.core.errors import InputError
from difpipe.report.run import OUTPUT_FILES
from difpipe.workflow import workspace
from difpipe.workflow.files import digest, lock
from difpipe.workflow.fingerprints import Fingerprints
from difpipe.workflow.jobs import Plan
from difpipe.workflow.manifest import MANIFEST
from difpipe.workflow.ownership import OtherCycleError, check_moved, check_output
from difpipe.workflow.planner import make_plan, origin_of
from difpipe.workflow.publish import mark_out_of_date, record_origin


@dataclass(frozen=True)
class Run:
    """`reasons` say why the results are not current. `lock` is the descriptor that holds the work folder."""

    plan: Plan
    reasons: list[str]
    lock: int


def preview(config: Config, fingerprints: Fingerprints | None = None) -> tuple[Plan, list[str]]:
    """What a run would do and why, with nothing written."""
    _check_folders(config)
    plan, reasons = make_plan(config, fingerprints or Fingerprints(config.work / workspace.FINGERPRINTS))
    results = {config.output / name for name in (*OUTPUT_FILES, MANIFEST)}
    student_level = {job.part for job in plan.jobs.values() if job.stage == "ingest"}
    for file in plan.basis.inputs:
        path = (config.folder / file).resolve()
        if path in results or path.is_relative_to(config.work):
            raise InputError(
                f"The input {file} lies among the files that difpipe writes. "
                "Move it, narrow the pattern that matches it, or set `output` and `work` to other folders."
            )
        if file in student_level and path.is_relative_to(config.output):
            raise InputError(
                f"The input {file} holds student-level data, and lies within the results, which are for "
                "sharing. Set `output` to a folder of its own, or narrow the pattern that matches it."
            )
    responses = [job.files[job.part] for job in plan.jobs.values() if "reading" in job.settings]
    check_moved(config.output, plan.origin.owner, responses)
    return plan, reasons


@contextmanager
def begin(config: Config, waiting: Callable[[], object]) -> Iterator[Run]:
    """`waiting` is called if another run has the folder, which this one then waits for."""
    owner = origin_of(config).owner
    with _marking_on_failure(config.output, config.cycle.cycle, owner):
        _check_folders(config)
        if config.work.is_dir() and not (config.work / workspace.LOCK).exists():
            preview(config)  # It may be the data's folder, which must be refused before it is altered.
        workspace.create_workspace(config.work)
    held = lock(config.work / workspace.LOCK, waiting)
    try:
        fingerprints = Fingerprints(config.work / workspace.FINGERPRINTS)
        with _marking_on_failure(config.output, config.cycle.cycle, owner):
            plan, reasons = preview(config, fingerprints)
        if reasons:
            workspace.clear_unfinished(plan)
            mark_out_of_date(config.output, config.cycle.cycle, reasons, owner)
        else:
            check_config_unchanged(plan)
            record_origin(plan.output, plan.origin)
        fingerprints.save()
        yield Run(plan, reasons, held)
    finally:
        os.close(held)


def config_for_run(given: GivenConfig) -> Config:
    """As `parse_config`. A fault in the config fails the run too, so the results that it names are marked."""
    cycle = parse_cycle(given.settings, given.path)
    with _marking_on_failure(given.folder / cycle.output, cycle.cycle, None if given.named else given.place):
        return parse_config(given)


def check_config_unchanged(plan: Plan) -> None:
    """An edit made while the run worked, or waited for another, leaves its results out of date."""
    if not plan.origin.files:
        return
    path, *layers = map(Path, plan.origin.files)
    with _marking_on_failure(plan.output, plan.basis.cycle, plan.origin.owner):
        today = load_config(path, layers, plan.origin.overrides)
        same_results = (today.cycle.cycle, today.output) == (plan.basis.cycle, plan.output)
        if same_results and digest(today.effective()) != digest(plan.basis.settings):
            names = " or ".join(file.name for file in (path, *layers))
            raise InputError(f"{names} changed during the run. Run it again.")


@contextmanager
def _marking_on_failure(output: Path, cycle: str, owner: Path | None) -> Iterator[None]:
    try:
        yield
    except OtherCycleError:
        raise
    except InputError:
        # The message stays out of the notice, which is shared with the results.
        with suppress(InputError, OSError):
            mark_out_of_date(output, cycle, [], owner)
        raise


def _check_folders(config: Config) -> None:
    if config.work.is_relative_to(config.output):
        raise InputError(
            f"The work folder {config.work} holds student-level data, so it cannot lie within the results, "
            "which are for sharing. Set `work` and `output` to separate folders."
        )
    if config.output.is_relative_to(config.work) or config.folder.is_relative_to(config.work):
        raise InputError(
            f"The work folder {config.work} must be a folder of its own, which can be deleted. "
            "Set `work` so that the config and the results lie outside it."
        )
    check_output(config.output, config.cycle.cycle, OUTPUT_FILES, origin_of(config).owner)
