"""Check a dataclass of settings against its annotations, for callers that bypass the config."""

from dataclasses import fields
from numbers import Integral
from typing import Any, Literal, get_args, get_origin

from difpipe.core.errors import InputError


def check_fields(settings: Any, **least: int) -> None:
    """A choice or switch must be one of its values. `least` gives each whole number's lowest value."""
    for field in fields(settings):
        value = getattr(settings, field.name)
        if field.type is bool or get_origin(field.type) is Literal:
            choices = get_args(field.type) or (True, False)
            if value not in choices:
                raise InputError(
                    f"{field.name} is {value!r}. The choices are {', '.join(map(str, choices))}."
                )
        elif field.name in least and not (isinstance(value, Integral) and int(value) >= least[field.name]):
            raise InputError(
                f"{field.name} is {value!r}. Set it to a whole number, {least[field.name]} or more."
            )
