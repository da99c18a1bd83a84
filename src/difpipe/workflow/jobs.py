"""A run's jobs, each named by a hash of everything that its result depends on.

A result is found under its name or not at all. No time stamp and no record of Snakemake's takes part, so
a result cannot be stale, and a change that is undone before the next complete run costs nothing.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from difpipe.workflow.files import digest, read_json, write_json

INDEX = "index.json"
JOB_LOG = "log.txt"
MESSAGES = "messages.json"
USAGE = "usage.json"
PLAN = "plan.json"
FOLDERS = ("folder", "work", "output")
TEST_PATTERN = r"[A-Za-z0-9_-]+"
KEY_PATTERN = r"[0-9a-f]{20}"


@dataclass(frozen=True)
class Job:
    """One stage for one test, and `part` of it: a file or a method.

    `files` gives the SHA-256 of each raw file that it reads, by path from the config's folder. `needs`
    names the jobs whose results it reads, by role. `megabytes` is the size of the data behind it.
    """

    stage: str
    test: str
    part: str
    software: str
    settings: dict[str, Any]
    files: dict[str, str]
    needs: dict[str, list[str]]
    megabytes: float

    @property
    def name(self) -> str:
        """Its folder, within the work folder."""
        key = digest([self.part, self.software, self.settings, self.files, self.needs])[:20]
        return f"{re.sub(r'[^A-Za-z0-9_-]', '_', self.test)[:40] or 'cycle'}/{self.stage}-{key}"

    @property
    def needed(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.needs.values() for name in names))


@dataclass(frozen=True)
class Basis:
    """What a cycle's results follow from. Results are current when their manifest records today's basis."""

    cycle: str
    inputs: dict[str, str]
    settings: dict[str, Any]
    source: str
    versions: dict[str, str]


@dataclass(frozen=True)
class Origin:
    """Where the settings came from: config files, each laid over the one before, and `overrides` over all.

    `named` says that they set `cycle`.
    """

    files: list[str]
    overrides: dict[str, Any]
    named: bool

    @property
    def owner(self) -> Path | None:
        """The config file, where nothing else tells its cycle from another."""
        return Path(self.files[0]) if self.files and not self.named else None


@dataclass(frozen=True)
class Plan:
    """All jobs of a run, in an order in which they can run. `folder` is where relative paths start."""

    folder: Path
    origin: Origin
    work: Path
    output: Path
    run: str
    basis: Basis
    jobs: dict[str, Job]

    @property
    def last(self) -> str:
        return next(reversed(self.jobs))

    def index(self, name: str) -> Path:
        return self.work / name / INDEX

    def is_done(self, name: str) -> bool:
        index = read_json(self.index(name))
        folder = self.work / name
        try:
            return bool(index) and all(
                (folder / file).stat().st_size == size for file, size in index["files"].items()
            )
        except OSError:
            return False

    def pending(self) -> list[str]:
        """The jobs that must run for the last one to be done."""
        wanted, missing = {self.last}, []
        for name in reversed(self.jobs):
            if name in wanted and not self.is_done(name):
                missing.append(name)
                wanted.update(self.jobs[name].needed)
        return missing[::-1]

    def save(self) -> None:
        record = vars(self) | {key: str(getattr(self, key)) for key in FOLDERS}
        jobs = {name: vars(job) for name, job in self.jobs.items()}
        write_json(
            self.work / PLAN, record | {"origin": vars(self.origin), "basis": vars(self.basis), "jobs": jobs}
        )


def load_plan(work: Path) -> Plan:
    """The plan that the run in progress saved, which an edit of the config no longer changes."""
    saved = read_json(work / PLAN)
    return Plan(
        **{key: Path(saved[key]) for key in FOLDERS},
        origin=Origin(**saved["origin"]),
        run=saved["run"],
        basis=Basis(**saved["basis"]),
        jobs={name: Job(**job) for name, job in saved["jobs"].items()},
    )
