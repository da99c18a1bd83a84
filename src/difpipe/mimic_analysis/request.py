"""Check the user's `anchors` against a test and a method."""

from collections.abc import Sequence

import numpy as np

from difpipe.anchors.selection import Request
from difpipe.anchors.strategies import strategy_of
from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.core.groups import Comparison
from difpipe.core.responses import Items
from difpipe.core.tables import listed
from difpipe.mimic_analysis.settings import Anchors


def read_anchors(items: Items, comparisons: Sequence[Comparison], method: str, anchors: Anchors) -> Request:
    """A count is for the methods that choose anchors, and a list for the others."""
    if strategy_of(method).given:
        if anchors is None or isinstance(anchors, int):
            raise InputError(
                f"The method `{method}` tests against given anchors. List the items in `anchors`."
            )
        return Request(
            given=np.column_stack([_mask(items, c.variable, anchors, comparisons) for c in comparisons])
        )
    if not isinstance(anchors, int):
        return Request()
    if anchors < 1:
        raise InputError(f"`anchors` is {anchors}. Ask for at least 1, or leave it out for the default.")
    if anchors >= len(items):
        raise InputError(
            f"`anchors` is {anchors} and the test has {len(items)} items, so nothing is left to test. "
            "Ask for fewer."
        )
    return Request(count=anchors)


def _mask(
    items: Items, variable: str, anchors: list[str] | dict[str, list[str]], comparisons: Sequence[Comparison]
) -> Array:
    names = _listed_for(variable, anchors, comparisons) if isinstance(anchors, dict) else anchors
    if unknown := [name for name in names if name not in items.names]:
        raise InputError(f"`anchors` names {listed(unknown)}, but the items are {listed(items.names)}.")
    mask = np.isin(items.names, names)
    if not mask.any():
        raise InputError(f"`anchors` has no items for {variable}. List at least one.")
    if (mask & items.field_test).any():
        wrong = listed(np.array(items.names)[mask & items.field_test])
        raise InputError(f"A field-test item is never an anchor. Remove {wrong} from `anchors`.")
    if mask.all():
        raise InputError(
            f"Every item is an anchor for {variable}, so nothing is left to test. List fewer `anchors`."
        )
    return mask


def _listed_for(variable: str, anchors: dict[str, list[str]], comparisons: Sequence[Comparison]) -> list[str]:
    """An interaction that is not listed takes the anchors that its two variables share."""
    variables = list(dict.fromkeys(comparison.variable for comparison in comparisons))
    if unknown := [
        name for name in anchors if not set(name.split(" × ")) <= set(variables) and name not in variables
    ]:
        raise InputError(f"`anchors` names {listed(unknown)}, but the variables are {listed(variables, 30)}.")
    first, _, second = variable.partition(" × ")
    return anchors.get(variable, [name for name in anchors.get(first, []) if name in anchors.get(second, [])])
