"""The work folder: student-level intermediates and logs, closed to other users."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from difpipe.core.errors import InputError
from difpipe.workflow.files import PARTIAL
from difpipe.workflow.paths import ERRORS, LOCK


def create_workspace(work: Path) -> None:
    """Make the folder, or take up one that is empty or difpipe's own."""
    work.mkdir(mode=0o770, parents=True, exist_ok=True)
    if not (work / LOCK).exists():
        _refuse_others_files(work)
        (work / LOCK).touch(0o660)
        (work / ".gitignore").write_text("*\n")
    mode = stat.S_IMODE(work.stat().st_mode)
    if mode & stat.S_IRWXO:
        work.chmod(mode & ~stat.S_IRWXO)


@contextmanager
def private_files() -> Iterator[None]:
    """Files made meanwhile stay closed to other users, even if they are copied out of the work folder."""
    before = os.umask(0o077)
    os.umask(before | stat.S_IRWXO)
    try:
        yield
    finally:
        os.umask(before)


def _refuse_others_files(work: Path) -> None:
    # Folders may stay, such as another config's work folder: only ours are ever removed.
    found = [path for path in work.iterdir() if path.name == ERRORS or path.is_file()]
    # A second run that started at the same moment may have made them.
    if found and not (work / LOCK).exists():
        raise InputError(
            f"The work folder {work} holds {found[0].name}, which difpipe did not create. "
            "Set `work` to a new or empty folder."
        )


def clear_unfinished(work: Path) -> None:
    """Remove what failed and killed runs left, which also frees a disk that they filled."""
    for path in work.glob(f"{PARTIAL}*"):
        shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)
    # Release 0.1.0 named each job's folder by its key. They hold student-level data, so they do not stay.
    for folder in [work / ERRORS, *work.glob(f"*/*-{'[0-9a-f]' * 20}")]:
        shutil.rmtree(folder, ignore_errors=True)
