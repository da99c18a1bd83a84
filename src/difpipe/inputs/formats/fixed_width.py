"""Text in which each column has its place on the line."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.inputs.formats.delimited import opening, text_chunks
from difpipe.inputs.formats.table import Source, Table
from difpipe.inputs.read.columns import flags

_NO_DELIMITER = "\x1f"
BY_CHANCE = 0.001


def read(source: Source) -> Table:
    spans = {name: span(text) for name, text in (source.options.fixed_width or {}).items()}
    skip = source.options.skip_rows or 0
    encoding, _ = opening(source)
    whole_lines = arrow_csv.ParseOptions(delimiter=_NO_DELIMITER, quote_char=False)
    chunks = (
        _cut(lines[0].combine_chunks(), spans, encoding, source)
        for lines in text_chunks(source, encoding, skip, 1, whole_lines)
    )
    return Table(list(spans), chunks, skip + 1)


def span(text: str) -> tuple[int, int]:
    """The slice that '12-23' stands for."""
    first, _, last = text.partition("-")
    return int(first) - 1, int(last or first)


def _cut(lines: pa.Array, spans: dict[str, tuple[int, int]], encoding: str, source: Source) -> pa.Table:
    """SAS, SPSS and C pad a name by bytes, and R and Python by characters. Only accented lines differ."""
    columns = pa.table({name: pc.utf8_slice_codeunits(lines, *ends) for name, ends in spans.items()})
    accented = ~flags(pc.string_is_ascii(lines))
    if source.options.positions == "characters" or not accented.any() or len("a".encode(encoding)) > 1:
        return columns
    encoded = [line.encode(encoding) for line in lines.filter(accented).to_pylist()]
    by_bytes = {}
    for name, (start, stop) in spans.items():
        cells = pa.array([line[start:stop].decode(encoding, errors="replace") for line in encoded])
        by_bytes[name] = pc.replace_with_mask(columns[name], accented, cells)
    if source.options.positions == "bytes":
        return pa.table(by_bytes)
    trimmed = pc.utf8_rtrim_whitespace
    if all(trimmed(columns[name]).equals(trimmed(by_bytes[name])) for name in spans):
        return columns
    end = max(stop for _, stop in spans.values())
    lengths, sizes = pc.utf8_length(lines).to_numpy(), np.array([len(line) for line in encoded])
    is_by_bytes = _is_padded_by_bytes(lengths[~accented & (lengths > 0)], lengths[accented], sizes, end)
    if is_by_bytes is None:
        raise InputError(
            f"{source.file}: some lines have accented letters, and it is not clear whether 'fixed_width' "
            "counts bytes or characters. If an editor shows those lines' later columns in line with the "
            "rest, set 'positions: characters'. If they lie to the left, set 'positions: bytes'."
        )
    return pa.table(by_bytes) if is_by_bytes else columns


def _is_padded_by_bytes(plain: Array, characters: Array, sizes: Array, end: int) -> bool | None:
    """Whether the accented lines have the `plain` lines' usual length in bytes. None if chance may decide."""
    usual = np.bincount(plain).argmax() if len(plain) else end
    ragged = np.mean(plain != usual) if len(plain) else 0.0
    lead = int((sizes == usual).sum() - (characters == usual).sum())
    return lead > 0 if ragged < 0.5 and ragged ** abs(lead) < BY_CHANCE else None
