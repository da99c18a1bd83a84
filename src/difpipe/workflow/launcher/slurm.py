"""Two things that make Snakemake's Slurm plugin fail late and obscurely, checked before it starts."""

import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

from difpipe.core.errors import InputError

# The plugin asks for its jobs' status ever more rarely, down to every 180 seconds (`max_sleep_time`), and
# waits for ever for a job that squeue has forgotten by then.
LEAST_JOB_AGE = 200


def uses_slurm(options: list[str]) -> bool:
    given = dict(pairwise(options))
    profile = Path(given.get("--profile", ""), "config.yaml")
    in_profile = "--profile" in given and profile.is_file() and "executor: slurm" in profile.read_text()
    return given.get("--executor", given.get("-e", "slurm" if in_profile else "")) == "slurm"


def slurm_options(options: list[str]) -> list[str]:
    """The further options that this cluster needs."""
    if found := re.search(r"""[\s'"()&;$]""", sys.executable):
        raise InputError(
            f"Snakemake cannot start Slurm jobs from {sys.executable}, because that path has "
            f"{'a space' if found[0].isspace() else found[0]} in it. Install difpipe in a folder without one."
        )
    try:
        shown = subprocess.run(["scontrol", "show", "config"], capture_output=True, text=True).stdout
    except FileNotFoundError:
        raise InputError("Slurm's commands are not on the PATH. Start the run on a login node.") from None
    age = re.search(r"^MinJobAge\s*=\s*(\d+)", shown, re.MULTILINE)
    if "--slurm-status-command" in options or not (age and 0 < int(age[1]) < LEAST_JOB_AGE):
        return []
    if "accounting_storage/slurmdbd" in shown:
        return ["--slurm-status-command", "sacct"]
    raise InputError(
        f"This Slurm forgets a finished job after {age[1]} seconds and keeps no accounts, so Snakemake could "
        f"wait for ever. Ask for a MinJobAge of {LEAST_JOB_AGE} or more, or run difpipe within one job."
    )
