"""Show how far a run has come: a bar on a terminal, and now and then a line in a log."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

lazy from rich.console import Console
lazy from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from difpipe.workflow.files import PARTIAL

BAR_SECONDS, LINE_SECONDS = 0.25, 30.0
MOST_NAMES = 3


def show_progress(has_ended: Callable[[], bool], pending: Sequence[Path], work: Path) -> None:
    """Return once `has_ended`, which waits a moment, is true. A job is done if its `pending` file exists."""

    def states(seconds: float) -> Iterator[tuple[int, str]]:
        due = time.monotonic() + seconds
        while not has_ended():
            if pending and time.monotonic() >= due:
                due = time.monotonic() + seconds
                yield sum(path.exists() for path in pending), _running(work)

    if not (pending and sys.stderr.isatty()):
        for (done, running), _ in groupby(states(LINE_SECONDS)):
            line = f"{done} of {len(pending)} jobs done" + f"; running {running}" * bool(running)
            print(line, file=sys.stderr, flush=True)
        return

    columns = ("Jobs", BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn(), "{task.description}")
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task("", total=len(pending))
        for done, running in states(BAR_SECONDS):
            progress.update(bar, completed=done, description=running)


def _running(work: Path) -> str:
    """A job that is running has a folder named after its test and its rule."""
    folders = sorted(path.name for path in work.glob(f"{PARTIAL}*.*.*") if path.is_dir())
    names = (" ".join(name.removeprefix(PARTIAL).split(".")[:2]).strip() for name in folders[:MOST_NAMES])
    return ", ".join(names)
