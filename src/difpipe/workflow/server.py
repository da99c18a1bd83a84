"""Import the libraries once, and fork each local job from that process.

Starting Python with pandas and scipy takes longer than most jobs do. Each job still has a process of its
own, which shares no state with the others and returns its memory when it ends.
"""

import gc
import importlib
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from difpipe.workflow.imports import defer
from difpipe.workflow.jobs import Plan, load_plan
from difpipe.workflow.software import source_hash
from difpipe.workflow.wording import STAGES

# The keys of Snakemake's config by which `difpipe run` passes on the run that it has begun.
WORK_KEY, SERVER_KEY = "difpipe_work", "difpipe_server"
LONGEST_PATH = 4096
# What the stages import only when they run.
LATE_IMPORTS = ("pyarrow.pandas_compat", "statsmodels.stats.multitest")
# statsmodels and scipy import these, which takes as long as all that the jobs do use of them.
UNUSED_IMPORTS = ("scipy.stats", "numpy.f2py", "numpy.testing")


@dataclass(frozen=True)
class Server:
    """A server that is loading the libraries. `address` is None where jobs must start on their own."""

    address: str | None
    _line: socket.socket

    def join(self, work: Path, lock: int) -> str | None:
        """Give it the run whose plan is saved in `work`, and return the address. It then holds `lock` too."""
        if self.address:
            socket.send_fds(self._line, [os.fsencode(work)], [lock])
        return self.address


@contextmanager
def fork_server() -> Iterator[Server]:
    """Start a server, before there is a plan. It and its jobs end with the caller, even by `kill -9`."""
    line, far_end = socket.socketpair(socket.AF_UNIX)
    with (
        line,
        far_end,
        tempfile.TemporaryDirectory(prefix="difpipe-") as folder,
        socket.socket(socket.AF_UNIX) as listener,
    ):
        address = f"{folder}/jobs"
        # Elsewhere the system's libraries are not safe to fork. An address has at most 107 bytes.
        if sys.platform != "linux" or len(os.fsencode(address)) > 107:
            yield Server(None, line)
            return
        listener.bind(address)
        listener.listen(1024)
        descriptors = (listener.fileno(), far_end.fileno())
        with subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *map(str, descriptors)],
            stdin=subprocess.DEVNULL,
            pass_fds=descriptors,
            process_group=0,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
        ) as server:
            listener.close()
            try:
                yield Server(address, line)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(server.pid, signal.SIGKILL)


def serve(listener: socket.socket, line: socket.socket) -> None:
    """`line` leads to the run's main process. After one message, it is readable only when that has ended."""
    source = _preload()
    if work := socket.recv_fds(line, LONGEST_PATH, 1)[0]:
        _fork_jobs(load_plan(Path(os.fsdecode(work))), source, listener, line)
    address = Path(listener.getsockname())
    with suppress(OSError):
        address.unlink()
        address.parent.rmdir()
    os.killpg(0, signal.SIGKILL)


def _fork_jobs(plan: Plan, source: str, listener: socket.socket, line: socket.socket) -> None:
    from difpipe.workflow.task import execute

    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    chores = _chores(plan)
    while line not in (ready := select.select([listener, line], [], [], 0 if chores else None)[0]):
        if not ready:
            with suppress(Exception):  # The job that needs it will meet the same fault, and report it.
                chores.pop()()
            continue
        connection, _ = listener.accept()
        with connection:
            if os.fork() == 0:
                try:
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    name, threads = connection.makefile().readline().split()
                    connection.sendall(f"{execute(plan, name, int(threads), lambda: source)}\n".encode())
                finally:
                    os._exit(0)


def _chores(plan: Plan) -> list[Callable[[], object]]:
    """What the cycle's last jobs would wait for, and the server can do while Snakemake starts."""
    from difpipe.report.page import template_compilers
    from difpipe.workflow.store import read_ahead

    kept = [name for name, job in plan.jobs.items() if job.stage == "review" and plan.is_done(name)]
    return [*template_compilers(), *(partial(read_ahead, plan.work / name) for name in kept)]


def _preload() -> str:
    """Import all that jobs need, and return the hash of that code, or none if it changed meanwhile."""
    source = source_hash()

    from difpipe.core.threads import thread_pools
    from difpipe.workflow.task import script

    for stage in [*STAGES, "publish"]:
        with suppress(Exception):  # The stage's own job will report it.
            script(stage)
    for module in LATE_IMPORTS:
        importlib.import_module(module)
    thread_pools()
    # A collection in a job would otherwise visit, and so copy, every page of the loaded modules.
    gc.freeze()
    gc.enable()
    return source if source_hash() == source else ""


if __name__ == "__main__":
    gc.disable()
    defer(*UNUSED_IMPORTS)
    serve(*(socket.socket(fileno=int(descriptor)) for descriptor in sys.argv[1:]))
