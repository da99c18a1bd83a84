"""Items that repeat another. A model would take such an item for ability itself, and find DIF everywhere.

Items j and k are copies if, among the people who answered both, var(y_j − y_k) or var(y_j + y_k) is next to
nothing beside var(y_j) + var(y_k).
"""

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.responses import Responses, is_response

MOST_DISAGREEMENT = 0.03  # Of what two unrelated binary items would show.
LEAST_EVIDENCE = 25.0  # The disagreements that two such items would show.
MOST_PEOPLE, MOST_CELLS = 2000, 500_000  # Of a booklet.


def find_originals(responses: Responses) -> Array:
    """(items,) the first item, and an operational one if any, that each item repeats; or itself."""
    order = np.argsort(responses.items.field_test, kind="stable")
    place, first = np.argsort(order), np.argsort(order)
    for booklet in responses.booklets:
        scores = booklet.codes[
            :: max(len(booklet.people) // MOST_PEOPLE, booklet.codes.size // MOST_CELLS) + 1
        ]
        for j, k in booklet.items[np.argwhere(_alike(scores))]:
            first[j] = min(first[j], place[k])
    original = order[first]
    return original[original]


def _alike(codes: Array) -> Array:
    """(items, items) whether two columns are copies."""
    answered, y = is_response(codes).astype(np.float32), np.maximum(codes, 0).astype(np.float32)
    if answered.all():
        n, sums, squares = len(y), y.sum(axis=0)[:, None], (y * y).sum(axis=0)[:, None]
    else:
        n, sums, squares = np.maximum(answered.T @ answered, 1), y.T @ answered, (y * y).T @ answered
    own, shared = squares - sums**2 / n, y.T @ y - sums * sums.T / n
    unrelated = np.minimum(own + own.T, n / 2)
    alike = (own + own.T - 2 * np.abs(shared) < MOST_DISAGREEMENT * unrelated) & (unrelated > LEAST_EVIDENCE)
    np.fill_diagonal(alike, False)
    return alike
