"""The answers were made by answers/make.R, from the simulated answers/sample.csv."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from difpipe.core.design import Design
from difpipe.core.responses import NOT_REACHED
from difpipe.mh import counts, sheets
from difpipe.mh.analysis import analyse
from difpipe.mh.matching import match
from difpipe.mh.settings import MHSettings

FOLDER = Path(__file__).parent / "answers"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
DATA = pd.read_csv(FOLDER / "sample.csv")
ITEMS = list(ANSWERS["thin"])
SCHOOL = DATA.school.to_numpy() - 1


@pytest.fixture(params=["dense", "sparse", "in parts"])
def table_of(request, sample_of, monkeypatch):
    """Every way of counting has to give R's answers."""
    if request.param == "sparse":
        monkeypatch.setattr(sheets, "SPARSE_SHARE", 1.0)
    if request.param == "in parts":
        monkeypatch.setattr(counts, "MOST_COUNTS", 600)
        monkeypatch.setattr(sheets, "CHUNK_BYTES", 2000)

    def run(design=None, outside=None, translated=False, lacks=(), **choices):
        codes = DATA[ITEMS].copy()
        codes.loc[(DATA.booklet == 1) & DATA.b10.isna(), "b10"] = NOT_REACHED
        groups = DATA[["focal", "other"]]
        codes.loc[DATA.focal == 1, list(lacks)] = np.nan
        booklet = DATA.booklet + 2 * (translated & (DATA.focal == 1))
        sample = sample_of(codes, groups, booklet, design, [ITEMS.index("trial")], names=ITEMS)
        settings = MHSettings(**{"refine": "none", "controlled": False, "diagnostics": False} | choices)
        table = analyse(sample, settings, match(sample.responses, settings, outside)).table
        return table[table.variable == "v0"].set_index("item")

    return run


def assert_agrees(table, case, tolerance=1e-8):
    for item, figures in ANSWERS[case].items():
        found = table.loc[item, list(figures)].to_dict()
        assert found == pytest.approx(figures, rel=tolerance, abs=tolerance / 100), item


@pytest.mark.parametrize("matching", ["thin", "quartiles", "deciles", "two_adjacent", "four_adjacent"])
def test_each_matching_agrees_with_mantelhaen_test(table_of, matching):
    assert_agrees(table_of(matching=matching), matching)


def test_translated_booklets_give_the_answers_of_the_originals(table_of):
    assert_agrees(table_of(translated=True), "thin")


@pytest.mark.parametrize("translated", [False, True], ids=["in one file", "in booklets of their own"])
def test_a_group_whose_forms_lack_two_items_is_matched_on_the_rest(table_of, translated):
    assert_agrees(table_of(translated=translated, lacks=["b7", "b8"]), "shared")


def test_the_second_pass_drops_class_c_items_but_keeps_each_in_its_own_total(table_of):
    table = table_of(refine="auto")
    assert list(table.index[~table.in_total]) == ["b1", "trial"]
    assert_agrees(table, "refined")


def test_an_outside_score_replaces_the_total(table_of):
    assert_agrees(
        table_of(outside=DATA.outside.to_numpy(float), outside_score="outside", refine="auto"), "outside"
    )


def test_naeps_rule_counts_not_reached_as_wrong_in_the_total_only(table_of):
    assert_agrees(table_of(not_reached="wrong"), "naep")


def test_controlled_mh_stratifies_on_the_other_variables(table_of):
    table = table_of(controlled=True)
    controlled = table.filter(like="controlled_").rename(
        columns=lambda name: name.removeprefix("controlled_")
    )
    assert_agrees(
        controlled.assign(unmatched=controlled.lost * (table.n_reference + table.n_focal)), "controlled"
    )
    answered = DATA[DATA.focal.notna()]
    assert controlled.unknown["b2"] == pytest.approx(answered.other.isna().mean())


def test_breslow_day_and_logistic_regression_agree_with_desctools_and_glm(table_of):
    assert_agrees(table_of(diagnostics=True), "diagnostics", tolerance=1e-4)


def doubled(half):
    schools = np.arange(1, 61)
    return np.where((schools + 1) // 2 == np.arange(1, 31)[:, None], 2.0 * (schools % 2 == half), 1.0)


@pytest.mark.parametrize(
    ("case", "multipliers", "factor"),
    [
        ("jackknife_full", np.vstack([doubled(1), doubled(0)]), 0.5),
        ("jackknife_half", doubled(1), 1.0),
        ("fay", np.array(ANSWERS["fay_multipliers"]), 1 / 8),
    ],
)
def test_replicate_standard_errors_agree_with_survey(table_of, case, multipliers, factor):
    assert_agrees(table_of(Design(DATA.weight.to_numpy(), SCHOOL, multipliers, factor, df=30)), case)


def test_replicate_weights_may_differ_for_every_person(table_of):
    multipliers = np.array(ANSWERS["fay_multipliers"])[:, SCHOOL]
    assert_agrees(table_of(Design(DATA.weight.to_numpy(), None, multipliers, 1 / 8, df=30)), "fay")


def test_clustered_standard_errors_agree_with_survey(table_of):
    assert_agrees(table_of(Design(DATA.weight.to_numpy(), SCHOOL, df=59)), "cluster", tolerance=1e-6)


def test_weights_alone_treat_each_person_as_a_cluster(table_of):
    # The survey package also multiplies the variance by n / (n - 1).
    assert_agrees(table_of(Design(DATA.weight.to_numpy())), "weights", tolerance=1e-3)
