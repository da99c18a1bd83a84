"""A study's config, and the cells that it stands for."""

from dataclasses import asdict, dataclass, replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, TypeAdapter, ValidationError, model_validator

from difpipe.config.base import Section, unknown_keys
from difpipe.config.load import read_yaml, validate
from difpipe.core.errors import InputError
from difpipe.core.tables import listed
from difpipe.mh.settings import MHSettings, Thickness
from difpipe.mimic_analysis.settings import FitSettings, Method, Ranking
from difpipe.simulate.scenario import Planted, Scenario

ChenMethod = Literal["SG.PA", "MG.DFTD", "MG.SP", "MG.PA", "TM"]
MOST_JOBS = 10_000
SCENARIO = TypeAdapter(Scenario)
# These say where and in what portions a study runs, and which cells it has. No cell's figures depend on them.
LAYOUT = {"output", "work", "replications", "chunk", "scenario", "grid", "conditions"}


@dataclass(frozen=True)
class Cell:
    """One scenario of a study. `labels` holds its condition and its place in the grid."""

    labels: dict[str, Any]
    scenario: Scenario
    replications: int


class Study(Section):
    """What all kinds of study share. Each condition is crossed with the whole grid."""

    study: str
    output: str | None = None
    """Default: `results` in a folder named after the config file."""
    work: str | None = None
    seed: NonNegativeInt = 1
    replications: PositiveInt = 100
    chunk: PositiveInt = 200
    """The most replications in one job."""
    scenario: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, list[Any]] = Field(default_factory=dict)
    conditions: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Named changes to the scenario. One may also set its own `replications`."""

    @model_validator(mode="after")
    def _check_cells(self) -> Self:
        if getattr(self, "fit", FitSettings()).interactions:
            raise InputError("A simulated test has no DIF by interactions. Remove `fit.interactions`.")
        for name, values in self.grid.items():
            if not values or any(values.count(value) > 1 for value in values[:MOST_JOBS]):
                raise InputError(f"grid.{name} must list one value or more, each once.")
        for condition, changes in self.conditions.items():
            if both := [name for name in changes if name in self.grid]:
                raise InputError(f"{listed(both)} is in the grid and in '{condition}'. Keep one of the two.")
        too_many = prod(map(len, self.grid.values())) * max(1, len(self.conditions)) > MOST_JOBS
        if too_many or sum(-(-cell.replications // self.chunk) for cell in self.cells()) > MOST_JOBS:
            raise InputError(f"The study has over {MOST_JOBS:,} jobs. Shorten the grid, or raise `chunk`.")
        return self

    def cells(self) -> list[Cell]:
        cells = []
        for condition, changes in (self.conditions or {"": {}}).items():
            changes = dict(changes)
            replications = changes.pop("replications", self.replications)
            if not isinstance(replications, int) or replications < 1:
                raise InputError(f"`replications` of '{condition}' must be a whole number above 0.")
            for values in product(*self.grid.values()):
                point = dict(zip(self.grid, values, strict=True))
                scenario = _scenario(self.scenario | changes | point, condition)
                cells.append(Cell({"condition": condition, **point}, scenario, replications))
        return cells

    def analysis(self) -> dict[str, Any]:
        """The settings that, with a cell's scenario, decide a replication's result."""
        return self.model_dump(mode="json", exclude=LAYOUT)

    def folders(self, config: Path) -> tuple[Path, Path]:
        """The output folder and the work folder."""
        own = config.with_suffix("") if config.suffix else config.with_suffix(".study")
        output = config.parent / self.output if self.output else own / "results"
        return output.resolve(), (config.parent / self.work if self.work else own / "work").resolve()


def _scenario(settings: dict[str, Any], condition: str) -> Scenario:
    where = f"in '{condition}', " if condition else ""
    if fault := unknown_keys(settings, asdict(Scenario())):
        raise InputError(where + fault)
    try:
        return SCENARIO.validate_python(settings)
    except ValidationError as error:
        first = error.errors()[0]
        setting = "".join(f"`{name}`: " for name in first["loc"][:1])
        raise InputError(where + setting + first["msg"].removeprefix("Value error, ")) from None


class ChenStudy(Study):
    """Anchor accuracy, Type I rate and power of the MIMIC methods, by each variable's share of DIF items."""

    study: Literal["chen"]
    methods: list[ChenMethod] = Field(["SG.PA", "MG.DFTD", "MG.SP", "MG.PA", "TM"], min_length=1)
    fit: FitSettings = FitSettings(model="linear")
    anchors: PositiveInt = 4
    ranking: Ranking = "mean_p"

    @model_validator(mode="after")
    def _check_anchors(self) -> Self:
        for scenario in (cell.scenario for cell in self.cells()):
            fair = scenario.items - round(max(scenario.each("dif_share")) * scenario.items)
            if fair - len(scenario.planted) <= self.anchors:
                raise InputError(
                    f"{self.anchors} anchors leave no DIF-free item to test. "
                    "Lower `anchors` or `dif_share`, or add items."
                )
        return self


class Level(Section):
    """Items, counted from 1, whose difficulty is `shift` higher for the focal group."""

    shift: float
    items: list[PositiveInt] = Field(min_length=1)


class ZilberbergStudy(Study):
    """Mantel-Haenszel's delta and classes by matching. Each cell runs without DIF, and with `levels`."""

    study: Literal["zilberberg"]
    matchings: list[Thickness] = Field(
        ["quartiles", "deciles", "two_adjacent", "four_adjacent"], min_length=1
    )
    levels: dict[Literal["A", "B", "C"], Level] = Field(min_length=1)

    def cells(self) -> list[Cell]:
        shifts = [(item, level.shift) for level in self.levels.values() for item in level.items]
        if len(dict(shifts)) < len(shifts):
            raise InputError("An item is listed twice in `levels`. Give each item one level.")
        cells = []
        for cell in super().cells():
            scenario = cell.scenario
            plain = replace(scenario, variables=1, booklets=1, adaptive=0, gaps=0.0, out_of_time=(0.0, 0.0))
            plain = replace(plain, polytomous=0.0, unknown=0.0, clusters=0, jackknife=False, weight_sd=0.0)
            if scenario != replace(plain, dif_share=0.0, nonuniform_share=0.0, planted=()):
                raise InputError(
                    "This study takes one variable, binary items, complete unweighted data, and DIF only "
                    "from `levels`. For anything else, use `study: conditions`."
                )
            if max(shifts)[0] > scenario.items:
                raise InputError(f"`levels` names item {max(shifts)[0]}, and the test has {scenario.items}.")
            planted = tuple(Planted(item - 1, size=shift * scenario.slope) for item, shift in sorted(shifts))
            with_dif = replace(scenario, planted=planted)
            cells.append(cell)
            cells.append(replace(cell, scenario=with_dif))
        return cells


class ConditionsStudy(Study):
    """False flags and power of the analyses as a cycle runs them."""

    study: Literal["conditions"]
    mh: dict[str, MHSettings] = Field({"MH": MHSettings()})
    """Each Mantel-Haenszel analysis, under the name that the report gives it."""
    mimic: list[Method] = Field(["dftd"])
    """The `constant` methods are given DIF-free anchors."""
    fit: FitSettings = FitSettings()
    anchors: PositiveInt | None = None
    verdict: bool = True
    """Also test the slopes, and give the verdict of the first MH analysis with the headline MIMIC method."""

    @model_validator(mode="after")
    def _check_methods(self) -> Self:
        names = [*self.mh, *self.mimic, "slopes", "verdict"]
        if not self.mh and not self.mimic:
            raise InputError("The study has no method. Name one under `mh` or `mimic`.")
        if any(settings.outside_score for settings in self.mh.values()):
            raise InputError("A simulated test has no outside score. Remove `outside_score`.")
        if twice := {name for name in names if names.count(name) > 1}:
            raise InputError(f"Two methods are named {listed(sorted(twice))}. Rename or remove one.")
        return self


KINDS: dict[str, type[Study]] = {
    "chen": ChenStudy,
    "zilberberg": ZilberbergStudy,
    "conditions": ConditionsStudy,
}


def load_study(path: Path) -> Study:
    return parse_study(read_yaml(path), path)


def parse_study(settings: Any, path: Path) -> Study:
    kind = settings.get("study") if isinstance(settings, dict) else None
    if not isinstance(kind, str) or kind not in KINDS:
        raise InputError(f"{path}: a study's config needs the key `study`, set to one of {listed(KINDS)}.")
    return validate(KINDS[kind], settings, path)
