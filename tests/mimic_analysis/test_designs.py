"""Samples whose design leaves little to go on for some rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import difpipe
from difpipe.mh import analysis as mh
from difpipe.mh.settings import MHSettings
from difpipe.mimic_analysis.analysis import analyse
from difpipe.mimic_analysis.settings import FitSettings
from difpipe.simulate.generate import Scenario, generate

pytestmark = pytest.mark.filterwarnings("ignore::difpipe.DifWarning", "error::RuntimeWarning")


@pytest.fixture(params=["mh", "mimic"])
def table_of(request):
    if request.param == "mh":
        return lambda sample: mh.analyse(sample, MHSettings()).table
    return lambda sample: analyse(sample, FitSettings(), ["dftd"]).results[0].table


def clustered(jackknife=False):
    return generate(Scenario(people=2000, items=10, variables=2, clusters=20, jackknife=jackknife), 1)


@pytest.mark.parametrize("jackknife", [False, True])
def test_an_item_has_only_the_degrees_of_freedom_of_the_clusters_that_answered_it(table_of, jackknife):
    sample = clustered(jackknife)
    sample.groups.codes[:] = np.column_stack([np.arange(2000) % 2, np.arange(2000) // 2 % 2])
    codes, cluster = sample.responses.booklets[0].codes, sample.design.units
    codes[cluster >= 1, 0] = codes[cluster >= 3, 1] = -1
    rows = table_of(sample).query("variable == 'g1'").reset_index()
    assert rows.loc[0, ["status", "dif_class"]].tolist() == ["not_identified", ""]
    assert "too few clusters" in rows.loc[0, "note"]
    assert rows["df"][1:].tolist() == [2] + [sample.design.df] * 8


def test_two_clusters_never_give_a_smaller_se_than_a_simple_sample(table_of):
    sample = generate(Scenario(people=400, items=20, clusters=2, cluster_share=0), 1)
    assert (table_of(sample)["se"] >= 0.9 * table_of(replace(sample, design=None))["se"]).all()


def test_a_group_almost_wholly_in_one_cluster_has_no_class_and_the_others_keep_theirs(table_of):
    sample = clustered()
    sample.groups.codes[:, 1] = (sample.design.units == 0) | (np.arange(2000) % 400 == 0)
    table = table_of(sample)
    assert (table["status"] == np.where(table["variable"] == "g1", "ok", "not_identified")).all()
    assert (table.query("variable == 'g2'")["dif_class"] == "").all()


def test_unequal_weights_leave_a_small_group_its_effective_size(table_of):
    sample = generate(Scenario(items=10, focal_share=0.03, fixed_sizes=True, weight_sd=0.8), 1)
    weights = sample.design.weights[sample.groups.codes[:, 0] == 1]
    assert (table_of(sample)["df"] == round(weights.sum() ** 2 / (weights**2).sum()) - 1).all()


def test_people_of_weight_zero_change_nothing(table_of):
    sample = clustered()
    zeroed = replace(sample, design=replace(sample.design, weights=np.arange(2000) % 5 * 1.0))
    before = table_of(zeroed)
    zeroed.responses.booklets[0].codes[::5] = 0
    pd.testing.assert_frame_equal(table_of(zeroed), before)


def test_an_interaction_needs_the_minimum_in_all_four_groups():
    responses, groups = generate(Scenario(people=2000, items=10, variables=2), 1).frames()
    groups.loc[groups.query("g1 == 1 and g2 == 0").index[3:], "g2"] = 1
    table = difpipe.mimic(responses, groups, interactions=[("g1", "g2")])
    assert (table["status"] == np.where(table["variable"] == "g2", "ok", "too_few")).all()
    assert (table.query("variable == 'g1'")["n_focal"] == 3).all()
