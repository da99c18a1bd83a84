"""Checks by brute force, by statsmodels and by simulation."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable

from difpipe.core.design import Design
from difpipe.mh.analysis import analyse, screen
from difpipe.mh.complete import estimate_complete, size_class
from difpipe.mh.matching import match
from difpipe.mh.settings import MHSettings

PLAIN = MHSettings(refine="none", min_group=1)


def test_counts_too_large_for_sixteen_bits_agree_with_statsmodels(sample_of, rasch):
    scores, focal = rasch(500_000, 3, dif={0: 0.5}, share=0.2)
    counts = np.zeros((2, 2, 4))
    np.add.at(counts, (focal.astype(int), 1 - scores[:, 0].astype(int), scores.sum(axis=1).astype(int)), 1)
    assert counts.max() > 2**16
    row, expected = analyse(sample_of(scores, focal), PLAIN).table.iloc[0], StratifiedTable(counts)
    assert row.odds_ratio == pytest.approx(expected.oddsratio_pooled, rel=1e-10)
    assert row.chi2 == pytest.approx(expected.test_null_odds(correction=True).statistic, rel=1e-10)


def test_the_score_differences_se_is_its_sd_over_every_assignment_of_groups(sample_of):
    item, level = np.array([0, 1, 2, 2, 0, 1, 1, 0, 2]), np.array([0.0] * 5 + [1.0] * 4)
    focal = np.array([1, 1, 0, 0, 0, 1, 0, 0, 0])
    settings = MHSettings(outside_score="level", min_group=1)
    sample = sample_of(item[:, None], focal)
    row = analyse(sample, settings, match(sample.responses, settings, level)).table.iloc[0]
    differences = [
        (2 * (np.mean(low[:2]) - np.mean(low[2:])) + high[0] - np.mean(high[1:])) / 3
        for low in permutations(item[:5])
        for high in permutations(item[5:])
    ]
    assert row.score_difference == pytest.approx(differences[0])
    assert row.score_difference_se == pytest.approx(np.std(differences))
    assert row.smd_se == pytest.approx(np.std(differences) / np.std(item, ddof=1))


@pytest.mark.parametrize("clustered", [False, True])
def test_liu_agresti_estimates_a_cumulative_odds_ratio_with_honest_standard_errors(sample_of, clustered):
    random = np.random.default_rng(1)
    level, focal = np.arange(1200) % 100.0, np.arange(1200) < 400
    latent = (level / 50 - 1.2 * focal)[:, None] + random.logistic(size=(1200, 1500))
    design = Design(random.uniform(1, 2, 1200), np.arange(1200) // 5, df=239) if clustered else None
    sample = sample_of(np.digitize(latent, [-0.5, 0.5, 2]), focal, design=design)
    settings = MHSettings(outside_score="level")
    (found,) = screen(sample, settings, match(sample.responses, settings, level))
    assert found.delta.mean() == pytest.approx(-2.35 * 1.2, abs=0.04)
    assert found.se.mean() == pytest.approx(found.delta.std(), rel=0.06)
    assert found.score_difference_se.mean() == pytest.approx(found.score_difference.std(), rel=0.15)


def test_the_bound_on_an_infinite_delta_is_near_the_exact_one(sample_of):
    focal = np.arange(1030) < 30
    item = np.where(focal, 0, np.arange(1030) % 2)
    settings, sample = (
        MHSettings(outside_score="level"),
        sample_of(np.tile(item, 2)[:, None], np.tile(focal, 2)),
    )
    level = np.concatenate([np.zeros(1030), np.where(focal, np.nan, 1)])
    row = analyse(sample, settings, match(sample.responses, settings, level)).table.iloc[0]
    exact = stats.contingency.odds_ratio([[500, 500], [0, 30]]).confidence_interval().low
    assert row.delta_high == pytest.approx(-2.35 * np.log(exact), abs=0.3)


def test_adjusted_p_values_are_benjamini_hochberg_within_a_comparison(sample_of, rasch):
    scores, focal = rasch(dif={0: 0.4})
    table = analyse(sample_of(scores, np.column_stack([focal, np.arange(2000) % 2])), PLAIN).table
    for _, rows in table.groupby("variable"):
        np.testing.assert_allclose(rows.p_adjusted, stats.false_discovery_control(rows.p))


def test_a_small_group_without_dif_is_not_certain_to_be_class_a(sample_of, rasch):
    table = analyse(sample_of(*rasch(500, 30, share=0.06)), PLAIN).table
    assert table.probability_a.between(0.7, 0.999).all()


def test_controlling_removes_dif_that_belongs_to_a_correlated_variable(sample_of, rasch):
    scores, cause = rasch(20_000, dif={0: 1.5})
    bystander = np.where(np.arange(20_000) % 8 == 0, 1 - cause, cause)
    table = analyse(sample_of(scores, np.column_stack([cause, bystander])), MHSettings()).table
    assert list(table.dif_class[:2]) == ["C", "C"]
    assert list(table.controlled_class[:2]) == ["C", "A"]


@pytest.mark.parametrize("matching", ["thin", "four_adjacent"])
def test_controlling_is_matching_within_each_combination_of_the_other_groups(sample_of, rasch, matching):
    scores, focal = rasch(1500, 30)
    scores[:, 0] += scores[::-1, 1] + scores[::-1, 2]
    others = np.random.default_rng(1).integers(2, size=(1500, 6))
    settings = MHSettings(matching, "none", equate="never", min_group=1, diagnostics=False)
    together = sample_of(scores, np.column_stack([focal, others]), field_test=[0, 1])
    # An item of its own, which nobody gets right, keeps each combination apart.
    booklet = others @ 2 ** np.arange(6)
    own = np.where(booklet[:, None] == np.arange(64), 0, np.nan)
    apart = sample_of(np.column_stack([scores, own]), focal, booklet, field_test=[0, 1])
    controlled = analyse(together, settings).table.query("variable == 'v0'")
    (expected,) = screen(apart, settings)
    np.testing.assert_allclose(
        controlled[["controlled_delta", "controlled_smd", "controlled_lost"]].T,
        [expected.delta[:30], expected.smd[:30], expected.lost[:30]],
    )


def test_logistic_regression_finds_dif_that_crosses(sample_of, rasch):
    scores, focal = rasch(4000)
    scores[focal == 1, 0] = np.arange(2000) % 2
    table = analyse(sample_of(scores, focal), PLAIN).table
    assert table.logistic_nonuniform_p[0] < 1e-10 and table.breslow_day_p[0] < 1e-6
    assert table.logistic_nonuniform_r2[0] > 5 * table.logistic_nonuniform_r2[1:].max()


def test_logistic_regression_copes_with_an_essay_scored_out_of_a_hundred(sample_of, rasch):
    scores, focal = rasch(600)
    scores[:, 0] = np.random.default_rng(1).binomial(100, (scores.sum(axis=1) + 2 - focal) / 24)
    row = analyse(sample_of(scores, focal), PLAIN).table.iloc[0]
    assert row.logistic_uniform_chi2 == pytest.approx(row.chi2, rel=0.5) and row.chi2 > 30


def test_levels_hold_each_groups_scores_by_decile_of_the_total(sample_of, rasch):
    scores, focal = rasch(impact=-0.5)
    levels = analyse(sample_of(scores, focal), PLAIN).levels.query("item == 'i3'")
    position = (stats.rankdata(scores.sum(axis=1)) - 0.5) / 2000
    people = pd.DataFrame({"band": (10 * position).astype(int), "focal": focal, "score": scores[:, 3]})
    expected = people.pivot_table("score", "band", "focal", ["size", "mean"])
    np.testing.assert_allclose(levels[["n_reference", "n_focal", "reference_score", "focal_score"]], expected)
    np.testing.assert_allclose(levels.position, pd.Series(position).groupby(people.band).mean())


def test_the_array_entry_gives_the_tables_figures(sample_of, rasch):
    scores, focal = rasch(dif={0: 0.6})
    found = estimate_complete(scores.astype(np.int8), focal == 1, ["thin", "deciles", "four_adjacent"])
    for matching, estimates in found.items():
        table = analyse(sample_of(scores, focal), MHSettings(matching, "none")).table
        np.testing.assert_allclose(
            [estimates.delta, estimates.se, estimates.p], table[["delta", "se", "p"]].T
        )


def test_classes_by_size_alone_cut_at_one_and_one_and_a_half():
    assert list(size_class(np.array([0.99, -1.0, 1.49, 1.5, -np.inf, np.nan]))) == [
        "A",
        "B",
        "B",
        "C",
        "C",
        "",
    ]


def test_the_scale_of_the_weights_does_not_matter(sample_of, rasch):
    scores, focal = rasch(dif={0: 1.0})
    weights = 1.0 + np.arange(2000) % 4
    tables = [analyse(sample_of(scores, focal, design=Design(weights * k)), PLAIN).table for k in (1e-6, 1e6)]
    pd.testing.assert_frame_equal(*tables)


def test_equal_weights_are_no_weights(sample_of, rasch):
    designs = None, Design(np.full(2000, 7.0))
    pd.testing.assert_frame_equal(*(analyse(sample_of(*rasch(), design=d), PLAIN).table for d in designs))


def test_the_rules_name_the_settings_used(sample_of, rasch):
    rules = analyse(sample_of(*rasch()), MHSettings("deciles", min_group=50)).rules.set_index("rule")
    assert list(rules.value[["matching", "refine", "min_group"]]) == ["deciles", "two_pass", "50"]
    assert "1.645" in rules.description["binary_classes"]


@pytest.mark.filterwarnings("error")
@given(
    codes=arrays(np.int8, (24, 4), elements=st.integers(-3, 2)),
    groups=arrays(np.int8, (24, 2), elements=st.integers(-1, 1)),
    matching=st.sampled_from(["thin", "quartiles", "two_adjacent"]),
    design=st.sampled_from([None, "weights", "clusters", "replicates"]),
)
def test_any_small_sample_gives_figures_or_a_reason(sample_of, codes, groups, matching, design):
    codes[:, 0] = np.maximum(codes[:, 0], 0)
    weights, units = np.arange(24.0) % 5, np.arange(24) % 4
    designs = {
        "weights": Design(weights),
        "clusters": Design(weights, units, df=3),
        "replicates": Design(weights, units, np.array([[2.0, 0, 1, 1], [1, 1, 2, 0]]), df=2),
    }
    sample = sample_of(codes, groups, np.arange(24) % 2, designs.get(design), field_test=[3])
    table = analyse(sample, MHSettings(matching, "iterate", equate="never", min_group=1)).table
    ok = table.status == "ok"
    assert np.isfinite(table.loc[ok, ["delta", "se", "p", "smd", "smd_se"]]).all(axis=None)
    assert table.dif_class[ok].isin(["A", "B", "C"]).all()
    assert (table.dif_class[~ok] != "A").all() and (table.note[~ok] != "").all()
