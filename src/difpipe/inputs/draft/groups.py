"""Offer grouping variables, and filters on who counts."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np

from difpipe.inputs.checks.stray_codes import stray_codes
from difpipe.inputs.draft.lines import DECIDE, GUESS, Line, Setting, question, typed
from difpipe.inputs.draft.profile import Profile
from difpipe.inputs.text import bare, canonical, folded, natural, number

_DESIGN = re.compile(r"^(id|jk|w_|wgt|wvar)|id$|wgt$|weight|^total|^pv\d|book(let)?$|^form$|^session$")
_GENDER = re.compile(r"(^|[^a-z])(it)?(sex[oe]?|gender|geschlecht|female|male|girl)($|[^a-z])")
_SOCIAL = re.compile(
    r"lang|ethnic|race|minority|books|educat|born|immig|disab|\b(ell?|lep|iep|swd|frl)\b|lunch|econ|poverty"
    r"|accom|^country|^cnt\b|resources"
)
_ORDERED = re.compile(
    r"(^|[^a-z])(bsd|asd)?age|grade|books|educ|income|year|semester|level"
    r"|\bses\b|often|how many|score|quartile"
)
_NOMINAL = re.compile(r"lang|ethnic|race|countr|region|code")
_RACE = re.compile(
    r"hispanic|latin|white|black|african|asian|indian|native|pacific|hawaii|multirac|twoormore"
)
_ATTEMPT = re.compile(r"attempt|^sitting|^try(no|number)?$")
_LEFT_OUT = re.compile(
    r"invalid|void|exclu|practi[cs]e|retest|retake|repeater|donotreport|^dnr|cancel|absent"
)
_FINISHED = ("finished", "complete", "completed", "submitted", "valid", "scored")
_YES, _NO = ("y", "yes", "true", "1", "x"), ("n", "no", "false", "0")
MOST_GROUP_VALUES = 15
MOST_CANDIDATES = 20


@dataclass
class GroupColumn:
    """A column with a few values. `counts` is by value label, or by value where there is none."""

    column: str
    description: str
    counts: Counter[str] = field(default_factory=Counter)
    blanks: int = 0

    @property
    def words(self) -> str:
        return f"{self.column} {self.description}".casefold()

    @property
    def is_gender(self) -> bool:
        return bool(_GENDER.search(self.words))

    def flag(self) -> tuple[int | str, int | str] | None:
        """The values for no and yes, if the column is a flag. No may be a blank."""
        yes, no = ([value for value in self.counts if canonical(value) in own] for own in (_YES, _NO))
        if len(yes) == 1 and len(no) == len(self.counts) - 1 <= 1 and (no or self.blanks):
            return typed(no[0]) if no else "", typed(yes[0])
        return None

    def tally(self) -> str:
        return "; ".join(f"{value}: {count:,}" for value, count in self.counts.items())


def candidates(profiles: Sequence[Profile], people: Sequence[Profile], taken: set[str]) -> list[GroupColumn]:
    """The columns of `profiles`. Those of `people`, which hold no one twice, are counted together."""
    found: dict[str, GroupColumn] = {}
    spelled: dict[tuple[str, str], str] = {}
    source: dict[str, Profile] = {}
    for profile in profiles:
        for name in profile.names:
            if name in taken or _DESIGN.search(name.casefold()) or name not in profile.counts:
                continue
            first = source.setdefault(name, profile)
            if first is not profile and not all(
                any(one is own for one in people) for own in (first, profile)
            ):
                continue
            own = found.setdefault(name, GroupColumn(name, profile.codebook.descriptions.get(name, "")))
            own.blanks += profile.n_rows - profile.counts[name].total()
            for value, count in sorted(profile.answers(name).items(), key=lambda entry: natural(entry[0])):
                form = canonical(value)
                own.counts[spelled.setdefault((name, form), profile.codebook.label(name, form) or value)] += (
                    count
                )
    return [one for one in found.values() if 2 <= len(one.counts) <= MOST_GROUP_VALUES or one.flag()]


def filters(found: list[GroupColumn]) -> tuple[list[Line], set[str]]:
    """Who may have to be left out, which is never made active, and the columns that say so."""
    conditions: dict[str, dict[str, list]] = {"include": {}, "exclude": {}}
    for one in found:
        finished = [value for value in one.counts if folded(value) in _FINISHED]
        flag = one.flag()
        if flag and _LEFT_OUT.search(bare(one.column)):
            conditions["exclude"][one.column] = [flag[1]]
        elif flag and re.search("^valid|attempted", bare(one.column)):
            conditions["include"][one.column] = [flag[1]]
        elif _ATTEMPT.search(bare(one.column)):
            conditions["include"][one.column] = [typed(min(one.counts, key=natural))]
        elif finished and re.search("stat|progress", bare(one.column)):
            conditions["include"][one.column] = finished
    tallies = {one.column: one.tally() for one in found}
    lines: list[Line] = [
        question(key, own, "who counts; " + ", ".join(f"{name} ({tallies[name]})" for name in own))
        for key, own in conditions.items()
        if own
    ]
    return lines, {name for own in conditions.values() for name in own}


def groups(found: list[GroupColumn]) -> list[Line]:
    """One variable is active. The usual subjects of a fairness review come first."""
    races = [one for one in found if one.flag() and _RACE.search(bare(one.column))]
    races = races if len(races) > 1 else []
    # ITSEX comes from the school's list, and is more complete than the student's own answer.
    found = sorted(
        (one for one in found if one not in races),
        key=lambda one: (one.column != "ITSEX", not one.is_gender, not _SOCIAL.search(one.words)),
    )
    if not found and not races:
        remark = f"{DECIDE}: no column looks like a grouping variable. Add one, or a background file."
        return [Setting("groups", (), remark)]
    chosen = next((one for one in found if one.is_gender or len(one.counts) == 2), next(iter(found), None))
    offered: list[list[Line]] = [
        [
            f"{one.description} ({one.tally()})",
            Setting(one.column, _sides(one), GUESS if one is chosen else "", one is chosen),
        ]
        for one in sorted(found, key=lambda one: one is not chosen)[:MOST_CANDIDATES]
    ]
    if races:
        offered.insert(1, [replace(_race(races), is_active=not found)])
    lines = [line for own in offered for line in own]
    if len(found) > MOST_CANDIDATES:
        lines.append(
            f"{len(found) - MOST_CANDIDATES} more columns have a few values each, and could be added."
        )
    remark = "Remove the # before each variable that you want, and check which group is the reference."
    return [Setting("groups", tuple(lines), remark)]


def _sides(one: GroupColumn) -> dict[str, Any]:
    flag = one.flag()
    if flag and not one.is_gender:
        # A card that says 'favours Y over N' tells its reader nothing.
        labels = {} if flag == (0, 1) else {"reference_label": f"not {one.column}", "focal_label": one.column}
        return {"reference": [flag[0]], "focal": [flag[1]], **labels}
    if flag and len(one.counts) == 1:
        return {"reference": [""], "focal": [flag[1]]}
    largest = [value for value, _ in one.counts.most_common()]
    if one.is_gender:
        largest[:2] = sorted(
            largest[:2], key=lambda value: folded(value) not in ("m", "male", "boy", "man", "0")
        )
    if len(largest) == 2 or one.is_gender:
        return {"reference": [typed(largest[0])], "focal": [typed(largest[1])]}
    sides: dict[str, Any] = {"reference": [typed(largest[0])], "focal": "each"}
    values = sorted(one.counts, key=natural)
    amounts = np.array([number(canonical(value)) for value in values], dtype=float)
    if np.isfinite(amounts).all():
        is_code = np.isin(amounts, stray_codes(amounts))
        scale, codes = ([typed(value) for value in compress(values, mask)] for mask in (~is_code, is_code))
        # Numbers are as often the names of languages or regions, so only the column's name can show an order.
        if _ORDERED.search(one.words) and not _NOMINAL.search(one.words):
            sides = {"focal": {"at_most": scale[len(scale) // 2 - 1]}}
        elif sides["reference"][0] in codes:
            sides["reference"] = scale[:1]
        sides |= {"unknown": codes} if codes else {}
    return sides


def _race(flags: list[GroupColumn]) -> Setting:
    """As US schools report it: Hispanic of any race, then two or more races, then each race alone."""
    yes = {one.column: (one.flag() or ("", ""))[1] for one in flags}
    sizes = {one.column: one.counts[str(yes[one.column])] for one in flags}
    names = {column: re.sub(r"(?i)^(race|is)[\W_]*|[\W_]*(flag|flg|ind)$", "", column) for column in yes}
    hispanic = [column for column in yes if re.search("hispanic|latin", bare(column))]
    several = [column for column in yes if re.search("multirac|twoormore", bare(column))]
    single = [column for column in yes if column not in hispanic + several]
    levels = [
        Setting(names[column], {column: [yes[column]]}, f"{sizes[column]:,} have the flag")
        for column in (*hispanic, *several, *single)
    ]
    if not several and len(single) > 1:
        levels.insert(len(hispanic), Setting("Multiracial", {"several_of": [names[c] for c in single]}, ""))
    reference = max(single or hispanic, key=lambda column: ("white" in bare(column), sizes[column]))
    settings = (
        Setting("levels", tuple(levels), "a person is in the first that fits"),
        Setting("reference", [names[reference]], ""),
        Setting("focal", "each", ""),
    )
    return Setting("race", settings, "")
