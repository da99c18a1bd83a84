"""Records that a later file sends again, marked so that `exclude` leaves them out."""

from itertools import combinations

import numpy as np
import pandas as pd

from difpipe.core.arrays import Array
from difpipe.inputs.people.roster import FileStack
from difpipe.inputs.read.ingested import EMPTY, Ingested
from difpipe.inputs.text import canonical


def overtaken(stack: FileStack, person: Array, counting: Array, excluded: Array) -> pd.DataFrame:
    """Each counting `row` with an excluded row of its person in a `later` file that has the same items.

    They are the `same` record if the later repeats the earlier's answers. If not, it may be a second attempt.
    """
    by_file = stack.by_file(np.arange(len(stack)))
    found = [pd.DataFrame({"row": [], "later": [], "same": []}).astype(int).astype({"same": bool})]
    for (first, early), (second, late) in combinations(zip(stack.files, by_file, strict=True), 2):
        items = list(set(first.items) & set(second.items))
        rows, later = early[counting[early]], late[excluded[late]]
        if not len(rows) or not len(later) or (first.items and not items):
            continue
        pairs = pd.DataFrame({"row": rows, "person": person[rows]}).merge(
            pd.DataFrame({"later": later, "person": person[later]})
        )
        old = _answers(first, pairs["row"].to_numpy() - early[0], items)
        new = _answers(second, pairs["later"].to_numpy() - late[0], items)
        same = (old != "").any(axis=0) & ((old == new) | (old == "")).all(axis=0)
        found.append(pairs[["row", "later"]].assign(same=same))
    return pd.concat(found)


def _answers(file: Ingested, people: Array, items: list[str]) -> Array:
    """(items, people) as text."""
    texts = np.array(["" if at == EMPTY else canonical(value) for at, value in enumerate(file.values)], "O")
    return texts[file.tokens_of(people)[pd.Index(file.items).get_indexer(items)]]
