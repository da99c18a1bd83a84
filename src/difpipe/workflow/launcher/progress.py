"""Show how far a run has come: a bar on a terminal, and now and then a line in a log."""

import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from difpipe.workflow.files import PARTIAL

BAR_SECONDS, LINE_SECONDS = 0.25, 30


def has_ended(process: subprocess.Popen, patience: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(patience)
    return process.returncode is not None


def show_progress(process: subprocess.Popen, pending: Sequence[Path], work: Path) -> None:
    """Return when the process has ended. A job is done once its file in `pending` exists."""

    def state() -> tuple[int, str]:
        # A job that is running has a folder named after its test and rule.
        names = [path.name.removeprefix(PARTIAL).split(".")[:2] for path in work.glob(f"{PARTIAL}*.*.*")]
        return sum(path.exists() for path in pending), ", ".join(
            " ".join(n).strip() for n in sorted(names)[:3]
        )

    if not sys.stderr.isatty():
        started, said = time.monotonic(), None
        while not has_ended(process, LINE_SECONDS):
            if (now := state()) != said:
                (done, running), said, seconds = now, now, time.monotonic() - started
                line = f"{done} of {len(pending)} jobs done after {seconds:.0f} s"
                print(line + f"; running {running}" * bool(running), file=sys.stderr, flush=True)
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = ("Jobs", BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn(), "{task.description}")
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task("", total=len(pending))
        while not has_ended(process, BAR_SECONDS):
            done, running = state()
            progress.update(bar, completed=done, description=running)
