"""What every benchmark shares: its result, the clocks, and the way to start a peer.

A benchmark is a module of this folder with `run(quick: bool) -> list[Result]`.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PEERS = Path(__file__).parent / "peers"
MIB = 2**20
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "R_DATATABLE_NUM_THREADS",
)

# A child's peak memory starts at its parent's, so a small process stands between us and the command.
_METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[2:])
seconds = time.perf_counter() - start
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
with open(sys.argv[1], "w") as reading:
    print(seconds, peak, file=reading)
sys.exit(status)
"""


@dataclass(frozen=True)
class Result:
    """One row of the speed table.

    `interface` is "Python", "CLI" or "Snakemake". `target` is the least speed-up, `peer_seconds / seconds`,
    that passes, so "at most 30 times the peer's time" is 1 / 30. `agrees` is None where the peer gives no
    answer to compare, and `note` says what was compared. A peer that is absent has no `peer_seconds`.
    """

    case: str
    interface: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    target: float | None = None
    agrees: bool | None = None
    peak_mib: float | None = None
    limit_mib: float | None = None
    note: str = ""

    @property
    def speedup(self) -> float | None:
        return None if self.peer_seconds is None else self.peer_seconds / self.seconds

    @property
    def misses(self) -> list[str]:
        """Why the row fails. A target that could not be measured is not met."""
        found = []
        if self.target is not None and not (self.speedup or 0) >= self.target:
            found.append("peer not run" if self.speedup is None else "too slow")
        if self.agrees is not None and not self.agrees:
            found.append("answers differ")
        if self.limit_mib is not None and (self.peak_mib is None or self.peak_mib > self.limit_mib):
            found.append("memory")
        return found


@dataclass(frozen=True)
class Timing[T]:
    """Wall time, what the call returned (a command's standard output), and peak memory if measured."""

    seconds: float
    value: T
    peak_mib: float | None = None


def threads() -> int:
    """The threads that each side may use: OMP_NUM_THREADS, or else every core."""
    return int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1)


def thread_settings() -> dict[str, str]:
    return dict.fromkeys(THREAD_VARIABLES, str(threads()))


def time_call[T](
    call: Callable[[], T], repeats: int = 5, budget: float = 5.0, memory: bool = False
) -> Timing[T]:
    """The best of `repeats` calls, or of as many as start within `budget` seconds.

    With `memory`, a further, untimed call finds the peak of what Python and NumPy allocate.
    """
    times: list[float] = []
    while not times or (len(times) < repeats and sum(times) < budget):
        start = time.perf_counter()
        value = call()
        times.append(time.perf_counter() - start)
    if not memory:
        return Timing(min(times), value)
    tracemalloc.start()
    try:
        call()
        return Timing(min(times), value, tracemalloc.get_traced_memory()[1] / MIB)
    finally:
        tracemalloc.stop()


def time_command(
    command: Sequence[str | Path], cwd: Path | None = None, env: Mapping[str, str] | None = None
) -> Timing[str]:
    """Run a command once. Its peak memory is that of the largest process among it and its descendants."""
    with tempfile.TemporaryDirectory() as folder:
        reading = Path(folder) / "reading"
        done = subprocess.run(
            [sys.executable, "-S", "-c", _METER, reading, *command],
            cwd=cwd,
            env={**os.environ, **thread_settings(), **(env or {})},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stderr[-3000:]}")
        seconds, peak = map(float, reading.read_text().split())
    return Timing(seconds, done.stdout, peak / MIB)


def rscript() -> str | None:
    """The Rscript that DIFPIPE_RSCRIPT names, or else the one on PATH."""
    return shutil.which(os.environ.get("DIFPIPE_RSCRIPT") or "Rscript")


def run_peer(script: str | Path, *arguments: object) -> dict[str, Any] | None:
    """Run an R or Python script, named from `peers/`. None if it needs R and there is none.

    The script times its own work, so that starting R and reading the data do not count against it,
    and prints one JSON object as its last line.
    """
    path = PEERS / script
    program = rscript() if path.suffix == ".R" else sys.executable
    if program is None:
        return None
    output = time_command([program, path, *map(str, arguments)]).value
    return json.loads(output.strip().splitlines()[-1])
