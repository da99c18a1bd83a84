"""Notice grouping variables that say the same thing. No model can tell their effects apart."""

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.core.groups import Groups
from difpipe.core.tables import Note
from difpipe.core.threads import thread_pools
from difpipe.inputs.problems import Problems

SCREENED_PEOPLE = 4_000
NEARLY_THE_SAME = 0.95


def check_groups(groups: Groups) -> list[Note]:
    problems, notes = Problems(), []
    for variable, codes in zip(groups.variables, np.ascontiguousarray(groups.codes.T), strict=True):
        if not (codes == 0).any() or not (codes > 0).any():
            problems.add(
                f"Nobody with a response is in one of the groups of '{variable.name}'. Check its values."
            )
    problems.stop()
    screened = Groups(groups.variables, groups.codes[:: max(1, len(groups.codes) // SCREENED_PEOPLE)])
    for one, two in np.argwhere(np.triu(_associations(screened) >= NEARLY_THE_SAME - 0.1, 1)):
        pair = Groups((groups.variables[one], groups.variables[two]), groups.codes[:, [one, two]])
        association = _associations(pair)[0, 1]
        names = f"'{groups.variables[one].name}' and '{groups.variables[two].name}'"
        if association > 1 - 1e-9 and pair.widths[0] == pair.widths[1]:
            raise InputError(
                f"The grouping variables {names} split people in the same way. Keep one of them."
            )
        if association >= NEARLY_THE_SAME:
            message = (
                f"The grouping variables {names} are nearly the same (Cramér's V "
                f"{association:.2f}), so their effects can hardly be told apart. Consider keeping one."
            )
            notes.append(Note("similar_variables", message, warning=True))
    return notes


def _associations(groups: Groups) -> Array:
    """(variables, variables) Cramér's V, each among the people for whom both are known."""
    # Once woken, BLAS's threads spin for a tenth of a second, on the cores that the analysis is about to use.
    with thread_pools().limit(limits=1, user_api="blas"):
        table, starts = groups.cross_table(), groups.starts
    known = np.add.reduceat(table, starts, axis=1)  # Each group's people for whom each variable is known
    margins = known.repeat(groups.widths, axis=1)
    terms = table**2 / np.maximum(margins * margins.T, 1)
    phi_squared = np.add.reduceat(np.add.reduceat(terms, starts), starts, axis=1) - 1
    occupied = np.add.reduceat(known > 0, starts, dtype=int)
    df = np.minimum(occupied, occupied.T) - 1
    return np.sqrt(np.maximum(phi_squared, 0) / np.where(df > 0, df, np.inf))
