"""What a run was asked for. It is fixed when the run begins, so that no later edit reaches a job."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from difpipe.workflow.files import read_json, write_json
from difpipe.workflow.paths import PLAN

FOLDERS = ("folder", "work", "output")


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
    """`folder` is where relative paths start, and `reasons` say why the results are not current.

    `files` has each test's raw files by kind, as in InputFiles, and `megabytes` the size of each one's data.
    """

    folder: Path
    work: Path
    output: Path
    origin: Origin
    run: str
    basis: Basis
    files: dict[str, dict[str, list[str]]]
    megabytes: dict[str, float]
    reasons: list[str]

    def save(self, folder: Path) -> None:
        write_json(folder / PLAN, asdict(self) | {key: str(getattr(self, key)) for key in FOLDERS})


def load_plan(folder: Path) -> Plan:
    saved = read_json(folder / PLAN)
    parts = {"origin": Origin(**saved["origin"]), "basis": Basis(**saved["basis"])}
    return Plan(**saved | parts | {key: Path(saved[key]) for key in FOLDERS})
