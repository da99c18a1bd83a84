"""The names within the work folder. No test's folder starts with `_` or has a dot."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePath

from difpipe.workflow.files import digest

LOCK = "difpipe.lock"
FINGERPRINTS = "fingerprints.json"
ERRORS = "difpipe.errors"
LOG = "snakemake.log"
PLAN = "plan.json"
TO_DO = "to_do.json"
ENDED = "snakemake.ended"
JOBS = "_jobs"
MESSAGES = "messages.json"
LONGEST_NAME = 80


def test_folders(tests: Iterable[str]) -> dict[str, str]:
    """Each test by the name of its folder."""
    return _by_name({test: test for test in tests}, r"^_|[^A-Za-z0-9_-]")


def file_names(files: Iterable[str]) -> dict[str, str]:
    """Each raw file by the name of its intermediate: its own, without the folder."""
    return _by_name({file: PurePath(file).name for file in files}, r"^\.|[^A-Za-z0-9_.-]|\.(?=parquet$)")


def _by_name(wanted: dict[str, str], unsafe: str) -> dict[str, str]:
    """Names that would coincide, even where case is ignored, end in a hash of what they stand for."""
    safe = {
        source: re.sub(unsafe, "_", name).lstrip("_")[:LONGEST_NAME] or "unnamed"
        for source, name in wanted.items()
    }
    uses = Counter(name.lower() for name in safe.values())
    return {
        name if uses[name.lower()] == 1 else f"{name}-{digest(source)[:8]}": source
        for source, name in safe.items()
    }
