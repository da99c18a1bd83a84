"""What a run was asked for. It is fixed when the run begins, so that no later edit reaches a job."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from difpipe.workflow.files import read_json, write_json
from difpipe.workflow.paths import PLAN

FOLDERS = ("folder", "work", "output")


@dataclass(frozen=True)
class Basis:
    """What results follow from, as it may be shared. They are current when their manifest has today's."""

    cycle: str
    inputs: dict[str, str]
    settings: dict[str, Any]
    source: str
    versions: dict[str, str]


@dataclass(frozen=True)
class Origin:
    """Where the settings came from: config files, each laid over the one before, and `overrides` over all.

    `named` says that they set `cycle`, and `apart` that `output` is a full path.
    `shown_overrides` may be shared.
    """

    files: list[str]
    overrides: dict[str, Any]
    named: bool
    apart: bool
    shown_overrides: dict[str, Any]

    @property
    def owner(self) -> Path | None:
        """The config file, where nothing else tells its cycle from another."""
        return Path(self.files[0]) if self.files and not self.named else None


@dataclass(frozen=True)
class Plan:
    """`folder` is where relative paths start, and `reasons` say why the results are not current.

    `settings` and `hashes` are the basis's with nothing withheld, and with files as the config spells them.
    `files` has each test's raw files by kind, as in InputFiles, and `megabytes` the size of each one's data.
    """

    folder: Path
    work: Path
    output: Path
    origin: Origin
    run: str
    basis: Basis
    settings: dict[str, Any]
    hashes: dict[str, str]
    files: dict[str, dict[str, list[str]]]
    megabytes: dict[str, float]
    reasons: list[str]

    def save(self, folder: Path) -> None:
        write_json(folder / PLAN, asdict(self) | {key: str(getattr(self, key)) for key in FOLDERS})


def load_plan(folder: Path) -> Plan:
    saved = read_json(folder / PLAN)
    parts = {"origin": Origin(**saved["origin"]), "basis": Basis(**saved["basis"])}
    return Plan(**saved | parts | {key: Path(saved[key]) for key in FOLDERS})
