"""Keys that name no items: in item order in the config or the item table, or in a column of the responses."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from difpipe.config.inputs import ResponsesConfig
from difpipe.core.errors import InputError
from difpipe.inputs.read.columns import levels
from difpipe.inputs.read.ingested import Ingested
from difpipe.inputs.scoring.bank import ItemTable
from difpipe.inputs.scoring.forms import UNLISTED
from difpipe.inputs.scoring.item_table import ItemRow
from difpipe.inputs.text import BLANKS, canonical, find, folded, natural, quoted


def named_rows(bank: ItemTable, files: Sequence[Ingested], config: ResponsesConfig) -> ItemTable:
    """A table without item names has a row for each item, in order."""
    if "item" in bank.headers or not bank.rows:
        return bank
    items = _in_order(files, config, bank.file)
    rows = sorted(bank.rows, key=lambda row: natural(canonical(row.cells.get("position", ""))))
    names = {folded(item): item for item in items}
    for label in rows[0].labels:
        if names.keys() & {folded(row.labels[label]) for row in rows}:
            raise InputError(
                f"{bank.file}: its column '{label}' names items. Say so in responses.item_table.columns, as "
                f"{{item: {label}}}."
            )
    if len(rows) != len(items):
        raise InputError(
            f"{bank.file}: it has {len(rows)} rows for {len(items)} items, and no column 'item'. Give each "
            "item one row, in order, or say which column names them in responses.item_table.columns."
        )
    rows = [replace(row, cells=row.cells | {"item": item}) for item, row in zip(items, rows, strict=True)]
    return replace(bank, rows=rows)


def keys_in_order(files: Sequence[Ingested], config: ResponsesConfig) -> list[ItemRow]:
    if isinstance(config.keys, dict):
        return []
    items = _in_order(files, config, "responses.keys")
    return _rows(items, config.keys, "responses.keys", {})


def keys_in_column(
    read: Sequence[Ingested], placed: Sequence[Ingested], config: ResponsesConfig
) -> list[ItemRow]:
    """Each form's keys. `placed` are the files as `read`, with their columns named for their items."""
    if not config.key_column:
        return []
    if config.long:
        return [
            ItemRow({"item": item, "key": key}, {}, file.file)
            for file in read
            for item, key in file.keys.items()
        ]
    rows, seen = [], dict[tuple[str, tuple[str, ...]], str]()
    for file, named in zip(read, placed, strict=True):
        column = find(config.key_column, file.columns.column_names) or ""
        found = levels(file.columns[column])
        given = np.array([canonical(text) not in BLANKS for text in found.values])
        for block, renamed in zip(file.blocks, named.blocks, strict=True):
            index = found.index[block.people]
            for level in np.flatnonzero(given & (np.bincount(index, minlength=len(given)) > 0)):
                where, key = file.where(block.people[(index == level).argmax()], column), found.values[level]
                is_mapped = named is not file or config.columns_are == "items"
                form = canonical(block.booklet) if is_mapped else ""
                if canonical(seen.setdefault((form, file.items), key)) != canonical(key):
                    raise InputError(
                        f"{where}: the key is not that of the rows before, so the items may be in another "
                        "order. Name the column of forms in responses.booklet, and give an item table with "
                        "each form's 'position'. If only the options differ, set responses.columns_are to "
                        "items."
                    )
                items = dict(zip(block.items, renamed.items, strict=True))
                names = [named.items[items[at]] if at in items else UNLISTED for at in range(len(file.items))]
                rows += _rows(names, key, where, {"booklet": block.booklet} if is_mapped else {})
    return rows


def _rows(items: Sequence[str], given: str | list[str], where: str, more: dict[str, str]) -> list[ItemRow]:
    """BDAC, or B D A C. A dot or a dash is for an item without a key."""
    keys = given
    if isinstance(given, str):
        parted, joined = re.split(r"[\s,;]+", given.strip()), re.sub(r"[\s,;]", "", given)
        keys = next((list(keys) for keys in (parted, given) if len(keys) == len(items)), list(joined))
    if len(keys) != len(items):
        raise InputError(
            f"{where}: it has {len(keys)} keys for {len(items)} items. Give one for each, in order."
        )
    return [
        ItemRow({"item": item, "key": key, **more}, {}, where)
        for item, key in zip(items, keys, strict=True)
        if canonical(key) not in (*BLANKS, "-") and item != UNLISTED
    ]


def _in_order(files: Sequence[Ingested], config: ResponsesConfig, where: str) -> list[str]:
    """The order that `items` lists, or else that of the columns."""
    names = {folded(item): item for file in files for item in file.items}
    if {*map(folded, config.items)} == names.keys():
        return [names[form] for form in dict.fromkeys(map(folded, config.items))]
    layouts = list(dict.fromkeys(tuple(map(folded, file.items)) for file in files))
    if config.long or sum(map(len, layouts)) > len(names):
        raise InputError(
            f"{where}: the keys are in item order, but the files do not give the items, "
            f"{quoted(names.values(), 3)}, one order. List them in order in responses.items."
        )
    return list(names.values())
