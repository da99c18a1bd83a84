"""One pass of Mantel-Haenszel: one comparison, matched on one score."""

from collections.abc import Iterable, Sequence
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
from difpipe.mh.matching import Matching, matched_booklets, score_without
from difpipe.mh.settings import MHSettings
from difpipe.mh.sheets import Sheet, make_sheets
from difpipe.mh.strata import FOCAL, LEFT_OUT, REFERENCE, Bands, assign_cells
from difpipe.mh.sums import Margins, Sums, add_up
from difpipe.mh.survey import Counted, design_errors, replicate_rows
from difpipe.mh.tallies import Tally, tally

# Regressions and curves treat each form on its own, so they leave out the rare ones.
COMMON_FORM_PEOPLE, COMMON_FORM_SHARE = 30, 0.01
FEWEST_SHARING = 3  # Comparisons, for a count that they share to pay

# A booklet's sheets, and the person whom each of their rows stands for.
_Rows = tuple[Array | slice, Sequence[Sheet | Tally]]


@dataclass(frozen=True)
class Pass:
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
        self.booklets = matched_booklets(sample.responses, matching.pooled)
        self._by_person = [
            (booklet.people if len(self.booklets) > 1 else slice(None), make_sheets(booklet, self.items))
            for booklet in self.booklets
        ]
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

    def plain(self, group: Array, dropped: Array) -> Pass:
        score = self.matching.score
        if dropped.any():
            score = score_without(self.sample.responses, self.matching, self.settings, dropped)
        return self._run(group, score, dropped, None)

    def controlled(self, comparison: int, group: Array, plain: Pass) -> Estimates:
        """Also stratify on the other variables, leaving out unknowns: their stratum would control nothing."""
        numbers, codes = self._patterns
        others = np.delete(codes, self.sample.groups.columns[comparison], axis=1)
        if not others.size:
            return plain.estimates
        group = np.where((others == UNKNOWN).any(axis=1)[numbers], np.int8(LEFT_OUT), group)
        return self._run(group, plain.score, plain.dropped, number_codes(others)[numbers]).estimates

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
    def _by_kind(self) -> Sequence[_Rows]:
        """Without weights, every pass on the unrefined score can start from the same count."""
        if self.design is not None or len(self.sample.groups.comparisons) < FEWEST_SHARING:
            return self._by_person
        traits = self.matching.form, self._patterns[0], self.matching.score
        rows: list[_Rows] = []
        for booklet, (people, sheets) in zip(self.booklets, self._by_person, strict=True):
            found = tally(sheets, *(trait[people] for trait in traits))
            rows.append((people, sheets) if found is None else (booklet.people[found[0]], found[1]))
        return rows

    def _run(self, group: Array, score: Array, dropped: Array, pattern: Array | None) -> Pass:
        design, plain = self.design, pattern is None
        add_item = (dropped | self.items.field_test) & (self.matching.method != "outside")
        weights = None if design is None else _scaled(design.weights, group != LEFT_OUT)
        margins, sums = Margins(len(self.items)), np.zeros((len(Sums._fields), len(self.items)))
        counted: list[Counted] = []
        kept: list[Tables] = []
        curves: list[Tables] = []
        rows = self._by_person if dropped.any() else self._by_kind
        for booklet, (everyone, _), (people, sheets) in zip(
            self.booklets, self._by_person, rows, strict=True
        ):
            form = self.matching.form[everyone]
            bands = Bands(self.settings.matching, form, score[everyone])
            placing = self.matching.form[people], score[people], group[people]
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
                    if not isinstance(sheet, Tally):
                        counted.append(Counted(booklet.people, sheet, cells, tables))
                sums += add_up(tables, len(self.items))
                if common is not None:
                    curves += counts.tables(None, add_item, common)
        errors = None
        if design is not None and weights is not None:
            df = degrees_of_freedom(
                design, self.booklets, len(self.items), (group == REFERENCE, group == FOCAL)
            )
            errors = design_errors(design, weights, df, counted, Sums(*sums), reestimate=plain)
        estimates = estimate(
            Sums(*sums), margins, self.items.polytomous, self.min_group, self.classes, errors
        )
        return Pass(estimates, dropped, score, kept, curves)


def _scaled(weights: Array, compared: Array) -> Array:
    """Weights that add up to the comparison's sample size."""
    return weights / (weights[compared].mean(dtype=float) if compared.any() else np.float64(1))


def _common_forms(form: Array) -> Array:
    sizes = np.bincount(form)
    return np.flatnonzero(sizes >= min(max(COMMON_FORM_PEOPLE, COMMON_FORM_SHARE * len(form)), sizes.max()))
