import pandas as pd
import pytest

import difpipe
from difpipe import InputError
from difpipe.simulate.generate import Scenario, generate

KEY = ["cycle", "test", "item", "item_type", "variable", "reference", "focal"]


@pytest.fixture(scope="module")
def data():
    return generate(Scenario(1000, 10, 2, dif_share=0.1), 1).frames()


@pytest.mark.parametrize("analyse", [difpipe.mantel_haenszel, difpipe.mimic])
def test_labels_give_the_figures_of_zeros_and_ones(data, analyse):
    responses, groups = data
    labelled = analyse(responses, groups.replace({0: "M", 1: "F"}), reference={"g1": "M", "g2": "M"})
    assert list(labelled)[:7] == KEY
    assert set(labelled["focal"]) == {"F"}
    pd.testing.assert_series_equal(labelled["p"], analyse(responses, groups)["p"])


def test_anchors_can_differ_by_variable(data):
    anchors = {"g1": ["item_01", "item_02"], "g2": ["item_03", "item_04"]}
    for method in ("constant", "single_constant"):
        table = difpipe.mimic(*data, method=method, anchors=anchors)
        assert table[table["anchor"]].groupby("variable")["item"].agg(list).to_dict() == anchors


def test_linear_rows_have_p_values_and_no_class(data):
    table = difpipe.mimic(*data, model="linear")
    assert table["p"].notna().all()
    assert (table["dif_class"] == "").all()


def test_an_outside_score_is_aligned_on_the_index(data):
    responses, groups = data
    score = responses.sum(axis=1)
    reordered = difpipe.mantel_haenszel(responses, groups, matching=score[::-1])
    pd.testing.assert_frame_equal(reordered, difpipe.mantel_haenszel(responses, groups, matching=score))
    with pytest.raises(InputError, match="two_pass"):
        difpipe.mantel_haenszel(responses, groups, matching=score, refine="two_pass")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "4pl"}, "model is '4pl'.*'2pl'.*'linear'"),
        ({"method": "dfdt"}, "dftd"),
        ({"method": "constant"}, "List the items"),
        ({"anchors": ["item_01"]}, "chooses its own anchors"),
        ({"anchors": 0}, "1 or more"),
        ({"rankin": "mean_p"}, "unknown key 'rankin'; did you mean 'ranking'"),
        ({"method": "constant", "anchors": ["item_1"]}, "names item_1"),
        ({"method": "constant", "anchors": {"g1": ["item_01"]}}, "no items for g2"),
        ({"interactions": [("g1", "g3")]}, "two different grouping variables"),
    ],
)
def test_a_bad_option_is_named(data, options, message):
    with pytest.raises(InputError, match=message):
        difpipe.mimic(*data, **options)


@pytest.mark.parametrize("analysis", [difpipe.mantel_haenszel, difpipe.mimic])
@pytest.mark.parametrize("size", ["20", None, 2.5, 0])
def test_a_group_size_that_is_no_count_is_named(data, analysis, size):
    with pytest.raises(InputError, match=f"min_group is {size!r}"):
        analysis(*data, min_group=size)


def test_a_switch_given_as_text_is_refused(data):
    with pytest.raises(InputError, match="controlled is 'no'"):
        difpipe.mantel_haenszel(*data, controlled="no")


def test_the_details_hold_the_same_table_and_the_impact(data):
    details = difpipe.mimic_details(*data, method="sp", spread="equal")
    pd.testing.assert_frame_equal(details.table, difpipe.mimic(*data, method="sp", spread="equal"), atol=1e-3)
    assert details.impact["variable"].tolist() == ["g1", "g2"]
    assert len(details.slopes) == len(details.ranking) == len(details.table)


@pytest.mark.parametrize(
    "mimic, rule",
    [
        ({"methods": []}, {"methods": ["mimic", "slopes"]}),
        ({"methods": ["single_dftd"]}, {"methods": ["mimic"]}),
        ({"slopes": False}, {"methods": ["slopes"]}),
        ({}, {"by": "class", "classes": ["C"], "methods": ["slopes"]}),
    ],
)
def test_a_rule_that_could_list_nothing_is_refused(data, mimic, rule):
    with pytest.raises(InputError, match="always be empty"):
        difpipe.review(*data, mimic=mimic, review=rule)


def test_half_a_min_group_names_the_other_half(data):
    with pytest.raises(InputError, match="min_group needs 'reference' too"):
        difpipe.mantel_haenszel(*data, min_group={"focal": 100})
