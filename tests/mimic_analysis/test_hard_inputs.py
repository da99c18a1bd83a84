"""Small inputs that break DIF tools."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import difpipe
from difpipe import DifWarning, InputError
from difpipe.anchors import purification
from difpipe.models.estimation import ascent
from difpipe.simulate.generate import Planted, Scenario, generate

pytestmark = pytest.mark.filterwarnings("ignore::difpipe.DifWarning", "error::RuntimeWarning")
MODELS = ["2pl", "rasch", "linear"]


def frames(seed=1, **scenario):
    responses, groups = generate(Scenario(**{"people": 2000, "items": 12, **scenario}), seed).frames()
    return responses.astype(float), groups.astype(float)


def row(table, item, variable="g1"):
    return table.set_index(["item", "variable"]).loc[item, variable]


def test_purification_that_does_not_settle_ends_and_says_so(monkeypatch):
    monkeypatch.setattr(purification, "MOST_ROUNDS", 1)
    table = difpipe.mimic(*frames(dif_share=0.5, dif_size=0.5), method="sp")
    assert any("did not settle" in note for note in table.attrs["notes"])
    assert (table["status"] == "ok").all()


@pytest.mark.parametrize("method", ["dftd", "sp", "dsp"])
@pytest.mark.parametrize("shape", [{"items": 4, "dif_share": 0.75}, {"items": 20, "dif_share": 0.5}])
def test_anchors_remain_when_most_items_are_shifted(method, shape):
    table = difpipe.mimic(*frames(dif_size=0.5, **shape), method=method)
    assert 2 <= table["anchor"].sum() < len(table)


@pytest.mark.parametrize("method", ["constant", "dftd"])
def test_anchoring_every_item_is_refused(method):
    responses, groups = frames()
    anchors = list(responses) if method == "constant" else 12
    with pytest.raises(InputError, match="nothing is left to test"):
        difpipe.mimic(responses, groups, method=method, anchors=anchors)


def test_a_lone_anchor_is_not_tested_and_has_no_class():
    table = difpipe.mimic(*frames(), method="constant", anchors=["item_03"])
    assert row(table, "item_03")[["anchor", "status", "dif_class"]].tolist() == [True, "not_identified", ""]
    assert (table["status"] == "ok").sum() == 11


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("side", [0, 1])
def test_an_item_that_one_group_never_saw_is_not_analysed(model, side):
    responses, groups = frames(variables=2)
    responses.loc[groups["g1"] == side, "item_05"] = np.nan
    table = difpipe.mimic(responses, groups, model=model)
    assert row(table, "item_05")[["status", "dif_class", "anchor"]].tolist() == ["too_few", "", False]
    assert np.isnan(row(table, "item_05")["estimate"])
    assert (table["status"] == "ok").sum() == 23


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("score", [0.0, 1.0, np.nan])
def test_an_item_that_does_not_vary_leaves_the_others_unchanged(model, score):
    responses, groups = frames()
    without = difpipe.mimic(responses, groups, model=model)
    table = difpipe.mimic(responses.assign(constant=score), groups, model=model)
    assert row(table, "constant")["status"] == ("too_few" if np.isnan(score) else "no_variation")
    assert row(table, "constant")["note"]
    np.testing.assert_allclose(table[["estimate", "se"]][:12], without[["estimate", "se"]], atol=1e-4)


def test_a_group_that_gets_an_item_all_wrong_does_not_break_the_fit():
    responses, groups = frames(focal_share=0.1)
    responses.loc[groups["g1"] == 1, "item_02"] = 0
    table = difpipe.mimic(responses, groups)
    assert row(table, "item_02")[["status", "dif_class"]].tolist() == ["infinite", ""]
    assert (table["status"] == "ok").sum() == 11


def test_unlinked_booklets_are_named_with_the_assumption():
    with pytest.warns(DifWarning, match="unlinked.*item_01.*item_07.*assumed"):
        table = difpipe.mimic(*frames(booklets=2, blocks=1))
    assert (table["status"] == "ok").all()


@pytest.mark.parametrize("model", MODELS)
def test_swapping_groups_flips_the_sign(model):
    responses, groups = frames(variables=2, impact=-0.5, spread_ratio=1.2, dif_share=0.2, correlation=0.3)
    table = difpipe.mimic(responses, groups, model=model)
    swapped = difpipe.mimic(responses, groups.assign(g1=1 - groups["g1"]), model=model)
    sign = np.where(table["variable"] == "g1", -1, 1)
    np.testing.assert_allclose(swapped["estimate"], sign * table["estimate"], atol=1e-3)
    assert swapped["dif_class"].equals(table["dif_class"])


def test_identical_variables_are_both_named():
    responses, groups = frames()
    with pytest.raises(InputError, match=r"g1.*twin"):
        difpipe.mimic(responses, groups.assign(twin=groups["g1"]))


def test_a_variable_that_others_determine_is_named_and_never_class_a():
    responses, groups = frames(variables=3)
    groups["g2"] *= 1 - groups["g1"]
    with pytest.warns(DifWarning, match="g1, g2 and either"):
        table = difpipe.mimic(responses, groups.assign(either=groups["g1"] + groups["g2"]))
    assert ((table["status"] == "ok") == (table["variable"] == "g3")).all()
    assert (table.loc[table["variable"] != "g3", "dif_class"] == "").all()


@pytest.mark.parametrize("scores", [{2: 3}, {0: 1}, {1: 0}])
def test_an_item_with_an_unused_category_is_analysed(scores):
    responses, groups = frames(polytomous=1.0, planted=(Planted(0, size=0.8),))
    responses["item_01"] = responses["item_01"].replace(scores)
    items = pd.DataFrame({"item": list(responses), "min_score": 0, "max_score": 3})
    result = row(difpipe.mimic(responses, groups, item_table=items), "item_01")
    assert result["status"] == "ok"
    assert result["smd"] < -0.17


def test_items_computed_from_each_other_are_named():
    responses, groups = frames(items=25)
    with pytest.warns(DifWarning, match="locally dependent.*item_01, item_02 and both"):
        difpipe.mimic(responses.assign(both=responses["item_01"] + responses["item_02"]), groups)


def test_running_out_of_time_flags_no_more_than_chance():
    tables = [
        difpipe.mimic(*frames(seed, people=5000, items=30, out_of_time=(0.05, 0.3))) for seed in range(8)
    ]
    assert (pd.concat(tables)["p"] < 0.05).mean() < 0.08


def test_a_miskeyed_item_is_tested_but_never_an_anchor():
    responses, groups = frames()
    responses["item_04"] = 1 - responses["item_04"]
    with pytest.warns(DifWarning, match="item_04: a negative"):
        table = difpipe.mimic(responses, groups, method="sp")
    assert row(table, "item_04")[["anchor", "status"]].tolist() == [False, "ok"]


def test_a_field_test_item_is_tested_but_never_an_anchor():
    responses, groups = frames()
    items = pd.DataFrame({"item": list(responses), "role": ["field_test"] * 3 + ["operational"] * 9})
    table = difpipe.mimic(responses, groups, item_table=items, method="sp")
    assert not table["anchor"][:3].any()
    assert (table["status"] == "ok").all()
    with pytest.raises(InputError, match="field-test"):
        difpipe.mimic(responses, groups, item_table=items, method="constant", anchors=["item_01", "item_05"])


def test_anchors_that_disagree_are_named():
    data = frames(people=5000, planted=(Planted(0, size=1.2),))
    with pytest.warns(DifWarning, match="anchors disagree.*item_01"):
        difpipe.mimic(*data, method="constant", anchors=["item_01", "item_02", "item_03", "item_04"])


def test_a_fit_that_does_not_converge_gives_no_classes(monkeypatch):
    monkeypatch.setattr(ascent, "MOST_STEPS", 2)
    with pytest.warns(DifWarning, match="did not converge"):
        table = difpipe.mimic(*frames())
    assert (table["status"] == "not_converged").all()
    assert (table["dif_class"] == "").all()


@pytest.mark.parametrize("shape", [{"items": 2}, {"people": 25}])
def test_too_little_data_gives_statuses_and_no_classes(shape):
    with pytest.warns(DifWarning, match="no results"):
        table = difpipe.mimic(*frames(**shape))
    assert (table["status"] != "ok").all()
    assert (table["dif_class"] == "").all()


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from(MODELS), st.sampled_from(["dftd", "sp", "single_dftd"]))
def test_the_order_of_people_items_and_variables_does_not_matter(seed, model, method):
    responses, groups = frames(
        seed, people=600, items=8, variables=2, gaps=0.05, unknown=0.05, polytomous=0.25
    )
    shuffled = responses.sample(frac=1, random_state=seed).iloc[:, ::-1]
    first, second = (
        difpipe.mimic(*data, model=model, method=method).set_index(["item", "variable"]).sort_index()
        for data in ((responses, groups), (shuffled, groups.loc[shuffled.index].iloc[:, ::-1]))
    )
    pd.testing.assert_frame_equal(first, second, atol=1e-6)


@given(
    st.integers(0, 10_000),
    st.sampled_from([*MODELS, "auto", "3pl"]),
    st.sampled_from(["dftd", "sp", "sparse", "single_dftd"]),
)
def test_tiny_and_degenerate_samples_give_a_row_for_everything(seed, model, method):
    rng = np.random.default_rng(seed)
    shape = {"people": int(rng.integers(45, 200)), "items": int(rng.integers(3, 9)), "variables": 2}
    responses, groups = frames(
        seed, **shape, difficulty_sd=2.5, booklets=int(rng.integers(1, 4)), unknown=0.1
    )
    constant = responses.columns[rng.random(shape["items"]) < 0.3]
    responses[constant] *= 0
    weights = pd.Series(rng.lognormal(size=len(groups))) if seed % 2 else None
    table = difpipe.mimic(responses, groups, model=model, method=method, weights=weights)
    analysed = table["status"] == "ok"
    assert len(table) == 2 * shape["items"]
    assert np.isfinite(table.loc[analysed, ["estimate", "se", "p", "smd", "smd_se"]]).all(axis=None)
    assert (table.loc[~analysed, "dif_class"] == "").all()
    assert (table.loc[~analysed, "note"] != "").all()


def test_an_essay_scored_out_of_a_hundred_needs_little_memory():
    responses, groups = frames(people=1000)
    noise = np.random.default_rng(0).normal(0, 10, len(groups))
    essay = (responses.sum(axis=1) * 6 + 15 + noise).round().clip(0, 100)
    items = pd.DataFrame({"item": ["essay"], "min_score": 0, "max_score": 100})
    tracemalloc.start()
    table = difpipe.mimic(responses.assign(essay=essay), groups, item_table=items)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (table["status"] == "ok").all()
    assert peak < 2**27


def test_a_mostly_unknown_variable_is_not_blamed_for_what_a_passages_items_share():
    passage = tuple(Planted(item, variable=2, size=2.0) for item in range(14, 19))
    data = frames(people=10_000, items=20, variables=3, unmeasured=1, unknown=(0, 0.7, 0), planted=passage)
    with pytest.warns(DifWarning, match="g2 is unknown for more than a third"):
        table = difpipe.mimic(*data)
    assert (table["dif_class"] == "A").all()


def test_slopes_are_not_tested_on_too_few_people_with_every_group_known():
    responses, groups = frames(variables=2, focal_share=(0.05, 0.5))
    groups.loc[groups.index[groups["g1"] == 1][10:], "g2"] = np.nan
    slopes = difpipe.mimic_details(responses, groups).slopes
    assert (slopes.query("variable == 'g1'")["status"] == "too_few").all()


@pytest.mark.parametrize("model", ["2pl", "rasch"])
def test_an_item_answered_with_no_other_does_not_cost_the_fit(model):
    responses, groups = frames(variables=2, focal_share=0.5)
    alone = pd.DataFrame({"alone": np.random.default_rng(1).integers(2, size=200)})
    data = (pd.concat(parts, ignore_index=True) for parts in ([responses, alone], [groups, groups[:200]]))
    table = difpipe.mimic(*data, model=model)
    assert (table.query("item != 'alone'")["status"] == "ok").all()
    assert model == "rasch" or not table.query("item == 'alone'")["anchor"].any()


@pytest.mark.parametrize("method", ["sparse", "sp"])
@pytest.mark.parametrize("people", [100, 140])
def test_as_many_items_as_people_still_get_classes(method, people):
    rng = np.random.default_rng(1)
    focal = np.arange(people) % 2
    ability = rng.normal(size=people) - 0.5 * focal
    logits = rng.uniform(0.9, 1.6, 100) * (ability[:, None] - np.linspace(-1.3, 1.3, 100))
    responses = pd.DataFrame((rng.logistic(size=logits.shape) < logits).astype(int)).add_prefix("i")
    details = difpipe.mimic_details(responses, pd.DataFrame({"g": focal}), method=method)
    assert (details.table["status"] == "ok").all() and (details.table["p"] < 0.05).mean() <= 0.12
    assert details.impact["mean_se"][0] == pytest.approx(2 / people**0.5, rel=0.2)
