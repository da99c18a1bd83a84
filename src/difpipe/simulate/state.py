"""A state's testing cycle, with its truth: a test for each subject and grade.

cycle = state_cycle(seed=1, students=20_000)
test = cycle.tests["ela_3"]
test.sample, test.items, test.planted

A test has 44 operational items, and 80 field-test items in 10 forms. Nine items in ten are multiple choice
and can be guessed. Reading items come in passages of 8, on which a student's ability varies.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit, logit

from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.core.groups import Groups
from difpipe.core.responses import NOT_ADMINISTERED, OMITTED, Booklet, Items, Responses
from difpipe.core.sample import Sample
from difpipe.simulate.bank import OPTIONS, Bank, draw_scores
from difpipe.simulate.state_students import draw_students

GRADES, SUBJECTS = (3, 4, 5), ("ELA", "Math")
STANDARDS = {"ELA": ("Literature", "Information", "Vocabulary"), "Math": ("Number", "Algebra", "Geometry")}
OPERATIONAL, FORMS, PASSAGE = 44, 10, 8
ITEMS = OPERATIONAL + FORMS * PASSAGE
PASSAGE_SD = 0.45
DIF_SIZES = (0.45, 0.7)
OMITTING = 0.03  # of the scores of 0
FEWEST_AFFECTED = 0.005  # of a test's students: 100 of 20,000, the smallest group that is analysed
SMALLEST, LARGEST = 100, 2_000_000

# (items,) the form that carries each field-test item, and 0 for an operational one.
FORM_OF_ITEM = np.repeat(np.arange(FORMS + 1), [OPERATIONAL, *[PASSAGE] * FORMS])


@dataclass(frozen=True)
class StateTest:
    """One subject in one grade.

    `students` has a row per person: `id`, `form` and each grouping variable's label.
    `items` has a row per item: `item`, `key`, `max_score`, `role`, `item_type`, `passage` and `standard`.
    `planted` has a row per unfair item: `item`, `variable`, `focal`, `size` in SDs of ability (negative is
    harder for the focal group) and the same in `logits`. `codes` is int8 (people, items), as in a Booklet.
    """

    subject: str
    grade: int
    students: pd.DataFrame
    items: pd.DataFrame
    planted: pd.DataFrame
    codes: Array
    groups: Groups
    bank: Bank

    @property
    def sample(self) -> Sample:
        """The test as the statistics take it, with a booklet for each form."""
        booklets = []
        for form in np.unique(self.students["form"]):
            people = np.flatnonzero(self.students["form"] == form)
            items = np.flatnonzero(np.isin(FORM_OF_ITEM, (0, form)))
            booklets.append(Booklet(str(form), people, items, self.codes[np.ix_(people, items)]))
        described = Items(tuple(self.items["item"]), self.bank.max_score, FORM_OF_ITEM > 0)
        return Sample(Responses(described, tuple(booklets)), self.groups)


@dataclass(frozen=True)
class StateCycle:
    """The tests by name, such as `ela_3`. A grade's students take both subjects."""

    seed: int
    tests: dict[str, StateTest]

    @property
    def planted(self) -> pd.DataFrame:
        """Every test's unfair items, with a column `test`."""
        planted = {name: test.planted for name, test in self.tests.items()}
        return pd.concat(planted, names=["test"]).reset_index(level=0).reset_index(drop=True)


def state_cycle(
    seed: int = 1,
    students: int = 20_000,
    grades: Sequence[int] = GRADES,
    subjects: Sequence[str] = SUBJECTS,
    unfair: int = 12,
    year: int = 1,
) -> StateCycle:
    """`students` in each grade, and `unfair` items in each test. A later `year` has new students alone."""
    if not SMALLEST <= students <= LARGEST:
        raise InputError(f"A simulated grade has {SMALLEST} to {LARGEST:,} students, and not {students:,}.")
    first = state_cycle(seed, students, grades, subjects, unfair).tests if year > 1 else {}
    tests = {}
    for grade in grades:
        groups, standing = draw_students(students, np.random.default_rng([seed, grade, 0, year - 1]))
        for subject in subjects:
            rng = np.random.default_rng([seed, grade, 1 + SUBJECTS.index(subject), year - 1])
            name = f"{subject.lower()}_{grade}"
            tests[name] = _test(subject, grade, groups, standing, unfair, first.get(name), rng)
    return StateCycle(seed, tests)


def _test(
    subject: str,
    grade: int,
    groups: Groups,
    standing: Array,
    unfair: int,
    earlier: StateTest | None,
    rng: Generator,
) -> StateTest:
    count = len(standing)
    students = pd.DataFrame({"id": [f"{grade:02}{number:07}" for number in range(1, count + 1)]})
    for variable, codes in zip(groups.variables, groups.codes.T, strict=True):
        students[variable.name] = np.array([variable.reference, *variable.focal])[codes]
    students["form"] = np.where(students["mode"] == "Paper", 1, rng.integers(1, FORMS + 1, count))
    taken = (FORM_OF_ITEM == 0) | (students["form"].to_numpy()[:, None] == FORM_OF_ITEM)

    bank = earlier.bank if earlier else _bank(rng)
    items = earlier.items if earlier else _items(subject, grade, bank, rng)
    girls_ahead = 0.2 if subject == "ELA" else -0.2
    overall = standing + girls_ahead * (students["gender"] == "F").to_numpy() + rng.normal(0, 0.45, count)
    ability = np.repeat(((overall - overall.mean()) / overall.std()).astype(np.float32)[:, None], ITEMS, 1)
    for passage in items["passage"][items["passage"] != ""].unique():
        ability[:, (items["passage"] == passage).to_numpy()] += rng.normal(0, PASSAGE_SD, (count, 1))

    planted = earlier.planted if earlier else _planted(items, bank, groups, taken, unfair, rng)
    for effect in planted.itertuples():
        ability[students[effect.variable] == effect.focal, list(items["item"]).index(effect.item)] += (
            effect.size
        )

    logits = (ability - bank.difficulty.astype(np.float32)) * bank.slope.astype(np.float32)
    codes = draw_scores(logits, bank, np.arange(ITEMS), rng)
    codes[(codes == 0) & (rng.random(codes.shape, dtype=np.float32) < OMITTING)] = OMITTED
    codes[~taken] = NOT_ADMINISTERED
    return StateTest(subject, grade, students, items, planted, codes, groups, bank)


def _planted(
    items: pd.DataFrame, bank: Bank, groups: Groups, taken: Array, count: int, rng: Generator
) -> pd.DataFrame:
    """Each effect is on a group of which enough people take the item. `taken` is (people, items)."""
    member = groups.codes[:, groups.columns] == groups.levels
    rows = []
    for item in np.sort(rng.permutation(ITEMS)[:count]):
        affected = member[taken[:, item]].sum(axis=0)
        comparison = groups.comparisons[rng.choice(np.flatnonzero(affected >= FEWEST_AFFECTED * len(taken)))]
        size = rng.choice(DIF_SIZES) * rng.choice([-1, 1])
        rows.append(
            (items["item"][item], comparison.variable, comparison.focal, size, size * bank.slope[item])
        )
    return pd.DataFrame(rows, columns=["item", "variable", "focal", "size", "logits"])


def _bank(rng: Generator) -> Bank:
    """Four operational and eight field-test items are constructed responses, scored up to 2, 3 or 4."""
    constructed = [*rng.permutation(OPERATIONAL)[:4], *OPERATIONAL + rng.permutation(ITEMS - OPERATIONAL)[:8]]
    slope = 1.5 * np.exp(rng.normal(0, 0.25, ITEMS))
    guessing = expit(rng.normal(logit(0.2), 0.25, ITEMS))
    offsets = np.full((ITEMS, 4), -np.inf)
    offsets[:, 0] = 0.0
    for item in constructed:
        scores = np.arange(1, rng.integers(2, 5) + 1)
        slope[item], guessing[item] = 0.6 * slope[item], 0.0
        offsets[item, : len(scores)] = 0.3 * slope[item] * scores * (scores[-1] - scores)
    return Bank(slope, rng.normal(0, 0.8, ITEMS).clip(-2, 2), offsets, guessing)


def _items(subject: str, grade: int, bank: Bank, rng: Generator) -> pd.DataFrame:
    """The last four operational items of a reading test stand outside its passages."""
    prefix, position = f"{subject[0]}{grade}", np.arange(ITEMS)
    passage = np.where(FORM_OF_ITEM > 0, OPERATIONAL // PASSAGE + FORM_OF_ITEM, position // PASSAGE + 1)
    in_passage = (subject == "ELA") & ((FORM_OF_ITEM > 0) | (position < OPERATIONAL // PASSAGE * PASSAGE))
    choice = bank.max_score == 1
    return pd.DataFrame(
        {
            "item": [f"{prefix}{number:03}" for number in position + 1],
            "key": np.where(choice, rng.choice(OPTIONS, ITEMS), ""),
            "max_score": bank.max_score,
            "role": np.where(FORM_OF_ITEM > 0, "field_test", "operational"),
            "item_type": np.where(choice, "MC", "CR"),
            "passage": np.where(in_passage, [f"{prefix}P{number:02}" for number in passage], ""),
            "standard": rng.choice(STANDARDS[subject], ITEMS),
        }
    )
