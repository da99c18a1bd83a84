"""Run one job: give its script what its rule names, and store what the script returns."""

import resource
import runpy
import shutil
import sys
import time
import traceback
from collections.abc import Callable, Iterable
from contextlib import nullcontext, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
from pydantic import TypeAdapter

from difpipe.core.errors import InputError
from difpipe.core.threads import thread_pools
from difpipe.workflow import tables
from difpipe.workflow.faults import explain
from difpipe.workflow.files import PARTIAL, atomic, read_json, write_json
from difpipe.workflow.fingerprints import Fingerprints
from difpipe.workflow.jobs import Job, job_file, receipt_file, receipt_key, remove_results, seal
from difpipe.workflow.paths import ERRORS, FINGERPRINTS, MESSAGES, test_folders
from difpipe.workflow.plan import Plan, load_plan
from difpipe.workflow.software import CODE_CHANGED, source_hash, workflow_root
from difpipe.workflow.workspace import private_files

SUPERSEDED = "A later run has taken the place of this job's run."


@dataclass(frozen=True)
class Task:
    """A script's view of its job. A `role` is the name of one of the rule's inputs.

    What the script returns becomes the rule's output. Or it writes its outputs, by name, in `folder`.
    """

    plan: Plan
    job: Job
    folder: Path

    def setting[T](self, name: str, kind: type[T]) -> T:
        """One of the rule's params."""
        return TypeAdapter(kind).validate_python(self.job.params[name])

    def paths(self, role: str) -> list[Path]:
        return [self.plan.work / path for path in self.job.input[role]]

    def load_all[T](self, role: str, kind: type[T]) -> list[T]:
        return [self._load(path, kind) for path in self.job.input[role]]

    def load[T](self, role: str, kind: type[T]) -> T:
        (value,) = self.load_all(role, kind)
        return value

    def load_optional[T](self, role: str, kind: type[T]) -> T | None:
        return self.load(role, kind) if self.job.input[role] else None

    def _load[T](self, name: str, kind: type[T]) -> T:
        try:
            return tables.load(self.plan.work / name, kind)
        except (OSError, pa.ArrowInvalid) as error:
            # A failing disk changes no time stamp, so this can be the first sign.
            receipt_file(self.plan.work, name).unlink(missing_ok=True)
            raise InputError(f"{name} in the work folder is damaged. Run again, to redo it.") from error

    def tell(self, messages: Iterable[str]) -> None:
        """Leave messages for the terminal. They may name students, so they stay in the work folder."""
        write_json(self.folder / MESSAGES, list(messages))

    def check_files(self, files: Iterable[str]) -> None:
        """A result must not be kept under the key of content that it was not computed from."""
        fingerprints = Fingerprints(self.plan.work / FINGERPRINTS)
        for path in files:
            if fingerprints.of(self.plan.folder / path) != self.plan.hashes.get(path):
                raise InputError(f"{path} changed during the run. Run it again.")


@cache
def load_script(script: str) -> Callable[[Task], Any]:
    return runpy.run_path(str(workflow_root() / script))["run"]


def execute(script: str, path: str, log: str, threads: str, source: Callable[[], str] = source_hash) -> str:
    """Run the job that the file at `path` describes, and return nothing or the message of its failure.

    `source` gives the hash of the code that ran.
    """
    if (description := read_json(Path(path))) is None:
        return SUPERSEDED
    job = Job(**description)
    plan = load_plan(Path(path).resolve().parents[len(Path(job.name).parts)])
    try:
        Path(log).parent.mkdir(parents=True, exist_ok=True)
        with (
            nullcontext() if job.rule == "publish" else private_files(),  # It writes what is shared.
            Path(log).open("w", encoding="utf-8") as file,
            redirect_stdout(file),
            redirect_stderr(file),
            TemporaryDirectory(
                prefix=f"{PARTIAL}{job.wildcards.get('test', '')}.{job.rule}.", dir=plan.work
            ) as folder,
        ):
            try:
                _compute(script, Task(plan, job, Path(folder)), int(threads), source)
            except Exception:
                traceback.print_exc()
                raise
    except Exception as error:
        message = explain(error) or (
            f"The stage {job.rule} failed with {error!r}. Its log is {Path(log).resolve()}."
        )
        if len(plan.files) > 1 and (test := test_folders(plan.files).get(job.wildcards.get("test", ""))):
            message = f"Test {test}: {message}"
        with suppress(OSError), atomic(plan.work / ERRORS / job.name.replace("/", "-")) as partial:
            partial.write_text(message, encoding="utf-8")
        return message
    return ""


def _compute(script: str, task: Task, threads: int, source: Callable[[], str]) -> None:
    started, job, work = time.perf_counter(), task.job, task.plan.work
    run = load_script(script)
    thread_pools().limit(limits=threads)
    pa.set_cpu_count(threads)
    _check_wanted(work, job)
    if (value := run(task)) is not None:
        tables.save(value, task.folder / Path(job.name).name)
    task.check_files(job.raw)
    if source() != task.plan.basis.source:
        raise InputError(CODE_CHANGED)
    _check_wanted(work, job)
    remove_results(work, job.name)
    files = {}
    for path in sorted(path for path in task.folder.rglob("*") if path.is_file()):
        name = Path(job.name).parent / path.relative_to(task.folder)
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        files[name.as_posix()] = seal(Path(shutil.move(path, work / name)))
    write_json(receipt_file(work, job.name), {"key": job.key, "files": files, "usage": _usage(started)})


def _check_wanted(work: Path, job: Job) -> None:
    """A cluster job can outlive its run, and must then neither read nor replace a later run's files."""
    if read_json(job_file(work, job.name)) != job.description() or any(
        receipt_key(work, name) != key for name, key in job.needs.items()
    ):
        raise InputError(SUPERSEDED)


def _usage(started: float) -> dict[str, float]:
    """Snakemake's `benchmark` file cannot see the memory of a job that the fork server runs."""
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return {
        "seconds": time.perf_counter() - started,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_bytes": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024),
        "threads": max((pool["num_threads"] for pool in thread_pools().info()), default=1),
    }
