"""Counts and figures as a reader sees them."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

import pandas as pd

from difpipe.core.privacy import FEWEST


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def figure(value: float, sign: bool = True, digits: int = 2) -> str:
    if pd.isna(value):
        return "–"
    text = f"{abs(value):.{digits}f}".replace("inf", "∞")
    return text if not round(value, digits) else ("−" if value < 0 else "+" * sign) + text


def estimate(value: float, se: float, sign: bool = True, digits: int = 2) -> str:
    return figure(value, sign, digits) + (f" ({se:.{digits}f})" if se > 0 else "")


def share(value: float, se: float = 0.0, sign: bool = False) -> str:
    """In percent."""
    return estimate(100 * value, 100 * se, sign, digits=1)


def moment(iso: str) -> str:
    return datetime.fromisoformat(iso).strftime("%Y-%m-%d %H:%M %Z").strip()


def comparison_name(row: Any) -> Any:
    """Of one row, or of each row of a table."""
    return row["variable"] + ": " + row["focal"] + " vs " + row["reference"]


def place(row: Mapping[str, Any]) -> str:
    """A row of `flags`, in the page's address."""
    return "/".join(row[name] for name in ("test", "item", "variable", "focal"))


def link(at: str = "items", **filters: str) -> str:
    """The address of a view of the page."""
    return "#" + urlencode({**filters, "at": at})


def number(count: int) -> str:
    return f"{count:,}"


def people(count: int) -> str:
    return "withheld" if pd.isna(count) or 0 < count < FEWEST else number(count)


WORDS = {
    function.__name__: function
    for function in (plural, figure, estimate, share, moment, comparison_name, place, link, number, people)
}
