"""Check the Python functions' options with the config's own sections."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails, to_json

from difpipe.config.base import unknown_keys
from difpipe.config.methods import Methods
from difpipe.core.errors import InputError

_adapter = cache(TypeAdapter)


def parse_options(**sections: Mapping[str, Any] | None) -> Methods:
    """A program's values have types, so text is not taken for a number or a switch as in a file."""
    parsed = {name: _section(name, given) for name, given in sections.items() if given is not None}
    try:
        return Methods(**parsed)
    except ValidationError as error:
        raise InputError(_describe(error.errors()[0])) from None


def _section(name: str, given: Mapping[str, Any]) -> Any:
    kind: Any = Methods.model_fields[name].annotation
    if not isinstance(given, Mapping):
        raise InputError(f"{name} is {given!r}. Give a dict, with the keys of the config's `{name}` section.")
    if fault := unknown_keys(given, [field.name for field in fields(kind)]):
        raise InputError(f"{name}: {fault}")
    try:
        return _adapter(kind).validate_json(to_json(given, fallback=_plain), strict=True)
    except ValidationError as error:
        raise InputError(_describe(_deepest(error.errors()))) from None


def _plain(value: Any) -> Any:
    """NumPy's and pandas' values as Python's."""
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, Iterable) else repr(value)


def _deepest(faults: list[ErrorDetails]) -> ErrorDetails:
    """Of a setting that may be a number or a dict, the fault inside the dict is the one to tell."""
    return max(faults, key=lambda fault: len(fault["loc"]))


def _describe(fault: ErrorDetails) -> str:
    if fault["type"] == "missing" and isinstance(fault["loc"][-1], str):
        return f"{fault['loc'][0]} needs {fault['loc'][-1]!r} too. Add it."
    message = fault["msg"].removeprefix("Value error, ").rstrip(".")
    if message.startswith("Input should"):
        message = f"{fault['loc'][0]} is {fault['input']!r:.60}. It {message.removeprefix('Input ')}"
    return message if message.endswith("?") else f"{message}."
