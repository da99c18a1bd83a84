"""Take a comparison's class C items out of its matching total, and test again."""

from dataclasses import dataclass

import numpy as np

from difpipe.core.arrays import Array
from difpipe.mh.estimates import Estimates
from difpipe.mh.passes import Counter, MHPass
from difpipe.mh.sides import Sides


@dataclass(frozen=True)
class Refined:
    """The final pass, and how it was reached.

    `unsettled` is `cycle` or `cap` where iteration stopped short of a fixed point, and otherwise empty.
    `held` says that class C items had to stay in the total, for it to keep half of every booklet.
    """

    first: Estimates
    final: MHPass
    passes: int
    unsettled: str
    held: bool


def refine(counter: Counter, sides: Sides) -> Refined:
    settings = counter.settings
    tried = [np.zeros(len(counter.items), dtype=bool)]
    current = counter.plain(sides, tried[0])
    first, unsettled, held = current.estimates, "", False
    while len(tried) < settings.passes or settings.refine == "iterate":
        dropped, held = _choose_dropped(counter, current.estimates)
        if np.array_equal(dropped, tried[-1]):
            break
        again = [number for number, earlier in enumerate(tried) if np.array_equal(dropped, earlier)]
        if again or len(tried) == settings.passes:
            unsettled = "cycle" if again else "cap"
            break
        tried.append(dropped)
        current = counter.plain(sides, dropped)
    return Refined(first, current, len(tried), unsettled, held)


def _choose_dropped(counter: Counter, estimates: Estimates) -> tuple[Array, bool]:
    """The class C items, largest first, for as long as every booklet keeps half of its operational items."""
    operational = ~counter.items.field_test
    flagged = np.flatnonzero((estimates.dif_class == "C") & operational)
    dropped = np.zeros(len(operational), dtype=bool)
    if len(flagged):
        carries = np.zeros((len(operational), len(counter.booklets)), dtype=bool)
        for number, booklet in enumerate(counter.booklets):
            carries[booklet.items, number] = operational[booklet.items]
        spare = carries.sum(axis=0) // 2
        for item in flagged[np.argsort(-np.abs(estimates.delta[flagged]), kind="stable")]:
            if spare[carries[item]].all():
                spare -= carries[item]
                dropped[item] = True
    return dropped, bool(dropped.sum() < len(flagged))
