"""Start Snakemake, with its output in a log and a progress bar in its place."""

import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from difpipe.workflow.files import read_json
from difpipe.workflow.launcher.progress import show_progress
from difpipe.workflow.launcher.slurm import slurm_options, uses_slurm
from difpipe.workflow.paths import ENDED
from difpipe.workflow.software import workflow_root

# The key of Snakemake's config by which `difpipe run` passes on the run that it has begun.
PLAN_KEY = "difpipe_plan"
DRY_RUN = {"-n", "--dry-run", "--dryrun", "-np", "-pn", "-nq"}
# With these Snakemake runs no job, and its output is what the user wants to see.
QUESTIONS = {
    *("--dag", "--rulegraph", "--filegraph", "--d3dag", "--summary", "-S", "--detailed-summary", "-D"),
    *("--list-rules", "--list", "-l", "--list-target-rules", "--lint"),
}
# As in profiles/default: difpipe has its own lock, and knows by itself what is out of date.
ALWAYS = ("--nolock", "--rerun-incomplete", "--rerun-triggers", "mtime")
POLL_SECONDS = 0.05
# Snakemake looks at every job that is ready whenever one ends, and again once in each timespan of its rate
# limit for each that has ended. Without these two bounds, that grows with the square of the jobs.
MOST_CONSIDERED, JOBS_PER_SECOND_OF_TIMESPAN = 64, 100


def only_asks(options: Sequence[str]) -> bool:
    return bool((DRY_RUN | QUESTIONS) & {option.partition("=")[0] for option in options})


def snakemake_command(snakefile: Path, directory: Path, options: Sequence[str], jobs: int = 0) -> list[str]:
    """The user's options come first, so that a target among them is not read as one of our values.

    `jobs` is about how many the workflow has.
    """
    options = [part for option in options for part in _split(option)]
    for position, value in enumerate(options[1:], 1):
        if (options[position - 1], value) == ("--profile", "slurm") and not Path(value).is_dir():
            options[position] = str(workflow_root() / "config" / "profiles" / "slurm")
    if not {"--profile", "--workflow-profile", "--executor", "-e"} & set(options):
        if not any(option.startswith(("-c", "-j")) or option in ("--cores", "--jobs") for option in options):
            options += ["--cores", "all"]
        local = {
            "--scheduler": "greedy",  # The default starts a solver for each choice of jobs.
            "--scheduler-subsample": str(MOST_CONSIDERED),
            "--max-jobs-per-timespan": f"100000/{1 + jobs // JOBS_PER_SECOND_OF_TIMESPAN}s",
        }
        options += [part for pair in local.items() if pair[0] not in options for part in pair]
    if "--workflow-profile" not in options:
        options += ["--workflow-profile", "none"]  # ALWAYS says the same, and is quicker to read.
    location = ["--snakefile", str(snakefile), "--directory", str(directory)]
    return [sys.executable, "-P", "-m", "snakemake", *options, *ALWAYS, *location]


def _split(option: str) -> list[str]:
    return option.split("=", 1) if option.startswith("--") else [option]


def _environment(directory: Path) -> dict[str, str]:
    """Snakemake needs a cache, and some clusters' home folders cannot be written."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    with suppress(OSError):
        (cache / "snakemake").mkdir(parents=True, exist_ok=True)
    usable = os.access(cache / "snakemake", os.W_OK)
    return dict(os.environ) | ({} if usable else {"XDG_CACHE_HOME": str(directory.absolute() / ".cache")})


def ask_snakemake(snakefile: Path, directory: Path, options: Sequence[str]) -> int:
    return subprocess.call(snakemake_command(snakefile, directory, options), env=_environment(directory))


def run_snakemake(
    snakefile: Path,
    directory: Path,
    options: Sequence[str],
    log: Path,
    pending: Callable[[], Sequence[Path] | None],
    pass_fds: Sequence[int] = (),
    jobs: int = 0,
) -> int:
    """Return Snakemake's exit status.

    Progress is the number of `pending` files that exist. It is asked until it knows which they are.
    """
    command = snakemake_command(snakefile, directory, options, jobs)
    command += slurm_options(command) if uses_slurm(command) else []
    log.parent.mkdir(parents=True, exist_ok=True)
    (directory / ENDED).unlink(missing_ok=True)
    with log.open("w") as file:
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
        process = subprocess.Popen(command, pass_fds=pass_fds, env=_environment(directory), **streams)
    reports = any(option.startswith("--report") for option in options)

    def has_ended(patience: float) -> bool:
        """After its last job, Snakemake idles for one timespan. Nobody need wait for that."""
        with suppress(subprocess.TimeoutExpired):
            process.wait(patience)
        return process.returncode is not None or (not reports and (directory / ENDED).exists())

    try:
        files, ended = None, False
        while files is None and not ended:
            ended, files = has_ended(POLL_SECONDS), pending()
        show_progress(partial(has_ended, POLL_SECONDS), files or [], directory)
    except BaseException:
        while not has_ended(POLL_SECONDS):
            pass  # After Ctrl-C, Snakemake had the same signal, and is cancelling its cluster jobs.
        raise
    return read_json(directory / ENDED) if process.returncode is None else process.returncode


def log_tail(log: Path, most: int = 12) -> str:
    lines = [line for line in log.read_text(errors="replace").splitlines() if line.strip()]
    if lines and lines[0].startswith("usage:"):
        return f"It does not take these options: {lines[-1].partition('error: ')[2]}"
    return "\n".join([f"Its log, {log}, ends:", *lines[-most:]])
