"""How the items' Mantel-Haenszel effects covary.

An item's score difference moves with Σ a_i e_ij, where e_ij is person i's score less their stratum's mean.
In the focal group a_i is the weight. In the reference group it is minus that, times the ratio of focal to
reference weight at that score. Those sums give the correlations, over people or over the design's units,
and the `mh` table gives each SE. Items of one passage so covary as they do in the data.
"""

from collections.abc import Callable

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.numbering import adder_for, renumber
from difpipe.core.responses import is_response
from difpipe.core.sample import Sample
from difpipe.mh.matching import Matching
from difpipe.mh.pools import pool_booklets
from difpipe.mh.sums import ratio

CHUNK_PEOPLE = 2**14


class Residuals:
    """`variance` (items,) is that within strata, which is also the points that one logit of DIF is worth."""

    def __init__(self, sample: Sample, matching: Matching) -> None:
        self._sample, n_items = sample, len(sample.responses.items)
        self._parts: list[tuple[Array, Array, Array]] = []  # People, items, and their residuals
        stratum = np.empty(len(matching.score), dtype=np.intp)
        squares, degrees = np.zeros((2, n_items))
        self._level = level = matching.score + 1
        for pool in pool_booklets(sample.responses, matching.pooled):
            strata, stratum[pool.people] = renumber(
                matching.form[pool.people] * (level.max() + 1) + level[pool.people]
            )
            items = np.unique(np.concatenate([booklet.items for booklet in pool.booklets]))
            points, sizes = np.zeros((2, len(strata), len(items)), dtype=np.float32)
            chunks = [
                (booklet.people[start:stop], booklet.items, booklet.codes[start:stop])
                for booklet in pool.booklets
                for start, stop in _runs(len(booklet.people))
            ]
            for people, carried, codes in chunks:
                adder = adder_for(stratum[people], len(strata), np.ones(len(people), np.float32))
                points[:, items.searchsorted(carried)] += adder @ np.maximum(codes, 0)
                sizes[:, items.searchsorted(carried)] += adder @ is_response(codes)
            means = ratio(points, sizes)
            for people, carried, codes in chunks:
                expected = means[:, items.searchsorted(carried)].take(stratum[people], axis=0)
                residual = (np.maximum(codes, 0) - expected) * is_response(codes)
                self._parts.append((people, carried, residual))
                squares[carried] += np.einsum("pj,pj->j", residual, residual)
            degrees[items] += np.maximum(sizes - 1, 0).sum(axis=0)
        self.variance = ratio(squares, degrees)

    def exposure(self, members: Array) -> Array:
        """(items, bundles) the share who answered each item, of those who met the bundle (items, bundles)."""
        both, met_it = np.zeros(members.shape), np.zeros(members.shape[1])
        for booklet in self._sample.responses.booklets:
            for start, stop in _runs(len(booklet.people)):
                answered = is_response(booklet.codes[start:stop]).astype(np.float32)
                met = np.minimum(answered @ members[booklet.items].astype(np.float32), 1)
                both[booklet.items] += answered.T @ met
                met_it += met.sum(axis=0)
        return ratio(both, met_it)

    def errors(self, comparison: int, se: Array) -> Callable[[Array], Array]:
        """A function from contrasts of the effects (items, m) to their SEs (m,). `se` is (items,)."""
        design, factor = self._sample.design, self._factors(comparison)
        if design is not None and not design.is_independent:
            units, totals = design.unit_of, np.zeros((design.n_units, len(se)))
            for people, items, residual in self._parts:
                present, unit = renumber(units[people])
                totals[np.ix_(present, items)] += adder_for(unit, len(present), factor[people]) @ residual
            deviations = design.deviations(totals)
            deviations *= ratio(se, np.linalg.norm(deviations, axis=0))
            return lambda contrasts: np.linalg.norm(deviations @ contrasts, axis=0)

        squares = np.zeros(len(se))
        for people, items, residual in self._parts:
            squares[items] += factor[people] ** 2 @ residual**2

        def of_people(contrasts: Array) -> Array:
            scaled = (contrasts * ratio(se, np.sqrt(squares))[:, None]).astype(np.float32)
            return np.sqrt(sum(factor[p] ** 2 @ (own @ scaled[items]) ** 2 for p, items, own in self._parts))

        return of_people

    def _factors(self, comparison: int) -> Array:
        """(people,) a_i."""
        groups, design = self._sample.groups, self._sample.design
        codes = groups.codes[:, groups.columns[comparison]]
        weights = 1.0 if design is None else design.weights / design.weights.mean()
        reference, focal = weights * (codes == 0), weights * (codes == groups.levels[comparison])
        in_reference, in_focal = (np.bincount(self._level, own) for own in (reference, focal))
        balance = ratio(in_focal, in_reference)[self._level]
        return (focal * (balance > 0) - reference * balance).astype(np.float32)


def _runs(n_people: int) -> list[tuple[int, int]]:
    return [(start, start + CHUNK_PEOPLE) for start in range(0, n_people, CHUNK_PEOPLE)]
