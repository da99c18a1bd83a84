"""Responses as 0/1 columns, so that a product with a table of log-probabilities gives the log-likelihood.

Σ_j log P_j(y_j) = Σ_j answered_j log P_j(0) + Σ_j Σ_k [y_j = k] (log P_j(k) − log P_j(0)). The columns are a
constant, then for each group of items one per score above 0 and item, then `answered` if there are gaps.
"""

from dataclasses import dataclass

import numpy as np

from difpipe.core.arrays import Array
from difpipe.models.items.model import ItemModel
from difpipe.models.layout import ScoredStack


@dataclass(frozen=True)
class ItemGroup:
    """Neighbouring `items` of a block, whose highest score is at most `span`, and their `columns`."""

    items: slice
    span: int
    columns: slice


class Indicators:
    CONSTANT = 0

    def __init__(self, model: ItemModel, items: Array, has_gaps: bool) -> None:
        self.items, self.has_gaps, self.count = items, has_gaps, 1
        self.groups: list[ItemGroup] = []
        self.table_size = 0  # About the entries in a pattern's derivatives, at one node.
        for places in model.score_groups(items):
            span = int(model.span[items[places]].max())
            columns = slice(self.count, self.count + span * len(places))
            self.groups.append(ItemGroup(slice(places[0], places[-1] + 1), span, columns))
            self.count, self.table_size = columns.stop, self.table_size + len(places) * (span + 1) ** 2
        self.answered = slice(self.count, None)
        self.count += has_gaps * len(items)

    def mark(self, chunk: ScoredStack) -> Array:
        """Boolean (patterns, columns, rows)."""
        scores = np.ascontiguousarray(chunk.scores.mT)
        marks = np.ones((len(scores), self.count, scores.shape[2]), dtype=bool)
        for group in self.groups:
            for score, part in enumerate(self._above_zero(marks, group), 1):
                np.equal(scores[:, group.items], score, out=part)
        if chunk.answered is not None:
            marks[:, self.answered] = chunk.answered.mT
        return marks

    @staticmethod
    def _above_zero(array: Array, group: ItemGroup) -> Array:
        """A view (k, p, j, ...) of an array (p, columns, ...)."""
        return array[:, group.columns].reshape(len(array), group.span, -1, array.shape[2]).swapaxes(0, 1)

    def fill(self, table: Array, group: ItemGroup, log_probabilities: Array) -> None:
        """Put a group's (k, p, j, q) into the (p, columns, q) table, whose constant column it adds to."""
        np.subtract(log_probabilities[1:], log_probabilities[0], out=self._above_zero(table, group))
        if self.has_gaps:
            table[:, self.answered][:, group.items] = log_probabilities[0]
        else:
            table[:, self.CONSTANT] += np.ones(log_probabilities.shape[2], table.dtype) @ log_probabilities[0]

    def by_score(self, array: Array, group: ItemGroup) -> Array:
        """Marks or their sums (p, columns, ...), as (k, p, j, ...) with score 0."""
        above = self._above_zero(array, group)
        every = np.empty((group.span + 1, *above.shape[1:]), array.dtype)
        every[1:] = above
        answered = array[:, self.answered][:, group.items] if self.has_gaps else array[:, :1]
        np.subtract(answered, every[1] if group.span == 1 else every[1:].sum(axis=0), out=every[0])
        return every

    def spread_out(self, per_point: float, per_answer: Array) -> Array:
        """(columns,) times a row's marks, this is Σ over its answers of per_point × score + per_answer."""
        vector = np.zeros((1, self.count, 1))
        for group in self.groups:
            self._above_zero(vector, group)[:] = per_point * np.arange(1, group.span + 1)[:, None, None, None]
        if self.has_gaps:
            vector[0, self.answered, 0] = per_answer
        else:
            vector[0, self.CONSTANT] = per_answer.sum()
        return vector.ravel()
