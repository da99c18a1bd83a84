"""Notice two unrelated tests given as one. Their total would match people on neither."""

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.responses import Responses
from difpipe.core.tables import Note
from difpipe.core.threads import thread_pools
from difpipe.inputs.checks.plausibility import screened
from difpipe.inputs.text import quoted

FEWEST_PEOPLE, FEWEST_ITEMS, MOST_ITEMS = 100, 3, 200
UNRELATED = 0.3  # The correlation of the two traits, net of measurement error.
RELIABLE = 0.5  # Cronbach's alpha of each set.


def unrelated_traits(responses: Responses) -> list[Note]:
    """Looks at the items that most people of the largest booklet answered."""
    booklet = max(responses.booklets, key=lambda booklet: len(booklet.people))
    codes = screened(booklet)
    used = np.flatnonzero(((codes >= 0).mean(axis=0) > 0.5) & (codes.max(axis=0) > 0))[:MOST_ITEMS]
    if len(codes) < FEWEST_PEOPLE or len(used) < 2 * FEWEST_ITEMS:
        return []
    answered = codes[:, used] >= 0
    scores = np.maximum(codes[:, used], 0).astype(np.float32)
    centred = (scores - scores.sum(axis=0) / answered.sum(axis=0, dtype=np.float32)) * answered
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-9)
    with thread_pools().limit(limits=1, user_api="blas"):
        sets = _two_sets(centred.T @ centred, len(codes))
    if sets is None:
        return []
    one, two = (quoted((responses.items.names[at] for at in booklet.items[used[own]]), 4) for own in sets)
    message = (
        f"The items measure two unrelated traits: {one} against {two}. No one score matches people on both, "
        "so analyse each set as its own entry under 'tests'."
    )
    return [Note("unrelated_traits", message, warning=True)]


def _two_sets(correlation: Array, n_people: int) -> tuple[Array, Array] | None:
    """Split the items by the first two principal components, rotated by quartimax.

    With loadings z = a + ib, the rotation is by arg(Σ z⁴) / 4. Chance alone gives eigenvalues of up to
    (1 + √(items / people))².
    """
    values, vectors = np.linalg.eigh(correlation)
    if values[-2] < 1.1 * (1 + np.sqrt(len(values) / n_people)) ** 2:
        return None
    loadings = (vectors[:, -2:] * np.sqrt(values[-2:])) @ [1j, 1]
    loadings *= np.exp(-1j * np.angle((loadings**4).sum()) / 4)
    is_first = np.abs(loadings.real) >= np.abs(loadings.imag)
    signs = np.stack([np.sign(loadings.real) * is_first, np.sign(loadings.imag) * ~is_first])
    sizes, sums = np.abs(signs).sum(axis=1), signs @ correlation @ signs.T
    if sizes.min() < FEWEST_ITEMS:
        return None
    true_variances = (sums.diagonal() - sizes) * sizes / (sizes - 1)
    if (true_variances < RELIABLE * sums.diagonal()).any():
        return None
    is_unrelated = abs(sums[0, 1]) < UNRELATED * np.sqrt(true_variances.prod())
    return (is_first == is_first[0], is_first != is_first[0]) if is_unrelated else None
