"""How often each group chose each option. A wrong option that draws one group often explains a flag."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from difpipe.core.arrays import Array
from difpipe.core.groups import Groups
from difpipe.core.privacy import FEWEST
from difpipe.core.responses import OMITTED
from difpipe.inputs.scoring.keys import answer
from difpipe.inputs.scoring.scored import Scored
from difpipe.inputs.scoring.values import ItemScores, Response
from difpipe.inputs.text import natural

COLUMNS = {"item": "str", "variable": "str", "group": "str", "option": "str", "correct": "bool", "n": "int64"}
MOST_OPTIONS = 10
MOST_CELLS = 256

Option = tuple[str, bool]


def options_table(scored: Scored, groups: Groups, kept: Array) -> pd.DataFrame:
    names = [(v.name, group) for v in groups.variables for group in (v.reference, *v.focal)]
    rows = []
    for item, counts in sorted(_counts(scored, groups, kept).items()):
        shown = _lumped(counts, len(groups.variables))
        for at, (variable, group) in enumerate(names):
            rows += [
                (scored.items.names[item], variable, group, *option, n[at]) for option, n in shown.items()
            ]
    table = pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
    return table.assign(share=table["n"] / table.groupby(["item", "variable", "group"])["n"].transform("sum"))


def _option(response: Response, scores: ItemScores) -> Option | None:
    code = scores.codes[response]
    if code >= 0 and response.key:  # Its forms letter the options differently.
        return ("key", True) if code else ("other", False)
    if code >= 0:
        return response.label.rstrip("* ") or answer(response.value).upper(), code > 0
    return ("omitted", False) if code == OMITTED else None


def _counts(scored: Scored, groups: Groups, kept: Array) -> dict[int, dict[Option, Array]]:
    """For each keyed item and option, the count in every known group of every variable."""
    counts: dict[int, dict[Option, Array]] = defaultdict(dict)
    if not any(scores.key for scores in scored.scores):
        return counts
    crossings = list(_crossings(groups, kept))
    for piece in scored.pieces:
        cells = [(cell[piece.people], members) for cell, members in crossings]
        for row, item, responses in zip(piece.rows, piece.items, piece.responses, strict=True):
            if not scored.scores[item].key:
                continue
            chosen = {token: _option(response, scored.scores[item]) for token, response in responses.items()}
            options = list(dict.fromkeys(filter(None, chosen.values())))
            lookup = np.full(max(responses, default=0) + 1, len(options), dtype=np.int32)
            for token, option in chosen.items():
                lookup[token] = options.index(option) if option else len(options)
            people, choice = piece.block.holders(row), lookup.take(piece.block.tokens(row))
            table = np.hstack(
                [_tally(choice, cell[people], len(options) + 1, members) for cell, members in cells]
            )
            for option, own in zip(options, table, strict=False):
                counts[item][option] = counts[item].get(option, 0) + own
    return counts


def _tally(choice: Array, cell: Array, n_choices: int, members: Array) -> Array:
    by_cell = np.bincount(choice * len(members) + cell, minlength=n_choices * len(members))
    return by_cell.reshape(n_choices, -1) @ members


def _crossings(groups: Groups, kept: Array) -> Iterator[tuple[Array, Array]]:
    """Cross a few variables at a time, so that one count serves them all.

    Gives the cell of each row of the files, and the (cells, known groups) table of which cell is in which
    group. Cell 0 is unknown on every variable, and also takes the rows that were left out.
    """
    sizes = [len(variable.focal) + 2 for variable in groups.variables]
    start = 0
    while start < len(sizes):
        stop = start + max(1, int((np.cumprod(sizes[start:], dtype=float) <= MOST_CELLS).sum()))
        shape = sizes[start:stop]
        cell = np.zeros(len(kept), dtype=np.int16)
        cell[kept] = np.ravel_multi_index(tuple(groups.codes[:, start:stop].T + 1), shape)
        levels = np.indices(shape).reshape(len(shape), -1)
        members = [np.eye(size)[level, 1:] for level, size in zip(levels, shape, strict=True)]
        yield cell, np.hstack(members)
        start = stop


def _lumped(counts: dict[Option, Array], n_variables: int) -> dict[Option, Array]:
    """Rare wrong answers become 'other'. They may be text that one student typed."""
    frequency = Counter({option: int(n.sum()) // n_variables for option, n in counts.items()})
    common = {option for option, n in frequency.most_common(MOST_OPTIONS) if n >= FEWEST}
    shown: dict[Option, Array] = {}
    for option in sorted(counts, key=lambda option: (option[0] == "omitted", natural(option[0]))):
        name, correct = option
        is_shown = correct or len(name) == 1 or name == "omitted" or option in common
        target = option if is_shown else ("other", False)
        shown[target] = shown.get(target, 0) + counts[option]
    return shown
