"""The forms of a whole test: who took each, and what it holds."""

from functools import cached_property

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.numbering import adder_for
from difpipe.core.privacy import FEWEST
from difpipe.core.responses import Responses, is_response
from difpipe.mh.pools import Pool


class Forms:
    """`number` is (people,) and counts forms across the pools. `size` is (forms,)."""

    def __init__(self, responses: Responses, pools: list[Pool], form: Array) -> None:
        self._responses = responses
        self.number, start = np.empty_like(form), 0
        for pool in pools:
            self.number[pool.people] = own = form[pool.people] + start
            start = own.max() + 1
        self.size = np.bincount(self.number)

    def by_group(self, group: Array) -> Array:
        """(3, forms) the reference group's people, the focal group's, and those left out."""
        n_forms = len(self.size)
        return np.bincount(group * np.intp(n_forms) + self.number, minlength=3 * n_forms).reshape(3, n_forms)

    @cached_property
    def answered(self) -> Array:
        """(forms of FEWEST or more people, items) the share of a form's people who answered each item."""
        common = self.size >= FEWEST
        row = np.where(common, np.cumsum(common) - 1, common.sum())
        counts = np.zeros((common.sum() + 1, len(self._responses.items)))
        for booklet in self._responses.booklets:
            ones = np.ones(len(booklet.people), dtype=np.int32)
            adder = adder_for(row[self.number[booklet.people]], len(counts), ones)
            counts[:, booklet.items] += adder @ is_response(booklet.codes)
        return counts[:-1] / self.size[common, None]
