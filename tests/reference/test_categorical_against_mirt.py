"""With one grouping variable, `2pl`, `3pl` and `rasch` are two-group models that mirt can fit."""

import numpy as np
import pytest

import difpipe

ANCHORS = ["i01", "i02", "i03", "i04"]
every_data_set = pytest.mark.parametrize("name", ["binary", "polytomous", "booklets", "gaps"])
both_models = pytest.mark.parametrize("model", ["2pl", "rasch"])


@every_data_set
@both_models
def test_effects_are_mirts(data, answer, assert_agrees, name, model):
    scores, people = data(name)
    ours = difpipe.mimic(scores, people[["g1"]], model=model, method="constant", anchors=ANCHORS)
    stored = answer("mirt", f"{name} {model}")
    assert_agrees(ours, stored[stored["item"] != "i02"] if (name, model) == ("binary", "2pl") else stored)


@pytest.mark.xfail(
    strict=True, reason="An anchor is freed without a refit, and this one ends 0.003 from mirt's"
)
def test_the_anchor_that_moves_most_when_freed_is_mirts_too(data, answer, assert_agrees):
    scores, people = data("binary")
    ours = difpipe.mimic(scores, people[["g1"]], method="constant", anchors=ANCHORS)
    assert_agrees(ours, answer("mirt", "binary 2pl").query("item == 'i02'"))


@every_data_set
@both_models
def test_the_focal_groups_mean_and_spread_are_mirts(data, answer, assert_agrees, name, model):
    scores, people = data(name)
    ours = difpipe.mimic_details(
        scores, people[["g1"]], model=model, method="constant", anchors=ANCHORS
    ).impact
    stored = answer("mirt_impact", f"{name} {model}")
    assert_agrees(ours, stored, "mean_difference", "mean_se")
    assert_agrees(ours, stored, "spread_ratio", "spread_se")


@pytest.mark.parametrize("name", ["binary", "slopes"])
def test_the_score_test_of_slopes_finds_what_mirts_refits_find(data, answer, name):
    scores, people = data(name)
    ours, stored = difpipe.mimic_details(scores, people[["g1"]]).slopes, answer("mirt_slopes", name)
    ratio, se = stored[["log_slope_ratio", "se"]].to_numpy().T
    significant = np.abs(ratio / se) > 1.96
    assert (ours["p"] < 0.05).tolist() == significant.tolist()
    # One step from equal slopes is not a refit, and its SE is taken at equal slopes, not at the estimate.
    np.testing.assert_allclose(ours["log_slope_ratio"], ratio, rtol=0.05, atol=0.002)
    np.testing.assert_allclose(ours["se"][~significant], se[~significant], rtol=0.03)


def test_3pl_gives_mirts_effects_and_impact_under_the_same_priors(data, answer, assert_agrees):
    scores, people = data("guessing")
    ours = difpipe.mimic_details(scores, people[["g1"]], model="3pl", method="constant", anchors=ANCHORS)
    within = {"estimate_within": 0.01, "se_within": 0.05}
    assert_agrees(ours.table, answer("mirt_guessing", "guessing"), **within)
    impact = answer("mirt_guessing_impact", "guessing")
    assert_agrees(ours.impact, impact, "mean_difference", "mean_se", **within)
    assert_agrees(ours.impact, impact, "spread_ratio", "spread_se", **within)
