"""Begin a run: take the work folder's lock, fix the plan, and mark results that are out of date.

`difpipe run` does this before it launches Snakemake. When Snakemake is called directly, the Snakefile does.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from difpipe.config.load import GivenConfig, load_config, parse_config, parse_cycle
from difpipe.config.model import Config
from difpipe.core.errors import InputError
from difpipe.report.run import OUTPUT_FILES
from difpipe.workflow.basis import make_plan
from difpipe.workflow.files import digest
from difpipe.workflow.fingerprints import Fingerprints
from difpipe.workflow.locks import locked
from difpipe.workflow.paths import FINGERPRINTS, LOCK
from difpipe.workflow.plan import Plan
from difpipe.workflow.publishing.manifest import MANIFEST
from difpipe.workflow.publishing.ownership import OtherCycleError, check_moved, check_output
from difpipe.workflow.publishing.publish import mark_out_of_date, record_origin
from difpipe.workflow.workspace import clear_unfinished, create_workspace


def preview(config: Config, fingerprints: Fingerprints | None = None) -> Plan:
    """The plan of a run, with nothing written."""
    _check_folders(config)
    plan = make_plan(config, fingerprints or Fingerprints(config.work / FINGERPRINTS))
    results = {config.output / name for name in (*OUTPUT_FILES, MANIFEST)}
    for file in plan.hashes:
        path = (config.folder / file).resolve()
        if path in results or path.is_relative_to(config.work):
            raise InputError(
                f"The input {file} lies among the files that difpipe writes. "
                "Move it, narrow the pattern that matches it, or set `output` and `work` to other folders."
            )
        if file in plan.megabytes and path.is_relative_to(config.output):
            raise InputError(
                f"The input {file} holds student-level data, and lies within the results, which are for "
                "sharing. Set `output` to a folder of its own, or narrow the pattern that matches it."
            )
    responses = [plan.hashes[file] for files in plan.files.values() for file in files["responses"]]
    check_moved(config.output, plan.origin.owner, responses)
    return plan


@contextmanager
def begin(config: Config, say: Callable[[str], object]) -> Iterator[tuple[Plan, int]]:
    """Give the plan, and the descriptor that holds the work folder. Wait if another run has it."""
    owner = _owner(config)
    with _marking_on_failure(config.output, config.cycle.cycle, owner):
        _check_folders(config)
        if config.work.is_dir() and not (config.work / LOCK).exists():
            preview(config)  # It may be the data's folder, which must be refused before it is altered.
        create_workspace(config.work)
    waiting = partial(say, f"Waiting for another run in {config.work} to end.")
    with ExitStack() as stack:
        with _marking_on_failure(config.output, config.cycle.cycle, owner):
            held = stack.enter_context(locked(config.work / LOCK, waiting, keep=True))
            fingerprints = Fingerprints(config.work / FINGERPRINTS)
            plan = preview(config, fingerprints)
        clear_unfinished(config.work)
        if plan.reasons:
            mark_out_of_date(config.output, config.cycle.cycle, plan.reasons, owner)
        else:
            check_config_unchanged(plan)
            record_origin(plan.output, plan.origin)
        fingerprints.save()
        yield plan, held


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
        if same_results and digest(today.effective()) != digest(plan.settings):
            names = " or ".join(file.name for file in (path, *layers))
            raise InputError(f"{names} changed during the run. Run it again.")


@contextmanager
def _marking_on_failure(output: Path, cycle: str, owner: Path | None) -> Iterator[None]:
    try:
        yield
    except OtherCycleError:
        raise
    except InputError, OSError:
        # The message stays out of the notice, which is shared with the results.
        with suppress(InputError, OSError):
            mark_out_of_date(output, cycle, [], owner)
        raise


def _owner(config: Config) -> Path | None:
    return None if config.named else config.path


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
    check_output(config.output, config.cycle.cycle, OUTPUT_FILES, _owner(config))
