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
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from difpipe.workflow.launcher.client import SERVER
from difpipe.workflow.software import source_hash, workflow_root

# What the stages import only when they run.
LATE_IMPORTS = ("pyarrow.pandas_compat", "scipy.sparse.csgraph")
# No library may start a thread in a process that forks.
ONE_THREAD = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
}


@dataclass(frozen=True)
class Server:
    """A server that is loading the libraries. `address` is None where jobs must start on their own."""

    address: str | None
    _line: socket.socket

    def join(self, lock: int) -> None:
        """Let it take the jobs that this process starts from now on. It then holds the run's `lock` too."""
        if self.address:
            socket.send_fds(self._line, [b"go"], [lock])
            os.environ[SERVER] = self.address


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
            env=os.environ | ONE_THREAD,
        ) as server:
            listener.close()
            try:
                yield Server(address, line)
            finally:
                os.environ.pop(SERVER, None)
                with suppress(ProcessLookupError):
                    os.killpg(server.pid, signal.SIGKILL)


def serve(listener: socket.socket, line: socket.socket) -> None:
    """`line` leads to the run's main process. After one message, it is readable only when that has ended."""
    source = _preload()
    if socket.recv_fds(line, 2, 1)[0]:
        _fork_jobs(source, listener, line)
    address = Path(listener.getsockname())
    with suppress(OSError):
        address.unlink()
        address.parent.rmdir()
    os.killpg(0, signal.SIGKILL)


def _fork_jobs(source: str, listener: socket.socket, line: socket.socket) -> None:
    from difpipe.workflow.task import execute

    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while line not in select.select([listener, line], [], [])[0]:
        connection, _ = listener.accept()
        with connection:
            if os.fork() == 0:
                try:
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    folder, script, job, log, threads = os.fsdecode(connection.makefile("rb").read()).split(
                        "\0"
                    )
                    os.chdir(folder)
                    message = execute(script, job, log, threads, lambda: source)
                    connection.sendall(f"{message}\n".encode(errors="replace"))
                finally:
                    os._exit(0)


def _preload() -> str:
    """Import all that jobs need, and return the hash of that code, or none if it changed meanwhile."""
    source = source_hash()

    from difpipe.core.threads import thread_pools
    from difpipe.workflow.task import load_script

    for path in (workflow_root() / "scripts").glob("*.py"):
        if not path.name.startswith("study_"):
            with suppress(Exception):  # The script's own job will report it.
                load_script(f"scripts/{path.name}")
    for module in LATE_IMPORTS:
        importlib.import_module(module)
    thread_pools()
    # A collection in a job would otherwise visit, and so copy, every page of the loaded modules.
    gc.freeze()
    gc.enable()
    return source if source_hash() == source else ""


if __name__ == "__main__":
    gc.disable()
    serve(*(socket.socket(fileno=int(descriptor)) for descriptor in sys.argv[1:]))
