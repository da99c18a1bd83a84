"""Notice one label in two spellings, because a file was decoded with the wrong encoding.

No guess can tell all Windows encodings apart. A wrong one matters only where the garbled text then fails to
match the same text from the config or another file, and there both spellings come from the same bytes.
"""

from collections.abc import Iterable
from contextlib import suppress

from difpipe.core.errors import InputError
from difpipe.inputs.text import canonical

_ENCODINGS = (
    *("utf-8", "cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp932", "gb18030", "cp949", "cp950", "mac_roman", "cp850", "cp866", "iso8859_2"),
)


def refuse_garbled(found: Iterable[str], meant: Iterable[str], where: str) -> None:
    """Raise if a text that was `found` in a file is a misreading of one that is `meant`."""
    by_bytes: dict[bytes, list[str]] = {}
    for text in meant:
        for raw in (*_encoded(text), *_encoded(text.lower()), *_encoded(text.upper())):
            by_bytes.setdefault(raw, []).append(text)
    for text in found if by_bytes else ():
        for raw in _encoded(text):
            for other in by_bytes.get(raw, ()):
                if canonical(other) != canonical(text):
                    raise InputError(
                        f"{where}: '{text}' and '{other}' are the same text in two encodings, so a file is "
                        "garbled. Set 'encoding' to the one it was saved in, or save every file as UTF-8."
                    )


def _encoded(text: str) -> list[bytes]:
    forms = []
    for encoding in () if text.isascii() else _ENCODINGS:
        with suppress(UnicodeError):
            forms.append(text.encode(encoding).lower())
    return forms
