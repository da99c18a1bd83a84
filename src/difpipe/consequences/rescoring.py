"""Everyone's score and decisions under several scorings: as scored, and then without each set of items."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from difpipe.consequences.cuts import moved_cuts
from difpipe.core.arrays import Array
from difpipe.core.numbering import examples_of, renumber
from difpipe.core.responses import NOT_ADMINISTERED, Responses
from difpipe.mh.matching import Matching, match, points_on, score_without
from difpipe.mh.pools import pool_booklets
from difpipe.mh.settings import MHSettings

ADAPTIVE_SHARE = 0.5  # Of their booklet's points, that people were given
OTHER_FORMS = 0.25  # Of a group, who would have to change forms for it to have the other group's mix


@dataclass(frozen=True)
class Decisions:
    """`passes` is (scorings, cuts, kinds), and `cut_scores` (scorings, cuts, booklets)."""

    passes: Array
    cut_scores: Array


class Rescored:
    """People of one `kind` (people,) share a booklet, and every scoring's total and score.

    `score` is (scorings, kinds): the share of the operational points that a person was given, or the equated
    total in an adaptive test. `emptied` (scorings,) marks those that leave some booklet without items.
    """

    def __init__(self, responses: Responses, left_out: Sequence[Array], matching: Matching | None) -> None:
        self._responses, operational = responses, ~responses.items.field_test
        self._left_out = [np.zeros_like(operational), *left_out]
        counted = operational & ~np.array(self._left_out)
        worth = responses.items.max_score * counted.astype(np.float32)
        self._totals, possible = np.empty((2, len(counted), responses.n_people), dtype=np.intp)
        booklet_of, offered = np.empty(responses.n_people, dtype=np.intp), 0.0
        self.emptied = np.zeros(len(counted), dtype=bool)
        for number, booklet in enumerate(responses.booklets):
            whole, own = points_on(booklet, operational), worth[:, booklet.items]
            for scoring, lost in enumerate(self._left_out):
                self._totals[scoring, booklet.people] = whole - points_on(booklet, lost)
            possible[:, booklet.people] = own.sum(axis=1, keepdims=True)
            if booklet.codes.min(initial=0) < 0:
                given = booklet.codes != NOT_ADMINISTERED
                possible[:, booklet.people] = np.einsum("pi,si->sp", given, own)
            booklet_of[booklet.people] = number
            offered += float(own[0].sum()) * len(booklet.people)
            self.emptied |= own[0].any() & ~own.any(axis=1)

        points = self._totals
        if possible[0].sum() < ADAPTIVE_SHARE * offered:
            # There everyone gets about half of their items right, so a share of points says nothing.
            settings = MHSettings()
            if matching is None or matching.method == "outside":
                matching = match(responses, settings)
            if matching.method == "equated":
                shorter = [score_without(responses, matching, settings, lost) for lost in left_out]
                points, possible = np.array([matching.score, *shorter]), np.ones_like(possible)

        self.kind = booklet_of
        for trait in (*self._totals, *possible, *(() if points is self._totals else points)):
            if np.ptp(trait):
                self.kind = renumber(self.kind * (trait.max() + 1) + trait)[1]
        self._examples = examples_of(self.kind)
        self._booklet = booklet_of[self._examples]
        pool = np.empty(responses.n_people, dtype=np.intp)
        for number, own in enumerate(pool_booklets(responses, all_together=points is not self._totals)):
            pool[own.people] = number
        self._form = renumber((pool * (possible[0].max() + 1) + possible[0])[self._examples])[1]
        self.score = points[:, self._examples] / np.maximum(possible[:, self._examples], 1)

    def on_other_forms(self, counts: Array) -> Array:
        """(focal groups,) whether each took other forms than the reference group, and so cannot be compared.

        `counts` is (groups, kinds). Two groups' distance is half the sum of the differences in each form's
        share, of which chance gives about Σ √(share × (1/n_r + 1/n_f) / 2π).
        """
        people = np.array([np.bincount(self._form, own) for own in counts])
        sizes = np.maximum(people.sum(axis=1, keepdims=True), 1)
        pooled = (people[1:] + people[0]) / (sizes[1:] + sizes[0])
        chance = np.sqrt(pooled * (1 / sizes[1:] + 1 / sizes[0]) / (2 * np.pi)).sum(axis=1)
        return np.abs(people[1:] / sizes[1:] - people[0] / sizes[0]).sum(axis=1) / 2 > OTHER_FORMS + chance

    def decide(self, cuts: Array, weights: Array) -> Decisions:
        """`cuts` is (cuts, booklets), and `weights` (people,)."""
        moved = [
            moved_cuts(self._responses, cuts, lost, self._totals[[0, scoring]], weights)
            if len(cuts)
            else cuts
            for scoring, lost in enumerate(self._left_out)
        ]
        cut_scores = np.array(moved)
        return Decisions(self._totals[:, None, self._examples] >= cut_scores[:, :, self._booklet], cut_scores)
