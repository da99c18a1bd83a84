"""Hashing files, and writing them so that a kill or a full disk does no harm."""

import hashlib
import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PARTIAL = ".difpipe-partial-"


def digest(value: Any) -> str:
    """The SHA-256 of anything that JSON can hold. The order of keys counts: it orders the result rows."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def partial_name(path: Path) -> Path:
    """A unique name beside `path`, so that a job that outlived its run cannot write into another's file."""
    return path.with_name(f"{PARTIAL}{uuid.uuid4().hex[:12]}-{path.name}")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Give a temporary path, and move it to `path` once it has been written whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_name(path)
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, value: Any, indent: int | None = None) -> None:
    """Indenting takes ten times as long, so it is for what people read."""
    with atomic(path) as partial:
        partial.write_text(json.dumps(value, indent=indent) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    """One of difpipe's own records, or None if it is missing or damaged."""
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError, NotADirectoryError, ValueError:
        return None
