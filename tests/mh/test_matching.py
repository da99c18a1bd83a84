from dataclasses import replace

import numpy as np
import pytest

from difpipe.mh import matching as matching_module
from difpipe.mh.analysis import analyse, screen
from difpipe.mh.equating import equated_totals
from difpipe.mh.matching import match
from difpipe.mh.settings import MHSettings
from difpipe.simulate.generate import generate
from difpipe.simulate.scenario import Planted, Scenario

DEFAULTS = MHSettings()
PLANTED = Scenario(6000, 40, impact=-1, slope_sd=0.3, planted=(Planted(0, size=1.2),))


def test_with_complete_answers_and_equal_slopes_the_equated_total_is_the_raw_total(rasch):
    codes = rasch()[0].astype(np.int8)
    parts = [(np.arange(2000), np.arange(20), codes, codes >= 0)]
    equated = equated_totals(parts, 2000, np.full(20, 1.3), np.linspace(-1, 1, 20)[:, None], np.zeros(20))
    np.testing.assert_array_equal(equated, codes.sum(axis=1))


def test_the_same_raw_total_on_harder_items_is_a_higher_equated_total():
    codes = np.array([[1, 1, 0, 0, -1, -1, -1, -1], [-1, -1, -1, -1, 1, 1, 0, 0]], dtype=np.int8)
    steps = np.repeat([2.0, -2.0], 4)[:, None]
    easy, hard = equated_totals(
        [(np.arange(2), np.arange(8), codes, codes >= 0)], 2, np.ones(8), steps, np.zeros(8)
    )
    assert hard > easy


@pytest.mark.parametrize("change", [{"gaps": 0.05, "polytomous": 0.1}, {"items": 80, "adaptive": 20}])
def test_gaps_and_adaptive_tests_are_equated_by_default(change):
    sample = generate(replace(PLANTED, **change), 1)
    result = analyse(sample, DEFAULTS)
    assert list(result.notes.code) == ["equated_total"]
    assert result.rules.value[0] == "equated"
    planted, others = result.table.iloc[0], result.table[1:]
    assert planted.dif_class == "C" and not planted.in_total
    assert (others.p.dropna() < 0.05).mean() < 0.13


@pytest.mark.parametrize("change", [{}, {"booklets": 10}, {"out_of_time": (0.02, 0.05)}])
def test_fixed_forms_are_matched_on_the_raw_total(change):
    assert match(generate(replace(PLANTED, **change), 1).responses, DEFAULTS).method == "total"


def test_a_large_test_is_calibrated_on_part_of_its_people_whatever_their_order(sample_of, monkeypatch):
    sample = generate(replace(PLANTED, items=20, gaps=0.1), 1)
    whole = match(sample.responses, DEFAULTS)
    monkeypatch.setattr(matching_module, "CALIBRATED", 1500)
    codes, groups = sample.codes(), sample.groups.codes
    one, other = (match(sample_of(codes[::way], groups[::way]).responses, DEFAULTS) for way in (1, -1))
    np.testing.assert_array_equal(one.slope, other.slope)
    assert (one.slope != whole.slope).all() and np.corrcoef(one.score, whole.score)[0, 1] > 0.995


def test_refusing_to_equate_scattered_gaps_is_warned_of():
    notes = match(generate(replace(PLANTED, gaps=0.05), 1).responses, MHSettings(equate="never")).notes
    assert [(note.code, note.warning) for note in notes] == [("rare_forms", True)]


def test_booklets_too_small_to_match_within_are_pooled(sample_of):
    sample = generate(replace(PLANTED, people=1000, items=20, gaps=0.2), 1)
    scattered = sample_of(sample.codes(), sample.groups.codes, booklet=np.arange(1000) // 2)
    (pooled,), (whole,) = screen(scattered, DEFAULTS), screen(sample, DEFAULTS)
    np.testing.assert_allclose(pooled.delta, whole.delta, atol=0.05)


def test_a_field_test_item_changes_no_other_items_result(sample_of, rasch):
    scores, focal = rasch(dif={19: 2.0})
    scores[::3, 19] = np.nan
    (with_it,) = screen(sample_of(scores, focal, field_test=[19]), DEFAULTS)
    (without,) = screen(sample_of(scores[:, :19], focal), DEFAULTS)
    np.testing.assert_array_equal(with_it.delta[:19], without.delta)
    assert with_it.dif_class[19] == "C"


@pytest.mark.parametrize(
    ("matching", "impact", "warned"),
    [("quartiles", -1, True), ("quartiles", 0, False), ("two_adjacent", -1, False)],
)
def test_thick_matching_is_warned_of_where_it_creates_false_flags(sample_of, rasch, matching, impact, warned):
    notes = analyse(sample_of(*rasch(4000, 40, {0: 0.8}, impact)), MHSettings(matching)).notes
    assert list(notes.code) == ["coarse_matching"] * warned


@pytest.mark.parametrize(("impact", "noise", "warned"), [(-1, 1, True), (-1, 100, True), (0, 1, False)])
def test_a_noisy_outside_score_is_warned_of_where_groups_differ(sample_of, rasch, impact, noise, warned):
    scores, focal = rasch(4000, 30, impact=impact)
    outside = scores[:, 20:].sum(axis=1) + np.random.default_rng(1).normal(0, noise, 4000)
    outside[:50] = np.nan
    sample, settings = sample_of(scores[:, :20], focal), MHSettings(outside_score="reading")
    result = analyse(sample, settings, match(sample.responses, settings, outside))
    assert list(result.notes.code) == ["outside_bands", "outside_missing"] + ["coarse_matching"] * warned
    assert set(result.table.n_focal) == {1950} and set(result.table.status) == {"ok"}
