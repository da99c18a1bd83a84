"""The rows, statuses and notes that all result tables share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from difpipe.core.arrays import Array
from difpipe.core.groups import Comparison
from difpipe.core.responses import Items

TEXT = pd.StringDtype(na_value=np.nan)  # What pandas calls "str", which is slow to look up.
COMPARISON_KEY = ["variable", "reference", "focal"]
ROW_KEY = ["item", "item_type", *COMPARISON_KEY]


class Status(StrEnum):
    """Why a row has, or lacks, its figures."""

    OK = "ok"
    TOO_FEW = "too_few"
    NO_VARIATION = "no_variation"
    NO_OVERLAP = "no_overlap"
    INFINITE = "infinite"
    NOT_IDENTIFIED = "not_identified"
    NOT_CONVERGED = "not_converged"


@dataclass(frozen=True)
class Note:
    """A finding about a whole analysis, in words. A warning should lower trust in the results."""

    code: str
    message: str
    warning: bool = False


def notes_table(notes: Iterable[Note]) -> pd.DataFrame:
    notes, types = list(notes), {"code": "str", "message": "str", "warning": "bool"}
    return pd.DataFrame(
        {name: pd.Series([getattr(note, name) for note in notes], dtype=kind) for name, kind in types.items()}
    )


def text_column(texts: Iterable[str]) -> ExtensionArray:
    return pd.array(np.asarray(texts, dtype=object).ravel(), dtype=TEXT)


def column_of(values: Array) -> Array | ExtensionArray:
    """An array of numbers or text, flattened, in the form that a data frame takes most quickly."""
    return text_column(values) if values.dtype.kind in "OU" else values.ravel()


def comparison_keys(comparisons: Sequence[Comparison], times: int = 1) -> dict[str, ExtensionArray]:
    """The COMPARISON_KEY columns, for all comparisons, `times` over."""
    return {
        name: text_column([getattr(comparison, name) for comparison in comparisons] * times)
        for name in COMPARISON_KEY
    }


def row_keys(items: Items, comparisons: Sequence[Comparison]) -> dict[str, ExtensionArray]:
    """The ROW_KEY columns, in the order of a flattened (items, comparisons) array."""
    return {
        "item": text_column(np.repeat(np.array(items.names, dtype=object), len(comparisons))),
        "item_type": text_column(np.repeat(items.types, len(comparisons))),
        **comparison_keys(comparisons, len(items)),
    }


def listed(names: Iterable[object], most: int = 8) -> str:
    """Names for a message: 'a, b and 3 more'."""
    texts = [str(name) for name in names]
    if len(texts) > most:
        texts = [*texts[:most], f"{len(texts) - most} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))
