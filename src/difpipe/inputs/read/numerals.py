"""Numbers from text, with a decimal point or comma, and no guess where either could be meant."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from difpipe.core.arrays import Array
from difpipe.inputs.read.columns import Column, as_text, flags, is_blank, is_numeric

_GROUPING = "[ '’]"
_OTHER_MARK = {".": ",", ",": "."}


class Unreadable(Exception):
    def __init__(self, message: str, position: int) -> None:
        super().__init__(message)
        self.position = position


def numbers(column: Column, decimal: str | None) -> Array:
    """Floats, with NaN for an empty cell."""
    if is_numeric(column):
        return _floats(column)
    if decimal != ",":
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return _floats(column)
    text = pc.replace_substring(pc.utf8_normalize(as_text(column), "NFKC"), "−", "-")
    text = pc.if_else(is_blank(text), None, pc.replace_substring_regex(text, _GROUPING, ""))
    marks = [decimal] if decimal else list(_OTHER_MARK)
    misfits = {mark: flags(pc.invert(pc.match_substring_regex(text, _pattern(mark)))) for mark in marks}
    readings = [_read(text, mark) for mark in marks if not misfits[mark].any()]
    if not readings:
        position = int(min(misfits.values(), key=np.sum).argmax())
        raise Unreadable(
            f"'{text[position]}' is not a number like the column's others. Correct it, or empty the cell.",
            position,
        )
    # Without a comma, 1.234 is what it says. 1,234 is a thousand times larger in some countries.
    if len(readings) > 1 and (commas := flags(pc.match_substring(text, ","))).any():
        position = int(commas.argmax())
        raise Unreadable(
            f"in '{text[position]}' the comma may mark decimals or thousands. Set 'decimal' to ',' or '.'.",
            position,
        )
    return readings[0]


def _floats(column: Column) -> Array:
    return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _pattern(mark: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{_OTHER_MARK[mark]}]\d{{3}})+)"
    return rf"^[+-]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?$"


def _read(text: Column, mark: str) -> Array:
    return _floats(pc.replace_substring(pc.replace_substring(text, _OTHER_MARK[mark], ""), mark, "."))
