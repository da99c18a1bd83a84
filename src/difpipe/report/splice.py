"""Move rows between workbooks that XlsxWriter wrote in its constant-memory mode, without reading any cell.

In that mode a row's XML holds its own text. So it can stand at any row of any sheet that has the same columns
and formats, once it has that row's number. Text has its `<` and NUL escaped, so neither pattern below can
match within it.
"""

import re
from collections.abc import Iterator, Mapping
from io import BytesIO
from zipfile import ZIP64_LIMIT, ZIP_DEFLATED, ZipFile

ROW_NUMBER = re.compile(rb'(<(?:c r="[A-Z]+|row r="))\d+')
UNNUMBERED = b"\0"
ROW_END = b"</row>"
# A third of the default level's time, for a file that is a sixth larger.
COMPRESSION = 2


def cut_rows(workbook: bytes, sheet: int) -> list[bytes]:
    """The rows below a sheet's header, without their numbers. Sheets count from 0."""
    with ZipFile(BytesIO(workbook)) as book:
        pieces = ROW_NUMBER.split(book.read(_member(sheet)))
    pieces[1::2] = [start + UNNUMBERED for start in pieces[1::2]]
    return [row + ROW_END for row in b"".join(pieces).split(ROW_END)[1:-1]]


def insert_rows(workbook: bytes, rows: Mapping[int, Mapping[int, bytes]]) -> bytes:
    """Fill gaps in a workbook. `rows[sheet][number]` go just above the row that has that number."""
    gaps = {_member(sheet): above for sheet, above in rows.items()}
    content = BytesIO()
    with (
        ZipFile(BytesIO(workbook)) as source,
        ZipFile(content, "w", ZIP_DEFLATED, compresslevel=COMPRESSION) as book,
    ):
        for name in source.namelist():
            xml = b"".join(_filled(source.read(name), gaps.get(name, {})))
            # Unlike writestr, this gives the member a fixed date.
            with book.open(name, "w", force_zip64=len(xml) > ZIP64_LIMIT) as member:
                member.write(xml)
    return content.getvalue()


def _filled(xml: bytes, above: Mapping[int, bytes]) -> Iterator[bytes]:
    done = 0
    for below, joined in sorted(above.items()):
        gap, rows = xml.index(b'<row r="%d"' % below, done), joined.split(ROW_END)[:-1]
        yield xml[done:gap]
        for number, row in enumerate(rows, below - len(rows)):
            yield row.replace(UNNUMBERED, b"%d" % number) + ROW_END
        done = gap
    yield xml[done:]


def _member(sheet: int) -> str:
    return f"xl/worksheets/sheet{sheet + 1}.xml"
