"""Release 0.1.0 as a peer. It comes from this repository's history, and runs on today's libraries."""

import atexit
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

COMMIT, RELEASE = "f9e82e6", "release 0.1.0"


@cache
def release_root() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="difpipe-release-"))
    atexit.register(shutil.rmtree, folder)
    archive = subprocess.check_output(["git", "archive", COMMIT], cwd=Path(__file__).parents[1])
    subprocess.run(["tar", "x", "-C", folder], input=archive, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder / "src"], check=True)
    return folder


def release_environment() -> dict[str, str]:
    """With these variables, a Python process imports the release."""
    return {"PYTHONPATH": str(release_root() / "src")}
