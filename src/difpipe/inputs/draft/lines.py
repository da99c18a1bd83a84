"""The lines of a drafted config, and their YAML."""

import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import yaml

GUESS = "guess"
DECIDE = "decide"
WIDTH = 100


@dataclass(frozen=True)
class Setting:
    """One key. A value that is a tuple holds the lines of a section. One that is not active is commented."""

    key: str
    value: Any
    remark: str = field(default=GUESS, compare=False)
    is_active: bool = True


# Text is a comment.
type Line = Setting | str


def question(key: str, value: Any, doubt: str) -> Setting:
    """A setting that the files do not bear out."""
    return Setting(key, value, f"{DECIDE}: {doubt}", is_active=False)


def section(key: str, lines: Iterable[Line], remark: str = "") -> list[Line]:
    """A section is commented out if all its settings are, and left out if it has no lines."""
    own = tuple(lines)
    is_active = any(isinstance(line, Setting) and line.is_active for line in own)
    return [Setting(key, own, remark, is_active)] if own else []


def written(lines: Iterable[Line], is_commented: bool = False) -> list[str]:
    """Taking '# ' from the lines of a setting that is not active gives valid YAML."""
    rows = []
    for line in lines:
        if isinstance(line, str):
            rows += [f"# {row}" for row in textwrap.wrap(_one_line(line), WIDTH)]
        else:
            mark = "" if line.is_active or is_commented else "# "
            rows += [mark + row for row in _rows(line, is_commented or not line.is_active)]
    return rows


def _rows(setting: Setting, is_commented: bool) -> list[str]:
    key, value = _flow(setting.key), setting.value
    remark = f" # {_one_line(setting.remark)}" if setting.remark else ""
    if isinstance(value, tuple):
        return [f"{key}:{remark}", *(f"  {row}" for row in written(value, is_commented))]
    text = _flow(value)
    if len(key) + len(text) <= WIDTH or not isinstance(value, list):
        return [f"{key}: {text}{remark}"]
    rows = [""]
    for entry in map(_flow, value):
        if len(rows[-1]) + len(entry) > WIDTH and rows[-1]:
            rows.append("")
        rows[-1] += f" {entry},"
    return [f"{key}: [{remark}", *(f" {row}" for row in rows), "  ]"]


def typed(value: str) -> int | str:
    """A value as it is best written in YAML."""
    return int(value) if re.fullmatch(r"0|-?[1-9]\d*", value) else value


def _flow(value: Any) -> str:
    """A value on one line of YAML, quoted where it must be."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(entry)}" for key, entry in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    style = '"' if isinstance(value, str) and not re.fullmatch(r"\w[\w ./-]*", value) else None
    return yaml.safe_dump(
        [value], default_flow_style=True, default_style=style, allow_unicode=True, width=2**30
    )[1:-2]


def _one_line(text: str) -> str:
    return " ".join("".join(mark if mark.isprintable() else " " for mark in text).split())
