"""The review list, through `difpipe.review`."""

import numpy as np
import pandas as pd
import pytest

import difpipe
from difpipe.simulate.generate import Planted, Scenario, generate

KEY = ["item", "variable"]
TWO_PL = {"model": "2pl"}
# item_03 is unfair on g1, which goes with g2. item_05 has a moderate effect, and item_07 a flatter slope.
PLANTED = (Planted(2, 0, 1.1), Planted(4, 1, -0.55), Planted(6, 0, 0.0, 0.3))


@pytest.fixture(scope="module")
def data():
    scenario = Scenario(6000, 20, 2, correlation=0.6, slope=1.4, difficulty_sd=0.1, planted=PLANTED)
    return generate(scenario, 1).frames()


@pytest.fixture(scope="module")
def flags(data):
    return difpipe.review(*data, mimic=TWO_PL)


@pytest.fixture(scope="module")
def noise():
    return generate(Scenario(300, 60, 3), 1).frames()


def listed(flags):
    return set(flags.loc[flags["verdict"] == "review", KEY].itertuples(index=False, name=None))


def classed(flags):
    return flags["mh_class"].isin(["B", "C"]) | flags["mimic_class"].isin(["B", "C"])


def test_the_planted_effects_lead_the_table_in_order_of_probability(flags):
    assert listed(flags) == listed(flags[:3]) == {("item_03", "g1"), ("item_05", "g2"), ("item_07", "g1")}
    assert flags["probability"][:3].is_monotonic_decreasing
    assert (flags["probability"] > 0.25).tolist() == (flags["verdict"] == "review").tolist()


def test_a_listed_row_has_an_interval_round_its_true_effect(flags):
    row = flags.set_index(KEY).loc["item_03", "g1"]
    assert row.expected_low < -1.1 * 2.35 < row.expected_high < -2
    assert row.favours == "0"
    assert "almost certainly favours “0” over “1”" in row.explanation


def test_a_row_that_a_listed_row_explains_is_put_under_it(flags):
    row = flags.set_index(KEY).loc["item_03", "g2"]
    assert row.mh_class in ("B", "C")
    assert (row.verdict, row.explained_away) == ("inconclusive", True)
    assert (row.under_variable, row.under_focal) == ("g1", "1")


def test_nonuniform_dif_is_listed_by_its_probability_and_favours_nobody(flags):
    row = flags.set_index(KEY).loc["item_07", "g1"]
    assert (row.nonuniform, row.uniform, row.favours) == (True, False, "")
    assert row.probability == row.nonuniform_probability


def test_a_clear_row_favours_nobody(flags):
    clear = flags[flags["verdict"] == "clear"]
    assert len(clear) > 30
    assert set(clear["favours"]) == {""}


def test_chance_classes_are_neither_listed_nor_cleared(noise):
    flags = difpipe.review(*noise, mimic=TWO_PL)
    assert classed(flags).sum() >= 6
    assert len(listed(flags)) <= 1
    assert "clear" not in set(flags.loc[classed(flags), "verdict"])


def test_a_list_by_class_holds_every_class_b_or_c_and_says_how_few_are_real(noise):
    flags = difpipe.review(*noise, mimic=TWO_PL, review={"by": "class"})
    assert ((classed(flags) | flags["nonuniform"]) == (flags["verdict"] == "review")).all()
    assert flags.loc[flags["verdict"] == "review", "probability"].mean() < 0.25


def test_a_programme_can_list_mh_class_c_alone(data):
    flags = difpipe.review(*data, mimic=TWO_PL, review={"by": "class", "classes": ["C"], "methods": ["mh"]})
    assert ((flags["mh_class"] == "C") == (flags["verdict"] == "review")).all()
    assert flags.set_index(KEY).loc["item_07", "g1"].verdict == "inconclusive"


def test_a_programmes_boundaries_move_the_classes_and_the_probabilities(data):
    flags = difpipe.review(*data, mimic={"methods": []}, classes={"delta": [2, 4], "c_test": None})
    assert listed(flags) == {("item_03", "g1")}
    assert flags["mh_class"][0] == "B"


def test_the_focal_and_reference_minimums_are_separate():
    data = generate(Scenario(500, 12, focal_share=0.2, fixed_sizes=True), 1).frames()
    for focal, reference, status in ((90, 350, "ok"), (101, 350, "too_few"), (90, 401, "too_few")):
        least = {"focal": focal, "reference": reference}
        assert set(difpipe.mimic(*data, model="rasch", min_group=least)["status"]) == {status}
        assert (set(difpipe.mantel_haenszel(*data, min_group=least)["status"]) == {"too_few"}) == (
            status == "too_few"
        )


def test_mhs_class_probabilities_are_the_lists(data):
    mh = difpipe.mantel_haenszel(*data).merge(difpipe.review(*data, mimic={"methods": []}), on=KEY)
    np.testing.assert_allclose(1 - mh["probability_a"], mh["probability"], atol=1e-9)


def test_the_role_comes_from_the_item_table(data):
    items = pd.DataFrame({"item": data[0].columns, "role": ["field_test"] + ["operational"] * 19})
    flags = difpipe.review(*data, item_table=items, mimic={"methods": []})
    assert set(flags.loc[flags["role"] == "field_test", "item"]) == {"item_01"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"review": {"probability": 25}}, "between 0 and 1"),
        ({"review": {"classes": ["C"]}}, "by: class"),
        ({"review": "class"}, "Give a dict"),
        ({"classes": {"delta": [1.5, 1]}}, "where class B begins"),
        ({"mh": {"min_groups": 50}}, "did you mean 'min_group'"),
    ],
)
def test_a_bad_rule_is_named(data, options, message):
    with pytest.raises(difpipe.InputError, match=message):
        difpipe.review(*data, **options)


def test_a_group_at_an_items_floor_is_not_certain_under_a_sample_design():
    responses, groups = generate(Scenario(1500, 15, focal_share=0.1, impact=-1.5, slope=1.5), 1).frames()
    best = responses.sum(axis=1).where(groups["g1"] == 0).nlargest(60).index
    responses["hard"] = responses.index.isin(best).astype(int)
    responses.loc[responses.index[::40], "hard"] = 1
    cluster = pd.Series(np.arange(1500) % 150)
    for method in ("sparse", "dftd"):
        simple, design = (
            difpipe.mimic(responses, groups, model="3pl", method=method, cluster=each)["se"].iloc[-1]
            for each in (None, cluster)
        )
        assert design > 0.7 * simple


def test_an_mh_effect_that_the_model_finds_on_no_variable_is_neither_listed_nor_cleared():
    scenario = Scenario(20_000, 25, impact=-1, slope=1.8, difficulty_sd=1.3, focal_share=0.4, outliers=0.05)
    flags = difpipe.review(*generate(scenario, 1).frames())
    by_mh = flags[flags["mh_class"] != "A"]
    assert len(by_mh) >= 2
    assert set(by_mh["verdict"]) == {"inconclusive"}
    assert by_mh["explanation"].str.contains("The total may match badly").all()
