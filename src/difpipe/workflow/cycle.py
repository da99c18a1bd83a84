"""What the rules know of the cycle: its tests, files and settings, and how a job is started."""

import atexit
import math
import os
import shlex
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.exceptions import WorkflowError
from snakemake.io import ancient
from snakemake.logging import logger

from difpipe.config.inputs import ItemTableFile
from difpipe.config.load import GivenConfig, parse_config, read_config
from difpipe.config.model import Analysis
from difpipe.core.errors import InputError
from difpipe.workflow import internals, paths
from difpipe.workflow.faults import explain
from difpipe.workflow.files import write_json
from difpipe.workflow.jobs import job_file
from difpipe.workflow.keys import Graph, RawFiles
from difpipe.workflow.launcher import client
from difpipe.workflow.launcher.launch import PLAN_KEY, only_asks
from difpipe.workflow.launcher.server import fork_server
from difpipe.workflow.plan import Plan, load_plan
from difpipe.workflow.run import begin, config_for_run, preview
from difpipe.workflow.wording import describe_jobs, describe_reasons
lazy from difpipe.inputs.scoring.bank import rows_digest

BASE_MB, BASE_MINUTES = 1000, 10
MB_PER_THREAD, MB_PER_TEST = 50, 2
JOBS_SIDE_BY_SIDE = 3
LOST_WORK = "the work folder no longer holds what the results were made from"
_held = ExitStack()
_held_folders: set[Path] = set()
atexit.register(_held.close)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if message := explain(error):
            raise WorkflowError(message) from None
        raise


class CycleRun:
    """The run, as one reading of the Snakefile sees it: the main process's, a dry run's or a cluster job's.

    `work` is the work folder's path from Snakemake's own, and `tests` has each test by its folder's name.
    """

    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self._workflow = workflow
        self._handed = Path(config[PLAN_KEY]) if PLAN_KEY in config else None
        if internals.is_cluster_job(workflow) or internals.uses_environments(workflow):
            os.environ.pop(client.SERVER, None)
        self._lock: int | None = None
        self._asks = internals.is_dry_run(workflow) or only_asks(sys.argv[1:])
        self._outputs: dict[str, str] = {}
        self.graph: Graph | None = None
        with _explained():
            self.plan = load_plan(self._handed) if self._handed else self._begin(config)
            self.work = f"../{self.plan.work.name}" if self._handed else os.path.relpath(self.plan.work)
            if {"{", "}"} & set(self.work):
                raise InputError(
                    f"Snakemake would take the braces in {self.work} for wildcards. "
                    "Start it from within that folder, or set `work` to another."
                )
        self.names = paths.test_folders(self.plan.files)
        settings = self.plan.settings["tests"]
        self.tests = {folder: Analysis.model_validate(settings[name]) for folder, name in self.names.items()}
        self._files = {
            (folder, kind): paths.file_names(files)
            for folder, name in self.names.items()
            for kind, files in self.plan.files[name].items()
        }

    def _begin(self, settings: Mapping[str, Any]) -> Plan:
        """Under `difpipe run` this is done already."""
        given = _given_config(self._workflow, settings)
        if internals.is_cluster_job(self._workflow):
            return load_plan(parse_config(given).work)
        if self._asks:
            return preview(parse_config(given))
        config = config_for_run(given)
        if config.work in _held_folders:
            raise WorkflowError(f"Two modules share the work folder {config.work}. Give each its own.")
        _held_folders.add(config.work)
        plan, self._lock = _held.enter_context(begin(config, logger.info))
        plan.save(plan.work)
        return plan

    def files(self, test: str, kind: str) -> dict[str, str]:
        """A test's raw files of one kind, each by the name of its intermediate."""
        return self._files[test, kind]

    def raw(self, files: Iterable[str], table: ItemTableFile | None = None) -> RawFiles:
        """Ancient, because their content decides. Snakemake would take braces in a path for a wildcard.

        With `table`, the first file is that item table, of which other tests' rows do not count.
        """
        names = list(files)

        def content() -> dict[str, str]:
            hashes = {name: self.plan.hashes[name] for name in names}
            if table and table.include:
                with suppress(InputError):  # The job will meet the same fault, and report it.
                    hashes[names[0]] = rows_digest(table, names[0], self.plan.folder)
            return hashes

        found = [str(self.plan.folder / name) for name in names]
        return RawFiles([ancient(path) for path in found if "{" not in path], content)

    def job(self, rule: str) -> Callable[[Any], str]:
        """The file that describes a job of this rule to its script."""
        self._outputs[rule] = ""

        def path(wildcards: Any) -> str:
            name = self._outputs[rule].format(**dict(wildcards.items()))
            if self.graph and name not in self.graph.jobs:
                raise WorkflowError(f"The config does not ask for {name}.")
            if self._asks and self.graph and name in self.graph.pending:
                return self._changed
            return str(job_file(Path(self.work), name))

        return path

    def prepare(self, rules: Any, target: str) -> None:
        """Once all rules are defined: clear what is out of date, and say what is to be done."""
        read = [internals.read_rule(rules, name) for name in self._outputs]
        self._outputs = {rule.name: rule.output[0].removeprefix(f"{self.work}/") for rule in read}
        if internals.is_cluster_job(self._workflow):
            return
        with _explained():
            self.graph = Graph(self.plan, read, target, self.work)
            if not self._asks:
                self.graph.prepare()
            pending = self.graph.pending
            steps = describe_jobs(pending.values(), self.names)
            if self._handed:
                write_json(self._handed / paths.TO_DO, {"steps": steps, "jobs": list(pending)})
            else:
                reasons = self.plan.reasons or [LOST_WORK] * bool(pending)
                print(*describe_reasons(reasons), *steps, sep="\n", file=sys.stderr)
        if pending and self._lock is not None and not internals.uses_environments(self._workflow):
            _held.enter_context(fork_server()).join(self._lock)

    def ended(self, status: int) -> None:
        """Tell `difpipe run` that the last job has ended."""
        if self._handed:
            with suppress(OSError):  # On a full disk, it waits for Snakemake's exit instead.
                write_json(self._handed / paths.ENDED, status)

    @cached_property
    def _changed(self) -> str:
        """A dry run alters nothing, so a new file elsewhere stands for the description of a changed job."""
        return _held.enter_context(tempfile.NamedTemporaryFile(prefix="out-of-date-")).name

    def launch(self, arguments: str) -> str:
        """The command that runs a script. Under `--sdm conda`, it takes the environment's Python."""
        python = "python" if internals.uses_environments(self._workflow) else sys.executable
        program = shlex.join([python, "-IS", client.__file__]).replace("{", "{{").replace("}", "}}")
        return f"{program} {arguments}"

    def _megabytes(self, wildcards: Any) -> float:
        if not wildcards.get("test"):
            return MB_PER_TEST * len(self.tests)
        if wildcards.get("file"):
            return self.plan.megabytes[self.files(wildcards.test, wildcards.kind)[wildcards.file]]
        kinds = (self.files(wildcards.test, kind).values() for kind in ("responses", "background"))
        return sum(self.plan.megabytes[file] for files in kinds for file in files)

    def threads(self, most: int, others_wait: bool = False) -> Callable[[Any], int]:
        """On one machine, several jobs side by side use the cores better than one job's threads do.

        But where a test's other jobs wait for this one, only other tests can run beside it.
        """
        side_by_side = min(JOBS_SIDE_BY_SIDE, len(self.tests)) if others_wait else JOBS_SIDE_BY_SIDE

        def count(wildcards: Any) -> int:
            local = internals.runs_locally(self._workflow)
            share = max(1, self._workflow.cores // side_by_side) if local else most
            return min(most, share, 1 + int(self._megabytes(wildcards) / MB_PER_THREAD))

        return count

    def memory(self, per_mb: float) -> Callable[[Any, int], int]:
        """Megabytes for each megabyte of data, doubled at each attempt."""
        return self._scaled(BASE_MB, per_mb)

    def minutes(self, per_mb: float) -> Callable[[Any, int], int]:
        """Minutes for each megabyte of data, doubled at each attempt."""
        return self._scaled(BASE_MINUTES, per_mb)

    def _scaled(self, base: int, per_mb: float) -> Callable[[Any, int], int]:
        return lambda wildcards, attempt: (
            math.ceil(base + per_mb * self._megabytes(wildcards)) * 2 ** (attempt - 1)
        )


def _given_config(workflow: Any, settings: Mapping[str, Any]) -> GivenConfig:
    """Files are read again by difpipe's own rules, so that both ways of running give the same results."""
    overrides: dict[str, Any] = {}
    if set(settings) == {"configfile"}:
        files = [Path(settings["configfile"])]
    elif internals.is_module(workflow):
        return GivenConfig(settings, Path.cwd())
    else:
        files, overrides = internals.config_sources(workflow)
    if not files:
        raise WorkflowError("Name the config: snakemake --cores all --configfile CONFIG")
    path, *layers = (file.absolute() for file in files)
    return read_config(path, layers, overrides)
