"""Guessing, skewed ability and random responders, and what `auto` makes of them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import difpipe
from difpipe import DifWarning
from difpipe.mimic_analysis.analysis import analyse, describe_items, fit_sample
from difpipe.mimic_analysis.settings import FitSettings
from difpipe.models.estimation.calibration import calibrate
from difpipe.models.estimation.fitting import fit_likelihood
from difpipe.models.estimation.search import from_start
from difpipe.models.likelihood import Likelihood
from difpipe.simulate.generate import Planted, Scenario, generate

TEST = Scenario(8000, 16, impact=-1, slope=1.5, slope_sd=0.2, difficulty_sd=0.8)
CHOICE = replace(TEST, guessing=0.2)


@pytest.fixture(scope="module")
def guessed():
    sample = generate(replace(CHOICE, people=20_000, polytomous=0.125, planted=(Planted(0, size=0.8),)), 1)
    return sample, difpipe.mimic_details(*sample.frames(), method="sp")


def test_guessing_is_fitted_and_passes_for_neither_dif_nor_unequal_spread(guessed):
    _, found = guessed
    assert set(found.table["model"]) == {"3pl"}
    assert (found.table["p"][1:] < 0.01).sum() + (found.slopes["p"] < 0.01).sum() <= 1
    assert found.impact["spread_ratio"].item() == pytest.approx(1, abs=0.05)
    assert any("guessing on 14 of 16 items" in note for note in found.table.attrs["notes"])


def test_the_estimate_is_the_shift_in_logits_and_the_delta_is_what_mh_would_see(guessed):
    sample, found = guessed
    row, by_mh = found.table.iloc[0], difpipe.mantel_haenszel(*sample.frames()).iloc[0]
    assert row["estimate"] == pytest.approx(-0.8, abs=3 * row["se"])
    assert 2.35 * row["estimate"] * 0.8 < row["delta"] == pytest.approx(by_mh["delta"], abs=0.15)


def test_the_item_parameters_are_the_banks_on_the_samples_scale(guessed):
    sample, found = guessed
    bank, ability, items = sample.truth.bank, sample.truth.ability, found.item_parameters[1:]
    np.testing.assert_allclose(items["slope"], bank.slope[1:] * ability.std(), rtol=0.15)
    np.testing.assert_allclose(
        items["difficulty"], (bank.difficulty[1:] - ability.mean()) / ability.std(), atol=0.15
    )
    assert items["guessing"].isna().tolist() == (bank.max_score[1:] > 1).tolist()
    assert items["guessing"].median() == pytest.approx(0.2, abs=0.02)
    assert items["rmsd"].max() < 0.015
    for row in items.query("item_type == 'polytomous'").itertuples():
        gaps = np.diff(pd.eval(row.thresholds)) * ability.std()
        np.testing.assert_allclose(gaps, 0.6, atol=0.1)


def test_an_item_that_the_model_cannot_fit_has_the_largest_rmsd():
    sample = generate(TEST, 1)
    sample.responses.booklets[0].codes[:, 3] = np.abs(sample.truth.ability + 0.5) > 1
    rmsd = describe_items(sample, fit_sample(sample, FitSettings("2pl")))["rmsd"]
    assert rmsd[3] > 0.15 > 0.03 > rmsd.drop(3).max()


def test_without_guessing_auto_is_2pl():
    data = generate(replace(TEST, people=2000), 1).frames()
    pd.testing.assert_frame_equal(difpipe.mimic(*data), difpipe.mimic(*data, model="2pl"))


def test_a_constructed_response_has_no_asymptote():
    sample = generate(replace(CHOICE, people=2000), 1)
    items = replace(sample.responses.items, constructed=np.arange(16) < 5)
    sample = replace(sample, responses=replace(sample.responses, items=items))
    found = describe_items(sample, fit_sample(sample, FitSettings("3pl")))
    assert found["guessing"].isna().tolist() == items.constructed.tolist()


@pytest.mark.parametrize("odd", [{"skew": 1.0, "opposite_skew": True}, {"outliers": 0.03, "items": 40}])
def test_skew_and_random_responders_are_fitted_and_not_taken_for_guessing_or_dif(odd):
    found = analyse(generate(replace(TEST, **odd), 1), FitSettings(), ["sp"], slopes=True)
    assert (found.fits[False].settings.model, found.fits[False].settings.ability) == ("2pl", "flexible")
    assert set(found.results[0].table["dif_class"]) == {"A"}
    assert found.slopes["size"].max() < 0.1


def test_every_method_finds_the_effect_in_weighted_booklets_with_unknown_groups():
    design = {"booklets": 3, "clusters": 60, "jackknife": True, "weight_sd": 0.3, "unknown": 0.05}
    scenario = replace(
        CHOICE, people=5000, variables=2, impact=(-0.7, 0), planted=(Planted(0, size=1.2),), **design
    )
    methods = ["dftd", "sp", "dsp", "sparse", "single_dftd"]
    found = analyse(generate(scenario, 1), FitSettings("3pl"), methods, details=True, slopes=True)
    for result in found.results:
        row = result.table.iloc[0]
        assert set(result.table["status"]) == {"ok"}
        assert row["estimate"] == pytest.approx(-1.2, abs=3 * row["se"])
        assert row["dif_class"] != "A"
        assert result.curves["focal_score"].between(0.05, 1).all()
    assert set(found.slopes["status"]) == {"ok"}


def test_the_calibration_for_equating_and_planning_has_the_asymptotes():
    calibration = calibrate(generate(replace(CHOICE, impact=0), 1).responses)
    assert np.median(calibration.guessing) == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("copies", [["twin"], ["twin", "triplet"]])
def test_copies_of_a_fair_item_are_named_and_change_nothing(copies):
    responses, groups = generate(Scenario(2000, 12, impact=-0.8), 1).frames()
    with pytest.warns(DifWarning, match=f"copies.*item_03.*{copies[-1]}"):
        table = difpipe.mimic(responses.assign(**dict.fromkeys(copies, responses["item_03"])), groups)
    assert set(zip(table["dif_class"][12:], table["note"][12:], strict=True)) == {
        ("", "This item repeats item_03.")
    }
    np.testing.assert_allclose(
        table["estimate"][:12], difpipe.mimic(responses, groups)["estimate"], atol=1e-4
    )


def test_a_slope_at_its_ceiling_gives_no_class():
    responses, groups = generate(Scenario(2000, 8, impact=-0.8), 1).frames()
    with pytest.warns(DifWarning, match="passed: a slope so steep"):
        table = difpipe.mimic(responses.assign(passed=(responses.sum(axis=1) > 3) * 1), groups, model="2pl")
    assert table.iloc[-1][["status", "dif_class"]].tolist() == ["not_identified", ""]


def test_a_search_does_not_end_where_an_item_near_chance_only_looks_flat():
    shape = {"variables": 2, "slope_sd": 0.3, "impact": -0.6, "dif_share": 0.15}
    sample = generate(Scenario(2000, 20, guessing=0.25, slope=1.5, difficulty_mean=1, **shape), 9)
    likelihood = Likelihood(sample, FitSettings("3pl"))
    fit = fit_likelihood(likelihood)
    closer = from_start(likelihood, fit.values).reach("fine")
    np.testing.assert_allclose(fit.values, closer.values, atol=0.05)
