"""Recode a column to a reference group and one or more focal groups."""

import operator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from difpipe.config.inputs import Cut, GroupConfig
from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.core.groups import UNKNOWN, Variable
from difpipe.core.privacy import FEWEST
from difpipe.core.tables import Note
from difpipe.inputs.checks.consistency import check_group_codes
from difpipe.inputs.checks.garbled import refuse_garbled
from difpipe.inputs.checks.stray_codes import stray_codes
from difpipe.inputs.limits import within
from difpipe.inputs.people.roster import Field
from difpipe.inputs.read.numerals import Unreadable, numbers
from difpipe.inputs.text import BLANKS, canonical, natural, number, plain, quoted, spellings

_COMPARE = {"at_least": operator.ge, "above": operator.gt, "at_most": operator.le, "below": operator.lt}
MOST_NAMED = 3


@dataclass(frozen=True)
class Recoded:
    """`codes` is (people,), as a column of Groups.codes."""

    variable: Variable
    codes: Array
    notes: list[Note]


class _Values:
    """A column's distinct values, with the spellings of one value merged. Masks run over these."""

    def __init__(self, field: Field, setting: str) -> None:
        found = field.levels()
        position: dict[str, int] = {}
        merged = np.array([position.setdefault(canonical(text), len(position)) for text in found.values])
        self.field, self.setting = field, setting
        self.forms = list(position)
        self.index = merged.astype(np.int32)[found.index]
        self.texts = [found.values[at] for at in np.unique(merged, return_index=True)[1]]
        self.labels = [field.label(form) for form in self.forms]
        self.counts = np.bincount(self.index, minlength=len(position))
        has_codebook = any(field.codebook.labels.values()) or any(field.codebook.missing.values())
        self.blank = np.array(
            [form in BLANKS or (has_codebook and field.is_missing(form)) for form in self.forms]
        )

    def name(self, at: int | np.integer) -> str:
        return self.labels[at] or (self.texts[at] if number(self.forms[at]) is None else self.forms[at])

    def names(self, mask: Array) -> list[str]:
        return [self.name(at) for at in sorted(np.flatnonzero(mask), key=lambda at: natural(self.forms[at]))]

    def found(self) -> str:
        shown = sorted(np.argsort(-self.counts)[:15], key=lambda at: natural(self.forms[at]))
        described = (f"{self.texts[at]}{f' ({self.labels[at]})' if self.labels[at] else ''}" for at in shown)
        more = ", among others" if len(self.forms) > 15 else ""
        return f"Column '{self.field.name}' has {quoted(filter(None, described), 15)}{more}."

    def equal(self, wanted: object) -> Array:
        """The values that a setting names, by value or by label."""
        forms = spellings(wanted)
        by_value = np.array([form in forms for form in self.forms])
        if not any(self.labels) or any(self.labels[at] for at in np.flatnonzero(by_value)):
            return by_value
        # One file may have the labels as text where another has numbers that carry them.
        return by_value | np.array([bool(label) and canonical(label) in forms for label in self.labels])

    def any_of(self, wanted: list) -> Array:
        return np.any([np.zeros(len(self.forms), dtype=bool), *map(self.equal, wanted)], axis=0)

    def where(self, at: int | np.integer) -> str:
        return self.field.where(int((self.index == at).argmax()))


def recode(name: str, config: GroupConfig, field: Field) -> Recoded:
    values = _Values(field, f"groups.{name}")
    _check_spellings(config, values)
    unknown = values.any_of(config.unknown or [])
    known = ~unknown & ~values.blank
    sides = {"reference": config.reference, "focal": config.focal}
    if config.reference is None and config.focal is None:
        sides = _zero_and_one(values, known)
    is_open = any(not isinstance(side, list) for side in sides.values())
    masks, notes = {}, []
    for role, side in sides.items():
        if isinstance(side, Cut):
            masks[role] = _cut(side, config.order, values, known)
        elif isinstance(side, list):
            masks[role] = values.any_of(side) & ~unknown
            notes += _absent(side, role, values, fatal=None in sides.values())
    if len(masks) == 2 and (both := masks["reference"] & masks["focal"]).any():
        raise InputError(f"{values.setting}: {quoted(values.names(both))} is in both groups. Keep it in one.")
    rest = known & ~np.any(list(masks.values()), axis=0)
    reference, focal = masks.get("reference", rest), masks.get("focal", rest)
    for role, mask in (("reference", reference), ("focal", focal)):
        if not mask.any():
            raise InputError(f"{values.setting}: nobody is in the {role} group. {values.found()}")
    if is_open and config.unknown is None:
        listed = values.any_of([value for side in sides.values() if isinstance(side, list) for value in side])
        _refuse_missing_codes(values, known, (reference | focal) & ~listed)
    table = np.where(reference, 0, UNKNOWN).astype(np.int8)
    if config.focal == "each":
        focal_names = _each(values, focal, table)
    else:
        table[focal] = 1
        focal_names = [config.focal_label or _label(sides["focal"], sides["reference"], values, focal)]
    reference_name = config.reference_label or _label(sides["reference"], sides["focal"], values, reference)
    if reference_name in focal_names:
        raise InputError(f"{values.setting}: two groups are named '{reference_name}'. Set reference_label.")
    notes += _unassigned(name, values, (table == UNKNOWN) & ~unknown)
    return Recoded(Variable(name, reference_name, tuple(focal_names)), table[values.index], notes)


def _check_spellings(config: GroupConfig, values: _Values) -> None:
    lists = (config.reference, config.focal, config.unknown, config.order)
    written = [value for listed in lists if isinstance(listed, list) for value in listed]
    spelled = [*values.texts, *values.labels]
    refuse_garbled(
        spelled, [*map(plain, written), *spelled], f"{values.setting}, column '{values.field.name}'"
    )
    if config.unknown is None and not any(isinstance(side, Cut) for side in lists):
        check_group_codes(values.field, values.index, ~values.blank, values.any_of(written), values.texts)


def _zero_and_one(values: _Values, known: Array) -> dict:
    if (known & ~values.any_of([0, 1])).any():
        raise InputError(
            f"{values.setting}: name its reference group, since its values are not just 0 and 1. "
            f"{values.found()}"
        )
    return {"reference": [0], "focal": [1]}


def _absent(side: list, role: str, values: _Values, fatal: bool) -> list[Note]:
    """A misspelled value is fatal when the people it was meant for would fall into the other group."""
    book = values.field.codebook.labels.get(values.field.name, {})
    labelled = {*book, *map(canonical, book.values())}
    absent = [value for value in side if not values.equal(value).any()]
    strange = [plain(value) for value in absent if not spellings(value) & labelled]
    if len(absent) == len(side) or (strange and fatal):
        raise InputError(
            f"{values.setting}.{role}: no row has {quoted(map(plain, absent))}. {values.found()} "
            "Use those values."
        )
    message = f"{values.setting}.{role} lists {quoted(strange)}, which no row has."
    return [Note("absent_value", message, warning=True)] if strange else []


def _cut(cut: Cut, order: list, values: _Values, known: Array) -> Array:
    positions = _positions(order, values, known)
    inside = known.copy()
    for kind, bound in cut.bounds().items():
        place = _bound(bound, order, values)
        # Stata and Parquet may hold 5.9 in single precision, which reads as 5.9000001.
        inside &= _COMPARE[kind](np.where(positions == float(np.float32(place)), place, positions), place)
    return inside


def _positions(order: list, values: _Values, known: Array) -> Array:
    """Where each known value lies on the column's scale."""
    if order:
        positions = np.full(len(known), np.nan)
        for rank, value in enumerate(order):
            positions[values.equal(value)] = rank
        if (unordered := known & np.isnan(positions)).any():
            raise InputError(
                f"{values.setting}.order: it lacks {quoted(values.names(unordered))}. Add them "
                "there or to 'unknown'."
            )
        return positions
    try:
        return numbers(pa.array(values.texts, mask=~known), values.field.stack.decimal)
    except Unreadable as fault:
        raise InputError(
            f"{values.where(fault.position)}: {fault} A cut needs numbers, unless {values.setting} lists the "
            "other values under 'unknown', or all of them under 'order'."
        ) from None


def _bound(bound: float | str, order: list, values: _Values) -> float:
    form = canonical(bound)
    if order:
        places = {spelling: rank for rank, value in enumerate(order) for spelling in spellings(value)}
        place: float | None = places.get(form)
    elif (place := number(form)) is None:
        book = values.field.codebook.labels.get(values.field.name, {})
        place = next((number(value) for value, label in book.items() if canonical(label) == form), None)
    if place is None:
        kinds = "in its order" if order else "a number or a value label"
        raise InputError(f"{values.setting}: the cut at '{plain(bound)}' is not {kinds}. {values.found()}")
    return place


def _refuse_missing_codes(values: _Values, known: Array, swept: Array) -> None:
    """A cut, or 'everyone else', would take a 9 or a 999 into a group without a word."""
    amounts = np.array([number(form) for form in values.forms], dtype=float)
    for code in stray_codes(amounts[known]):
        at = int((amounts == code).argmax())
        if swept[at] and not values.labels[at]:
            raise InputError(
                f"{values.where(at)}: {values.forms[at]} lies far from the other values and looks "
                f"like a missing code. List such codes in {values.setting}.unknown, or set that to "
                "[] if they are real values."
            )


def _each(values: _Values, focal: Array, table: Array) -> list[str]:
    """Number the focal groups in `table`, and name them. Values that share a label are one group."""
    names = list(dict.fromkeys(values.names(focal)))
    within("focal groups", len(names), values.setting, "List the values of one focal group, or use a cut.")
    for at in np.flatnonzero(focal):
        table[at] = names.index(values.name(at)) + 1
    return names


def _label(side: object, other: object, values: _Values, mask: Array) -> str:
    if isinstance(side, Cut):
        return " and ".join(
            f"{kind.replace('_', ' ')} {_named(at, values)}" for kind, at in side.bounds().items()
        )
    if isinstance(other, Cut) and side is None and len(bounds := other.bounds()) == 1:
        ((kind, at),) = bounds.items()
        opposite = {"at_most": "above", "above": "at most", "at_least": "below", "below": "at least"}[kind]
        return f"{opposite} {_named(at, values)}"
    names = list(dict.fromkeys(values.names(mask)))
    if len(names) <= MOST_NAMED:
        return ", ".join(names)
    return f"{', '.join(names[:2])} and {len(names) - 2} more" if side else "all others"


def _named(bound: float | str, values: _Values) -> str:
    return values.field.label(canonical(bound)) or plain(bound)


def _unassigned(name: str, values: _Values, mask: Array) -> list[Note]:
    """Name the values that neither group took, except those so rare that they could point to a student."""
    common = mask & (values.counts >= FEWEST) & np.array([form != "" for form in values.forms])
    message = (
        f"{name}: people with {quoted(values.names(common))} are in neither group, and count as unknown."
    )
    return [Note("unassigned_values", message)] if common.any() else []
