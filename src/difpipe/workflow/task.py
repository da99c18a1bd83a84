"""Run one job: give its script what the plan names, and store what the script returns."""

import resource
import runpy
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import pyarrow as pa
from pydantic import TypeAdapter

from difpipe.core.errors import InputError
from difpipe.core.threads import thread_pools
from difpipe.workflow import store
from difpipe.workflow.faults import explain
from difpipe.workflow.files import PARTIAL, atomic, write_json
from difpipe.workflow.fingerprints import Fingerprints
from difpipe.workflow.jobs import JOB_LOG, MESSAGES, USAGE, Job, Plan
from difpipe.workflow.software import workflow_root
from difpipe.workflow.workspace import ERRORS, FINGERPRINTS, private_files

T = TypeVar("T")


@dataclass(frozen=True)
class Task:
    """A script's view of its job. `written` names the files that the script itself puts in `folder`."""

    plan: Plan
    job: Job
    written: list[str] = field(default_factory=list)

    @property
    def folder(self) -> Path:
        return self.plan.work / self.job.name

    def folder_of(self, role: str) -> Path:
        (name,) = self.job.needs[role]
        return self.plan.work / name

    def setting(self, name: str, kind: type[T]) -> T:
        return TypeAdapter(kind).validate_python(self.job.settings[name])

    def load_all(self, role: str, kind: type[T]) -> list[T]:
        return [store.load(self.plan.work / name, kind) for name in self.job.needs.get(role, [])]

    def load(self, role: str, kind: type[T]) -> T:
        return store.load(self.folder_of(role), kind)

    def load_optional(self, role: str, kind: type[T]) -> T | None:
        return self.load(role, kind) if self.job.needs.get(role) else None

    def tell(self, messages: Iterable[str]) -> None:
        """Leave messages for the terminal. They may name students, so they stay in the work folder."""
        write_json(self.folder / MESSAGES, list(messages))
        self.written.append(MESSAGES)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """A folder for files of the script's own. They become part of the result once all are whole."""
        with TemporaryDirectory(prefix=PARTIAL, dir=self.folder) as partial:
            yield Path(partial)
            for path in sorted(Path(partial).iterdir()):
                self.written.append(path.replace(self.folder / path.name).name)

    def check_files(self, files: dict[str, str]) -> None:
        """A result must not be kept under the name of content that it was not computed from."""
        fingerprints = Fingerprints(self.plan.work / FINGERPRINTS)
        for path, expected in files.items():
            if fingerprints.of(self.plan.folder / path) != expected:
                raise InputError(f"{path} changed during the run. Run it again.")


@cache
def script(stage: str) -> Callable[[Task], Any]:
    return runpy.run_path(str(workflow_root() / "scripts" / f"{stage}.py"))["run"]


def execute(plan: Plan, name: str, threads: int, source: Callable[[], str]) -> str:
    """Run a job, and return nothing or the one message that says why it failed.

    `source` gives the hash of the code that ran.
    """
    log = plan.work / name / JOB_LOG
    try:
        log.parent.mkdir(parents=True, exist_ok=True)
        with (
            nullcontext() if name == plan.last else private_files(),  # The last job writes what is shared.
            log.open("w", encoding="utf-8") as file,
            redirect_stdout(file),
            redirect_stderr(file),
        ):
            try:
                _compute(Task(plan, plan.jobs[name]), threads, source)
            except Exception:
                traceback.print_exc()
                raise
    except Exception as error:
        job = plan.jobs[name]
        message = explain(error) or f"The stage {job.stage} failed with {error!r}. Its log is {log}."
        if job.test and len(plan.basis.settings["tests"]) > 1:
            message = f"Test {job.test}: {message}"
        with suppress(OSError), atomic(plan.work / ERRORS / name.replace("/", "-")) as partial:
            partial.write_text(message, encoding="utf-8")
        return message
    return ""


def _compute(task: Task, threads: int, source: Callable[[], str]) -> None:
    started = time.perf_counter()
    run = script(task.job.stage)
    thread_pools().limit(limits=threads)
    pa.set_cpu_count(threads)
    value = run(task)
    task.check_files(task.job.files)
    if source() != task.plan.basis.source:
        raise InputError("difpipe's code changed during the run. Run it again.")
    store.save(value, task.folder, task.written)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    seconds = {"seconds": time.perf_counter() - started, "cpu_seconds": usage.ru_utime + usage.ru_stime}
    blas = [pool["num_threads"] for pool in thread_pools().info()]
    write_json(task.folder / USAGE, seconds | {"peak_bytes": peak, "threads": max(blas, default=threads)})
