"""Forms that hold the same items in another order: find the item behind each column in each form."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from difpipe.config.inputs import ResponsesConfig
from difpipe.core.errors import InputError
from difpipe.core.tables import Note
from difpipe.inputs.formats.table import Codebook
from difpipe.inputs.problems import Problems
from difpipe.inputs.read.columns import levels
from difpipe.inputs.read.ingested import Ingested, TokenBlock
from difpipe.inputs.scoring.bank import ItemTable
from difpipe.inputs.scoring.item_table import ItemRow, no_answer_codes
from difpipe.inputs.scoring.keys import accepted, answer
from difpipe.inputs.text import BLANKS, canonical, find, folded, is_pattern, natural, quoted

EVERY_FORM = ("", "all", "common", "*")
UNLISTED = "(not in the item table)"
# One reading is taken when it gives this many times the right answers, or this share of the misfit.
MORE_RIGHT, LESS_MISFIT = 1.15, 1 / 3
CLEAR_Z, CLEAR_CHI_SQUARE = 3.0, 40.0

FormMap = dict[str, ItemRow]  # The row of the item table for each of a file's columns


def forms_of(row: ItemRow) -> list[str]:
    """The canonical names of a row's forms. "" is every form."""
    name = row.cells.get("booklet", "")
    parts = [name, *re.split(r"[,;|]", name)] if re.search(r"[,;|]", name) else [name]
    return [""] if canonical(name) in EVERY_FORM else [canonical(part) for part in parts if part.strip()]


def by_position(
    files: Sequence[Ingested], bank: ItemTable, config: ResponsesConfig
) -> tuple[list[Ingested], list[Note]] | None:
    """The files with each column named for its item, or None if the columns are items as they stand."""
    if config.columns_are == "positions" and not {"item", "position"} <= bank.headers.keys():
        raise InputError("responses.columns_are: positions needs an item table with 'item' and 'position'.")
    if config.columns_are == "items" or not {"item", "position"} <= bank.headers.keys():
        return None
    listed = set(map(folded, bank.items()))
    columns = {folded(item) for file in files for item in file.items}
    in_doubt = config.columns_are is None and bool(columns & listed)
    positions = {canonical(row.cells.get("position", "")) for row in bank.rows}
    is_numbered = all(_number(column) in positions or column in positions for column in columns)
    if in_doubt and not is_numbered and not config.response_string:
        return None
    try:
        maps = _maps(files, bank, config)
    except InputError:
        if (
            in_doubt
            and not _is_reordered(bank)
            and not (config.response_string and "booklet" in bank.headers)
        ):
            return None
        raise
    if in_doubt and not _are_positions(files, maps, bank, config):
        return None
    _refuse_unplaced(bank, files)
    unlisted: set[str] = set()
    placed = [_placed(file, own, bank, config, unlisted) for file, own in zip(files, maps, strict=True)]
    message = f"Each response is placed by its position in its form, as {bank.file} gives it."
    if unlisted:
        columns_left = quoted(sorted(unlisted, key=natural))
        message += f" Some forms have no item for {columns_left}, so those responses are left out."
    return placed, [Note("placed_by_position", message, warning=bool(unlisted))]


def _refuse_unplaced(bank: ItemTable, files: Sequence[Ingested]) -> None:
    columns = {canonical(column) for file in files for column in file.items}
    for row in bank.rows:
        place = canonical(row.cells.get("position", ""))
        if (
            not place.isdigit()
            and place not in columns
            and row.cells.get("role") != "drop"
            and (place or "booklet" in row.cells)
        ):
            raise InputError(
                f"{row.where}, column '{bank.headers['position']}': '{row.cells.get('position', '')}' is "
                "neither a whole number nor the name of a column of responses. Correct it."
            )


def _number(column: str) -> str:
    return canonical((re.findall(r"\d+", column) or [""])[-1])


def _is_reordered(bank: ItemTable) -> bool:
    places = {(folded(row.cells["item"]), canonical(row.cells.get("position", ""))) for row in bank.rows}
    return len(places) > len(bank.items())


def _maps(files: Sequence[Ingested], bank: ItemTable, config: ResponsesConfig) -> list[dict[str, FormMap]]:
    """For each file, the map of each of its booklets."""
    by_form: dict[str, list[ItemRow]] = defaultdict(list)
    for row in bank.rows:
        for form in forms_of(row) if "position" in row.cells else ():
            by_form[form].append(row)
    named = sorted({row.cells["booklet"] for row in bank.rows if forms_of(row) != [""]}, key=natural)
    problems, maps = Problems(), []
    for file in files:
        maps.append(own := dict[str, FormMap]())
        for booklet in dict.fromkeys(block.booklet for block in file.blocks if len(block.items)):
            form = canonical(named[0] if len(named) == 1 and not config.booklet else booklet)
            if named and form not in by_form:
                remedy = (
                    "Add its rows there"
                    if config.booklet
                    else "Name the column of forms in responses.booklet"
                )
                problems.add(
                    f"{file.file}{f', column {config.booklet!r}' if config.booklet else ''}: form "
                    f"'{booklet}' has no map in {bank.file}, whose column '{bank.headers['booklet']}' has "
                    f"{quoted(named)}. {remedy} or, if all forms have the items in one order, set "
                    "responses.columns_are to items."
                )
                continue
            with problems.noted():
                own[booklet] = _form_map(file, [*by_form.get("", []), *by_form.get(form, [])], bank)
    problems.stop()
    return maps


def _form_map(file: Ingested, rows: list[ItemRow], bank: ItemTable) -> FormMap:
    places = {(row.cells.get("session"), canonical(row.cells["position"])) for row in rows}
    restarts = len(places) > len({position for _, position in places})
    if "session" in bank.headers and (restarts or len(file.items) < len(places)):
        try:
            session = _session(file, {canonical(name) for name, _ in places if name}, bank)
            rows = [row for row in rows if canonical(row.cells.get("session", "")) == session]
        except InputError:
            if restarts:
                raise
    at: dict[str, ItemRow] = {}
    for row in rows:
        earlier = at.setdefault(canonical(row.cells["position"]), row)
        if folded(earlier.cells["item"]) != folded(row.cells["item"]):
            raise InputError(
                f"{row.where}: '{row.cells['item']}' and '{earlier.cells['item']}' are both at position "
                f"{row.cells['position']} of one form. Correct one, or name the table's column of forms or "
                "sessions in responses.item_table.columns."
            )
    if repeated := [
        name for name, n in Counter(folded(row.cells["item"]) for row in at.values()).items() if n > 1
    ]:
        row = next(row for row in reversed(at.values()) if folded(row.cells["item"]) == repeated[0])
        raise InputError(
            f"{row.where}: '{row.cells['item']}' has two positions in one form. Keep one, or name the "
            "table's column of forms in responses.item_table.columns."
        )
    return {
        column: at[place]
        for column, place in zip(file.items, _positions(file, list(at)), strict=True)
        if place in at
    }


def _positions(file: Ingested, listed: list[str]) -> list[str]:
    """A column's position is its name, or the last number in it, or else its place among the items."""
    if {*map(canonical, file.items)} & {*listed}:
        return [canonical(column) for column in file.items]
    numbers = [_number(column) for column in file.items]
    if "" in numbers or len({*numbers}) < len(numbers):
        numbers = [str(at + 1) for at in range(len(numbers))]
    # Q0 to Q19, or positions 10 to 200. Uneven steps may be a mistyped position, which would shift the rest.
    steps = np.diff(sorted(int(place) for place in listed if place.isdigit()))
    if len(numbers) != len(listed) or len(steps) != len(listed) - 1 or len({*steps}) > 1:
        return numbers
    ranks = dict(zip(sorted(numbers, key=natural), sorted(listed, key=natural), strict=True))
    return [ranks[number] for number in numbers]


def _session(file: Ingested, sessions: set[str], bank: ItemTable) -> str:
    """Where positions start again in each session, a file says which is its own in a column or its name."""
    header = bank.headers["session"]
    if column := find(header, file.columns.column_names):
        found = {*map(canonical, levels(file.columns[column]).values)}
    else:
        words = re.findall(r"(?:^|[^a-z])(?:session|sess|s|part)[_ -]?(\d+|[a-z]\b)", file.file.casefold())
        found = {*map(canonical, words[-1:])}
    if len(found) != 1 or not found <= sessions:
        raise InputError(
            f"{file.file}: the positions in {bank.file} start again in each session, and this file is not "
            f"one of {quoted(sorted(sessions))}. Give it a column '{header}' with one value, or S1 or the "
            "like in its name."
        )
    return found.pop()


def _are_positions(
    files: Sequence[Ingested], maps: list[dict[str, FormMap]], bank: ItemTable, config: ResponsesConfig
) -> bool:
    """Q7 may be an item, or each form's seventh. Read wrongly, it scores at chance or differs by form."""
    moved = [
        (column, row)
        for own in maps
        for form in own.values()
        for column, row in form.items()
        if folded(column) != folded(row.cells["item"])
    ]
    if not moved:
        return False
    right, misfit = _evidence(files, maps, placed=True)
    right_by_name, misfit_by_name = _evidence(files, maps, placed=False)
    if abs(right - right_by_name) > CLEAR_Z * np.sqrt(right + right_by_name) and max(
        right, right_by_name
    ) > MORE_RIGHT * min(right, right_by_name):
        return right > right_by_name
    if abs(misfit - misfit_by_name) > CLEAR_CHI_SQUARE and min(misfit, misfit_by_name) < LESS_MISFIT * max(
        misfit, misfit_by_name
    ):
        return misfit < misfit_by_name
    if config.response_string and (not config.items or any(map(is_pattern, config.items))):
        return True
    if not _is_reordered(bank):
        return False
    column, row = moved[0]
    raise InputError(
        f"{row.where}: it puts item '{row.cells['item']}' at position {row.cells['position']}, and the "
        f"responses do not show whether column '{column}' holds that item or '{column}' itself. Set "
        "responses.columns_are to positions or to items."
    )


def _evidence(files: Sequence[Ingested], maps: list[dict[str, FormMap]], placed: bool) -> tuple[int, float]:
    """Under one reading: the right answers to keyed items, and Pearson's chi-square of responses by form."""
    tables: dict[str, dict[str, Counter[object]]] = defaultdict(lambda: defaultdict(Counter))
    for file, own in zip(files, maps, strict=True):
        for block in file.blocks:
            form = own.get(block.booklet, {})
            by_name = {folded(row.cells["item"]): row for row in form.values()}
            for column, counts in _counted(file, block):
                if row := form.get(column) if placed else by_name.get(folded(column)):
                    right = accepted(row.cells["key"], None) if "key" in row.cells else None
                    for value, count in counts.items():
                        outcome = answer(value) in right if right else canonical(value)
                        tables[folded(row.cells["item"])][canonical(block.booklet)][outcome] += count
    misfit = 0.0
    for by_form in tables.values():
        outcomes = list({outcome for counts in by_form.values() for outcome in counts})
        seen = np.array([[counts[outcome] for outcome in outcomes] for counts in by_form.values()])
        expected = np.outer(seen.sum(axis=1), seen.sum(axis=0)) / seen.sum()
        misfit += ((seen - expected) ** 2 / expected).sum()
    return sum(counts[True] for by_form in tables.values() for counts in by_form.values()), misfit


def _counted(file: Ingested, block: TokenBlock) -> Iterator[tuple[str, dict[str, int]]]:
    for row, column in enumerate(block.items):
        counts = np.bincount(block.tokens(row))
        given = [token for token in np.flatnonzero(counts) if canonical(file.values[token]) not in BLANKS]
        yield file.items[column], {file.values[token]: int(counts[token]) for token in given}


def _placed(
    file: Ingested, maps: dict[str, FormMap], bank: ItemTable, config: ResponsesConfig, unlisted: set[str]
) -> Ingested:
    """Adds to `unlisted` the columns whose responses the table's filter leaves without an item."""
    columns = {folded(row.cells["item"]): column for form in maps.values() for column, row in form.items()}
    items = [item for item in bank.items() if folded(item) in columns]
    place = {folded(item): at for at, item in enumerate(items)}
    no_answer = no_answer_codes(config)
    blocks = []
    for block in file.blocks:
        form = maps.get(block.booklet, {})
        found = [form.get(file.items[column]) for column in block.items]
        for column, counts in _counted(file, block) if not all(found) else ():
            if column not in form and {*map(canonical, counts)} - no_answer:
                if bank.filtered:
                    unlisted.add(column)
                    continue
                raise InputError(
                    f"{file.file}, column '{column}': form '{block.booklet}' has responses there, but "
                    f"{bank.file} has no item at that position. Add a row for it, with the role drop if it "
                    "is not analysed."
                )
        places = [place[folded(row.cells["item"])] if row else len(items) for row in found]
        blocks.append(replace(block, items=np.array(places, dtype=np.intp)))
    book, source = file.codebook, {item: columns[folded(item)] for item in items}
    labels = {item: book.labels[column] for item, column in source.items() if column in book.labels}
    missing = {item: book.missing[column] for item, column in source.items() if column in book.missing}
    by_form = {name: [row.cells["item"] for row in form.values()] for name, form in maps.items()}
    return replace(
        file,
        items=(*items, UNLISTED),
        blocks=tuple(blocks),
        codebook=Codebook({}, labels, missing),
        by_form=by_form,
    )
