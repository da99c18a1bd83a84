"""What was planted in simulated tests comes back, through the pipeline's stages."""

import numpy as np
import pandas as pd
import pytest

import difpipe
from difpipe.mimic_analysis import analysis
from difpipe.mimic_analysis.settings import AnchorSettings, FitSettings
from difpipe.simulate.generate import Planted, Scenario, generate


def stages(sample, method="dftd", **options):
    fits = analysis.fit_sample(sample, FitSettings(**options), method.startswith("single_"))
    choice = analysis.choose_anchors(fits, analysis.rank_items(fits), method, AnchorSettings())
    return fits, analysis.test_items(sample, fits, choice, method)


@pytest.fixture(scope="module")
def sample():
    planted = Planted(0, 0, 0.8), Planted(1, 0, 0.8), Planted(2, 1, -0.8)
    scenario = Scenario(
        20_000,
        20,
        2,
        correlation=0.5,
        impact=(-0.6, 0.2),
        spread_ratio=(1.25, 1),
        polytomous=0.2,
        planted=planted,
    )
    return generate(scenario, 1)


@pytest.mark.parametrize("method", ["dftd", "sp", "dsp"])
@pytest.mark.parametrize("model", ["2pl", "rasch"])
def test_planted_effects_and_impact_are_recovered(sample, method, model):
    result = stages(sample, method, model=model)[1]
    truth = sample.truth.dif.ravel()
    assert (np.abs(result.table["estimate"] - truth) < 4 * result.table["se"]).all()
    assert ((result.table["dif_class"] != "A") == (truth != 0)).all()
    impact = result.impact
    assert (np.abs(impact["mean_difference"] - [-0.6, 0.2]) < 4 * impact["mean_se"]).all()
    assert (np.abs(impact["spread_ratio"] - [1.25, 1]) < 4 * impact["spread_se"]).all()


@pytest.mark.parametrize("method", ["dftd", "sp", "single_dftd"])
def test_the_stages_give_the_table_of_the_python_function(sample, method):
    direct = difpipe.mimic(*sample.frames(), method=method).drop(columns=["cycle", "test"])
    pd.testing.assert_frame_equal(stages(sample, method)[1].table, direct, atol=1e-3)


def test_one_variable_at_a_time_is_fooled_by_the_omitted_one(sample):
    joint, single = (
        stages(sample, m)[1].table.set_index(["item", "variable"]) for m in ("dftd", "single_dftd")
    )
    assert single.loc[("item_01", "g2"), "estimate"] < -0.25
    assert abs(joint.loc[("item_01", "g2"), "estimate"]) < 0.12


def test_sizes_in_score_points_match_mantel_haenszels():
    sample = generate(Scenario(40_000, 30, impact=-0.5, polytomous=0.5, dif_share=0.1), 2)
    result, observed = stages(sample)[1], difpipe.mantel_haenszel(*sample.frames())
    np.testing.assert_allclose(result.table["smd"], observed["smd"], atol=0.04)
    flagged = result.table[result.table["dif_class"] != "A"]
    assert result.test_effect["n_flagged"][0] == len(flagged) == 3
    assert result.test_effect["score_difference"][0] == pytest.approx(flagged["score_difference"].sum())
    curves = result.curves[result.curves["item"].isin(flagged["item"])]
    assert (curves["focal_score"] < curves["reference_score"]).all()


@pytest.mark.parametrize("design", [{}, {"clusters": 60, "weight_sd": 0.5, "jackknife": True}])
def test_ses_of_impact_and_test_effect_match_their_spread_over_samples(design):
    planted = Planted(0, 0, 1.5), Planted(1, 0, 1.5)
    scenario = Scenario(3000, 10, impact=-0.4, difficulty_sd=0, planted=planted, **design)
    rows = []
    for seed in range(60):
        result = stages(generate(scenario, seed), "sp")[1]
        rows.append(result.impact.join(result.test_effect[["score_difference", "se"]]))
    figures = pd.concat(rows)
    for value, se in (
        ("mean_difference", "mean_se"),
        ("spread_ratio", "spread_se"),
        ("score_difference", "se"),
    ):
        assert figures[se].mean() == pytest.approx(figures[value].std(), rel=0.3)


@pytest.mark.parametrize("model", ["2pl", "linear"])
def test_a_slope_difference_is_found_for_its_own_variable_only(model):
    planted = (Planted(3, 0, slope_ratio=0.4),)
    sample = generate(Scenario(20_000, 20, 2, correlation=0.5, impact=-0.5, slope=1.5, planted=planted), 3)
    slopes = analysis.test_slopes(sample, analysis.fit_sample(sample, FitSettings(model)))
    found = slopes[slopes["sizeable"]]
    assert found[["item", "variable"]].to_numpy().tolist() == [["item_04", "g1"]]
    assert found["log_slope_ratio"].item() == pytest.approx(np.log(0.4), abs=0.15)


def test_equal_slopes_are_rejected_at_about_the_nominal_rate():
    scenario = Scenario(2000, 20, 2, focal_share=(0.15, 0.5), impact=-0.7, spread_ratio=1.2, polytomous=0.2)
    samples = [generate(scenario, seed) for seed in range(25)]
    p = pd.concat(analysis.test_slopes(s, analysis.fit_sample(s, FitSettings())) for s in samples)["p"]
    assert 0.03 < (p < 0.05).mean() < 0.07


def test_an_interaction_finds_dif_against_the_intersection_alone():
    responses, groups = generate(Scenario(20_000, 12, 2), 4).frames()
    both = (groups["g1"] & groups["g2"]).astype(bool)
    responses.loc[both & (np.arange(len(both)) % 2 == 0), "item_06"] = 0
    table = difpipe.mimic(responses, groups, interactions=[("g1", "g2")])
    flagged = table[table["dif_class"] != "A"]
    assert flagged[["item", "variable", "focal"]].to_numpy().tolist() == [["item_06", "g1 × g2", "1 × 1"]]


def test_keeping_unknown_groups_narrows_the_ses():
    data = generate(Scenario(4000, 12, 3, correlation=0.3, unknown=0.2), 5).frames()
    options = {"method": "constant", "anchors": ["item_01", "item_02", "item_03"]}
    with pytest.warns(difpipe.DifWarning, match="leaves out"):
        dropped = difpipe.mimic(*data, unknown="drop", **options)
    assert (difpipe.mimic(*data, **options)["se"] < 0.9 * dropped["se"]).all()


def test_the_literal_ranking_orders_by_mean_absolute_estimate(sample):
    ranking = analysis.rank_items(analysis.fit_sample(sample, FitSettings()), "mean_absolute")
    first = ranking[ranking["variable"] == "g1"].sort_values("rank")
    assert first["criterion"].is_monotonic_increasing
    assert set(first["item"][-2:]) == {"item_01", "item_02"}


def test_many_variables_for_few_people_do_not_make_equal_slopes_look_sizeable():
    samples = [
        generate(Scenario(300, 20, 9, impact=-1.0, slope=1.2, slope_sd=0.3), seed) for seed in range(6)
    ]
    table = pd.concat(analysis.test_slopes(s, analysis.fit_sample(s, FitSettings())) for s in samples)
    tested = table[table["status"] == "ok"]
    assert len(tested) > 200
    assert (tested["p"] < 0.001).mean() < 0.01


def test_small_groups_do_not_make_equal_slopes_look_sizeable():
    scenario = Scenario(people=2000, items=60, variables=3, booklets=10, focal_share=0.1)
    samples = [generate(scenario, seed) for seed in range(4)]
    table = pd.concat([difpipe.mimic_details(*sample.frames()).slopes for sample in samples])
    assert (table["p"] < 0.05).mean() < 0.075
    assert table["sizeable"].mean() < 0.005


def test_routing_in_a_multistage_test_is_not_non_uniform_dif():
    responses, groups = generate(Scenario(people=20_000, impact=-1, focal_share=0.3), 0).frames()
    responses, low = responses.astype(float), (responses.iloc[:, :10].sum(axis=1) < 5).to_numpy()
    responses.iloc[low, 20:] = responses.iloc[~low, 10:20] = np.nan
    slopes = difpipe.mimic_details(responses, groups).slopes
    assert (slopes["p"] < 0.05).mean() < 0.2
    assert not slopes["sizeable"].any()
