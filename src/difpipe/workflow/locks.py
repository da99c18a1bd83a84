"""One run at a time in a folder, on one machine or across a cluster, with nothing to undo after a kill.

`flock` settles it among one machine's processes, and the system frees it when they end. GPFS, and Lustre
with `localflock`, do not pass it on to other nodes. So the holder also keeps an empty file named after its
node fresh, and gives way while another node's is fresh.
"""

import fcntl
import os
import random
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from difpipe.core.errors import InputError

BEAT_SECONDS, DEAD_SECONDS = 5.0, 60.0


@contextmanager
def locked(path: Path, waiting: Callable[[], object] = lambda: None, keep: bool = False) -> Iterator[int]:
    """Wait for the lock, and give the descriptor by which child processes can hold it too."""
    waiting, done = cache(waiting), threading.Event()
    descriptor, claim = _flock(path, waiting), path.with_name(f"{path.name}@{socket.gethostname()}")
    beat = threading.Thread(target=_keep_fresh, args=(claim, done), daemon=True)
    beat.start()
    try:
        while not _claim(path, claim):
            waiting()
            time.sleep(random.uniform(0.1, 0.5) * BEAT_SECONDS)
        yield descriptor
    finally:
        done.set()
        claim.unlink(missing_ok=True)
        if not keep:
            path.unlink(missing_ok=True)
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # Also for a child that has yet to end.
        os.close(descriptor)


def _flock(path: Path, waiting: Callable[[], object]) -> int:
    while True:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o660)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            waiting()
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        except OSError as error:
            os.close(descriptor)
            raise InputError(
                f"The file system of {path.parent} has no locks (flock: {error.strerror}), so two runs could "
                "damage each other's files. Set `work` and `output` to folders on another."
            ) from error
        if os.fstat(descriptor).st_nlink:
            return descriptor
        os.close(descriptor)  # The last holder removed the file; others will lock its successor.


def _claim(path: Path, claim: Path) -> bool:
    """Two nodes that claim at once see each other, and both try again."""
    claim.unlink(missing_ok=True)  # A killed run's may belong to another user.
    claim.touch()
    now = claim.stat().st_mtime
    for other in set(path.parent.glob(f"{path.name}@*")) - {claim}:
        with suppress(FileNotFoundError):
            if now - other.stat().st_mtime < DEAD_SECONDS:
                claim.unlink()
                return False
            other.unlink()
    return True


def _keep_fresh(claim: Path, done: threading.Event) -> None:
    while not done.wait(BEAT_SECONDS):
        with suppress(OSError):
            os.utime(claim)
