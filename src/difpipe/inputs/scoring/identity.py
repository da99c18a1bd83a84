"""Say which item each column holds, and bring together all that the item table and the keys say of it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from difpipe.config.inputs import ResponsesConfig
from difpipe.core.errors import InputError
from difpipe.core.tables import Note
from difpipe.inputs.checks.consistency import check_item_names
from difpipe.inputs.problems import Problems, map_all
from difpipe.inputs.read.ingest import with_items
from difpipe.inputs.read.ingested import Ingested
from difpipe.inputs.scoring.bank import PLACES, ItemTable
from difpipe.inputs.scoring.forms import UNLISTED, by_position, forms_of
from difpipe.inputs.scoring.item_table import ItemRow
from difpipe.inputs.scoring.keys import accepted
from difpipe.inputs.scoring.ordered_keys import keys_in_column, keys_in_order, named_rows
from difpipe.inputs.text import canonical, folded, matching, natural, quoted, shape


@dataclass(frozen=True)
class Identified:
    """Files whose columns are named for their items, and one row for each of those, by folded name."""

    files: list[Ingested]
    rows: dict[str, ItemRow]
    notes: list[Note]


def with_listed_items(files: Sequence[Ingested], bank: ItemTable, config: ResponsesConfig) -> list[Ingested]:
    """Without `items`, the item table says which of a wide file's columns are items."""
    if config.items or config.long or config.response_string:
        return list(files)
    listed = {*map(folded, bank.items()), *(folded(row.cells.get("position", "")) for row in bank.rows)}
    problems, found = Problems(), []
    for file in files:
        if items := [name for name in file.columns.column_names if folded(name) in listed]:
            found.append(with_items(file, items, config.booklet))
        else:
            problems.add(
                f"{file.file}: no column is an item of {bank.file}, which lists {quoted(bank.items(), 3)}. "
                "Check responses.files and the table's 'include' or, if the columns are positions, give "
                "responses.items."
            )
    problems.stop()
    return found


def identify(files: Sequence[Ingested], bank: ItemTable, config: ResponsesConfig) -> Identified:
    _check_items_found(files, config)
    bank = named_rows(bank, files, config)
    if config.response_string and not config.items and "position" not in bank.headers:
        bank = _numbered(bank, files)
    placed, notes = by_position(files, bank, config) or (list(files), [])
    if notes and not isinstance(config.keys, dict):
        raise InputError(f"responses.keys: the forms differ in item order, so give the keys in {bank.file}.")
    names = {folded(item): item for file in placed for item in file.items}
    check_item_names({file.file: file.items for file in placed} | {"the item table": bank.items()})
    keys = _merged([*keys_in_order(files, config), *keys_in_column(files, placed, config)], bank)
    rows = _merged([row for row in bank.rows if folded(row.cells["item"]) in names], bank)
    unlisted = [name for form, name in names.items() if form not in rows and name != UNLISTED]
    _check_listed(bank, rows, unlisted, config)
    for form, keyed in keys.items():
        row = rows.setdefault(form, keyed)
        if "key" not in row.cells:
            rows[form] = replace(row, cells=keyed.cells | row.cells, form_keys=keyed.form_keys)
    dropped = [UNLISTED, *(() if config.items else unlisted), *matching(config.drop, list(names.values()))]
    rows |= {
        folded(name): ItemRow({"item": name, "role": "drop"}, {}, "")
        for name in dropped
        if folded(name) in names
    }
    return Identified(placed, rows, notes + _left_over(placed, bank, rows, unlisted, config))


def _check_items_found(files: Sequence[Ingested], config: ResponsesConfig) -> None:
    items = list(dict.fromkeys(item for file in files for item in file.items))
    dropped = matching(config.drop, config.items)
    if lacking := [name for name in config.items if name not in dropped and not matching([name], items)]:
        raise InputError(
            f"responses.items: no file has an item like {quoted(lacking)}. Correct or remove it."
        )


def _numbered(bank: ItemTable, files: Sequence[Ingested]) -> ItemTable:
    """The table's rows are the characters of the response string, in order."""
    for file in files:
        if len(file.items) != len(bank.rows):
            raise InputError(
                f"{file.file}: the response string has {len(file.items)} characters, and {bank.file} has "
                f"{len(bank.rows)} items for it. Give the table a column 'position', or check its 'include'."
            )
    rows = [replace(row, cells=row.cells | {"position": str(at)}) for at, row in enumerate(bank.rows, 1)]
    return replace(bank, rows=rows, headers=bank.headers | {"position": "position"})


def _check_listed(
    bank: ItemTable, rows: dict[str, ItemRow], unlisted: list[str], config: ResponsesConfig
) -> None:
    if bank.rows and not rows:
        raise InputError(
            f"{bank.rows[0].where}: neither '{bank.rows[0].cells['item']}' nor any other row of the item "
            f"table names an item of the test, which has {quoted(unlisted, 4)}. Use the same names, or give "
            "the table a column 'position'."
        )
    if bank.filtered and config.items and unlisted:
        raise InputError(
            f"{bank.file}: its 'include' leaves no row for {quoted(unlisted)}, which responses.items takes. "
            "Correct the filter, list them in responses.drop, or leave responses.items out."
        )


def _merged(rows: Sequence[ItemRow], bank: ItemTable) -> dict[str, ItemRow]:
    by_item: dict[str, list[ItemRow]] = defaultdict(list)
    for row in rows:
        by_item[folded(row.cells["item"])].append(row)
    merged = map_all(lambda own: own[0] if len(own) == 1 else _one_row(own, bank), by_item.values())
    return dict(zip(by_item, merged, strict=True))


def _one_row(rows: list[ItemRow], bank: ItemTable) -> ItemRow:
    """An item's rows must agree, but for its place, key and labels in different forms."""
    first, by_form = rows[0], dict[str, ItemRow]()
    for row in rows:
        rules = [rule for rule in first.cells | row.cells if rule not in ("item", "key", *PLACES)]
        differing = [(first, bank.headers[rule]) for rule in rules if _differ(first.cells, row.cells, rule)]
        for form in forms_of(row):
            earlier = by_form.setdefault(form, row)
            differing += [(earlier, name) for name in row.labels if _differ(earlier.labels, row.labels, name)]
            differing += [(earlier, bank.headers.get("key", "key"))] * _differ(
                earlier.cells, row.cells, "key"
            )
        if ("key" in row.cells) != ("key" in first.cells):
            differing.append((first, bank.headers["key"]))
        for other, column in differing:
            raise InputError(
                f"{row.where}: item '{row.cells['item']}' has another '{column}' than in {other.where}. "
                "Keep one row or, if they are for different forms or tests, set responses.item_table's "
                "'columns' ({booklet: ...}) or 'include'."
            )
    keys = {form: row.cells["key"] for form, row in by_form.items() if "key" in row.cells}
    labels = {
        name: ", ".join(sorted({row.labels[name] for row in rows} - {""}, key=natural))
        for name in first.labels
    }
    return ItemRow(
        first.cells,
        labels,
        first.where,
        keys if len({frozenset(accepted(key, None)) for key in keys.values()}) > 1 else {},
    )


def _differ(one: dict[str, str], other: dict[str, str], name: str) -> bool:
    return canonical(one.get(name, "")) != canonical(other.get(name, ""))


def _left_over(
    files: Sequence[Ingested],
    bank: ItemTable,
    rows: dict[str, ItemRow],
    unlisted: list[str],
    config: ResponsesConfig,
) -> list[Note]:
    """The table's items that no file has, and the files' that the table does not list."""
    notes = []
    if not config.items or bank.filtered or UNLISTED in files[0].items:
        wanted = [row.cells["item"] for row in bank.rows if row.cells.get("role") != "drop"]
        absent = [item for item in dict.fromkeys(wanted) if folded(item) not in rows]
        if absent := [item for item in absent if item not in set(matching(config.drop, absent))]:
            message = (
                f"{bank.file} lists {quoted(absent)}, which no response file has. Check that no session's "
                "file is missing, and the table's 'include'."
            )
            notes.append(Note("items_not_delivered", message, warning=True))
    if not config.items:
        shapes = {shape(item) for item in bank.items() if re.search(r"\d", item)}
        columns = dict.fromkeys(name for file in files for name in file.columns.column_names)
        if alike := [*unlisted, *(name for name in columns if shape(name) in shapes)]:
            message = f"{quoted(alike)} are not among the test's items in {bank.file}, and are not analysed."
            notes.append(Note("items_not_listed", message, warning=not bank.filtered))
    return notes
