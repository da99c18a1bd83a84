"""The score that people are matched on, and the forms within which they are matched."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.core.numbering import number_rows
from difpipe.core.privacy import people_count
from difpipe.core.responses import NOT_ADMINISTERED, Booklet, Responses, is_response
from difpipe.core.tables import Note
from difpipe.mh.equating import equated_totals, length_classes
from difpipe.mh.pools import pool_booklets
from difpipe.mh.settings import MHSettings
from difpipe.mh.strata import quantile_band
lazy from difpipe.models.estimation.calibration import calibrate

# Totals are equated when more than this share of people took a form too rare to match within.
RARE_SHARE, RARE_FORM = 0.2, 50
MOST_OUTSIDE_LEVELS, PEOPLE_PER_OUTSIDE_LEVEL = 100, 40
FEWEST_SHARED = 5  # Items that two different forms must share, for their total to match people
CALIBRATED = 20_000  # Answers to an item, beyond which its parameters would hardly move an equated total
CHUNK_RESPONSES = 2**19


@dataclass(frozen=True)
class Matching:
    """How one test's people are matched. `method` is `total`, `equated` or `outside`.

    People are compared within a pool (see `pool_booklets`), and within a `form` (people,), which is
    numbered from 0 in each pool. `score` is (people,), a whole number that is negative where unknown.
    `values` holds the mean outside score at each level, and `slope`, `steps` and `guessing` the item
    parameters behind an equated total; they are empty for the other methods.
    """

    method: str
    pooled: bool
    form: Array
    score: Array
    values: Array
    slope: Array
    steps: Array
    guessing: Array
    notes: list[Note]


def match(responses: Responses, settings: MHSettings, outside: Array | None = None) -> Matching:
    """`outside` is (people,), NaN where unknown, and goes with `settings.outside_score`."""
    if (outside is None) != (settings.outside_score is None):
        raise ValueError("outside scores and settings.outside_score must be given together")
    if outside is not None:
        return _match_outside(outside, str(settings.outside_score))
    operational = ~responses.items.field_test
    if not operational.any():
        raise InputError(
            "Every item is a field-test item, so there is no total to match on. "
            "Mark the operational items in the item table, or match on an outside score."
        )
    form, rare = np.zeros(responses.n_people, dtype=np.intp), 0
    for pool in pool_booklets(responses):
        if any(booklet.codes.min(initial=0) < 0 for booklet in pool.booklets):
            answered = np.concatenate(
                [_answered(booklet, operational, settings) for booklet in pool.booklets]
            )
            form[pool.people] = 0 if answered.all() else number_rows(answered)[0]
        sizes = np.bincount(form[pool.people])
        rare += sizes[sizes < min(RARE_FORM, len(form) / 10)].sum()
    if settings.equate == "always" or (settings.equate == "auto" and rare > RARE_SHARE * len(form)):
        return _match_equated(responses, settings)
    score, unused = np.empty_like(form), np.empty(0)
    for booklet in responses.booklets:
        score[booklet.people] = points_on(booklet, operational)
    message = (
        f"{rare / len(form):.0%} of people answered a set of items that few others did, and most of them "
        "could not be matched. With equate: auto they would be matched on an equated total."
    )
    notes = [Note("rare_forms", message, warning=True)] if rare > RARE_SHARE * len(form) else []
    return Matching("total", False, form, score, unused, unused, unused, unused, notes)


def score_without(responses: Responses, matching: Matching, settings: MHSettings, dropped: Array) -> Array:
    """The matching score (people,) once the operational items marked in `dropped` are taken out of it."""
    if matching.method == "equated":
        counted = ~responses.items.field_test & ~dropped
        score = _equated(responses, counted, settings, matching.slope, matching.steps, matching.guessing)
        return np.where(matching.score < 0, -1, score)
    score = matching.score.copy()
    for booklet in responses.booklets:
        if dropped[booklet.items].any():
            score[booklet.people] -= points_on(booklet, dropped)
    return score


def rematch(responses: Responses, matching: Matching, settings: MHSettings) -> Matching:
    """The same kind of matching, for responses in which fewer items count as operational.

    People who answered too few of them get no score.
    """
    counted = ~responses.items.field_test
    if matching.method == "outside":
        return matching
    n_answered = _count_answered(responses, counted, settings)
    if matching.method == "equated":
        score = _equated(responses, counted, settings, matching.slope, matching.steps, matching.guessing)
        matching = replace(matching, form=_length_forms(responses, matching.pooled, n_answered), score=score)
    else:
        matching = match(responses, replace(settings, equate="never"))
    return replace(matching, score=np.where(n_answered < FEWEST_SHARED, -1, matching.score))


def _count_answered(responses: Responses, counted: Array, settings: MHSettings) -> Array:
    n_answered = np.empty(responses.n_people, dtype=np.intp)
    for booklet in responses.booklets:
        n_answered[booklet.people] = np.einsum("ij->i", _answered(booklet, counted, settings), dtype=np.int32)
    return n_answered


def _length_forms(responses: Responses, pooled: bool, n_answered: Array) -> Array:
    form = np.empty(responses.n_people, dtype=np.intp)
    for pool in pool_booklets(responses, pooled):
        form[pool.people] = length_classes(n_answered[pool.people])
    return form


def _match_equated(responses: Responses, settings: MHSettings) -> Matching:
    calibration, operational = calibrate(_thinned(responses)), ~responses.items.field_test
    # Booklets too small to match within, such as the paths of an adaptive test, share the equated scale.
    sizes = np.array([len(pool.people) for pool in pool_booklets(responses)])
    pooled = len(sizes) > 1 and bool(sizes[sizes < RARE_FORM].sum() > RARE_SHARE * sizes.sum())
    form = _length_forms(responses, pooled, _count_answered(responses, operational, settings))
    parameters = calibration.slope, calibration.steps, calibration.guessing
    score = _equated(responses, operational, settings, *parameters)
    curves = "three-parameter" if calibration.guessing.any() else "two-parameter"
    reason = "Too few people answered the same items, so " if settings.equate == "auto" else "As configured, "
    note = Note(
        "equated_total",
        f"{reason}Mantel-Haenszel matched on the total equated through {curves} item response curves.",
    )
    doubt = Note(
        "equating_not_converged",
        "The item parameters behind the equated total did not converge, so its matching may be poor.",
        warning=True,
    )
    notes = [note] if calibration.converged else [note, doubt]
    return Matching("equated", pooled, form, score, np.empty(0), *parameters, notes)


def _thinned(responses: Responses) -> Responses:
    """Every k-th person of a large test, as long as each operational item keeps CALIBRATED answers.

    People are taken in an order that their answers decide, so the order of the files does not matter.
    """
    if responses.n_people < 2 * CALIBRATED:
        return responses
    answers = np.zeros(len(responses.items), dtype=np.intp)
    for booklet in responses.booklets:
        answers[booklet.items] += is_response(booklet.codes).sum(axis=0, dtype=np.int32)
    booklets, n_people = [], 0
    for booklet in responses.booklets:
        own = answers[booklet.items[~responses.items.field_test[booklet.items]]]
        step = max(own.min(initial=len(booklet.people) * CALIBRATED) // CALIBRATED, 1)
        mixing = np.random.default_rng(0).integers(2**31, size=len(booklet.items))
        codes = booklet.codes[np.argsort(np.einsum("pj,j->p", booklet.codes, mixing))[step // 2 :: step]]
        booklets.append(replace(booklet, people=n_people + np.arange(len(codes)), codes=codes))
        n_people += len(codes)
    return replace(responses, booklets=tuple(booklets))


def _match_outside(outside: Array, name: str) -> Matching:
    known = ~np.isnan(outside)
    values, level, sizes = np.unique(outside[known], return_inverse=True, return_counts=True)
    if len(values) < 2 or np.isinf(values).any():
        raise InputError(
            f"The outside matching score {name!r} must hold finite numbers that differ between people. "
            "Check the column, or match on the test's own total."
        )
    notes = []
    # A continuous score would give everyone a stratum of their own.
    if len(values) > max(MOST_OUTSIDE_LEVELS, min(len(level) // 100, 1000)):
        n_bands = int(np.clip(len(level) // PEOPLE_PER_OUTSIDE_LEVEL, 10, MOST_OUTSIDE_LEVELS))
        level = quantile_band(np.cumsum(sizes) - sizes, len(level), n_bands)[level]
        values = np.bincount(level, outside[known]) / np.maximum(np.bincount(level), 1)
        notes.append(Note("outside_bands", f"The outside score {name} was cut into {n_bands} equal bands."))
    if not known.all():
        who = people_count(int(np.count_nonzero(~known)))
        notes.append(Note("outside_missing", f"{who} have no {name} and are left out of Mantel-Haenszel."))
    score, unused = np.full(len(outside), -1, dtype=np.intp), np.empty(0)
    score[known] = level
    return Matching("outside", False, np.zeros_like(score), score, values, unused, unused, unused, notes)


def _equated(
    responses: Responses, counted: Array, settings: MHSettings, slope: Array, steps: Array, guessing: Array
) -> Array:
    def parts() -> Iterator[tuple[Array, Array, Array, Array]]:
        for booklet in responses.booklets:
            for chunk in _chunks(booklet):
                codes = booklet.codes[chunk]
                yield booklet.people[chunk], booklet.items, codes, _is_answer(codes, settings)

    return equated_totals(parts(), responses.n_people, slope * counted, steps, guessing)


def _answered(booklet: Booklet, counted: Array, settings: MHSettings) -> Array:
    present = counted[booklet.items]
    return _is_answer(booklet.codes if present.all() else booklet.codes.compress(present, axis=1), settings)


def _is_answer(codes: Array, settings: MHSettings) -> Array:
    """Whether each response counts in the total, if only as wrong."""
    return codes != NOT_ADMINISTERED if settings.not_reached == "wrong" else is_response(codes)


def points_on(booklet: Booklet, counted: Array) -> Array:
    """(the booklet's people,) totals on the items that `counted` (the test's items,) marks."""
    chosen = np.flatnonzero(counted[booklet.items])
    points = np.empty(len(booklet.people), dtype=np.intp)
    for chunk in _chunks(booklet):
        codes = booklet.codes[chunk] if len(chosen) == len(booklet.items) else booklet.codes[chunk][:, chosen]
        points[chunk] = (codes * (codes > 0)).astype(np.float32) @ np.ones(len(chosen), np.float32)
    return points


def _chunks(booklet: Booklet) -> Iterator[slice]:
    size = max(CHUNK_RESPONSES // max(len(booklet.items), 1), 1)
    return (slice(start, start + size) for start in range(0, len(booklet.people), size))
