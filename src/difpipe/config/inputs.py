"""The `responses`, `background`, `include`, `exclude`, `groups` and `weights` sections of the config."""

# ruff: noqa: RUF012 (pydantic copies a mutable default)

import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, field_validator, model_validator

from difpipe.config.base import Names, Scalar, Section, Values


class Cut(Section):
    """A range of a numeric or ordered column. Two bounds give the values between them."""

    at_most: float | str | None = None
    at_least: float | str | None = None
    below: float | str | None = None
    above: float | str | None = None

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if not self.bounds():
            raise ValueError("give at_most, at_least, below or above")
        return self

    def bounds(self) -> dict[str, float | str]:
        """The bounds that are set, the lower first."""
        names = ("at_least", "above", "at_most", "below")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def in_words(self, named: Callable[[float | str], str]) -> str:
        return " and ".join(f"{kind.replace('_', ' ')} {named(at)}" for kind, at in self.bounds().items())


def _form(given: Any) -> str:
    if isinstance(given, dict | Cut):
        return "cut"
    return "each" if given == "each" else "values"


_Listed = Annotated[Values, Field(min_length=1), Tag("values")]
_Range = Annotated[Cut, Tag("cut")]
_Each = Annotated[Literal["each"], Tag("each")]
Condition = Annotated[_Listed | _Range, Discriminator(lambda given: _form(given).replace("each", "values"))]
Conditions = dict[str, Condition]
RuleColumn = Literal[
    "item", "key", "min_score", "max_score", "role", "reverse", "score_map", "omitted", "not_reached",
    "not_administered", "booklet", "position", "session",
]  # fmt: skip
Role = Literal["operational", "field_test", "drop"]


class FileOptions(Section):
    """How to read a file. Each is worked out from the file unless it is given."""

    encoding: str | None = None
    """The character encoding of a text, SPSS, SAS or Stata file, such as cp1252."""
    delimiter: str | None = Field(default=None, min_length=1, max_length=1)
    """The character between the fields of a text file."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Needed only where numbers such as 1,234 can be read in two ways."""
    skip_rows: int | None = Field(default=None, ge=0)
    """The number of rows above the header, or above the first record of a fixed-width file."""
    sheet: str | None = None
    """The worksheet, in a workbook that has several tables."""
    catalog: str | None = None
    """The .sas7bcat file that holds a SAS file's value labels."""
    fixed_width: dict[str, str] | None = Field(default=None, min_length=1)
    """Each column's first and last character, counted from 1: {id: 1-5, answers: 12-23}."""
    positions: Literal["characters", "bytes"] | None = None
    """What `fixed_width` counts. Needed only where lines with accented letters leave it in doubt."""

    @field_validator("fixed_width")
    @classmethod
    def _check_spans(cls, spans: dict[str, str] | None) -> dict[str, str] | None:
        for name, span in (spans or {}).items():
            found = re.fullmatch(r"(\d+)(?:-(\d+))?", span)
            if not found or not 1 <= int(found[1]) <= int(found[2] or found[1]):
                raise ValueError(f"'{name}: {span}' is not a span of characters, such as 1-5")
        return spans


class LongLayout(Section):
    """A file with one row per person and item."""

    item: str
    """The column that names the item."""
    response: str
    """The column that holds the response."""


class ResponseLayout(FileOptions):
    """Where the people and the items are in a response file."""

    items: Names = []
    """Item names, or patterns with * and ?. Default: the items of the item table."""
    drop: Names = []
    """Names or patterns of items and other columns to leave out."""
    id: Names = []
    """The column or columns that identify a person. Default: the file and row."""
    booklet: str | None = None
    """The column that names a person's booklet. Default: the file."""
    long: LongLayout | None = None
    """The item and response columns of a long file."""
    response_string: str | None = None
    """A column that holds all of a person's responses, one character each."""
    key_column: str | None = None
    """A column that holds the key: of all items in order or, in a long file, of the row's item."""
    repeated_ids: Literal["error", "join", "last"] = "error"
    """`join` merges a person's rows, which must agree. With `last`, the later file or row wins."""

    @model_validator(mode="after")
    def _check_layout(self) -> Self:
        if self.long and not self.id:
            raise ValueError("a long file needs 'id', to tell whose responses its rows are")
        if self.repeated_ids != "error" and not self.id:
            raise ValueError("'repeated_ids' needs 'id', to tell which rows are one person's")
        if self.long and self.response_string:
            raise ValueError("give either 'long' or 'response_string'")
        return self


class Reading(ResponseLayout):
    """All that reading one response file depends on."""

    filtered_on: Names = []
    """The columns of a long file that may tell a person's records apart, such as their attempts."""


class ItemTableFile(FileOptions):
    """The table of items, which may be a bank that serves many tests."""

    file: str
    include: Conditions = {}
    """The test's rows meet all of these: {Subject: [ELA], Grade: [3]}."""
    columns: dict[RuleColumn, str | None] = {}
    """The table's own headers, where they are not recognised: {item: UIN}. null: it has no such column."""
    roles: dict[str, Role] = {}
    """What the role column's own values mean, besides OP and FT: {Anchor: operational, DNU: drop}."""


def _file_alone(given: Any) -> Any:
    return {"file": given} if isinstance(given, str) else given


def _key_form(given: Any) -> str:
    return "by item" if isinstance(given, dict) else "listed" if isinstance(given, list | tuple) else "joined"


_Keys = (
    Annotated[dict[str, str], Tag("by item")]
    | Annotated[list[str], Tag("listed")]
    | Annotated[str, Tag("joined")]
)


class Scoring(Section):
    """The settings that turn responses into scores. The item table overrides them item by item."""

    omitted: Values = []
    """Codes for an item that was seen and not answered. It scores 0."""
    not_reached: Values = []
    """Codes for an item that the person did not get to. It is left out."""
    not_administered: Values = []
    """Codes for an item that the person was not given. It is left out."""
    blank: Literal["not_administered", "omitted", "not_reached"] = "not_administered"
    """What an empty cell means, for an item that the person's booklet carries."""
    min_score: int | None = None
    """The lowest value of the scale. It becomes score 0."""
    max_score: int | None = None
    """The highest value of the scale."""
    keys: Annotated[_Keys, Discriminator(_key_form)] = {}
    """The right answers, by item or in item order: BDAC. Separate several accepted answers with |."""
    letter_order: Literal["any", "fixed"] | None = None
    """Whether CB is right when the key is BC."""
    score_map: dict[str, Annotated[int, Field(ge=0)]] = {}
    """The score of each code or range of codes, for items without a key: {10-19: 1, 70-79: 0}."""
    reverse: Names = []
    """Names or patterns of rating items whose scale runs the other way."""


class ResponsesConfig(Scoring, ResponseLayout):
    """Where the responses are, and how to score them."""

    files: Names = Field(min_length=1)
    """Paths or patterns, relative to the config file."""
    item_table: (
        Annotated[ItemTableFile, BeforeValidator(_file_alone, json_schema_input_type=ItemTableFile | str)]
        | None
    ) = None
    """A table with a row per item: its key, score range, role, missing codes and any labels."""
    columns_are: Literal["items", "positions"] | None = None
    """Whether a column, or a string's character, is one item in every form. Default: as the data show."""
    outside_missing: Values | None = None
    """Codes for no score in the column that `mh.outside_score` names. [] says that it has none."""

    @model_validator(mode="after")
    def _check_items(self) -> Self:
        if not self.items and not self.item_table:
            raise ValueError("responses.items is required, unless an 'item_table' lists them")
        if self.keys and self.key_column:
            raise ValueError("give either 'keys' or 'key_column'")
        return self


class BackgroundConfig(FileOptions):
    """More columns about the same people, joined on `responses.id`."""

    file: Names = Field(min_length=1)
    """A path, or paths and patterns whose rows are stacked."""
    id: Names = []
    """The id columns, where their names differ from `responses.id`."""


class SeveralLevels(Section):
    """The people who meet the conditions of more than one level."""

    several_of: Names = Field(min_length=2)


def _level_form(given: Any) -> str:
    given = dict(given) if isinstance(given, Section) else given
    if not isinstance(given, dict):
        return "any" if isinstance(given, list) and given and isinstance(given[0], dict) else "values"
    if "several_of" in given:
        return "several"
    return "cut" if given and given.keys() <= Cut.model_fields.keys() else "all"


Level = Annotated[
    _Listed
    | _Range
    | Annotated[Conditions, Tag("all")]
    | Annotated[list[Conditions], Tag("any")]
    | Annotated[SeveralLevels, Tag("several")],
    Discriminator(_level_form),
]


class GroupConfig(Section):
    """One grouping variable. A group that is not given is everyone else; with neither, 1 is focal."""

    column: str | None = None
    """Default: the variable's name."""
    levels: dict[str, Level] = {}
    """Named levels, each as values of `column` or conditions on any columns. The first that fits counts."""
    reference: Annotated[_Listed | _Range, Discriminator(_form)] | None = None
    """Values, value labels or a cut."""
    focal: Annotated[_Listed | _Range | _Each, Discriminator(_form)] | None = None
    """Values, value labels, a cut, or `each` for one comparison per other value."""
    unknown: Values | None = None
    """Values that mean the group is not known."""
    order: list[Scalar] = []
    """The values of a text column from lowest to highest, for a cut."""
    reference_label: str | None = None
    """The reference group's name in the results. Default: its values."""
    focal_label: str | None = None
    """The focal group's name in the results. Default: its values."""

    @model_validator(mode="after")
    def _check_each(self) -> Self:
        if self.focal == "each" and self.reference is None:
            raise ValueError("'focal: each' needs a 'reference'")
        if self.focal == "each" and self.focal_label:
            raise ValueError("'focal_label' names one group, and 'focal: each' makes several")
        return self

    @model_validator(mode="after")
    def _check_levels(self) -> Self:
        if not self.levels:
            return self
        sides = [side for side in (self.reference, self.focal) if side not in (None, "each")]
        if not sides or not all(isinstance(side, list) for side in sides):
            raise ValueError("with 'levels', list the levels of 'reference' or 'focal' by name")
        simple = [name for name, level in self.levels.items() if not isinstance(level, SeveralLevels)]
        for name, level in self.levels.items():
            if isinstance(level, SeveralLevels) and not set(level.several_of) <= set(simple):
                raise ValueError(f"'{name}' must be several of the levels {', '.join(simple)}")
        return self


class Jackknife(Section):
    """The paired jackknife of TIMSS and PIRLS."""

    zone: str
    """The column of sampling zones."""
    half: str
    """The column that splits each zone in two."""
    replicates_per_zone: Literal[1, 2] = 2
    """2 for TIMSS from 2015 and PIRLS from 2016; 1 before that."""


class ReplicateWeights(Section):
    """Replicate weights that come with the data."""

    columns: Names = Field(min_length=1)
    """Names or patterns."""
    fay: float | None = Field(default=None, ge=0, lt=1)
    """Fay's coefficient: 0.5 in PISA, and 0 for plain balanced half-samples."""
    factor: float | None = Field(default=None, gt=0)
    """For any other method, what the sum of squared deviations is multiplied by."""
    df: float | None = Field(default=None, gt=0)
    """The design's degrees of freedom. Default: the number of replicates."""

    @model_validator(mode="after")
    def _check_method(self) -> Self:
        if (self.fay is None) == (self.factor is None):
            raise ValueError("give either 'fay' or 'factor'")
        return self


class WeightsConfig(Section):
    """Sampling weights, and at most one source of design-based standard errors."""

    column: str | None = None
    """The column of sampling weights. Default: everyone weighs the same."""
    jackknife: Jackknife | None = None
    replicates: ReplicateWeights | None = None
    cluster: Names = []
    """The column or columns that identify a sampled cluster, such as a school."""

    @model_validator(mode="after")
    def _check_design(self) -> Self:
        sources = sum(map(bool, (self.jackknife, self.replicates, self.cluster)))
        if sources > 1:
            raise ValueError("give only one of 'jackknife', 'replicates' and 'cluster'")
        if not self.column and (self.replicates or not sources):
            raise ValueError("give 'column', the column of sampling weights")
        return self


class InputsConfig(Section):
    """Everything that decides one test's sample."""

    responses: ResponsesConfig
    background: BackgroundConfig | None = None
    include: Conditions = {}
    """A row counts if it meets all of these: {Attempt: [1], Grade: {at_least: 3}}."""
    exclude: Conditions = {}
    """A row that meets any of these is left out: {Invalidated: [Y]}."""
    groups: dict[str, GroupConfig] = Field(min_length=1)
    """The grouping variables, by the name they have in the results."""
    weights: WeightsConfig | None = None

    @model_validator(mode="after")
    def _check_join(self) -> Self:
        if self.background and not self.responses.id:
            raise ValueError("'background' is joined on 'responses.id', so give that too")
        if self.background and self.background.id and len(self.background.id) != len(self.responses.id):
            raise ValueError("'background.id' and 'responses.id' must name as many columns")
        return self

    def id_columns(self) -> set[str]:
        """The columns that identify a person, also as a filter spells them, in lower case."""
        ids = [name for part in (self.responses, self.background) if part for name in part.id]
        letters = {
            name: re.sub(r"[\W_]", "", name.casefold()) for name in (*ids, *self.include, *self.exclude)
        }
        return {name.casefold() for name, form in letters.items() if form in map(letters.get, ids)}

    def reading(self) -> Reading:
        """The part that `ingest` depends on. A change to the rest reads no file again."""
        layout = {name: getattr(self.responses, name) for name in ResponseLayout.model_fields}
        filtered_on = sorted({*self.include, *self.exclude}) if self.responses.long else []
        return Reading(**layout, filtered_on=filtered_on)
