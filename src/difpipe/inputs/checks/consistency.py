"""Notice files that name or code the same thing in different ways. Each alone would look right."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.inputs.checks.garbled import refuse_garbled
from difpipe.inputs.people.roster import Field
from difpipe.inputs.text import folded, quoted


def check_item_names(sources: dict[str, Sequence[str]]) -> None:
    """Q1 in one file and Q01 in another would be two items. `sources` has each file's item names."""
    everything = {name for names in sources.values() for name in names}
    refuse_garbled(sorted(everything), sorted(everything), "Items")
    spellings: dict[tuple[str, ...], dict[str, tuple[str, str]]] = defaultdict(dict)
    for source, names in sources.items():
        for name in names:
            spellings[_parts(name)].setdefault(folded(name), (name, source))
    for alike in spellings.values():
        # A file that has both spellings shows that they are two items.
        if len(alike) > 1 and not any(alike.keys() <= set(map(folded, names)) for names in sources.values()):
            (name, source), (other, other_source), *_ = alike.values()
            raise InputError(
                f"Item '{name}' of {source} looks like '{other}' of {other_source}. Spell it in one way or, "
                "if they are two items, give them names that differ more."
            )


@lru_cache(maxsize=2**16)
def _parts(name: str) -> tuple[str, ...]:
    return tuple(part.lstrip("0") for part in re.findall(r"\d+|[^\W\d_]+", name.casefold()))


def check_group_codes(field: Field, index: Array, known: Array, named: Array, texts: Iterable[str]) -> None:
    """F and M in one file, and Female and Male in another.

    `index` is each person's position among the column's distinct `texts`. `known` and `named` mark those
    that are an answer, and those that the config lists.
    """
    files = field.stack.files
    if len(files) < 2 or not named.any() or not (known & ~named).any():
        return
    file_of = field.files()
    present = np.zeros((len(files), len(known)), dtype=bool)
    present[file_of[file_of >= 0], index[file_of >= 0]] = True
    understood = present[(present & named).any(axis=1)].any(axis=0)
    for file, own in zip(files, present & known, strict=True):
        if own.sum() > 1 and not (own & understood).any():
            raise InputError(
                f"{file.file}, column '{field.name}': it has {quoted(np.array(list(texts))[own])}, and the "
                "files with the values that the config lists have none of those. List them in their groups, "
                "or set 'unknown', to [] if they are right as they stand."
            )
