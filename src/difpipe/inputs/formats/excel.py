"""Excel and OpenDocument workbooks."""

import re
import zipfile
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from difpipe.core.errors import InputError
from difpipe.inputs.formats.merged_cells import opendocument_ranges, unmerge
from difpipe.inputs.formats.table import (
    CHUNK_CELLS,
    HEADER_SEARCH_ROWS,
    Source,
    Table,
    header_position,
    remark_rows,
)
from difpipe.inputs.limits import MOST_WORKBOOK_BYTES, within, within_size
from difpipe.inputs.read.columns import from_values
from difpipe.inputs.text import find, plain, quoted


def read(source: Source) -> Table:
    if zipfile.is_zipfile(source.path):
        _check_size(source)
    try:
        with CalamineWorkbook.from_path(source.path) as workbook:
            sheet = _sheet(workbook, source)
            rows = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise OSError(str(error)) from None
    position = source.options.skip_rows
    if position is None and rows:
        position = header_position(rows[:HEADER_SEARCH_ROWS])
    if position is None or position >= len(rows):
        raise InputError(f"{source.file}: the sheet has no rows. Check 'sheet' and 'skip_rows'.")
    ranges = (
        opendocument_ranges(source.path, sheet.name) if _is_opendocument(source) else sheet.merged_cell_ranges
    )
    unmerge(rows, ranges, position)
    first = position + 1 + remark_rows(rows[position + 1 : position + HEADER_SEARCH_ROWS])
    header, body = rows[position], iter(rows[first:])
    parts = iter(lambda: list(islice(body, CHUNK_CELLS // len(header))), [])
    return Table([plain(cell) for cell in header], map(_chunk, parts), first + 1)


def _is_opendocument(source: Source) -> bool:
    return source.path.suffix.lower() == ".ods"


def _check_size(source: Source) -> None:
    """The library lays a sheet out in full, so one stray cell far down and to the right would fill memory."""
    with zipfile.ZipFile(source.path) as archive:
        expanded = sum(member.file_size for member in archive.infolist())
        within_size(source.file, source.path.stat().st_size, expanded, MOST_WORKBOOK_BYTES)
        for name in archive.namelist():
            with archive.open(name) as member:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096))
            if corner:
                width = sum((letter - ord("@")) * 26**at for at, letter in enumerate(corner[1][::-1]))
                remedy = f"A sheet reaches {(corner[1] + corner[2]).decode()}: delete stray rows and columns."
                within("cells in a worksheet", width * int(corner[2]), source.file, remedy)


def _chunk(rows: list[list[Any]]) -> pa.Table:
    return pa.table({str(at): from_values(cells) for at, cells in enumerate(zip(*rows, strict=True))})


def _sheet(workbook: CalamineWorkbook, source: Source) -> CalamineSheet:
    """The named sheet, or the only one with a table. Taking the first could silently leave booklets out."""
    names = [sheet.name for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    load = partial(workbook.get_sheet_by_name, load_merged_cells=not _is_opendocument(source))
    if wanted := source.options.sheet:
        if name := find(wanted, names):
            return load(name)
        raise InputError(f"{source.file}: it has no sheet '{wanted}'. Its sheets are {quoted(names)}.")
    sheets = list(map(load, names))
    tables = [sheet for sheet in sheets if sheet.width > 1 and sheet.height > 1] or sheets[:1]
    if len(tables) != 1:
        raise InputError(
            f"{source.file}: the sheets {quoted(sheet.name for sheet in tables)} hold tables. Name "
            "one with 'sheet'."
        )
    return tables[0]
