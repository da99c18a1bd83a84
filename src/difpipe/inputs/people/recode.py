"""Recode a column to a reference group and one or more focal groups."""

from dataclasses import dataclass

import numpy as np

from difpipe.config.inputs import Cut, GroupConfig
from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.core.groups import UNKNOWN, Variable
from difpipe.core.privacy import FEWEST
from difpipe.core.tables import Note
from difpipe.inputs.checks.consistency import check_group_codes
from difpipe.inputs.limits import within
from difpipe.inputs.people.levels import levelled
from difpipe.inputs.people.roster import Roster
from difpipe.inputs.people.values import DistinctValues
from difpipe.inputs.text import canonical, plain, quoted, spellings

MOST_NAMED = 3
_NO_NUMBERS = (
    "A cut needs numbers, unless {} lists the other values under 'unknown', or all of them under 'order'."
)


@dataclass(frozen=True)
class Recoded:
    """`codes` is (people,), as a column of Groups.codes. `private_notes` are for the console alone."""

    variable: Variable
    codes: Array
    notes: list[Note]
    private_notes: list[Note]


def recode(name: str, config: GroupConfig, people: Roster) -> Recoded:
    setting = f"groups.{name}"
    field, notes = (
        levelled(name, config, people)
        if config.levels
        else (people.field(config.column or name, setting), [])
    )
    values = DistinctValues(field, setting)
    _check_spellings(config, values)
    unknown = values.any_of(config.unknown or [])
    known = ~unknown & ~values.blank
    sides = {"reference": config.reference, "focal": config.focal}
    if config.reference is None and config.focal is None:
        sides = _zero_and_one(values, known)
    is_open = any(not isinstance(side, list) for side in sides.values())
    masks = {}
    for role, side in sides.items():
        if isinstance(side, Cut):
            masks[role] = values.within(side, config.order, known, _NO_NUMBERS.format(setting))
        elif isinstance(side, list):
            masks[role] = values.any_of(side) & ~unknown
            strays = [value for value in side if value not in config.levels]
            notes += _absent(side, strays, role, values, fatal=None in sides.values())
    if len(masks) == 2 and (both := masks["reference"] & masks["focal"]).any():
        raise InputError(f"{values.setting}: {quoted(values.names(both))} is in both groups. Keep it in one.")
    rest = known & ~np.any(list(masks.values()), axis=0)
    reference, focal = masks.get("reference", rest), masks.get("focal", rest)
    for role, mask in (("reference", reference), ("focal", focal)):
        if not mask.any():
            raise InputError(
                f"{values.setting}: nobody is in the {role} group. {values.found()}{_as_blank(values, role)}"
            )
    if is_open and config.unknown is None:
        named = [value for side in sides.values() if isinstance(side, list) for value in side]
        values.refuse_missing_codes(
            known, (reference | focal) & ~values.any_of([*named, *config.levels]), setting
        )
    table = np.where(reference, 0, UNKNOWN).astype(np.int8)
    if config.focal == "each":
        focal_names = _each(values, focal, table)
    else:
        table[focal] = 1
        focal_names = [config.focal_label or _label(sides["focal"], sides["reference"], values, focal)]
    reference_name = config.reference_label or _label(sides["reference"], sides["focal"], values, reference)
    if reference_name in focal_names:
        raise InputError(f"{values.setting}: two groups are named '{reference_name}'. Set reference_label.")
    left = (table == UNKNOWN) & ~unknown & np.array([form != "" for form in values.forms])
    # A value that few people have could point to a student.
    notes += _unassigned(name, values, left & (values.counts >= FEWEST)) + _respelled(name, values)
    private = _unassigned(name, values, left & (values.counts < FEWEST) & ~values.blank)
    return Recoded(
        Variable(name, reference_name, tuple(focal_names)), table.take(values.index), notes, private
    )


def _check_spellings(config: GroupConfig, values: DistinctValues) -> None:
    lists = (config.reference, config.focal, config.unknown, config.order)
    written = [value for listed in lists if isinstance(listed, list) for value in listed]
    values.refuse_garbled(written)
    if config.unknown is None and not config.levels and not any(isinstance(side, Cut) for side in lists):
        check_group_codes(values.field, values.index, ~values.blank, values.any_of(written), values.texts)


def _zero_and_one(values: DistinctValues, known: Array) -> dict:
    if (known & ~values.any_of([0, 1])).any():
        raise InputError(
            f"{values.setting}: name its reference group, since its values are not just 0 and 1. "
            f"{values.found()}{_as_blank(values, 'reference')}"
        )
    return {"reference": [0], "focal": [1]}


def _as_blank(values: DistinctValues, role: str) -> str:
    """The remedy for a flag that is Y or nothing."""
    if not values.empty.any() or (~values.blank).sum() != 1:
        return ""
    return f' Its blanks count as unknown. To make them the {role} group, set {role}: [""].'


def _absent(side: list, strays: list, role: str, values: DistinctValues, fatal: bool) -> list[Note]:
    """A misspelled value is fatal when the people it was meant for would fall into the other group."""
    book = values.field.codebook.labels.get(values.field.name, {})
    labelled = {*book, *map(canonical, book.values())}
    absent = [value for value in side if not values.equal(value).any()]
    strange = [plain(value) for value in absent if value in strays and not spellings(value) & labelled]
    if len(absent) == len(side) or (strange and fatal):
        raise InputError(
            f"{values.setting}.{role}: no row has {quoted(map(plain, absent))}. {values.found()} "
            f"Use those values.{_as_blank(values, role)}"
        )
    message = f"{values.setting}.{role} lists {quoted(strange)}, which no row has."
    return [Note("absent_value", message, warning=True)] if strange else []


def _each(values: DistinctValues, focal: Array, table: Array) -> list[str]:
    """Number the focal groups in `table`, and name them. Values that share a label are one group."""
    names = list(dict.fromkeys(values.names(focal)))
    within("focal groups", len(names), values.setting, "List the values of one focal group, or use a cut.")
    for at in np.flatnonzero(focal):
        table[at] = names.index(values.name(at)) + 1
    return names


def _label(side: object, other: object, values: DistinctValues, mask: Array) -> str:
    if isinstance(side, Cut):
        return side.in_words(lambda bound: _named(bound, values))
    if isinstance(other, Cut) and side is None and len(bounds := other.bounds()) == 1:
        ((kind, at),) = bounds.items()
        opposite = {"at_most": "above", "above": "at most", "at_least": "below", "below": "at least"}[kind]
        return f"{opposite} {_named(at, values)}"
    is_blank = isinstance(side, list) and "" in side
    names = list(dict.fromkeys(values.names(mask & ~(values.empty & is_blank)))) + ["blank"] * is_blank
    if len(names) <= MOST_NAMED:
        return ", ".join(names)
    return f"{', '.join(names[:2])} and {len(names) - 2} more" if side else "all others"


def _named(bound: float | str, values: DistinctValues) -> str:
    return values.field.label(canonical(bound)) or plain(bound)


def _unassigned(name: str, values: DistinctValues, mask: Array) -> list[Note]:
    message = f"{name}: people with {quoted(values.names(mask))} are in neither group, and count as unknown."
    return [Note("unassigned_values", message)] if mask.any() else []


def _respelled(name: str, values: DistinctValues) -> list[Note]:
    alike = [quoted(texts) for texts in values.respelled(FEWEST)]
    return [Note("merged_spellings", f"{name}: {'; '.join(alike[:8])} count as one value.")] if alike else []
