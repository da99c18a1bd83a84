"""One pass of Mantel-Haenszel: one comparison, matched on one score."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.degrees import degrees_of_freedom
from difpipe.core.groups import UNKNOWN
from difpipe.core.numbering import distinct_codes, number_codes
from difpipe.core.rules import ClassRules, MinGroup
from difpipe.core.sample import Sample
from difpipe.mh.counts import Tables, count_cells, narrow
from difpipe.mh.estimates import Estimates, estimate
from difpipe.mh.forms import Forms
from difpipe.mh.matching import Matching, score_without
from difpipe.mh.pools import pool_booklets
from difpipe.mh.settings import MHSettings
from difpipe.mh.sheets import Sheet, make_sheets
from difpipe.mh.strata import FOCAL, LEFT_OUT, REFERENCE, Bands, assign_cells
from difpipe.mh.sums import Margins, Sums, add_up
from difpipe.mh.survey import UNEVEN, Counted, design_errors, replicate_rows, weighting_effect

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
            if design.units is None and design.multipliers is None and np.ptp(design.weights) == 0:
                self.design = None

    def group(self, comparison: int) -> Array:
        """(people,) REFERENCE, FOCAL or LEFT_OUT."""
        groups = self.sample.groups
        codes = np.ascontiguousarray(groups.codes[:, groups.columns[comparison]])
        group = np.full(len(codes), LEFT_OUT, dtype=np.int8)
        for side, code in [(REFERENCE, 0), (FOCAL, groups.levels[comparison])]:
            group += ((codes == code) & self._usable) * np.int8(side - LEFT_OUT)
        return group

    def plain(self, group: Array, dropped: Array) -> MHPass:
        score = self.matching.score
        if dropped.any():
            score = score_without(self.sample.responses, self.matching, self.settings, dropped)
        return self._run(group, score, dropped, None)

    def controlled(self, comparison: int, group: Array, plain: MHPass) -> Estimates:
        """Also stratify on the other variables, leaving out unknowns: their stratum would control nothing."""
        numbers, codes = self._patterns
        others = np.delete(codes, self.sample.groups.columns[comparison], axis=1)
        if not others.size:
            return plain.estimates
        group = np.where((others == UNKNOWN).any(axis=1)[numbers], np.int8(LEFT_OUT), group)
        return self._run(group, plain.score, plain.dropped, number_codes(others)[numbers]).estimates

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

    def _run(self, group: Array, score: Array, dropped: Array, pattern: Array | None) -> MHPass:
        design, plain = self.design, pattern is None
        add_item = (dropped | self.items.field_test) & (self.matching.method != "outside")
        weights = None if design is None else _scaled(design.weights, group != LEFT_OUT)
        margins, sums = Margins(len(self.items)), np.zeros((len(Sums._fields), len(self.items)))
        counted: list[Counted] = []
        kept: list[Tables] = []
        curves: list[Tables] = []
        for pool, sheets in zip(self.pools, self._sheets, strict=True):
            people = pool.people if len(self.booklets) > 1 else slice(None)
            form = self.matching.form[people]
            bands = Bands(self.settings.matching, form, score[people])
            placing = form, score[people], group[people]
            if pattern is None:
                cells = assign_cells(*placing)
            else:
                reach = bands.reach(int(self.items.max_score[add_item].max(initial=0)))
                cells = assign_cells(*placing, pattern[people], reach)
            common = _common_forms(form) if plain and self.settings.diagnostics else None
            n_rows = replicate_rows(design, cells) if plain else cells.n_rows
            for sheet in (part for whole in sheets for part in narrow(whole, n_rows)):
                counts = count_cells(sheet, cells, None if weights is None else weights[people])
                margins.add(counts)
                tables: Iterable[Tables] = counts.tables(bands, add_item)
                if plain or design is not None:  # Otherwise they are many, and not needed again.
                    kept += (tables := list(tables))
                    counted.append(Counted(pool.people, sheet, cells, tables))
                sums += add_up(tables, len(self.items))
                if common is not None:
                    curves += counts.tables(None, add_item, common)
        errors = None
        if design is not None and weights is not None:
            df = degrees_of_freedom(
                design, self.booklets, len(self.items), (group == REFERENCE, group == FOCAL)
            )
            uneven = bool(weighting_effect(weights, group).max() > UNEVEN)
            errors = design_errors(design, weights, df, counted, Sums(*sums), plain, uneven)
        estimates = estimate(
            Sums(*sums), margins, self.items.polytomous, self.min_group, self.classes, errors
        )
        return MHPass(estimates, dropped, score, kept, curves)


def _scaled(weights: Array, compared: Array) -> Array:
    """Weights that add up to the comparison's sample size."""
    return weights / (weights[compared].mean(dtype=float) if compared.any() else np.float64(1))


def _common_forms(form: Array) -> Array:
    sizes = np.bincount(form)
    return np.flatnonzero(sizes >= min(max(COMMON_FORM_PEOPLE, COMMON_FORM_SHARE * len(form)), sizes.max()))
