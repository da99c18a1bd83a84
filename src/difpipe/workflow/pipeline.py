"""What the rules ask of the plan: each job's inputs, resources and command."""

import atexit
import math
import os
import shlex
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snakemake.exceptions import WorkflowError
from snakemake.io import ancient
from snakemake.logging import logger

from difpipe.workflow.faults import explain
from difpipe.workflow.jobs import INDEX, JOB_LOG, KEY_PATTERN, TEST_PATTERN, Job, Plan, load_plan
from difpipe.workflow.server import SERVER_KEY, WORK_KEY, fork_server
from difpipe.workflow.software import PACKAGE

if TYPE_CHECKING:
    from difpipe.config.load import GivenConfig

BASE_MB, BASE_MINUTES = 1000, 10
MB_PER_THREAD = 50
JOBS_SIDE_BY_SIDE = 3
_held = ExitStack()
_held_folders: set[Path] = set()
atexit.register(_held.close)


class Pipeline:
    """The plan, as one parse of the Snakefile sees it: the main process's, a dry run's or a cluster job's."""

    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self.workflow = workflow
        self.constraints = {"test": TEST_PATTERN, "key": KEY_PATTERN}
        try:
            if WORK_KEY in config:
                self.plan, server = load_plan(Path(config[WORK_KEY])), config.get(SERVER_KEY)
            else:
                self.plan, server = self._begin(config)
        except Exception as error:
            if message := explain(error):
                raise WorkflowError(message) from None
            raise
        self.command = self._command(server)
        self._handed = WORK_KEY in config

    def _begin(self, settings: Mapping[str, Any]) -> tuple[Plan, str | None]:
        # Imported here, because under `difpipe run` the config has been read already.
        from difpipe.config.load import parse_config
        from difpipe.workflow.launch import forget_earlier_runs
        from difpipe.workflow.run import begin, config_for_run, preview
        from difpipe.workflow.wording import describe_run

        given = _given_config(self.workflow, settings)
        if not self.workflow.is_main_process:
            plan = load_plan(parse_config(given).work)
            self._enter(plan)
            return plan, None
        if self.workflow.output_settings.dryrun:
            plan, reasons = preview(parse_config(given))
            logger.info(describe_run(plan, reasons or _lost_work(plan)))
            return plan, None
        config = config_for_run(given)
        if config.work in _held_folders:
            raise WorkflowError(f"Two modules share the work folder {config.work}. Give each its own.")
        _held_folders.add(config.work)
        run = _held.enter_context(begin(config, lambda: logger.info("Waiting for another run to end.")))
        logger.info(describe_run(run.plan, run.reasons or _lost_work(run.plan)))
        run.plan.save()
        self._enter(run.plan)
        if Path.cwd() == config.work:
            forget_earlier_runs(config.work)
        if not (run.plan.pending() and self._shares_python):
            return run.plan, None
        return run.plan, _held.enter_context(fork_server()).join(config.work, run.lock)

    def _enter(self, plan: Plan) -> None:
        """Snakemake's own records and logs then lie in the work folder, and its locks are ours to clear."""
        if self.workflow.modifier.is_main_snakefile():
            self.workflow.workdir(plan.work)

    @property
    def _shares_python(self) -> bool:
        return not self.workflow.deployment_settings.deployment_method

    def _command(self, server: str | None) -> str:
        if server and self._shares_python and self.workflow.is_main_process:
            return shlex.join([sys.executable, "-IS", str(PACKAGE / "workflow" / "client.py"), server])
        python = sys.executable if self._shares_python else "python"
        return shlex.join([python, "-P", str(PACKAGE / "workflow" / "standalone.py"), str(self.plan.work)])

    def path(self, name: str, file: str) -> str:
        return os.path.relpath(self.plan.work / name / file)

    @property
    def target(self) -> str:
        return self.path(self.plan.last, INDEX)

    @cached_property
    def left_out(self) -> set[str]:
        """The jobs that Snakemake need not see, because they are done. It must see all to force one."""
        if not (self._handed and self.workflow.is_main_process):
            return set()
        asked = self.workflow.dag_settings
        if asked.forceall or asked.forcerun or asked.forcetargets:
            return set()
        return set(self.plan.jobs) - set(self.plan.pending())

    @property
    def thread_cap(self) -> int:
        """On one machine, several jobs side by side use the cores better than one job's threads do."""
        workflow = self.workflow
        if workflow.is_main_process and workflow.executor_plugin and workflow.local_exec:
            return max(1, (workflow.resource_settings.cores or 1) // JOBS_SIDE_BY_SIDE)
        return sys.maxsize

    def lift_rate_limit(self) -> None:
        """The limit protects a cluster. Locally, its timer only delays Snakemake's exit by a second."""
        if self.workflow.local_exec:
            self.workflow.scheduler.job_rate_limiter = None

    def stage(self, name: str) -> "Stage":
        return Stage(self, name)


class Stage:
    """One rule's directives."""

    def __init__(self, pipeline: Pipeline, name: str) -> None:
        self._pipeline, self._name = pipeline, name
        self.output = pipeline.path(f"{{test}}/{name}-{{key}}", INDEX)
        self.log = pipeline.path(f"{{test}}/{name}-{{key}}", JOB_LOG)

    def _job(self, wildcards: Any) -> Job:
        return self._pipeline.plan.jobs[f"{wildcards.test}/{self._name}-{wildcards.key}"]

    def input(self, wildcards: Any) -> list[str]:
        """All are ancient, because a job's name already says which content it follows from."""
        job, plan = self._job(wildcards), self._pipeline.plan
        results = [
            self._pipeline.path(name, INDEX) for name in job.needed if name not in self._pipeline.left_out
        ]
        # Raw files are listed only for the log, and Snakemake would take braces in a path for a wildcard.
        raw = [path for file in job.files if "{" not in (path := str(plan.folder / file))]
        return [ancient(path) for path in results + raw]

    def command(self, wildcards: Any) -> str:
        return f"{self._pipeline.command} {self._job(wildcards).name}"

    def threads(self, most: int) -> Callable[[Any], int]:
        def count(wildcards: Any) -> int:
            useful = 1 + int(self._job(wildcards).megabytes / MB_PER_THREAD)
            return min(most, useful, self._pipeline.thread_cap)

        return count

    def mem_mb(self, per_mb: float) -> Callable[[Any, int], int]:
        """Memory for each megabyte of data, doubled at each attempt."""
        return self._scaled(BASE_MB, per_mb)

    def runtime(self, per_mb: float) -> Callable[[Any, int], int]:
        """Minutes for each megabyte of data, doubled at each attempt."""
        return self._scaled(BASE_MINUTES, per_mb)

    def _scaled(self, base: int, per_mb: float) -> Callable[[Any, int], int]:
        return lambda wildcards, attempt: (
            math.ceil(base + per_mb * self._job(wildcards).megabytes) * 2 ** (attempt - 1)
        )


def _lost_work(plan: Plan) -> list[str]:
    return ["the work folder no longer holds what the results were made from"] if plan.pending() else []


def _given_config(workflow: Any, settings: Mapping[str, Any]) -> "GivenConfig":
    """Files are read again by difpipe's own rules, so that both ways of running give the same results."""
    from difpipe.config.load import GivenConfig, read_config

    if set(settings) == {"configfile"}:
        files, overrides = [settings["configfile"]], {}
    elif not workflow.modifier.is_main_snakefile():
        return GivenConfig(settings, Path.cwd())
    else:
        files, overrides = workflow.overwrite_configfiles, workflow.config_settings.config
    if not files:
        raise WorkflowError("Name the config: snakemake --cores all --configfile CONFIG")
    path, *layers = (Path(file).absolute() for file in files)
    return read_config(path, layers, overrides)
