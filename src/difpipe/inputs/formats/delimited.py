"""CSV and TSV as programs and spreadsheets save them, plain or compressed."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count, islice

import pyarrow as pa
import pyarrow.compute as pc
from charset_normalizer import from_bytes
from pyarrow import csv as arrow_csv

from difpipe.core.errors import InputError
from difpipe.inputs.formats.table import (
    CHUNK_CELLS,
    ENOUGH_ROWS,
    HEADER_SEARCH_ROWS,
    Source,
    Table,
    header_position,
    no_rows,
    remark_rows,
)
from difpipe.inputs.limits import within, within_size

DELIMITERS = "\t;,|"
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp1251", "cp932", "gb18030"]
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".lz4": "lz4", ".zst": "zstd"}
HEAD_BYTES = 2**20
WIDE_HEAD_BYTES = 2**22
BLOCK_BYTES = 2**21
MOST_SKIPPED_ROWS = 100_000
# A row of another width that starts so is a count or a sum, and not a person's row cut short.
_FOOTER = re.compile(
    r"((grand )?totals?|trailer|(record|row) ?count|end of file|\(?\d+ (rows|records))\b", re.IGNORECASE
)


def read(source: Source) -> Table:
    encoding, head = opening(source)
    skip = source.options.skip_rows
    lines = io.StringIO(head, newline="").readlines()[skip or 0 :]
    delimiter = source.options.delimiter or _delimiter(lines)
    rows = list(islice(csv.reader(lines, delimiter=delimiter), HEADER_SEARCH_ROWS))
    if sum(map(any, rows)) < 2 and len(lines) < HEADER_SEARCH_ROWS:
        raise no_rows(source.file)
    if not any(rows):
        raise InputError(f"{source.file}: it starts with many empty rows. Remove them, or set 'skip_rows'.")
    position = header_position(rows) if skip is None else 0
    reader = csv.reader(lines, delimiter=delimiter)
    header = next(islice(reader, position, None))
    remarks = list(islice(reader, remark_rows(rows[position + 1 :])))
    above = (skip or 0) + reader.line_num
    header = _fitted(header, [row for row in rows[position + 1 + len(remarks) :] if any(row)])
    within("columns", len(header), source.file)
    parsing = arrow_csv.ParseOptions(delimiter=delimiter, newlines_in_values=True)
    chunks = text_chunks(source, encoding, above, len(header), parsing)
    return Table(header, _one_ahead(_with_closed_quotes(chunks, source, delimiter, above + 1)), above + 1)


def opening(source: Source) -> tuple[str, str]:
    """The file's encoding, and its first lines."""
    with _stream(source) as stream:
        head = stream.read(HEAD_BYTES)
        if head.count(b"\n") < ENOUGH_ROWS:
            head += stream.read(WIDE_HEAD_BYTES)
        is_cut = bool(stream.read(1))
    if is_cut and (end := head.rfind(b"\n")) > 0:
        head = head[: end + end % 2]  # Whole characters, in UTF-16 too.
    encoding = source.options.encoding
    if encoding is None:
        # Labels and codes are too little text to rank encodings by, but valid UTF-8 is no accident.
        guesses = from_bytes(head, threshold=1, cp_isolation=ENCODINGS, preemptive_behaviour=False)
        guess = min(guesses, key=lambda one: one.encoding != "utf_8", default=None)
        if guess is None:
            raise InputError(
                f"{source.file}: it is not text. Unpack it if it is an archive, give it the extension of its "
                "format, or set 'encoding'."
            )
        encoding = guess.encoding
    return encoding, head.decode(encoding).removeprefix("\ufeff")


def _stream(source: Source) -> pa.NativeFile:
    return pa.input_stream(source.path, compression=COMPRESSIONS.get(source.path.suffix.lower()))


def _delimiter(lines: list[str]) -> str:
    """Spaces, as R's write.table leaves them, count only under a row of names: fixed width has them too."""
    best = max(DELIMITERS, key=lambda mark: _regularity(lines, mark))
    names = lines[0].split() if lines else []
    is_header = len(set(names)) == len(names) > 3 and all(name.strip('"')[:1].isalpha() for name in names)
    return " " if is_header and not _regularity(lines, best)[0] else best


def _regularity(lines: list[str], delimiter: str) -> tuple[int, int]:
    """How many rows the delimiter splits into one and the same number of fields, and that number."""
    rows = islice(csv.reader(lines, delimiter=delimiter), HEADER_SEARCH_ROWS)
    try:
        widths = Counter(len(row) for row in rows if len(row) > 1)
    except csv.Error:  # With the wrong delimiter, a wide row is one field that is too long.
        return 0, 0
    return max(((times, width) for width, times in widths.items()), default=(0, 0))


def _fitted(header: list[str], rows: list[list[str]]) -> list[str]:
    """The header at the width of its rows, where a delimiter ends only one of them or R left out a name."""
    if rows and all(len(row) == len(header) + 1 for row in rows):
        return ["", *header] if any(row[-1] for row in rows) else [*header, ""]
    if rows and header[-1] == "" and all(len(row) == len(header) - 1 for row in rows):
        return header[:-1]
    return header


def text_chunks(
    source: Source, encoding: str, skip: int, width: int, parsing: arrow_csv.ParseOptions
) -> Iterator[pa.Table]:
    """Every field as text, so that leading zeros survive. Empty lines stay, to keep the row numbers."""
    ragged = []
    skipped = count()

    def on_ragged(row: arrow_csv.InvalidRow) -> str:
        text = row.text.strip(f' \t\x1a"{parsing.delimiter}')
        if (not text or _FOOTER.match(text)) and next(skipped) < MOST_SKIPPED_ROWS:
            return "skip"
        ragged.append(row)
        return "error"

    names = [str(position) for position in range(width)]
    parsing.ignore_empty_lines = False
    parsing.invalid_row_handler = on_ragged
    reading = arrow_csv.ReadOptions(
        use_threads=False,
        block_size=BLOCK_BYTES * (1 + width // 2000),
        skip_rows=skip,
        column_names=names,
        encoding=encoding.replace("utf_8", "utf8"),
    )
    converting = arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    stored = source.path.stat().st_size
    batches, cells, expanded = [], 0, 0
    try:
        for batch in arrow_csv.open_csv(_stream(source), reading, parsing, converting):
            # Arrow spends four bytes on a field where the file has one delimiter.
            expanded += batch.nbytes - 3 * batch.num_rows * width
            within_size(source.file, stored, expanded)
            batches.append(batch)
            cells += batch.num_rows * width
            if cells >= CHUNK_CELLS:
                yield pa.Table.from_batches(batches)
                batches, cells = [], 0
    except pa.ArrowInvalid as error:
        if ragged:
            raise InputError(
                f"{source.file}, row {ragged[0].number}: it has {ragged[0].actual_columns} fields "
                f"and the header has {width}. Complete or remove the row, and quote any value that holds "
                f"{parsing.delimiter!r}. If the header is not in row {skip}, set 'skip_rows'."
            ) from None
        if "UTF8" in str(error):
            raise UnicodeError(str(error)) from None
        if "Empty CSV" not in str(error):
            raise
    if batches:
        yield pa.Table.from_batches(batches)


def _one_ahead(chunks: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Parse the next chunk while this one is taken in. Arrow's own threads would lose the row numbers."""
    with ThreadPoolExecutor(1) as parser:
        following = partial(parser.submit, next, chunks, None)
        coming = following()
        while (chunk := coming.result()) is not None:
            coming = following()
            yield chunk


def _with_closed_quotes(
    chunks: Iterator[pa.Table], source: Source, delimiter: str, row: int
) -> Iterator[pa.Table]:
    """A stray opening quote swallows the rows below it into one value, and the parser does not mind."""
    for chunk in chunks:
        for column in chunk.columns:
            if (pc.max(pc.binary_length(column)).as_py() or 0) >= chunk.num_columns:
                is_row = pc.greater_equal(pc.count_substring(column, delimiter), chunk.num_columns - 1)
                position = pc.index(pc.and_(is_row, pc.match_substring(column, "\n")), True).as_py()
                if position >= 0:
                    raise InputError(
                        f"{source.file}, row {row + position}: a quote opens and takes in the rows below it. "
                        "Close or remove the quote."
                    )
        row += chunk.num_rows
        yield chunk
