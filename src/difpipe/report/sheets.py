"""Tables as a formatted workbook, in which text is never a formula, a link or a number."""

import re
import textwrap
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from io import BytesIO
from math import isinf
from typing import Any

import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

MOST_ROWS = 1_048_575
WIDEST = 100
LINE, TALLEST = 15, 409  # Points.
HEADER = {"bold": True, "bottom": 1, "bg_color": "#E8ECF1", "text_wrap": True, "valign": "top"}
TO_FILL = {"bg_color": "#FFF8DC"}
NUMBER_FORMATS = {
    "text": "@",
    "p": "0.0000",
    "figure": "0.00",
    "fine": "0.000",
    "probability": '[>0.99]">99%";[<0.01]"<1%";0%',
    "share": "0.0%",
    "count": "#,##0",
    "truth": "General",
}
BY_TITLE = {
    "p": r"(^|_)p$",
    "probability": "probability",
    "share": "share|^(omitted|not_reached|blank)$",
    "fine": "^gap|^rmsd$",
}


@dataclass(frozen=True)
class Sheet:
    """`to_fill` names the columns that readers type in, and `menus` the choices that some of them offer."""

    name: str
    table: pd.DataFrame
    wrap: bool = False
    filters: bool = True
    to_fill: Collection[str] = ()
    menus: Mapping[str, list[str]] = field(default_factory=dict)


def render_sheets(sheets: Iterable[Sheet]) -> bytes:
    content = BytesIO()
    with _workbook(content) as book:
        formats = _Formats(book)
        for sheet in _within_limit(sheets):
            _write_rows(_lay_out(book, formats, sheet), sheet.table, _heights(sheet))
    return content.getvalue()


@contextmanager
def _workbook(content: BytesIO) -> Iterator[Workbook]:
    try:
        with Workbook(content, {"constant_memory": True}) as book:
            # A fixed date makes the same results give the same bytes.
            book.set_properties({"created": datetime(2000, 1, 1)})
            yield book
    except FileCreateError as error:
        raise error.args[0] from error  # The OSError, which may say that the disk is full.


def _within_limit(sheets: Iterable[Sheet]) -> Iterator[Sheet]:
    """A table that is longer than Excel allows goes on several sheets."""
    for sheet in sheets:
        for number, start in enumerate(range(0, max(len(sheet.table), 1), MOST_ROWS), start=1):
            name = f"{sheet.name} {number}" if start else sheet.name
            yield replace(sheet, name=name, table=sheet.table.iloc[start : start + MOST_ROWS])


def _heights(sheet: Sheet) -> dict[int, int]:
    """By row, where text wraps. Excel would work them out, but LibreOffice does not."""
    if not sheet.wrap:
        return {}
    texts = sheet.table.loc[:, sheet.table.dtypes == "str"]
    lines = texts.map(lambda text: len(textwrap.wrap(text, WIDEST)), na_action="ignore").max(axis=1)
    return {row: min(LINE * int(n), TALLEST) for row, n in enumerate(lines, start=1) if n > 1}


def _write_rows(page: Worksheet, table: pd.DataFrame, heights: Mapping[int, int]) -> None:
    """Cells take their column's format. `write` would guess formulas and links, so each call is typed."""
    columns = [column.to_numpy(dtype=object, na_value="") for _, column in table.items()]
    for row, values in enumerate(zip(*columns, strict=True), start=1):
        if row in heights:
            page.set_row(row, heights[row])
        for place, value in enumerate(values):
            if isinstance(value, str):
                if value:
                    page.write_string(row, place, value)
            elif isinstance(value, bool):
                page.write_boolean(row, place, value)
            elif isinf(value):
                page.write_string(row, place, str(value))
            else:
                page.write_number(row, place, value)


class _Formats:
    """A workbook's formats, each made once."""

    def __init__(self, book: Workbook) -> None:
        self._book = book
        self._made: dict[str, Format] = {}

    def of(self, style: dict[str, Any]) -> Format:
        if (key := repr(style)) not in self._made:
            self._made[key] = self._book.add_format(style)
        return self._made[key]

    def of_column(self, kind: str, wrap: bool = False, to_fill: bool = False) -> Format:
        style = {"valign": "top", "text_wrap": wrap, "num_format": NUMBER_FORMATS[kind]}
        return self.of(style | _alignment(kind) | (TO_FILL if to_fill else {}))


def _lay_out(book: Workbook, formats: _Formats, sheet: Sheet) -> Worksheet:
    """Add a worksheet with everything but its rows."""
    page, table = book.add_worksheet(sheet.name), sheet.table
    for place, (title, column) in enumerate(table.items()):
        kind, to_fill = _kind(title, column), title in sheet.to_fill
        page.write_string(0, place, title, formats.of(HEADER | _alignment(kind)))
        width = max(_width(title, column), 24 if to_fill else 0)
        page.set_column(place, place, width, formats.of_column(kind, sheet.wrap, to_fill))
        if title in sheet.menus:
            menu = {"validate": "list", "source": sheet.menus[title], "show_error": False}
            page.data_validation(1, place, max(len(table), 1), place, menu)
    page.freeze_panes(1, list(table.columns).index("item") + 1 if "item" in table else 0)
    if sheet.filters:
        page.autofilter(0, 0, len(table), len(table.columns) - 1)
    page.set_landscape()
    page.fit_to_pages(1, 0)
    page.repeat_rows(0)
    return page


def _alignment(kind: str) -> dict[str, Any]:
    """Figures keep clear of the filter's button, and of the text in the next column."""
    return {} if kind == "text" else {"align": "right", "indent": 2}


def _kind(title: str, column: pd.Series) -> str:
    """Which of NUMBER_FORMATS the column has."""
    if column.dtype.kind == "f":
        return next((kind for kind, pattern in BY_TITLE.items() if re.search(pattern, title)), "figure")
    return "text" if column.dtype == "str" else "truth" if column.dtype.kind == "b" else "count"


def _width(title: str, column: pd.Series) -> int:
    width = min(len(title), 30) + 5
    if column.dtype == "str":
        longest = max(map(len, column.dropna().unique().tolist()), default=0)
        return min(max(width, longest + 2), WIDEST)
    return max(width, 9) if column.dtype.kind == "f" else width
