"""Forms that coincide with a group: translated, paper, Braille and accommodated ones."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from difpipe.cli.main import app
from difpipe.core.responses import NOT_REACHED
from difpipe.mh.analysis import analyse, obstacles
from difpipe.mh.matching import match
from difpipe.mh.settings import MHSettings

DEFAULTS = MHSettings()
FIGURES = ["matched_reference", "matched_focal", "delta", "se", "smd", "dif_class", "logistic_uniform_chi2"]


@pytest.fixture
def languages(rasch):
    """1,500 people in each, of whom the focal group come first."""
    return rasch(3000, 20, {0: 0.8}, impact=-0.5)


@pytest.mark.parametrize("strays", [0, 8])
def test_a_file_for_each_language_gives_what_one_file_does(sample_of, languages, strays):
    scores, focal = languages
    apart = analyse(sample_of(scores, focal, focal * (np.arange(3000) >= strays)), DEFAULTS)
    pd.testing.assert_frame_equal(apart.table, analyse(sample_of(scores, focal), DEFAULTS).table)
    assert apart.notes.empty and apart.table.matched_focal.min() > 1480


def test_forms_that_differ_in_field_test_items_alone_are_matched_together(sample_of, rasch):
    scores, focal = rasch(3000, 40, share=0.05)
    form = np.arange(3000) % 10
    scores[:, 20:][np.arange(20) // 2 != form[:, None]] = np.nan
    apart, whole = (
        analyse(sample_of(scores, focal, booklet, field_test=range(20, 40)), MHSettings(min_group=10)).table
        for booklet in (form, None)
    )
    pd.testing.assert_frame_equal(apart, whole)
    assert set(apart.matched_focal[:20]) == {150}


@pytest.mark.parametrize("strays", [0, 8])
@pytest.mark.parametrize("own_booklet", [False, True])
def test_partly_different_forms_are_matched_on_what_they_share(sample_of, languages, strays, own_booklet):
    scores, focal = languages
    expected = analyse(sample_of(scores[:, :16], focal), DEFAULTS).table
    braille = (focal == 1) & (np.arange(3000) >= strays)
    scores[braille, 16:18] = scores[~braille, 18:] = np.nan
    result = analyse(sample_of(scores, focal, braille * own_booklet), DEFAULTS)
    pd.testing.assert_frame_equal(result.table[FIGURES][:16], expected[FIGURES])
    assert set(result.table.status[16:]) == {"too_few"} and not result.table.in_total[16:].any()
    assert list(result.notes.code) == ["shared_items"]


def test_the_part_of_a_group_on_an_accommodated_form_is_matched_too(sample_of, languages):
    scores, focal = languages
    scores[:100, 18:] = np.nan
    other = np.arange(3000) % 2
    table = analyse(sample_of(scores, np.column_stack([focal, other])), DEFAULTS).table
    assert (table.n_focal - table.matched_focal)[table.variable == "v0"].max() < 20
    assert set(table.status) == {"ok"} and table.in_total[table.variable == "v1"].all()


def test_one_form_is_matched_with_each_rotated_booklet_on_the_block_that_they_share(sample_of, rasch):
    scores, focal = rasch(4000, 40, {0: 1.0, 20: 1.0}, impact=-0.5, share=0.25)
    booklet, block = np.where(focal == 1, 2, np.arange(4000) % 2), np.arange(40) // 10
    carried = np.array([np.isin(block, blocks) for blocks in ([0, 1], [2, 3], [0, 2])])
    table = analyse(sample_of(np.where(carried[booklet], scores, np.nan), focal, booklet), DEFAULTS).table
    for own in (0, 1):
        people = booklet != 1 - own
        alone = analyse(sample_of(scores[people][:, block == 2 * own], focal[people]), DEFAULTS).table
        pd.testing.assert_frame_equal(table[FIGURES][block == 2 * own].reset_index(drop=True), alone[FIGURES])


def test_a_group_that_always_stops_early_is_matched_on_what_it_reached(sample_of, languages):
    scores, focal = languages
    expected = analyse(sample_of(scores[:, :15], focal), DEFAULTS).table
    scores[focal == 1, 15:] = NOT_REACHED
    table = analyse(sample_of(scores, focal), DEFAULTS).table
    pd.testing.assert_frame_equal(table[FIGURES][:15], expected[FIGURES])


def test_a_small_group_with_scattered_gaps_is_matched_on_an_equated_total(sample_of, rasch):
    scores, focal = rasch(3000, 30, {0: 1.5}, share=0.1)
    scores[:300][np.random.default_rng(1).random((300, 30)) < 0.1] = np.nan
    result = analyse(sample_of(scores, focal), DEFAULTS)
    assert (result.table.matched_focal > 0.9 * result.table.n_focal).all()
    assert result.table.dif_class[0] == "C" and list(result.notes.code) == ["equated_total"]


@pytest.mark.parametrize("matched_on", ["equated", "outside"])
def test_other_scores_also_reach_across_forms(sample_of, languages, matched_on):
    scores, focal = languages
    outside = scores.sum(axis=1) if matched_on == "outside" else None
    settings = MHSettings(equate="always") if outside is None else MHSettings(outside_score="total")
    scores[focal == 1, 18:] = np.nan
    sample = sample_of(scores, focal, focal)
    table = analyse(sample, settings, match(sample.responses, settings, outside)).table
    assert table.matched_focal[:18].min() > 1450 and list(table.dif_class[:18]) == ["C"] + ["A"] * 17


@pytest.mark.parametrize(
    ("n_shared", "cause"), [(0, "the groups took different items"), (2, "the groups share too few items")]
)
def test_groups_that_cannot_be_matched_are_named_with_the_cause(sample_of, languages, n_shared, cause):
    scores, focal = languages
    scores[focal == 1, 10:] = scores[focal == 0, n_shared:10] = np.nan
    sample = sample_of(scores, focal, focal)
    result, (note,) = analyse(sample, DEFAULTS), obstacles(sample, DEFAULTS)
    assert set(result.table.dif_class) == {""} and list(result.notes.message) == [note.message]
    assert note.warning and "v0 (F against R)" in note.message and cause in note.message


def test_the_minimum_counts_the_people_who_were_matched(sample_of, rasch):
    scores, focal = rasch(1000, 20, share=0.05)
    outside = np.where(focal == 1, 100.0, np.arange(1000) % 3)
    outside[0] = 1
    sample, settings = sample_of(scores, focal), MHSettings(outside_score="level")
    result = analyse(sample, settings, match(sample.responses, settings, outside))
    table = result.table
    assert set(zip(table.n_focal, table.matched_focal, table.status, strict=True)) == {(50, 1, "too_few")}
    assert table[["delta", "score_difference", "smd", "chi2", "logistic_uniform_chi2"]].isna().all(axis=None)
    assert table.note[0].startswith("Fewer than 20 people in the group F could be matched")
    assert list(result.notes.code) == ["mh_not_run"]


def test_check_says_why_mh_cannot_run_and_not_that_all_is_well(languages, tmp_path):
    scores, focal = languages
    for side, name in enumerate(["en", "es"]):
        own = (
            pd.DataFrame(scores[focal == side].astype(int)).add_prefix("q").iloc[:, 8 * side : 10 + 10 * side]
        )
        own.assign(language=name).to_csv(tmp_path / f"{name}.csv", index=False)
    config = {
        "responses": {"files": ["en.csv", "es.csv"], "items": ["q*"]},
        "groups": {"language": {"reference": ["en"], "focal": ["es"]}},
    }
    (tmp_path / "config.yaml").write_text(json.dumps(config))
    output = CliRunner().invoke(app, ["check", str(tmp_path / "config.yaml")], catch_exceptions=False).output
    assert "could not be run for language (es against en): the groups share too few items" in output
    assert "No faults found" not in output
