"""A merged cell stores its value once, and means it for every row that it covers."""

import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import iterparse

# The first and last cell, each as (row, column) counted from 0.
type Range = tuple[tuple[int, int], tuple[int, int]]

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def unmerge(rows: list[list[Any]], ranges: Iterable[Range], header: int) -> None:
    """Copy each merged value into its other cells. Titles, and remarks across the table, stay one cell."""
    left_edge = next((at for at, name in enumerate(rows[header]) if name != ""), 0)
    for (top, left), (bottom, right) in ranges:
        if bottom < header or top >= len(rows) or left >= len(rows[top]):
            continue
        value = rows[top][left]
        if top <= header:
            rows[header][left] = value
        elif left > left_edge or left == right:
            for row in rows[top : bottom + 1]:
                row[left : right + 1] = [value] * len(row[left : right + 1])


def opendocument_ranges(path: Path, sheet: str) -> Iterator[Range]:
    """The merged ranges of a sheet in an .ods file, which the workbook library does not give."""
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as content:
        name, row = None, 0
        for event, element in iterparse(content, events=("start", "end")):
            if event == "start" and element.tag == f"{_TABLE}table":
                name, row = element.get(f"{_TABLE}name"), 0
            elif event == "end" and element.tag == f"{_TABLE}table-row":
                column = 0
                for cell in element if name == sheet else ():
                    down = int(cell.get(f"{_TABLE}number-rows-spanned", 1)) - 1
                    across = int(cell.get(f"{_TABLE}number-columns-spanned", 1)) - 1
                    if down or across:
                        yield (row, column), (row + down, column + across)
                    column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                row += int(element.get(f"{_TABLE}number-rows-repeated", 1))
                element.clear()
