"""Simulated items: their parameters, their DIF, and the scores that people get on them."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from difpipe.core.arrays import Array
from difpipe.simulate.scenario import Scenario

OPTIONS = np.array(list("ABCD"))


@dataclass(frozen=True)
class Bank:
    """The logit of score k against score 0 is k × slope × (ability − difficulty) + offsets[k − 1].

    `offsets` is (items, highest score), and -inf where an item has no such score. An item's last finite
    offset is 0. The rest are (items,). `guessing` is the lower asymptote of a binary item.
    """

    slope: Array
    difficulty: Array
    offsets: Array
    guessing: Array

    @property
    def max_score(self) -> Array:
        return highest_scores(self.offsets)


def highest_scores(steps: Array) -> Array:
    """(items,) from (items, scores above 0) parameters that are -inf where an item has no such score."""
    return steps.shape[1] - np.isfinite(steps)[:, ::-1].argmax(axis=1)


def draw_bank(scenario: Scenario, rng: Generator) -> Bank:
    count = scenario.items
    difficulty = rng.normal(scenario.difficulty_mean, scenario.difficulty_sd, count)
    slope = scenario.slope * np.exp(scenario.slope_sd * rng.standard_normal(count))
    polytomous = rng.permutation(count)[: round(scenario.polytomous * count)]
    offsets = np.full((count, scenario.max_score if len(polytomous) else 1), -np.inf)
    offsets[:, 0] = 0.0
    if len(polytomous):
        # Thresholds 0.6 apart around the difficulty leave every score in use.
        scores = np.arange(1, scenario.max_score + 1)
        offsets[polytomous] = 0.3 * slope[polytomous, None] * scores * (scenario.max_score - scores)
    return Bank(slope, difficulty, offsets, np.full(count, scenario.guessing))


def draw_dif(scenario: Scenario, rng: Generator) -> tuple[Array, Array]:
    """The shifts in logits (negative is harder) and the log slope ratios, both (items, variables)."""
    shift, log_ratio = np.zeros((2, scenario.items, scenario.variables))
    settings = map(scenario.each, ("dif_share", "dif_size", "dif_reversed", "nonuniform_share"))
    for variable, (share, size, reversed_share, nonuniform) in enumerate(zip(*settings, strict=True)):
        order = rng.permutation(scenario.items)
        count = round(share * scenario.items)
        shift[order[:count], variable] = -size
        shift[order[: round(reversed_share * count)], variable] = size
        log_ratio[order[count:][: round(nonuniform * scenario.items)], variable] = np.log(
            scenario.slope_ratio
        )
    for planted in scenario.planted:
        shift[planted.item, planted.variable] = -planted.size
        log_ratio[planted.item, planted.variable] = np.log(planted.slope_ratio)
    return shift, log_ratio


def score_chances(logit: Array, offsets: Array) -> Array:
    """(..., highest score + 1) the chance of each score. `logit` is per score point, `offsets` as in Bank."""
    logits = np.zeros((*logit.shape, offsets.shape[-1] + 1), dtype=logit.dtype)
    logits[..., 1:] = logit[..., None] * np.arange(1, offsets.shape[-1] + 1) + offsets
    return softmax(logits, axis=-1)


def draw_scores(logit: Array, bank: Bank, items: Array, rng: Generator) -> Array:
    """int8 scores, in the shape of `logit`, whose last axis runs over `items` (positions in the bank)."""
    luck = rng.random(logit.shape, dtype=np.float32)
    guessing = bank.guessing[items].astype(np.float32)
    with np.errstate(over="ignore"):
        scores = (luck < guessing + (1 - guessing) / (1 + np.exp(-logit))).view(np.int8)
    polytomous = np.flatnonzero(bank.max_score[items] > 1)
    if len(polytomous):
        chances = score_chances(logit[..., polytomous], bank.offsets[items[polytomous]])
        at_least = np.cumsum(chances[..., :0:-1], axis=-1)
        scores[..., polytomous] = (luck[..., polytomous, None] < at_least).sum(axis=-1)
    return scores


def draw_answers(codes: Array, key: str, rng: Generator) -> Array:
    """The option chosen if the item has a key, and otherwise the score."""
    if not key:
        return codes.astype(str)
    return np.where(codes == 1, key, rng.choice(OPTIONS[key != OPTIONS], len(codes), p=[0.5, 0.3, 0.2]))
