from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

import difpipe
from difpipe.anchors import dftd, sparse, sparse_propagation
from difpipe.anchors.restriction import against_anchors
from difpipe.anchors.selection import Request
from difpipe.core.errors import DifWarning
from difpipe.models.estimation.fitting import fit_model
from difpipe.models.saturated import SaturatedFit
from difpipe.models.settings import FitSettings
from difpipe.simulate.generate import Scenario, generate

MIXED = Scenario(2000, 16, 3, correlation=0.5, impact=-0.3, slope_sd=0.3, dif_share=(0, 0.2, 0.4))


def saturated(scenario, seed=0, model="2pl"):
    sample = generate(scenario, seed)
    return fit_model(sample, FitSettings(model=model)).saturated, sample.truth.dif


def exact(shift, se=0.05):
    """A fit of unit slopes whose shifts are exactly as given, with independent errors."""
    shift = np.reshape(shift, (len(shift), -1)).astype(float)
    information = np.diag(np.r_[np.full(len(shift), 1e10), np.full(shift.size, se**-2)])
    everything = np.ones(shift.shape, dtype=bool)
    return SaturatedFit(
        np.ones(len(shift)), shift, information, everything, everything, np.ones(shift.shape[1])
    )


def select(fit):
    return sparse.select(fit, Request())


def figures(fit):
    """(3, items, comparisons) the estimate, its SE and the probability."""
    effects = select(fit).effects
    return np.array([effects.estimate, effects.se, effects.probability])


def rescaled(fit, of_slopes, of_shifts):
    factors = np.r_[np.full(len(fit.slope), of_slopes), np.broadcast_to(of_shifts, fit.shift.shape).ravel()]
    information = fit.information / np.outer(factors, factors)
    return replace(fit, slope=fit.slope * of_slopes, shift=fit.shift * of_shifts, information=information)


@pytest.fixture(scope="module")
def fit():
    return saturated(MIXED)[0]


def test_a_few_items_that_happen_to_agree_do_not_set_the_scale():
    dif = np.r_[norm.ppf((np.arange(12) + 0.5) / 12, scale=0.3), 0.35, 0.35, 0.35]
    selection = select(exact(dif, se=0.01))
    assert selection.effects.estimate.ravel() == pytest.approx(dif - dif.mean(), abs=0.08)
    assert (selection.effects.se > 0.05).all()
    assert not selection.doubts


def test_items_with_one_size_of_dif_are_not_taken_for_the_fair_ones():
    dif = np.r_[norm.ppf((np.arange(21) + 0.5) / 21, scale=0.13), np.full(9, 0.6)]
    assert select(exact(dif, se=0.02)).effects.estimate.ravel() == pytest.approx(dif, abs=0.03)


def test_it_finds_more_than_dftd_among_correlated_variables_without_more_false_flags():
    scenario = Scenario(1000, 30, 10, correlation=0.6, dif_share=(0, 0.1, 0.2, 0.3, 0.4))
    fits, truths = zip(*(saturated(scenario, seed, "linear") for seed in range(15)), strict=True)
    dif = np.array(truths) != 0
    ours = np.array([select(fit).effects.p for fit in fits]) < 0.05
    theirs = np.array([against_anchors(fit, dftd.select(fit, Request()).anchors).p for fit in fits]) < 0.05
    assert ours[dif].mean() > theirs[dif].mean() + 0.1
    assert ours[~dif].mean() < 0.07


@pytest.mark.parametrize(
    "changes",
    [
        {"people": 50_000, "dif_size": 0.15},
        {"people": 6000, "items": 60, "booklets": 6, "slope": 2},
        {"polytomous": 0.5},
    ],
    ids=["small DIF in a large sample", "booklets", "polytomous"],
)
def test_standard_errors_match_the_errors(changes):
    errors = []
    for seed in range(8):
        fit, truth = saturated(replace(MIXED, **{"items": 24, "dif_share": (0, 0.1, 0.3)} | changes), seed)
        estimate, se, _ = figures(fit)
        errors.append((estimate - truth) / se)
    assert abs(np.mean(errors)) < 0.2
    assert 0.85 < np.std(errors) < 1.15


def test_the_order_of_items_and_variables_does_not_matter(fit):
    items, columns = np.random.default_rng(0).permutation(len(fit.slope)), [2, 0, 1]
    cells = np.ix_(items, columns)
    order = np.r_[items, len(items) + np.arange(fit.shift.size).reshape(fit.shift.shape)[cells].ravel()]
    shuffled = replace(
        fit, slope=fit.slope[items], shift=fit.shift[cells], information=fit.information[np.ix_(order, order)]
    )
    assert figures(shuffled) == pytest.approx(figures(fit)[:, *cells], abs=1e-8)
    assert np.array_equal(select(shuffled).anchors, select(fit).anchors[cells])


def test_every_run_gives_the_same_answer(fit):
    assert np.array_equal(figures(fit), figures(replace(fit)))


@pytest.mark.parametrize(("of_slopes", "of_shifts"), [(0.2, 0.2), (7, 1), (1, 1e-3)])
def test_the_units_do_not_matter(fit, of_slopes, of_shifts):
    back = np.array([of_shifts, of_shifts, 1])[:, None, None]
    assert figures(rescaled(fit, of_slopes, of_shifts)) / back == pytest.approx(figures(fit), abs=1e-8)


def test_swapping_one_variables_groups_flips_only_its_signs(fit):
    signs = np.array([1, 1, -1])
    expected = figures(fit)
    expected[0] *= signs
    assert figures(rescaled(fit, 1, signs)) == pytest.approx(expected, abs=1e-8)


def test_a_design_effect_acts_as_less_information(fit):
    clustered = replace(fit, design_effect=np.full(3, 2.5))
    assert figures(clustered) == pytest.approx(figures(replace(fit, information=fit.information / 2.5)))


def test_p_is_that_of_the_estimate_over_its_se(fit):
    effects = select(fit).effects
    assert effects.p == pytest.approx(2 * norm.sf(np.abs(effects.estimate / effects.se)))


def test_factorising_less_often_changes_little(fit, monkeypatch):
    estimate, se, _ = figures(fit)
    monkeypatch.setattr(sparse_propagation, "MANY_EFFECTS", 0)
    assert np.abs((figures(fit)[0] - estimate) / se).max() < 0.1


def test_clear_dif_is_not_shrunk_and_the_rest_are_anchors():
    dif = np.r_[np.zeros(14), np.full(5, -0.4), 3.0]
    selection = select(exact(0.5 + dif))
    assert selection.effects.estimate.ravel() == pytest.approx(dif, abs=0.01)
    assert selection.effects.probability.ravel() == pytest.approx((dif != 0) * 1.0, abs=0.05)
    assert np.array_equal(selection.anchors.ravel(), dif == 0)
    assert not selection.doubts


def test_items_that_cannot_anchor_are_tested_and_do_not_move_the_scale():
    shift = np.r_[np.zeros(6), np.ones(14)]
    selection = select(replace(exact(shift), anchorable=shift[:, None] == 0))
    assert selection.effects.estimate.ravel() == pytest.approx(shift, abs=0.005)
    assert np.array_equal(selection.anchors.ravel(), shift == 0)


def test_a_comparison_with_nothing_to_anchor_has_no_figures_and_the_others_do(fit):
    selection = select(replace(fit, anchorable=fit.anchorable & [True, False, True]))
    assert np.isfinite(selection.effects.p).mean(axis=0).tolist() == [1, 0, 1]
    assert selection.anchors.any(axis=0).tolist() == [True, False, True]


@pytest.mark.parametrize("shift", [[0, 5], [0, 2, 7], [0, 1, 3, 900], [0, 0, 0, 0]])
def test_the_shortest_tests_keep_two_anchors(shift):
    selection = select(exact(shift))
    assert selection.anchors.sum() >= 2
    assert np.isfinite(selection.effects.p).all()


def test_it_says_which_comparison_has_two_readings():
    halves = np.repeat([0.0, 0.5], 10)
    doubts = select(exact(np.column_stack([np.zeros(20), halves]))).doubts
    assert [(doubt.comparison, doubt.code) for doubt in doubts] == [(1, "two_readings")]


def test_it_says_when_fair_items_are_no_majority():
    doubts = select(exact(np.repeat([-0.5, 0, 0.5], [6, 9, 5]))).doubts
    assert [doubt.code for doubt in doubts] == ["few_fair_items"]


def test_the_table_has_probabilities_and_the_user_is_warned_of_an_even_split():
    sample = generate(Scenario(5000, 20, dif_share=0.2, dif_size=0.8), 0)
    table = difpipe.mimic(*sample.frames(), method="sparse")
    assert np.array_equal(table["dif_probability"] > 0.5, sample.truth.dif.ravel() != 0)
    with pytest.warns(DifWarning, match="known to be fair"):
        difpipe.mimic(*generate(Scenario(5000, 20, dif_share=0.5, dif_size=0.8), 0).frames(), method="sparse")
