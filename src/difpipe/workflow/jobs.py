"""A job's two files under `<work>/_jobs/`: what it is to do, and the receipt that it leaves when done.

A job is done when its receipt has its key and its files are as it wrote them. Time stamps and Snakemake's
records play no part, so a result cannot be stale.
"""

import shutil
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from difpipe.workflow.files import digest, read_json
from difpipe.workflow.paths import JOBS

RECEIPT = ".done"


@dataclass(frozen=True)
class Job:
    """One rule with its wildcards filled in: all that its script sees, and all that its result depends on.

    `input` and `output` are paths from the work folder. `raw` has a hash of what it reads of each of the
    user's files, `needs` the key of each job that made an input, and `software` a hash of the libraries'
    versions and of the code that `script` can import.
    """

    rule: str
    wildcards: dict[str, str]
    input: dict[str, list[str]]
    output: list[str]
    script: str
    params: dict[str, Any]
    raw: dict[str, str]
    needs: dict[str, str]
    software: str

    @property
    def name(self) -> str:
        return self.output[0]

    @property
    def part(self) -> str:
        """The file or the method that it is about, if any."""
        return self.params.get("file") or self.wildcards.get("method", "")

    @cached_property
    def key(self) -> str:
        return digest(self.description())

    def description(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


def job_file(work: Path, name: str) -> Path:
    return work / JOBS / f"{name}.json"


def receipt_file(work: Path, name: str) -> Path:
    return work / JOBS / f"{name}{RECEIPT}"


def receipt_key(work: Path, name: str) -> str | None:
    return (read_json(receipt_file(work, name)) or {}).get("key")


def is_done(work: Path, job: Job) -> bool:
    receipt = read_json(receipt_file(work, job.name)) or {}
    try:
        return receipt.get("key") == job.key and all(
            _status(work / file) == status or _checksum(work / file) == checksum
            for file, (status, checksum) in receipt["files"].items()
        )
    except OSError:
        return False


def seal(path: Path) -> tuple[list[int], int]:
    """What a receipt says of a file. Its content is read again only if its status has changed."""
    return _status(path), _checksum(path)


def _status(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum


def remove_results(work: Path, name: str) -> None:
    """Remove what a job wrote, and its receipt last."""
    for file in (read_json(receipt_file(work, name)) or {}).get("files", [name]):
        (work / file).unlink(missing_ok=True)
    if name.endswith(".parquet"):
        shutil.rmtree(work / name.removesuffix(".parquet"), ignore_errors=True)
    receipt_file(work, name).unlink(missing_ok=True)
