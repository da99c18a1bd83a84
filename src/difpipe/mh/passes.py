"""One pass of Mantel-Haenszel: one comparison, matched on one score."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.degrees import degrees_of_freedom
from difpipe.core.groups import UNKNOWN
from difpipe.core.numbering import distinct_codes, number_codes
from difpipe.core.rules import ClassRules, MinGroup
from difpipe.core.sample import Sample
from difpipe.mh.counts import Tables
from difpipe.mh.estimates import Estimates, estimate
from difpipe.mh.forms import Forms
from difpipe.mh.matching import Matching, score_without
from difpipe.mh.pools import pool_booklets
from difpipe.mh.replicates import ReplicateSums
from difpipe.mh.settings import MHSettings
from difpipe.mh.sheets import Sheet, make_sheets
from difpipe.mh.sides import Part, Sides
from difpipe.mh.strata import FOCAL, LEFT_OUT, QUANTILES, REFERENCE, Bands, assign_cells
from difpipe.mh.sums import Margins, Sums, add_up
from difpipe.mh.survey import Counted, Weighting, design_errors, weighting_effect

# Regressions and curves treat each form on its own, so they leave out the rare ones.
COMMON_FORM_PEOPLE, COMMON_FORM_SHARE = 30, 0.01


@dataclass(frozen=True)
class MHPass:
    """`dropped` (items,) marks what refinement took out of `score` (people,).

    `tables` are those behind the estimates. `curves` has every table at each matching score of the common
    forms, whatever the thickness of matching, and is empty without diagnostics.
    """

    estimates: Estimates
    dropped: Array
    score: Array
    margins: Margins
    tables: list[Tables]
    curves: list[Tables]


class Counter:
    """A test's responses, laid out once for all its passes."""

    def __init__(self, sample: Sample, matching: Matching, settings: MHSettings, classes: ClassRules) -> None:
        self.sample, self.matching, self.settings, self.classes = sample, matching, settings, classes
        self.min_group = MinGroup.of(settings.min_group)
        self.items = sample.responses.items
        self.booklets = sample.responses.booklets
        self.pools = pool_booklets(sample.responses, matching.pooled)
        self._usable = matching.score >= 0
        self.design = design = sample.design
        if design is not None:
            self._usable &= design.weights > 0
            if design.is_independent and np.ptp(design.weights) == 0:
                self.design = None

    def group(self, comparison: int) -> Array:
        """(people,) REFERENCE, FOCAL or LEFT_OUT."""
        groups = self.sample.groups
        codes = np.ascontiguousarray(groups.codes[:, groups.columns[comparison]])
        group = np.full(len(codes), LEFT_OUT, dtype=np.int8)
        for side, code in [(REFERENCE, 0), (FOCAL, groups.levels[comparison])]:
            group += ((codes == code) & self._usable) * np.int8(side - LEFT_OUT)
        return group

    def sides(self, group: Array) -> Sides:
        """`group` is (people,)."""
        parts = []
        for pool, sheets in zip(self.pools, self._sheets, strict=True):
            people = pool.people if len(self.booklets) > 1 else slice(None)
            parts.append(Part(people, sheets).only(group[people] != LEFT_OUT))
        if self.design is None:
            return Sides(group, parts)
        compared = group != LEFT_OUT
        weights = self.design.weights / (
            self.design.weights[compared].mean(dtype=float) if compared.any() else 1.0
        )
        groups = group == REFERENCE, group == FOCAL
        df = degrees_of_freedom(self.design, self.booklets, len(self.items), groups)
        effect = float(weighting_effect(weights, group).max())
        return Sides(group, parts, Weighting(self.design, weights.astype(float, copy=False), df, effect))

    def plain(self, sides: Sides, dropped: Array) -> MHPass:
        score = self.matching.score
        if dropped.any():
            score = score_without(self.sample.responses, self.matching, self.settings, dropped)
        add_item, margins = self._added(dropped), Margins(len(self.items))
        counted: list[Counted] = []
        curves: list[Tables] = []
        replicates = sides.replicates(len(self.items))
        for number, part in enumerate(sides.parts):
            bands = self._bands(number, score)
            cells = assign_cells(
                self.matching.form[part.people], score[part.people], sides.group[part.people]
            )
            for counts in (
                replicates.count(part.people, part.sheets, cells) if replicates else sides.count(part, cells)
            ):
                margins.add(counts)
                counted.append(
                    Counted(part.people, counts.sheet, cells, list(counts.tables(bands, add_item)))
                )
                if replicates:
                    replicates.add(counted[-1].tables)
                if self.settings.diagnostics:
                    curves += counts.tables(None, add_item, self._common_forms[number])
        tables = [own for part in counted for own in part.tables]
        estimates = self._estimate(sides, add_up(tables, len(self.items)), margins, counted, replicates)
        return MHPass(estimates, dropped, score, margins, tables, curves)

    def controlled(self, comparison: int, sides: Sides, plain: MHPass) -> Estimates:
        """Also stratify on the other variables, leaving out unknowns: their stratum would control nothing."""
        numbers, codes = self._patterns
        others = np.delete(codes, self.sample.groups.columns[comparison], axis=1)
        if not others.size:
            return plain.estimates
        margins, pattern, add_item = plain.margins, number_codes(others), self._added(plain.dropped)
        if others.min() == UNKNOWN:
            known = (others != UNKNOWN).all(axis=1)
            sides = self.sides(np.where(known[numbers], sides.group, np.int8(LEFT_OUT)))
            margins = sides.margins(len(self.items))
        sums = np.zeros((len(Sums._fields), len(self.items)))
        counted: list[Counted] = []
        for number, part in enumerate(sides.parts):
            bands = self._bands(number, plain.score)
            reach = bands.reach(int(self.items.max_score[add_item].max(initial=0)))
            form, score, group = (own[part.people] for own in (self.matching.form, plain.score, sides.group))
            cells = assign_cells(form, score, group, pattern[numbers[part.people]], reach)
            matched = cells.row < cells.n_rows - 1
            if (fewer := part.only(matched)) is not part:
                cells = replace(cells, row=cells.row[matched])
            for counts in sides.count(fewer, cells):
                tables: Iterable[Tables] = counts.tables(bands, add_item)
                if self.design is not None:  # Otherwise they are many, and not needed again.
                    counted.append(Counted(fewer.people, counts.sheet, cells, tables := list(tables)))
                sums += add_up(tables, len(self.items))
        return self._estimate(sides, Sums(*sums), margins, counted, None)

    @cached_property
    def forms(self) -> Forms:
        return Forms(self.sample.responses, self.pools, self.matching.form)

    @cached_property
    def mean_scores(self) -> Array:
        """(people,) the mean score on the items that each answered."""
        means = np.empty(len(self._usable))
        for booklet in self.booklets:
            scores = booklet.scores()
            answered = scores >= 0
            means[booklet.people] = (scores * answered).sum(axis=1) / np.maximum(answered.sum(axis=1), 1)
        return means

    @cached_property
    def _patterns(self) -> tuple[Array, Array]:
        """Each person's combination of groups, and the codes (combinations, variables) of each."""
        numbers, codes = distinct_codes(self.sample.groups.codes)
        return numbers, np.asfortranarray(codes)

    @cached_property
    def _sheets(self) -> list[list[Sheet]]:
        return [make_sheets(pool, self.items) for pool in self.pools]

    @cached_property
    def _common_forms(self) -> list[Array]:
        """Each pool's."""
        sizes = (np.bincount(self.matching.form[pool.people]) for pool in self.pools)
        return [
            np.flatnonzero(own >= min(max(COMMON_FORM_PEOPLE, COMMON_FORM_SHARE * own.sum()), own.max()))
            for own in sizes
        ]

    def _added(self, dropped: Array) -> Array:
        """(items,) those whose own score has to be added to the matching score."""
        return (dropped | self.items.field_test) & (self.matching.method != "outside")

    def _bands(self, pool: int, score: Array) -> Bands:
        people = self.pools[pool].people if self.settings.matching in QUANTILES else slice(0)
        return Bands(self.settings.matching, self.matching.form[people], score[people])

    def _estimate(
        self,
        sides: Sides,
        sums: Sums,
        margins: Margins,
        counted: list[Counted],
        replicates: ReplicateSums | None,
    ) -> Estimates:
        errors = sides.weighting and design_errors(sides.weighting, counted, sums, replicates)
        return estimate(sums, margins, self.items.polytomous, self.min_group, self.classes, errors)
