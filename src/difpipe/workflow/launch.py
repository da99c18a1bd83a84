"""Start Snakemake, with its output in a log and a progress bar in its place."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from difpipe.workflow.software import workflow_root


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
    return [sys.executable, "-P", "-m", "difpipe.workflow.engine", *options, *location]


def _split(option: str) -> list[str]:
    return option.split("=", 1) if option.startswith("--") else [option]


def run_snakemake(
    snakefile: Path,
    directory: Path,
    options: Sequence[str],
    log: Path,
    pending: Sequence[Path] = (),
    pass_fds: Sequence[int] = (),
) -> int:
    """Return Snakemake's exit status. Progress is the number of `pending` files that exist."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with (
        log.open("w") as file,
        subprocess.Popen(
            snakemake_command(snakefile, directory, options),
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            pass_fds=pass_fds,
        ) as process,
    ):
        try:
            if pending and sys.stderr.isatty():
                _show_progress(process, pending)
            return process.wait()
        except KeyboardInterrupt:
            process.wait()  # Snakemake had the same signal, and is cancelling its cluster jobs.
            raise


def _show_progress(process: subprocess.Popen, pending: Sequence[Path]) -> None:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = ("Jobs", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task("", total=len(pending))
        while process.poll() is None:
            progress.update(bar, completed=sum(path.exists() for path in pending))
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout=0.25)


def log_tail(log: Path, most: int = 12) -> str:
    lines = [line for line in log.read_text(errors="replace").splitlines() if line.strip()]
    if lines and lines[0].startswith("usage:"):
        return f"It does not take these options: {lines[-1].partition('error: ')[2]}"
    return "\n".join([f"Its log, {log}, ends:", *lines[-most:]])


def forget_earlier_runs(directory: Path) -> None:
    """Drop the locks and records that a killed Snakemake leaves. The caller must hold the folder's lock."""
    for name in ("locks", "incomplete", "metadata"):
        shutil.rmtree(directory / ".snakemake" / name, ignore_errors=True)
