"""Read the item table as a programme keeps it: one bank for all tests, with its own headers and words."""

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

import numpy as np

from difpipe.config.inputs import ItemTableFile, RuleColumn
from difpipe.core.errors import InputError
from difpipe.inputs.formats.table import is_unnamed
from difpipe.inputs.people.roster import FileStack
from difpipe.inputs.people.values import NO, YES, DistinctValues
from difpipe.inputs.read.closing_rows import is_summary_label
from difpipe.inputs.read.ingest import ingest_background
from difpipe.inputs.read.ingested import Ingested
from difpipe.inputs.scoring.item_table import ItemRow
from difpipe.inputs.text import BLANKS, bare, canonical, find, folded, plain, quoted, suggestion

PLACES = ("booklet", "session", "position")
RULE_COLUMNS = get_args(RuleColumn)
OTHER_NAMES = {
    "item": ("itemid", "itemname"),
    "key": ("answerkey", "correctanswer", "correctoption", "answer"),
    "booklet": ("form", "formid", "formcode", "formnumber", "bookletid", "testform"),
    "position": ("itemposition", "pos", "sequence", "seq", "itemsequence"),
}
ROLE_WORDS = {
    **dict.fromkeys(("operational", "op", "oper", "scored"), "operational"),
    **dict.fromkeys(("fieldtest", "ft", "eft", "pretest", "pilot", "tryout", "unscored"), "field_test"),
}
_FLAG_HEADERS = ("operational", "op", "scored", "fieldtest", "ft", "unscored")
_ROLE_HEADERS = ("status", "itemstatus", "use", "itemuse", "usage")


@dataclass(frozen=True)
class ItemTable:
    """The rows that serve one test. An item may have several, one for each form that carries it.

    `file` is without its folder. `headers` has the table's name for each of RULE_COLUMNS that it has.
    """

    file: str = ""
    rows: list[ItemRow] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)
    filtered: bool = False

    def items(self) -> list[str]:
        names = {folded(row.cells["item"]): row.cells["item"] for row in self.rows if "item" in row.cells}
        return list(names.values())


def read_bank(options: ItemTableFile, file: str, folder: Path) -> ItemTable:
    return bank_of(ingest_background(file, options, folder), options)


def rows_digest(options: ItemTableFile, file: str, folder: Path) -> str:
    """A hash of all that a test takes from a bank. Other tests' rows do not change it."""
    bank = read_bank(options, file, folder)
    content = [bank.headers, *([row.cells, row.labels] for row in bank.rows)]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def rule_columns(names: Iterable[str]) -> dict[str, str]:
    """Which of RULE_COLUMNS each of a table's columns is, for those whose header says so."""
    spelled = {bare(name): name for name in names}
    found = {}
    for column in RULE_COLUMNS:
        if forms := [form for form in (bare(column), *OTHER_NAMES.get(column, ())) if form in spelled]:
            found[spelled[forms[0]]] = column
    return found


def holds_roles(values: Iterable[str], header: str = "") -> bool:
    """Whether a column tells field-test items from the others, as one of OP and FT does."""
    roles = {ROLE_WORDS.get(bare(value)) for value in values if canonical(value) not in BLANKS}
    return "field_test" in roles and (None not in roles or len(roles) > 2 or bare(header) in _ROLE_HEADERS)


def bank_of(table: Ingested, options: ItemTableFile) -> ItemTable:
    table = _included(table, options)
    texts = {name: list(map(plain, values)) for name, values in table.columns.to_pydict().items()}
    headers = _headers(texts, options.columns, table.file)
    meanings = ROLE_WORDS | {"drop": "drop"}
    if "role" not in headers and "role" not in options.columns:
        found, flags = _role_column(
            {name: texts[name] for name in texts if name not in headers.values()}, table.file
        )
        headers, meanings = headers | found, meanings | flags
    meanings |= {bare(canonical(word)): role for word, role in options.roles.items()}
    rules = {header for rule, header in headers.items() if rule not in PLACES}
    rows = []
    for at in range(len(table.rows)):
        cells = {
            rule: texts[name][at] for rule, name in headers.items() if folded(texts[name][at]) not in BLANKS
        }
        if "role" in headers and (role := meanings.get(bare(canonical(cells.get("role", ""))))):
            cells["role"] = role
        labels = {name: texts[name][at] for name in texts if name not in rules and not is_unnamed(name)}
        if "item" in headers and "item" not in cells:
            if any(map(is_summary_label, labels.values())):
                continue
            raise InputError(f"{table.where(at)}: it names no item. Name it, or remove the row.")
        rows.append(ItemRow(cells, labels, table.where(at)))
    return ItemTable(table.name, rows, headers, bool(options.include))


def _included(table: Ingested, options: ItemTableFile) -> Ingested:
    stack, kept = FileStack([table], options.decimal), np.ones(len(table.rows), dtype=bool)
    for column, condition in options.include.items():
        setting = f"responses.item_table.include.{column}"
        _header(column, stack.names(), table.file, "include")
        values = DistinctValues(stack.field(column), setting)
        kept &= values.meeting(condition).take(values.index)
        if not kept.any():
            raise InputError(
                f"{table.file}, column '{column}': no item is left. {values.found()} Correct {setting}."
            )
    return table.only(kept)


def _header(name: str, names: Collection[str], file: str, setting: str) -> str:
    if found := find(name, list(names)):
        return found
    raise InputError(
        f"{file}: it has no column '{name}'. Correct responses.item_table.{setting}. "
        f"{suggestion(name, list(names))}"
    )


def _headers(names: Collection[str], given: Mapping, file: str) -> dict[str, str]:
    named = {rule: _header(name, names, file, "columns") for rule, name in given.items() if name}
    free = rule_columns(name for name in names if name not in named.values())
    headers = {rule: name for name, rule in free.items() if rule not in given} | named
    if "item" not in headers and "key" not in headers:
        raise InputError(
            f"{file}: the item table needs a column 'item'. It has {quoted(names)}. Say which it is in "
            "responses.item_table.columns, as {item: UIN}. If those are not its headers, set 'skip_rows'."
        )
    return headers


def _role_column(labels: dict[str, list[str]], file: str) -> tuple[dict[str, str], dict[str, str]]:
    """The column of OP and FT, or one of yes and no under such a header, with what its yes and no mean."""
    found: dict[str, dict[str, str]] = {}
    for name, values in labels.items():
        word = bare(name).removeprefix("is").removesuffix("flag").removesuffix("item")
        role = ROLE_WORDS[word] if word in _FLAG_HEADERS else None
        if holds_roles(values, name):
            found[name] = {}
        elif role and (forms := {*map(canonical, values)} - BLANKS) and forms <= {*YES, *NO, "x"}:
            other = "operational" if role == "field_test" else "field_test"
            found[name] = dict.fromkeys((*YES, "x"), role) | dict.fromkeys(NO if forms & NO else [""], other)
    readings = {
        tuple((ROLE_WORDS | flags).get(bare(canonical(value)), "operational") for value in labels[name])
        for name, flags in found.items()
    }
    if len(readings) > 1:
        raise InputError(
            f"{file}: the columns {quoted(found)} mark different items as field-test items. Say which holds, "
            f"as {{role: {next(iter(found))}}} in responses.item_table.columns."
        )
    return next((({"role": name}, flags) for name, flags in found.items()), ({}, {}))
