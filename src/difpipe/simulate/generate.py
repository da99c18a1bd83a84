"""Draw one test, with its truth, from a Scenario.

sample = generate(Scenario(people=20_000, items=40, variables=5, dif_share=0.1), seed=1)
sample.truth.dif                    # (items, variables)
responses, groups = sample.frames() # for difpipe.mimic and difpipe.mantel_haenszel
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator
lazy import pandas as pd

from difpipe.core.arrays import Array
from difpipe.core.groups import UNKNOWN, Groups, Variable
from difpipe.core.responses import NOT_ADMINISTERED, NOT_REACHED, OMITTED, Booklet, Items, Responses
from difpipe.core.sample import Sample
from difpipe.simulate.bank import Bank, draw_bank, draw_dif, draw_scores
from difpipe.simulate.people import People, draw_design, draw_people
from difpipe.simulate.scenario import Planted, Scenario

__all__ = ["Planted", "Scenario", "Simulated", "Truth", "generate"]

RESPONSES_AT_ONCE = 250_000
TIME_RUNS_OUT_IN_LAST = 0.4


@dataclass(frozen=True)
class Truth:
    """`dif` (logits; negative is harder for the focal group) and `log_slope_ratio` are (items, variables).

    They cover the recorded variables, and `unmeasured_dif` the others. `ability` is (people,).
    """

    dif: Array
    log_slope_ratio: Array
    unmeasured_dif: Array
    ability: Array
    bank: Bank

    def pure_anchors(self, count: int, rng: Generator) -> Array:
        """Boolean (items, variables): for each variable, `count` of its DIF-free items, drawn at random."""
        fair = (self.dif == 0) & (self.log_slope_ratio == 0)
        return fair & ((rng.random(fair.shape) - fair).argsort(axis=0).argsort(axis=0) < count)


@dataclass(frozen=True)
class Simulated(Sample):
    """A sample that knows how it was made."""

    truth: Truth = field(kw_only=True)

    def codes(self) -> Array:
        """int8 (people, items): every booklet's codes in one array."""
        shape = (self.responses.n_people, len(self.responses.items))
        codes = np.full(shape, NOT_ADMINISTERED, dtype=np.int8)
        for booklet in self.responses.booklets:
            codes[np.ix_(booklet.people, booklet.items)] = booklet.codes
        return codes

    def frames(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The Python API's `responses` and `groups`: int8 when complete, or float32 with NaN."""

        def frame(codes: Array, names: Sequence[str]) -> pd.DataFrame:
            values = codes if codes.min() >= 0 else np.where(codes < 0, np.float32("nan"), codes)
            return pd.DataFrame(values, columns=list(names))

        codes = self.codes()
        codes[codes == OMITTED] = 0
        variables = [variable.name for variable in self.groups.variables]
        return frame(codes, self.responses.items.names), frame(self.groups.codes, variables)


def generate(scenario: Scenario, seed: int | Sequence[int] = 0, bank: Bank | None = None) -> Simulated:
    """The same scenario and seed give the same sample. A `bank` takes the place of drawn items.

    Items are named item_01..., variables g1..., and their groups "0" (reference) and "1" (focal).
    """
    rng = np.random.default_rng(seed)
    bank = bank or draw_bank(scenario, rng)
    shift, log_ratio = draw_dif(scenario, rng)
    people = draw_people(scenario, rng)
    cluster_shift = scenario.cluster_dif * rng.standard_normal((scenario.clusters, scenario.items))
    sitting = _Sitting(scenario, bank, people, shift, log_ratio, cluster_shift, rng)

    booklets = []
    for number, items in enumerate(_booklet_items(scenario)):
        takers = np.arange(number, scenario.people, scenario.booklets)
        codes = np.empty((len(takers), len(items)), dtype=np.int8)
        step = max(1, RESPONSES_AT_ONCE // (scenario.adaptive or len(items)))
        for start in range(0, len(takers), step):
            codes[start : start + step] = sitting.codes(takers[start : start + step], items)
        booklets.append(Booklet(str(number + 1), takers, items, codes))

    width = max(2, len(str(scenario.items)))
    names = tuple(f"item_{number:0{width}}" for number in range(1, scenario.items + 1))
    responses = Responses(Items(names, bank.max_score, np.zeros(scenario.items, dtype=bool)), tuple(booklets))

    recorded = scenario.variables - scenario.unmeasured
    group_codes = people.focal[:, :recorded].astype(np.int8)
    for column, share in enumerate(scenario.each("unknown")[:recorded]):
        if share:
            group_codes[rng.random(scenario.people) < share, column] = UNKNOWN
    groups = Groups(tuple(Variable(f"g{v + 1}", "0", ("1",)) for v in range(recorded)), group_codes)

    truth = Truth(shift[:, :recorded], log_ratio[:, :recorded], shift[:, recorded:], people.ability, bank)
    return Simulated(responses, groups, draw_design(scenario, people.cluster, rng), truth=truth)


def _booklet_items(scenario: Scenario) -> list[Array]:
    """A chain of booklets, each linked to the next by the blocks that they share."""
    block = np.arange(scenario.items) * scenario.booklets // scenario.items
    return [
        np.flatnonzero((block - first) % scenario.booklets < scenario.blocks)
        for first in range(scenario.booklets)
    ]


@dataclass(frozen=True)
class _Sitting:
    """People taking the test, some thousands at a time so that memory stays bounded."""

    scenario: Scenario
    bank: Bank
    people: People
    shift: Array
    log_ratio: Array
    cluster_shift: Array
    rng: Generator

    def codes(self, takers: Array, items: Array) -> Array:
        """(takers, items) the codes of a Booklet."""
        if not self.scenario.adaptive:
            return self._with_missing(self._scores(takers[:, None], items), takers)
        given, scores = self._adaptive(takers)
        codes = np.full((len(takers), len(items)), NOT_ADMINISTERED, dtype=np.int8)
        np.put_along_axis(codes, given, self._with_missing(scores, takers), axis=1)
        return codes

    def _scores(self, takers: Array, items: Array) -> Array:
        """Everyone on every item if `takers` is a column; otherwise each on their own item."""
        focal = self.people.focal[takers.ravel()].astype(np.float32)

        def by_group(effects: Array) -> Array:
            chosen = effects[items].astype(np.float32)
            return focal @ chosen.T if takers.ndim == 2 else np.einsum("pv,pv->p", focal, chosen)

        logit = self.people.ability[takers] - self.bank.difficulty[items].astype(np.float32)
        logit *= self.bank.slope[items].astype(np.float32)
        if self.log_ratio.any():
            logit *= np.exp(by_group(self.log_ratio))
        logit += by_group(self.shift)
        if self.people.cluster is not None and self.scenario.cluster_dif:
            logit += self.cluster_shift[self.people.cluster[takers], items]
        scores = draw_scores(logit, self.bank, items, self.rng)
        outlier = self.people.outlier[takers]
        if outlier.any():
            at_random = self.rng.integers(self.bank.max_score[items] + 1, size=scores.shape, dtype=np.int8)
            scores = np.where(outlier, at_random, scores)
        return scores

    def _adaptive(self, takers: Array) -> tuple[Array, Array]:
        """The items given and their scores, both (takers, length).

        Each position has its own pool, so that no item repeats. The next item lies near a running estimate
        that uses only the scores so far, as a real test's does.
        """
        length, bank = self.scenario.adaptive, self.bank
        by_difficulty = np.argsort(bank.difficulty)
        given = np.empty((len(takers), length), dtype=np.intp)
        scores = np.empty(given.shape, dtype=np.int8)
        estimate = np.zeros(len(takers))
        for position in range(length):
            pool = by_difficulty[position::length]
            borders = (bank.difficulty[pool[1:]] + bank.difficulty[pool[:-1]]) / 2
            items = pool[np.searchsorted(borders, estimate + 0.5 * self.rng.standard_normal(len(takers)))]
            given[:, position], scores[:, position] = items, self._scores(takers, items)
            expected = 1 / (1 + np.exp(bank.slope[items] * (bank.difficulty[items] - estimate)))
            estimate += (scores[:, position] / bank.max_score[items] - expected) / (1.25 + position / 4)
        return given, scores

    def _with_missing(self, scores: Array, takers: Array) -> Array:
        scenario, rng = self.scenario, self.rng
        count, length = scores.shape
        if scenario.omitted:
            scores[(scores == 0) & (rng.random(scores.shape, dtype=np.float32) < scenario.omitted)] = OMITTED
        reached = np.full(count, length)
        if any(scenario.out_of_time):
            reference, focal = scenario.out_of_time
            slow = rng.random(count) < np.where(self.people.focal[takers, 0], focal, reference)
            lost = rng.integers(max(1, int(TIME_RUNS_OUT_IN_LAST * length)), size=count) + 1
            reached = np.maximum(1, length - slow * lost)
            scores[np.arange(length) >= reached[:, None]] = NOT_REACHED
        if scenario.gaps:
            gap = rng.random(scores.shape, dtype=np.float32) < scenario.gaps
            # A sample holds nobody without a response.
            bare = np.flatnonzero((gap | (scores == NOT_REACHED)).all(axis=1))
            gap[bare, rng.integers(reached[bare])] = False
            scores[gap] = NOT_ADMINISTERED
        return scores
