"""Each item's scoring rule: its row of the item table, filled in from the config."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from difpipe.config.inputs import Scoring
from difpipe.core.errors import InputError
from difpipe.core.responses import NOT_ADMINISTERED, NOT_REACHED, OMITTED
from difpipe.inputs.limits import within
from difpipe.inputs.problems import Problems
from difpipe.inputs.text import (
    BLANKS,
    FALSE,
    TRUE,
    canonical,
    folded,
    is_pattern,
    matching,
    missing_spellings,
    number,
    quoted,
)

MISSING_CODES = {"omitted": OMITTED, "not_reached": NOT_REACHED, "not_administered": NOT_ADMINISTERED}
ROLES = ("operational", "field_test", "drop")


@dataclass(frozen=True)
class ScoringRule:
    """How one item is scored. Codes are in canonical form.

    `own_map` and `own_max` say that the score map and the maximum are the item's, and not the test's.
    """

    missing: dict[str, int]
    score_map: dict[str, int]
    min_score: int | None
    max_score: int | None
    key: str = ""
    own_map: bool = False
    own_max: bool = False
    reverse: bool = False
    role: str = "operational"
    form_keys: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ItemRow:
    """A row of the item table: its filled rule cells, its labels, and its place for a message.

    `form_keys` has the key in each form, by canonical name, where the forms' keys differ.
    """

    cells: dict[str, str]
    labels: dict[str, str]
    where: str
    form_keys: dict[str, str] = field(default_factory=dict)


def no_answer_codes(scoring: Scoring) -> frozenset[str]:
    """Blanks and the config's missing codes, in canonical form."""
    return BLANKS | {canonical(code) for kind in MISSING_CODES for code in getattr(scoring, kind)}


def item_rules(items: Sequence[str], scoring: Scoring, rows: dict[str, ItemRow]) -> list[ScoringRule]:
    problems = Problems()
    listed = {kind: getattr(scoring, kind) for kind in MISSING_CODES}
    usual = ScoringRule(
        _missing(listed, "responses"),
        {canonical(codes): score for codes, score in scoring.score_map.items()},
        scoring.min_score,
        scoring.max_score,
    )
    by_item = scoring.keys if isinstance(scoring.keys, dict) else {}
    for setting, names in (("reverse", scoring.reverse), ("keys", by_item)):
        for name in names:
            if not matching([name], items):
                problems.add(f"responses.{setting}: '{name}' is not an item. The items are {quoted(items)}.")
    reverse = set(matching(scoring.reverse, items))
    patterns_first = sorted(by_item, key=lambda name: not is_pattern(name))
    keys = {item: by_item[name] for name in patterns_first for item in matching([name], items)}
    rules = []
    for item in items:
        rule = replace(usual, key=keys.get(item, ""), reverse=item in reverse) if keys or reverse else usual
        with problems.noted():
            row = rows.get(folded(item)) if rows else None
            rules.append(_checked(_overridden(rule, row, listed) if row else rule, item))
    problems.stop()
    return rules


def _overridden(rule: ScoringRule, row: ItemRow, listed: dict[str, list[object]]) -> ScoringRule:
    cells = row.cells
    role = cells.get("role", ROLES[0])
    reverse = canonical(cells.get("reverse", rule.reverse))
    if role not in ROLES:
        raise InputError(
            f"{row.where}: the role '{role}' is not OP, FT or one of {quoted(ROLES)}. Say which it means in "
            f"responses.item_table.roles, as {{{role}: drop}}."
        )
    if reverse not in (*TRUE, *FALSE, "1", "0"):
        raise InputError(f"{row.where}, column 'reverse': '{cells['reverse']}' is neither yes nor no.")
    own = {kind: re.split(r"[\s,;|]+", cells[kind].strip("[]")) for kind in MISSING_CODES if kind in cells}
    own = {kind: [code for code in codes if folded(code) != "none"] for kind, codes in own.items()}
    return ScoringRule(
        missing=_missing(listed | own, row.where) if own else rule.missing,
        score_map=_score_map(cells["score_map"], row.where) if "score_map" in cells else rule.score_map,
        min_score=_whole(row, "min_score", rule.min_score),
        max_score=_whole(row, "max_score", rule.max_score),
        key=cells.get("key", rule.key),
        own_map="score_map" in cells,
        own_max="max_score" in cells,
        reverse=reverse in (*TRUE, "1"),
        role=role,
        form_keys=row.form_keys,
    )


def _checked(rule: ScoringRule, item: str) -> ScoringRule:
    if rule.max_score is not None:
        span = rule.max_score - (rule.min_score or 0)
        within("score categories", span + 1, f"item '{item}'", "Merge categories with a score_map.")
        if span < 1 and not rule.key:
            raise InputError(f"Item '{item}': its max_score must be above its min_score.")
    if rule.key and (rule.own_map or rule.reverse):
        raise InputError(
            f"Item '{item}': a key scores 0 or 1, so it goes with no score_map or reverse. "
            "Remove those, or replace the key by a score_map such as 'B=2; A=0; C=0'."
        )
    return rule


def _missing(listed: dict[str, list], where: str) -> dict[str, int]:
    codes: dict[str, int] = {}
    for kind, values in listed.items():
        for value in values:
            for spelling in missing_spellings(value):
                if codes.setdefault(spelling, MISSING_CODES[kind]) != MISSING_CODES[kind]:
                    raise InputError(f"{where}: '{value}' is listed as two kinds of missing code. Keep one.")
    return codes


def _whole(row: ItemRow, column: str, default: int | None) -> int | None:
    if column not in row.cells:
        return default
    value = number(canonical(row.cells[column]))
    if value is None or not value.is_integer():
        raise InputError(f"{row.where}, column '{column}': '{row.cells[column]}' is not a whole number.")
    return int(value)


def _score_map(text: str, where: str) -> dict[str, int]:
    entries = [
        re.fullmatch(r"(.+)[=:]\s*(\d+)\s*", entry) for entry in re.split("[;,]", text) if entry.strip()
    ]
    if not all(entries):
        raise InputError(f"{where}, column 'score_map': '{text}' is not written like '10-19=1; 70-79=0'.")
    return {canonical(entry[1]): int(entry[2]) for entry in entries if entry}
