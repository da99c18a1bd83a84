"""The simulated state cycle has the shape that it claims, in memory and in its files."""

import numpy as np
import pandas as pd

from difpipe.config.load import load_config
from difpipe.core.responses import NOT_ADMINISTERED
from difpipe.inputs.check import check
from difpipe.simulate.state import state_cycle
from difpipe.simulate.state_files import write_merged


def test_a_test_has_ten_forms_and_paper_takers_get_the_first():
    test = state_cycle(students=2000, grades=[3], subjects=["ELA"]).tests["ela_3"]
    assert [len(booklet.items) for booklet in test.sample.responses.booklets] == [52] * 10
    assert test.items["role"].value_counts().to_dict() == {"field_test": 80, "operational": 44}
    assert set(test.items.query("passage != ''")["passage"].value_counts()) == {8}
    assert set(test.students.query("mode == 'Paper'")["form"]) == {1}
    assert len(test.planted) == 12


def test_planted_effects_go_the_way_that_the_truth_says():
    test = state_cycle(students=20_000, grades=[3], subjects=["Math"], unfair=60).tests["math_3"]
    given = test.codes != NOT_ADMINISTERED
    scores, groups = pd.DataFrame(test.codes.clip(0), columns=test.items["item"]).where(given), test.students
    level = pd.qcut(scores.iloc[:, :44].sum(axis=1), 10, duplicates="drop")
    beyond_level = scores - scores.groupby(level, observed=True).transform("mean")
    seen = [beyond_level[p.item][groups[p.variable] == p.focal].mean() for p in test.planted.itertuples()]
    assert np.corrcoef(seen, test.planted["size"])[0, 1] > 0.7


def test_the_merged_files_are_read_as_the_sample_in_memory(tmp_path):
    cycle = state_cycle(students=2000, grades=[4], subjects=["Math"])
    config = load_config(write_merged(cycle, tmp_path))
    read = check(config.tests["math_4"], config.folder, None).sample.responses
    drawn = {booklet.name: booklet.codes for booklet in cycle.tests["math_4"].sample.responses.booklets}
    assert len(read.booklets) == 10
    assert all(np.array_equal(booklet.codes, drawn[booklet.name]) for booklet in read.booklets)


def test_a_later_year_has_the_same_items_and_new_students():
    first, second = (state_cycle(1, 200, [3], ["ELA"], year=year).tests["ela_3"] for year in (1, 2))
    assert first.items.equals(second.items) and first.planted.equals(second.planted)
    assert not first.students.equals(second.students)
