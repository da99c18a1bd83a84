"""Inputs that break DIF tools."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from difpipe.config.options import parse_options
from difpipe.core.design import Design
from difpipe.core.errors import InputError
from difpipe.core.responses import NOT_REACHED, OMITTED
from difpipe.mh.analysis import analyse, screen
from difpipe.mh.matching import match
from difpipe.mh.settings import MHSettings

DEFAULTS = MHSettings()


def test_iterated_refinement_detects_a_cycle_and_says_so(sample_of, rasch):
    settings = MHSettings(refine="iterate", max_passes=50, controlled=False, diagnostics=False)
    half_shifted = dict.fromkeys(range(0, 20, 2), 0.9) | dict.fromkeys(range(0, 20, 4), -0.9)
    samples = (sample_of(*rasch(600, 20, half_shifted, seed=seed)) for seed in range(30))
    notes = pd.concat([analyse(sample, settings).notes for sample in samples])
    unsettled = notes[notes.code == "refinement_unsettled"]
    assert len(unsettled) and unsettled.warning.all()
    assert unsettled.message.str.contains("did not settle.*cycle").all()


def test_iterated_refinement_stops_at_its_cap_and_says_so(sample_of, rasch):
    sample = sample_of(*rasch(30_000, 12, {0: 2.0, 1: 2.0, 2: 0.9}))
    capped = analyse(sample, MHSettings(refine="iterate", max_passes=2))
    assert "max_passes" in capped.notes.message[0]
    settled = analyse(sample, MHSettings(refine="iterate"))
    assert settled.notes.empty
    assert list(settled.table.in_total) == list(settled.table.dif_class != "C") == [False] * 3 + [True] * 9


def test_refinement_keeps_half_of_a_short_test(sample_of, rasch):
    result = analyse(sample_of(*rasch(20_000, 4, {0: 2.5, 1: -2.5, 2: 2.5})), DEFAULTS)
    assert result.table.in_total.sum() == 2
    assert list(result.notes.code) == ["refinement_limited"]
    assert (result.table.status == "ok").all()


def test_an_item_that_the_focal_group_never_saw_is_not_analysed(sample_of, rasch):
    scores, focal = rasch()
    scores[focal == 1, 0] = np.nan
    table = analyse(sample_of(scores, focal), DEFAULTS).table
    row = table.iloc[0]
    assert set(table.status[1:]) == {"ok"}
    assert (row.status, row.dif_class, row.controlled_class, row.n_focal) == ("too_few", "", "", 0)
    assert row.note == "Nobody in the group F answered this item."
    assert row[["delta", "p", "p_adjusted", "smd", "probability_a", "logistic_uniform_p"]].isna().all()


def test_booklets_that_share_no_items_are_analysed_each_on_its_own(sample_of, rasch):
    scores, focal = rasch(dif={0: 1.0})
    booklet = np.arange(len(scores)) % 2
    alone = analyse(sample_of(scores[::2, :10], focal[::2]), DEFAULTS).table
    scores[::2, 10:] = scores[1::2, :10] = np.nan
    both = analyse(sample_of(scores, focal, booklet), DEFAULTS).table
    assert (both.status == "ok").all()
    np.testing.assert_allclose(both.delta[:10], alone.delta)


def test_swapping_groups_flips_the_sign(sample_of, rasch):
    scores, focal = rasch(dif={0: 1.0}, impact=-0.5)
    scores[:, 1] += scores[::-1, 2]
    one, other = (analyse(sample_of(scores, group), DEFAULTS).table for group in (focal, 1 - focal))
    assert one.delta[0] < 0 and one.smd[0] < 0
    np.testing.assert_allclose(one.delta, -other.delta)
    np.testing.assert_allclose(one[["se", "p"]], other[["se", "p"]])
    assert list(one.dif_class) == list(other.dif_class)


def test_an_unknown_group_leaves_that_comparison_only(sample_of, rasch):
    scores, focal = rasch()
    groups = np.column_stack([focal, np.arange(2000) % 2])
    groups[:100, 0] = np.nan
    table = analyse(sample_of(scores, groups), DEFAULTS).table
    assert list(table.n_reference + table.n_focal) == [1900, 2000] * 20


def test_each_focal_level_is_compared_with_the_reference_alone(sample_of, rasch):
    scores, _ = rasch(3000)
    level = np.arange(3000) % 3
    together = analyse(sample_of(scores, level), DEFAULTS).table
    alone = analyse(sample_of(scores[level != 1], level[level != 1] // 2), DEFAULTS).table
    np.testing.assert_allclose(together[together.focal == "G"].delta, alone.delta)


def test_the_class_follows_the_raw_p_and_not_the_adjusted_one(sample_of, rasch):
    table = pd.concat(analyse(sample_of(*rasch(300, 40, seed=seed)), DEFAULTS).table for seed in range(5))
    split = table[(table.p < 0.05) & (table.p_adjusted > 0.05) & (table.delta.abs() >= 1)]
    assert len(split) and set(split.dif_class) <= {"B", "C"}


@pytest.mark.parametrize("refine", ["two_pass", "iterate"])
def test_an_outside_score_cannot_be_refined(refine):
    with pytest.raises(InputError, match="outside matching score"):
        MHSettings(outside_score="scale_score", refine=refine)


def test_an_unknown_choice_lists_the_known_ones():
    with pytest.raises(InputError, match="quartiles"):
        parse_options(mh={"matching": "quintiles"})


def test_a_test_of_only_field_test_items_is_refused(sample_of, rasch):
    with pytest.raises(InputError, match="field-test"):
        analyse(sample_of(*rasch(items=3), field_test=[0, 1, 2]), DEFAULTS)


@pytest.mark.parametrize("value", [np.nan, 3.0])
def test_an_outside_score_that_does_not_vary_is_refused(sample_of, rasch, value):
    with pytest.raises(InputError, match="'sat'"):
        match(sample_of(*rasch()).responses, MHSettings(outside_score="sat"), np.full(2000, value))


def test_a_polytomous_item_with_an_unused_middle_score_is_analysed(sample_of, rasch):
    scores, focal = rasch(dif={0: 1.0})
    scores[:, 0] *= 2
    row = analyse(sample_of(scores, focal), DEFAULTS).table.iloc[0]
    assert (row.item_type, row.status, row.dif_class) == ("polytomous", "ok", "C")
    assert row.logistic_uniform_p < 1e-6


@pytest.mark.parametrize("code", [NOT_REACHED, np.nan], ids=["out of time", "shorter form"])
def test_answering_fewer_items_is_not_dif(sample_of, rasch, code):
    p = []
    for seed in range(10):
        scores, focal = rasch(6000, 30, share=0.2, impact=-0.5, seed=seed)
        random = np.random.default_rng(seed + 100)
        reached = np.where(random.random(6000) < 0.05 + 0.5 * focal, random.integers(18, 24, 6000), 30)
        scores[np.arange(30) >= reached[:, None]] = code
        table = analyse(sample_of(scores, focal), DEFAULTS).table
        assert set(table.dif_class) == {"A"}
        p.append(table[["p", "breslow_day_p"]])
    assert (pd.concat(p) < 0.05).mean().max() < 0.09


def test_an_omitted_item_is_wrong(sample_of, rasch):
    scores, focal = rasch()
    omitted = np.where((scores == 0) & (np.arange(20) % 2 == 0), OMITTED, scores)
    pd.testing.assert_frame_equal(
        *(analyse(sample_of(codes, focal), DEFAULTS).table for codes in (scores, omitted))
    )


def test_an_item_that_everyone_gets_right_leaves_the_others_unchanged(sample_of, rasch):
    scores, focal = rasch(dif={0: 1.0})
    before = analyse(sample_of(scores, focal), DEFAULTS).table
    after = analyse(sample_of(np.column_stack([scores, np.ones(2000)]), focal), DEFAULTS).table
    assert list(after.iloc[-1][["status", "dif_class"]]) == ["no_variation", ""]
    pd.testing.assert_frame_equal(after[:-1], before)


def test_a_group_under_the_minimum_size_is_not_analysed(sample_of, rasch):
    sample = sample_of(*rasch(1900, share=0.01))
    table = analyse(sample, DEFAULTS).table
    assert set(table.note) == {"Fewer than 20 people in the group F answered this item."}
    assert set(analyse(sample, MHSettings(min_group=19)).table.status) <= {"ok", "infinite"}


@pytest.mark.parametrize("weighted", [False, True])
def test_an_item_that_nobody_in_a_big_focal_group_gets_right_is_class_c(sample_of, rasch, weighted):
    scores, focal = rasch()
    scores[focal == 1, 0] = 0
    design = Design(1.0 + np.arange(2000) % 3, np.arange(2000) % 40, df=39) if weighted else None
    row = analyse(sample_of(scores, focal, design=design), DEFAULTS).table.iloc[0]
    assert (row.status, row.dif_class, row.odds_ratio, row.delta) == ("infinite", "C", np.inf, -np.inf)
    assert row.delta_high < -5 and row.smd < 0 and not row.in_total
    assert "group F" in row.note


def test_an_infinite_odds_ratio_that_chance_explains_has_no_class(sample_of, rasch):
    scores, focal = rasch(share=0.015)
    scores[:, 0] = (np.arange(2000) % 50 == 49) & (focal == 0)
    row = analyse(sample_of(scores, focal), DEFAULTS).table.iloc[0]
    assert (row.status, row.dif_class) == ("infinite", "")
    assert row.delta_high > 0


def test_replicates_that_never_reweight_an_items_people_give_no_class(sample_of, rasch):
    scores, focal = rasch()
    unit = np.arange(2000) % 4
    scores[unit < 2, 0] = np.nan
    design = Design(np.ones(2000), unit, np.array([[2.0, 0, 1, 1], [0, 2, 1, 1]]), 0.5, df=2)
    table = analyse(sample_of(scores, focal, design=design), DEFAULTS).table
    assert list(table.status[:2]) == ["not_identified", "ok"] and table.dif_class[0] == ""


def test_a_group_inside_one_cluster_has_no_standard_error(sample_of, rasch):
    scores, focal = rasch(share=0.05)
    design = Design(np.ones(2000), np.arange(2000) // 100, df=19)
    table = analyse(sample_of(scores, focal, design=design), DEFAULTS).table
    assert set(table.status) == {"not_identified"} and set(table.dif_class) == {""}


@pytest.mark.parametrize("log_sd", [2, 3])
def test_very_uneven_weights_flag_at_chance_and_are_named(sample_of, rasch, log_sd):
    p = []
    for seed in range(40):
        design = Design(np.random.default_rng(seed + 100).lognormal(0, log_sd, 2000))
        sample = sample_of(*rasch(items=30, impact=-0.5, seed=seed), design=design)
        p += [value for value in screen(sample, DEFAULTS)[0].p if value >= 0]
    assert len(p) > 1000 and 0.02 < np.mean(np.array(p) < 0.05) < 0.065
    notes = analyse(sample, DEFAULTS).notes.set_index("code")
    assert notes.warning["uneven_weights"] and "few effective people" in notes.message["uneven_weights"]


def test_very_uneven_weights_still_show_large_dif(sample_of, rasch):
    design = Design(np.random.default_rng(1).lognormal(0, 2, 20_000))
    (found,) = screen(sample_of(*rasch(20_000, dif={0: 1.5}), design=design), DEFAULTS)
    assert found.dif_class[0] == "C"


def test_logistic_regression_on_long_score_ranges_needs_little_memory(sample_of):
    """A sixth of 30 such items, in a sixth of a GiB."""
    random = np.random.default_rng(1)
    scores = random.binomial(100, random.beta(4, 4, (5000, 1)), (5000, 5))
    sample = sample_of(scores, np.arange(5000) % 2, max_score=[100] * 5)
    tracemalloc.start()
    table = analyse(sample, DEFAULTS).table
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**30 / 6 and table.logistic_nonuniform_p.notna().all()
