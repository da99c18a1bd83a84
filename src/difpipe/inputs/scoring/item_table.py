"""Each item's scoring rule: its row of the item table, filled in from the config."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from difpipe.config.inputs import Scoring
from difpipe.core.errors import InputError
from difpipe.core.responses import NOT_ADMINISTERED, NOT_REACHED, OMITTED
from difpipe.inputs.formats.table import is_unnamed
from difpipe.inputs.limits import within
from difpipe.inputs.problems import Problems
from difpipe.inputs.read.ingested import Ingested
from difpipe.inputs.text import (
    BLANKS,
    FALSE,
    TRUE,
    bare,
    canonical,
    folded,
    is_pattern,
    matching,
    missing_spellings,
    number,
    plain,
    quoted,
)

MISSING_CODES = {"omitted": OMITTED, "not_reached": NOT_REACHED, "not_administered": NOT_ADMINISTERED}
ROLES = ("operational", "field_test", "drop")
RULE_COLUMNS = ("item", "key", "min_score", "max_score", "role", "reverse", "score_map", *MISSING_CODES)
OTHER_NAMES = {
    "item": ("itemid", "itemname"),
    "key": ("answerkey", "correctanswer", "correctoption", "answer"),
}


@dataclass(frozen=True)
class Rule:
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


@dataclass(frozen=True)
class ItemRow:
    """A row of the item table: its filled rule cells, its labels, and its place for a message."""

    cells: dict[str, str]
    labels: dict[str, str]
    where: str


def rule_columns(names: Iterable[str]) -> dict[str, str]:
    """Which of RULE_COLUMNS each of a table's columns is, for those that are one."""
    spelled = {bare(name): name for name in names}
    found = {}
    for column in RULE_COLUMNS:
        if forms := [form for form in (bare(column), *OTHER_NAMES.get(column, ())) if form in spelled]:
            found[spelled[forms[0]]] = column
    return found


def item_rows(table: Ingested) -> dict[str, ItemRow]:
    """The item table's rows, by folded item name."""
    given = table.columns.to_pydict()
    meaning = rule_columns(given)
    if "item" not in meaning.values():
        raise InputError(f"{table.file}: the item table needs a column 'item'. It has {quoted(given)}.")
    rows: dict[str, ItemRow] = {}
    for position in range(table.columns.num_rows):
        texts = {name: plain(values[position]) for name, values in given.items()}
        cells = {rule: texts[name] for name, rule in meaning.items() if folded(texts[name]) not in BLANKS}
        labels = {name: text for name, text in texts.items() if name not in meaning and not is_unnamed(name)}
        row = ItemRow(cells, labels, table.where(position))
        if "item" not in cells:
            raise InputError(f"{row.where}: it names no item. Name it, or remove the row.")
        earlier = rows.setdefault(folded(cells["item"]), row)
        if earlier.cells != row.cells:
            raise InputError(f"{row.where}: item '{cells['item']}' already has another row. Keep one.")
    return rows


def item_rules(items: Sequence[str], scoring: Scoring, rows: dict[str, ItemRow]) -> list[Rule]:
    problems = Problems()
    listed = {kind: getattr(scoring, kind) for kind in MISSING_CODES}
    usual = Rule(
        _missing(listed, "responses"),
        {canonical(codes): score for codes, score in scoring.score_map.items()},
        scoring.min_score,
        scoring.max_score,
    )
    for setting, names in (("reverse", scoring.reverse), ("keys", scoring.keys)):
        for name in names:
            if not matching([name], items):
                problems.add(f"responses.{setting}: '{name}' is not an item. The items are {quoted(items)}.")
    if rows and not any(folded(item) in rows for item in items):
        first = next(iter(rows.values()))
        problems.add(
            f"{first.where}: neither '{first.cells['item']}' nor any other row of the item table "
            f"names an item of the test, which has {quoted(items, 4)}. Use the same names."
        )
    reverse = set(matching(scoring.reverse, items))
    patterns_first = sorted(scoring.keys, key=lambda name: not is_pattern(name))
    keys = {item: scoring.keys[name] for name in patterns_first for item in matching([name], items)}
    rules = []
    for item in items:
        rule = replace(usual, key=keys.get(item, ""), reverse=item in reverse) if keys or reverse else usual
        with problems.noted():
            row = rows.get(folded(item)) if rows else None
            rules.append(_checked(_overridden(rule, row, listed) if row else rule, item))
    problems.stop()
    return rules


def _overridden(rule: Rule, row: ItemRow, listed: dict[str, list[object]]) -> Rule:
    cells = row.cells
    role = re.sub(r"[ -]", "_", cells.get("role", ROLES[0]).casefold())
    reverse = canonical(cells.get("reverse", rule.reverse))
    if role not in ROLES:
        raise InputError(f"{row.where}, column 'role': '{cells['role']}' is not one of {quoted(ROLES)}.")
    if reverse not in (*TRUE, *FALSE, "1", "0"):
        raise InputError(f"{row.where}, column 'reverse': '{cells['reverse']}' is neither yes nor no.")
    own = {kind: re.split(r"[\s,;|]+", cells[kind].strip("[]")) for kind in MISSING_CODES if kind in cells}
    own = {kind: [code for code in codes if folded(code) != "none"] for kind, codes in own.items()}
    return Rule(
        missing=_missing(listed | own, row.where) if own else rule.missing,
        score_map=_score_map(cells["score_map"], row.where) if "score_map" in cells else rule.score_map,
        min_score=_whole(row, "min_score", rule.min_score),
        max_score=_whole(row, "max_score", rule.max_score),
        key=cells.get("key", rule.key),
        own_map="score_map" in cells,
        own_max="max_score" in cells,
        reverse=reverse in (*TRUE, "1"),
        role=role,
    )


def _checked(rule: Rule, item: str) -> Rule:
    if rule.max_score is not None:
        span = rule.max_score - (rule.min_score or 0)
        within("score categories", span + 1, f"item '{item}'", "Merge categories with a score_map.")
        if span < 1 and not rule.key:
            raise InputError(f"Item '{item}': its max_score must be above its min_score.")
    if rule.key and (rule.own_map or rule.reverse or (rule.own_max and rule.max_score != 1)):
        raise InputError(
            f"Item '{item}': a key scores 0 or 1, so it goes with no score_map, reverse or other max_score. "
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
