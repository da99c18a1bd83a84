"""What the manifest and the report may not show: answer keys, students' ids, and this machine's paths.

A secret value is replaced by a seal, which changes when the value does. A plain hash would give a short key
away to whoever tried them all, so the seal is an HMAC whose key comes from the students' own responses.
"""

import hashlib
import hmac
import json
import os
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import Any

SEAL, ELSEWHERE = "withheld:", "…/"
SAMPLE_BYTES = 1 << 18
PATH_SETTINGS = {"files", "file", "item_table", "catalog", "history", "decisions", "output", "work"}


class Withholder:
    """`folder` is the config's, and `responses` one of the cycle's response files."""

    def __init__(self, folder: Path, responses: Path) -> None:
        self._folder = folder
        with responses.open("rb") as file:
            head = file.read(SAMPLE_BYTES)
            file.seek(max(0, file.seek(0, os.SEEK_END) - SAMPLE_BYTES))
            self._secret = hashlib.sha256(b"difpipe seal" + head + file.read()).digest()

    def seal(self, value: Any) -> str:
        """Its first part tells whether two seals can be compared."""
        parts = (hmac.new(self._secret, json.dumps(v).encode(), "sha256").hexdigest() for v in (None, value))
        return f"{SEAL}{next(parts)[:8]}:{next(parts)[:32]}"

    def settings(self, value: Any, ids: frozenset[str], name: str = "") -> Any:
        """`ids` are the columns that identify a person, which a filter may list values of."""
        if name == "keys" and value:
            return self.seal(value)
        if name in ("include", "exclude") and isinstance(value, dict):
            return {key: self.seal(v) if key.casefold() in ids else v for key, v in value.items()}
        if name in ("tests", "groups") and isinstance(value, dict):  # Their keys are the user's own names.
            return {key: self.settings(member, ids) for key, member in value.items()}
        if isinstance(value, dict):
            return {key: self.settings(member, ids, key) for key, member in value.items()}
        if isinstance(value, list):
            return [self.settings(member, ids, name) for member in value]
        return _shown(value, self._folder) if name in PATH_SETTINGS and isinstance(value, str) else value


def shown_names(files: Iterable[str], folder: Path) -> dict[str, str]:
    """A distinct name for each input. One that the config gives in full loses the folders above it."""
    names: dict[str, str] = {}
    for file in files:
        name = first = _shown(file, folder)
        count = 1
        while name in names:
            name = f"{first} ({(count := count + 1)})"
        names[name] = file
    return {file: name for name, file in names.items()}


def _shown(file: str, folder: Path) -> str:
    path = PurePath(file)
    if not path.is_absolute():
        return file
    return str(path.relative_to(folder)) if path.is_relative_to(folder) else f"{ELSEWHERE}{path.name}"


def is_sealed(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(SEAL)


def surely_differ(then: Any, today: Any) -> bool:
    """Seals made from different responses say nothing of each other, nor of a value that has none."""
    if not (then and today and (is_sealed(then) or is_sealed(today))):
        return then != today
    return then != today and is_sealed(then) and is_sealed(today) and then[:-32] == today[:-32]


def way_to(config: Path, results: Path, apart: bool) -> str:
    """A config file's path from the results, unless that would spell out the machine's folders.

    `apart` says that the config names the results by their full path. A hash then tells configs apart.
    """
    shared = Path(os.path.commonpath([config, results]))
    through_home = config.is_relative_to(Path.home()) and not shared.is_relative_to(Path.home())
    if config.parent != shared and (apart or through_home or shared == shared.parent):
        return f"{ELSEWHERE}{hashlib.sha256(os.fsencode(config)).hexdigest()[:8]}/{config.name}"
    return os.path.relpath(config, results)
