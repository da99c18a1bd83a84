"""A whole config: the cycle, and the settings of each of its tests."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import Field, FiniteFloat, field_validator, model_validator

from difpipe.config.base import Names, Section
from difpipe.config.inputs import InputsConfig
from difpipe.config.methods import Methods
from difpipe.core.privacy import FEWEST
from difpipe.core.rules import MinGroup

ONLY_TEST = "main"


class Analysis(Methods, InputsConfig):
    """Everything that decides one test's results."""

    cuts: dict[str, FiniteFloat | dict[str, FiniteFloat]] = Field(default_factory=dict)
    """Each cut's name, and the lowest operational raw total that meets it: one number, or one per booklet."""
    bundles: Names = Field(default_factory=list)
    """Label columns of the item table, such as the passage, by which items' effects are summed."""

    @model_validator(mode="after")
    def _check_variables(self) -> Self:
        named = {
            "interactions": [name for pair in self.mimic.interactions for name in pair],
            "anchors": self.mimic.anchors if isinstance(self.mimic.anchors, dict) else [],
        }
        for setting, names in named.items():
            for name in names:
                if name not in self.groups:
                    raise ValueError(
                        f"mimic.{setting} names '{name}', but the groups are {', '.join(self.groups)}"
                    )
        return self

    @model_validator(mode="after")
    def _check_group_sizes(self) -> Self:
        for section, setting in {"mh": self.mh.min_group, "mimic": self.mimic.min_group}.items():
            least = MinGroup.of(setting)
            if min(least.focal, least.reference) < FEWEST:
                raise ValueError(
                    f"{section}.min_group must be {FEWEST} or more, because the results are shared "
                    "and must not describe fewer people"
                )
        return self

    def inputs(self) -> dict[str, Any]:
        """The sections that decide the sample, as JSON."""
        return self.model_dump(mode="json", include=set(InputsConfig.model_fields))


class Cycle(Section):
    """The settings that all tests of a cycle share."""

    cycle: str = Field("unnamed", min_length=1)
    """Starts every result row. Default: the config file's name, unless that is `config`."""
    output: str = "results"
    """The folder of results, which is safe to share."""
    work: str = "work"
    """The folder of student-level intermediates and logs."""
    history: Names = Field(default_factory=list)
    """The results folders of earlier cycles, the oldest first."""
    decisions: str | None = None
    """The review board's workbook, from `difpipe decisions`."""

    @field_validator("output", "work")
    @classmethod
    def _refuse_home(cls, folder: str) -> str:
        if folder.startswith("~"):
            raise ValueError("~ does not stand for the home folder here. Write the path in full")
        return folder


@dataclass(frozen=True)
class Config:
    """`folder` is where relative paths start. `path` is None for a config that another workflow passed.

    `named` says that it sets `cycle`. `layers` and `overrides` are the further files and the single settings
    that were laid over it.
    """

    folder: Path
    path: Path | None
    cycle: Cycle
    tests: dict[str, Analysis]
    named: bool
    layers: tuple[Path, ...]
    overrides: dict[str, Any]

    @property
    def output(self) -> Path:
        return (self.folder / self.cycle.output).resolve()

    @property
    def work(self) -> Path:
        return (self.folder / self.cycle.work).resolve()

    def effective(self) -> dict[str, Any]:
        """Every setting that the results depend on, with defaults and overrides applied."""
        tests = {name: test.model_dump(mode="json") for name, test in self.tests.items()}
        return self.cycle.model_dump(mode="json", exclude={"cycle", "output", "work"}) | {"tests": tests}
