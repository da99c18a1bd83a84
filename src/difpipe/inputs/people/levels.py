"""Build a grouping variable's `levels`, from several columns or by merging the values of one."""

from functools import cache, reduce

import numpy as np
import pyarrow as pa

from difpipe.config.inputs import Conditions, Cut, GroupConfig, SeveralLevels
from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.core.privacy import people_count
from difpipe.core.tables import Note
from difpipe.inputs.formats.table import Codebook
from difpipe.inputs.people.roster import Field, Roster
from difpipe.inputs.people.values import DistinctValues
from difpipe.inputs.text import canonical, plain, quoted


def levelled(name: str, config: GroupConfig, people: Roster) -> tuple[Field, list[Note]]:
    """A column of each person's level: the first whose conditions they meet."""
    setting, own = f"groups.{name}", config.column or name
    used: dict[str, DistinctValues] = {}

    @cache
    def known_in(column: str) -> Array:
        values = used[column] = DistinctValues(people.field(column, f"{setting}.levels"), f"{setting}.levels")
        return ~values.blank & ~values.any_of(config.unknown or [])

    def meeting_all(conditions: Conditions) -> Array:
        met = np.ones(len(people), dtype=bool)
        for column, condition in conditions.items():
            known = known_in(column)
            inside = used[column].meeting(condition, known)
            if isinstance(condition, Cut) and config.unknown is None:
                used[column].refuse_missing_codes(known, inside, setting)
            met &= inside.take(used[column].index)
        return met

    members: dict[str, Array] = {}
    for level, rule in config.levels.items():
        if rule and not isinstance(rule, SeveralLevels):
            members[level] = reduce(np.logical_or, map(meeting_all, _alternatives(rule, own)))
    if not members:
        raise InputError(f"{setting}.levels: no level has a condition. Give them values or columns.")
    described = reduce(np.logical_or, (_is_described(used[column], known_in(column)) for column in used))

    names, index = list(config.levels), np.full(len(people), -1, dtype=np.int32)
    for at, (level, rule) in reversed(list(enumerate(config.levels.items()))):
        if isinstance(rule, SeveralLevels):
            index[sum(members.get(other, described).astype(np.int8) for other in rule.several_of) > 1] = at
        else:
            index[members.get(level, described)] = at
    counts = np.bincount(index + 1, minlength=len(names) + 1)[1:]
    notes = _empty_levels(config, counts, used, setting)
    if list(used) == [own] and all(_is_listed(rule) for rule in config.levels.values()):
        index = _with_own_names(index, names, used[own], known_in(own))
    elif left := int((described & (index < 0)).sum()):
        notes.append(
            Note("no_level", f"{name}: {people_count(left).lower()} fit no level, and count as unknown.")
        )
    column = pa.DictionaryArray.from_arrays(pa.array(index, mask=index < 0), pa.array(names))
    first = next(iter(used.values())).field
    return Field(first.name if len(used) == 1 else name, column, Codebook(), first.stack, first.rows), notes


def _is_listed(rule: object) -> bool:
    return isinstance(rule, list) and not isinstance(rule[0], dict)


def _alternatives(rule: Cut | list | Conditions, own: str) -> list[Conditions]:
    if isinstance(rule, dict):
        return [rule]
    return [{own: rule}] if isinstance(rule, Cut) or _is_listed(rule) else rule


def _is_described(values: DistinctValues, known: Array) -> Array:
    """Who has an entry in a column. Where it holds Y or nothing, nothing is an entry too."""
    return (known | (values.empty & (known.sum() <= 1))).take(values.index)


def _with_own_names(index: Array, names: list[str], values: DistinctValues, known: Array) -> Array:
    """Where levels only merge some values of a column, its other values stay as they are."""
    positions = np.where(known, len(names) + np.arange(len(known)), -1)
    names += map(values.name, range(len(known)))
    return np.where(index < 0, positions.take(values.index), index).astype(np.int32)


def _empty_levels(
    config: GroupConfig, counts: Array, used: dict[str, DistinctValues], setting: str
) -> list[Note]:
    empty = [level for level, count in zip(config.levels, counts, strict=True) if not count]
    for side in (config.reference, config.focal):
        if isinstance(side, list) and {*map(canonical, side)} <= {*map(canonical, empty)}:
            raise InputError(
                f"{setting}.levels: nobody is in {quoted(map(plain, side))}. Check its conditions, and that "
                "no earlier level takes everyone. "
                f"{' '.join(values.found() for values in list(used.values())[:8])}"
            )
    message = f"{setting}.levels: nobody is in {quoted(empty)}. Check the conditions and their order."
    return [Note("empty_level", message, warning=True)] if empty else []
