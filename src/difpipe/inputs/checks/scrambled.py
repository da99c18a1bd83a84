"""Notice a form whose items are in another order than the config says. Its people would all seem to guess."""

from dataclasses import replace

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.core.responses import Booklet, Responses
from difpipe.core.tables import Note
from difpipe.inputs.checks.plausibility import item_rest_correlations, screened
from difpipe.inputs.text import quoted

FEWEST_ANSWERS, FEWEST_ITEMS = 25, 8
MOST_COMPARED = 20
UNRELATED = 0.4  # The correlation of two forms' item difficulties. Translations have .7 and more.
SOUND_CORRELATION = 0.15  # Of items with the rest, on average.
CLEAR_SPREAD = 0.5  # Of item difficulties, in logits, net of sampling error.
REMEDY = (
    "If its items are in another order, give the item table a row for each form and item, with 'booklet', "
    "'position' and 'key'. If the order and keys are right, set responses.columns_are to items."
)


def check_forms(responses: Responses, options: Array, vouched: bool) -> list[Note]:
    """`options` is each keyed item's number of options, and 0 for the rest. A `vouched` order only warns."""
    booklets = sorted(responses.booklets, key=lambda booklet: -len(booklet.people))
    if len(booklets) == 1 and not options.any():
        return []
    share, count = np.full((2, len(booklets), len(responses.items)), np.nan, dtype=np.float32)
    for at, booklet in enumerate(booklets):
        codes = screened(booklet)
        answers = (codes >= 0).sum(axis=0)
        points = np.maximum(codes, 0).sum(axis=0) / responses.items.max_score[booklet.items]
        count[at, booklet.items] = answers
        share[at, booklet.items] = np.where(answers >= FEWEST_ANSWERS, (points + 0.5) / (answers + 1), np.nan)
    chance = np.where(options > 1, 1 / np.maximum(options, 1), np.nan)
    guessing = [
        booklet.name
        for at, booklet in enumerate(booklets)
        if _is_at_chance(share, count, at, chance) and not _hangs_together(responses, booklet, options)
    ]
    if guessing:
        others = "" if len(guessing) == len(booklets) else ", unlike the others"
        message = f"Form {quoted(guessing)}: it scores at chance on the keyed items{others}. Check the keys."
    elif pairs := [
        (at, other) for at in range(len(booklets)) if (other := _unlike(share, count, at)) is not None
    ]:
        message = (
            f"Form {quoted(booklets[at].name for at, _ in pairs)}: the items that are hard in it are not "
            f"those that are hard in form '{booklets[pairs[0][1]].name}'."
        )
    else:
        return []
    if not vouched:
        raise InputError(f"{message} {REMEDY}")
    return [Note("scrambled_form", message, warning=True)]


def _is_at_chance(share: Array, count: Array, form: int, chance: Array) -> bool:
    """A wrong key scores a distractor, which fewer choose than would guess it, however weak they are."""
    items = ~np.isnan(share[form] + chance)
    if items.sum() < FEWEST_ITEMS:
        return False
    own, guessed = share[form, items], chance[items]
    shunned = (own < 0.75 * guessed) & (own < guessed - np.sqrt(guessed * (1 - guessed) / count[form, items]))
    lead = (own - guessed).mean()
    if lead < 0.05 and shunned.mean() >= 0.5:
        return True
    for other in range(min(len(share), MOST_COMPARED)):
        both = items & ~np.isnan(share[other])
        if other != form and both.sum() >= FEWEST_ITEMS and shunned.mean() >= 0.3:
            leads = (share[[form, other]][:, both] - chance[both]).mean(axis=1)
            if (
                leads[1] > 0.15
                and leads[0] < 0.45 * leads[1]
                and _agreement(share, count, form, other)[0] < 0.6
            ):
                return True
    return False


def _hangs_together(responses: Responses, booklet: Booklet, options: Array) -> bool:
    """A hard test with the right keys still has items that go with the total."""
    correlations, _ = item_rest_correlations(replace(responses, booklets=(booklet,)))
    keyed = np.nan_to_num(correlations[booklet.items][options[booklet.items] > 1])
    return bool(keyed.mean() > SOUND_CORRELATION)


def _unlike(share: Array, count: Array, form: int) -> int | None:
    """The largest form with the same items, if their difficulties have nothing to do with this form's."""
    for other in range(min(form, MOST_COMPARED)):
        shared = int((~np.isnan(share[form] + share[other])).sum())
        if shared >= FEWEST_ITEMS + 2:
            correlation, spread = _agreement(share, count, form, other)
            is_sure = correlation < np.tanh(np.arctanh(0.75) - 2 / np.sqrt(shared - 3))
            return other if is_sure and correlation < UNRELATED and spread >= CLEAR_SPREAD else None
    return None


def _agreement(share: Array, count: Array, one: int, two: int) -> tuple[float, float]:
    """The correlation of two forms' logits, and the smaller of their SDs, both net of sampling error."""
    both = ~np.isnan(share[one] + share[two])
    p, n = share[[one, two]][:, both], count[[one, two]][:, both]
    covariance = np.cov(np.log(p / (1 - p)))
    spreads = np.sqrt(np.maximum(covariance.diagonal() - (1 / (n * p * (1 - p))).mean(axis=1), 1e-6))
    return float(covariance[0, 1] / spreads.prod()), float(spreads.min())
