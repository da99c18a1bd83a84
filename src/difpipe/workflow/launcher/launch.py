"""Start Snakemake, with its output in a log and a progress bar in its place."""

import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from difpipe.workflow.launcher.progress import has_ended, show_progress
from difpipe.workflow.launcher.slurm import slurm_options, uses_slurm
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


def only_asks(options: Sequence[str]) -> bool:
    return bool((DRY_RUN | QUESTIONS) & {option.partition("=")[0] for option in options})


def snakemake_command(snakefile: Path, directory: Path, options: Sequence[str]) -> list[str]:
    """The user's options come first, so that a target among them is not read as one of our values."""
    options = [part for option in options for part in _split(option)]
    for position, value in enumerate(options[1:], 1):
        if (options[position - 1], value) == ("--profile", "slurm") and not Path(value).is_dir():
            options[position] = str(workflow_root() / "config" / "profiles" / "slurm")
    if not {"--profile", "--workflow-profile", "--executor", "-e"} & set(options):
        if not any(option.startswith(("-c", "-j")) or option in ("--cores", "--jobs") for option in options):
            options += ["--cores", "all"]
        if "--scheduler" not in options:
            options += ["--scheduler", "greedy"]  # The default starts a solver for each choice of jobs.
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
) -> int:
    """Return Snakemake's exit status.

    Progress is the number of `pending` files that exist. It is asked until it knows which they are.
    """
    command = snakemake_command(snakefile, directory, options)
    command += slurm_options(command) if uses_slurm(command) else []
    log.parent.mkdir(parents=True, exist_ok=True)
    with (
        log.open("w") as file,
        subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            pass_fds=pass_fds,
            env=_environment(directory),
        ) as process,
    ):
        try:
            files, ended = None, False
            while files is None and not ended:
                ended, files = has_ended(process, 0.02), pending()
            if files:
                show_progress(process, files, directory)
            return process.wait()
        except KeyboardInterrupt:
            process.wait()  # Snakemake had the same signal, and is cancelling its cluster jobs.
            raise


def log_tail(log: Path, most: int = 12) -> str:
    lines = [line for line in log.read_text(errors="replace").splitlines() if line.strip()]
    if lines and lines[0].startswith("usage:"):
        return f"It does not take these options: {lines[-1].partition('error: ')[2]}"
    return "\n".join([f"Its log, {log}, ends:", *lines[-most:]])
