"""Who counts: apply `include` and `exclude` to the rows of the response and background files."""

from dataclasses import dataclass

import numpy as np

from difpipe.config.inputs import Condition, Cut, InputsConfig
from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.core.privacy import people_count
from difpipe.core.tables import Note
from difpipe.inputs.people.ids import id_text, person_numbers
from difpipe.inputs.people.resent import overtaken
from difpipe.inputs.people.roster import FileStack, lacking
from difpipe.inputs.people.values import DistinctValues
from difpipe.inputs.read.columns import stacked
from difpipe.inputs.text import plain, quoted


@dataclass(frozen=True)
class Filtered:
    """The rows that count, and how many people each filter took a row from, in the config's order."""

    own: FileStack
    background: FileStack | None
    exclusions: dict[str, int]
    notes: list[Note]


@dataclass(frozen=True)
class _Filter:
    section: str
    column: str
    condition: Condition
    on_ids: bool

    @property
    def setting(self) -> str:
        return f"{self.section}.{self.column}"

    @property
    def reason(self) -> str:
        if isinstance(self.condition, Cut):
            words = self.condition.in_words(plain)
        elif self.on_ids:
            words = "on the config's list"  # The reason is published, and ids may not be.
        else:
            words = " or ".join(plain(value) or "blank" for value in self.condition)
        return f"{self.column} is {'not ' * (self.section == 'include')}{words}"

    def fails(self, values: DistinctValues) -> Array:
        return (values.meeting(self.condition) != (self.section == "include")).take(values.index)

    def fails_if_blank(self) -> bool:
        return (not isinstance(self.condition, Cut) and "" in self.condition) != (self.section == "include")


@dataclass(frozen=True)
class _Outcome:
    """Which of a stack's rows give a filter's column a value, and which of those fail it."""

    stated: Array
    failed: Array
    values: DistinctValues | None = None


def filtered(own: FileStack, background: FileStack | None, config: InputsConfig) -> Filtered:
    """Each row gets the number of the first reason that leaves it out. The highest number is for none.

    Filter k has reason 2k, and 2k + 1 for a person of whom no file gives its column. A row that does not
    give the column goes the way of the person's rows that do, and a person the way of their background.
    """
    filters = [
        _Filter(part, column, condition, column.casefold() in config.id_columns())
        for part in ("include", "exclude")
        for column, condition in getattr(config, part).items()
    ]
    if not filters:
        return Filtered(own, background, {}, [])
    stacks = [own, background] if background else [own]
    outcomes = [_outcomes(rule, stacks) for rule in filters]
    person = _people(stacks, config, outcomes)
    passed = 2 * len(filters)
    reasons = np.full(len(person), passed, dtype=np.int16)
    for at, parts in reversed(list(enumerate(outcomes))):
        reasons[np.concatenate([part.failed for part in parts])] = 2 * at
    is_own = np.arange(len(person)) < len(own)
    doubtful = np.zeros(len(person), dtype=bool)
    if config.responses.repeated_ids == "last":
        for stack, rows in zip(stacks, (slice(len(own)), slice(len(own), None)), strict=False):
            reason = reasons[rows]
            excluded = (reason >= 2 * len(config.include)) & (reason < passed)
            resent = overtaken(stack, person[rows], reason == passed, excluded)
            same = resent[resent["same"]]
            reason[same["row"]] = reason[same["later"]]
            doubtful[rows][resent["row"]] = True
    verdicts = reasons.copy()
    for at, (rule, parts) in enumerate(zip(filters, outcomes, strict=True)):
        stated = np.concatenate([part.stated for part in parts])
        if stated[is_own].all() and not stated[~is_own].any():
            continue
        of_all, of_background = (_best(person, reasons, rows) for rows in (stated, stated & ~is_own))
        _refuse_silent_files(rule, own, of_all[is_own] < 0, background)
        unstated = np.where(of_all >= 0, of_all, 2 * at + 1 if rule.fails_if_blank() else passed)
        taken = np.where(stated, np.where(of_background >= 0, of_background, passed), unstated)
        verdicts[is_own] = np.minimum(verdicts, taken)[is_own]

    in_doubt = person[doubtful & (verdicts == passed)]
    person, counted = person[is_own], verdicts[is_own] == passed
    exclusions = {}
    for at, rule in enumerate(filters):
        exclusions[rule.reason], unknown = (
            len(np.unique(person[verdicts[is_own] == 2 * at + k])) for k in (0, 1)
        )
        exclusions |= {f"{rule.column} is not known": unknown} if unknown else {}
    if not counted.any():
        at = int(verdicts[is_own].max()) // 2
        raise InputError(_nobody(filters[at], outcomes[at], stacks))
    kept, others = own.only(counted), background.only(verdicts[~is_own] == passed) if background else None
    return Filtered(kept, others, exclusions, _notes(own, kept, person, counted, in_doubt))


def _outcomes(rule: _Filter, stacks: list[FileStack]) -> list[_Outcome]:
    having = [stack for stack in stacks if any(stack.spelled(rule.column))]
    if not having:
        raise InputError(lacking(rule.column, rule.section, stacks))
    outcomes = []
    for stack in stacks:
        stated = stack.by_row([name is not None for name in stack.spelled(rule.column)])
        if not stated.any():
            outcomes.append(_Outcome(stated, stated))
            continue
        values = DistinctValues(stack.field(rule.column), rule.setting)
        empty = values.empty.take(values.index)
        if len(having) > 1 or _is_given_once(stack, stated & ~empty):
            stated &= ~empty
        outcomes.append(_Outcome(stated, stated & rule.fails(values), values))
    return outcomes


def _is_given_once(stack: FileStack, filled: Array) -> bool:
    """Whether long files give a column on one row of a person, and leave it empty on the rest."""
    if not stack.files[0].long or filled.all():
        return False
    single = np.concatenate([file.n_responses() for file in stack.files]) <= 1
    return bool(single[filled].all()) and filled.sum() >= (~filled).sum()


def _people(stacks: list[FileStack], config: InputsConfig, outcomes: list[list[_Outcome]]) -> Array:
    """A number for the person of each row of the stacks, as far as the filters need to know."""
    responses = config.responses
    in_background = any(part.values for parts in outcomes for part in parts[1:])
    if not in_background and responses.repeated_ids == "error" and not responses.long:
        return np.arange(sum(map(len, stacks)))
    ids = [id_text(stacks[0], responses.id, "responses.id")]
    if config.background:
        ids.append(id_text(stacks[1], config.background.id or responses.id, "background.id"))
    return person_numbers(stacked(ids), [len(file.rows) for stack in stacks for file in stack.files])


def _best(person: Array, reasons: Array, rows: Array) -> Array:
    """For each row, the highest reason among its person's `rows`, or -1."""
    best = np.full(person.max() + 1, -1, dtype=reasons.dtype)
    np.maximum.at(best, person[rows], reasons[rows])
    return best[person]


def _refuse_silent_files(
    rule: _Filter, own: FileStack, unstated: Array, background: FileStack | None
) -> None:
    for file, name, rows in zip(own.files, own.spelled(rule.column), own.by_file(unstated), strict=True):
        if name is None and rows.all():
            others = own.files + (background.files if background else [])
            source = next(other for other in others if FileStack([other]).spelled(rule.column)[0])
            raise InputError(
                f"{file.file}: it has no column '{rule.column}', which {rule.section} names, and none of its "
                f"people is in {source.file}, which has it. Add the column, or check the ids."
            )


def _nobody(rule: _Filter, outcomes: list[_Outcome], stacks: list[FileStack]) -> str:
    stack, values = next((stack, o.values) for stack, o in zip(stacks, outcomes, strict=True) if o.values)
    file = next(file for file, name in zip(stack.files, stack.spelled(rule.column), strict=True) if name)
    return (
        f"{file.file}, column '{rule.column}': {rule.section} leaves nobody, as for everyone who is left "
        f"{rule.reason}. {values.found()} Correct {rule.setting}."
    )


def _notes(before: FileStack, after: FileStack, person: Array, counted: Array, in_doubt: Array) -> list[Note]:
    notes = []
    remaining = {file.file for file in after.files}
    if emptied := [file.name for file in before.files if file.file not in remaining]:
        notes.append(Note("file_left_out", f"The filters leave out every row of {quoted(emptied)}."))
    if partly := int(np.isin(np.unique(person[~counted]), person[counted], kind="table").sum()):
        message = f"{people_count(partly)} have a row that the filters leave out, and another that counts."
        notes.append(Note("partly_left_out", message))
    if n_people := len(np.intersect1d(in_doubt, person[counted]) if len(in_doubt) else ()):
        message = (
            f"{people_count(n_people)} count by an earlier row, though `exclude` leaves out their row in a "
            "later file. If that row withdraws the earlier, list their ids under `exclude`."
        )
        notes.append(Note("excluded_later", message, warning=True))
    return notes
