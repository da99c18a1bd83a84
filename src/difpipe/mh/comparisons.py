"""Match each comparison in the way that takes in most of its people."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.privacy import FEWEST
from difpipe.mh.matching import RARE_SHARE, match, rematch
from difpipe.mh.passes import Counter
from difpipe.mh.refinement import Refined, refine
from difpipe.mh.sharing import choose_totals
from difpipe.mh.sides import Sides
from difpipe.mh.strata import LEFT_OUT


@dataclass(frozen=True)
class Matched:
    """A comparison on one total. Its results stand for the `studied` items (items,)."""

    counter: Counter
    sides: Sides
    studied: Array
    refined: Refined


class Matcher:
    """`counter` has the test's own matching, which serves nearly every comparison."""

    def __init__(self, counter: Counter) -> None:
        self.counter = counter
        self._latest: dict[tuple[str, bytes], Counter] = {}

    def compare(self, comparison: int) -> list[Matched]:
        """Usually one. Where the groups took different forms, some items may need a total of their own."""
        whole, group = self.counter, self.counter.group(comparison)
        if self._is_scattered(group):
            whole = self._equated
        parts = []
        for counted, studied in choose_totals(whole, group):
            counter = whole if np.array_equal(counted, ~whole.items.field_test) else self._on(whole, counted)
            own = counter.sides(group if counter is whole else counter.group(comparison))
            parts.append(Matched(counter, own, studied, refine(counter, own)))
        return parts

    def _is_scattered(self, group: Array) -> bool:
        """Whether many of one group answered sets of items of their own, though few in the whole test did."""
        counter = self.counter
        if counter.matching.method != "total" or counter.settings.equate != "auto":
            return False
        rare = counter.forms.size < FEWEST
        if not rare.any():
            return False
        sizes = counter.forms.by_group(group)[:LEFT_OUT]
        return bool((sizes[:, rare].sum(axis=1) > np.maximum(RARE_SHARE * sizes.sum(axis=1), FEWEST)).any())

    @cached_property
    def _equated(self) -> Counter:
        counter = self.counter
        matching = match(counter.sample.responses, replace(counter.settings, equate="always"))
        return Counter(counter.sample, matching, counter.settings, counter.classes)

    def _on(self, whole: Counter, counted: Array) -> Counter:
        """Each one holds a copy of the responses, so only the latest is kept for the next comparison."""
        key = whole.matching.method, counted.tobytes()
        if key not in self._latest:
            responses = replace(whole.sample.responses, items=replace(whole.items, field_test=~counted))
            matching = rematch(responses, whole.matching, whole.settings)
            sample = replace(whole.sample, responses=responses)
            self._latest = {key: Counter(sample, matching, whole.settings, whole.classes)}
        return self._latest[key]


def by_item(parts: list[Matched], columns: list[dict[str, Array]]) -> dict[str, Array]:
    """From each part's columns (items, ...), the entries of the items that it studied."""
    if len(parts) == 1:
        return columns[0]
    chosen = np.argmax([part.studied for part in parts], axis=0), np.arange(len(parts[0].studied))
    return {name: np.array([own[name] for own in columns])[chosen] for name in columns[0]}
