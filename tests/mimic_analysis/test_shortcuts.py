"""What is done for speed leaves the answers as they are."""

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

import difpipe
from difpipe.mimic_analysis import estimation
from difpipe.models import layout, threads
from difpipe.models.quadrature import engine
from difpipe.simulate.generate import Scenario, generate


@pytest.mark.parametrize("model", ["2pl", "rasch", "linear"])
@pytest.mark.parametrize("shape", [{}, {"polytomous": 0.3, "gaps": 0.05}, {"weight_sd": 0.4, "unknown": 0.1}])
def test_the_saturated_information_gives_the_anchored_fits_figures(model, shape, monkeypatch):
    sample = generate(Scenario(12_000, 20, 2, impact=-0.6, slope_sd=0.2, dif_share=0.1, **shape), 1)
    monkeypatch.setattr(estimation, "NEAR_MOST_UNDER_DESIGN", estimation.NEAR_MOST)
    weights = None if sample.design is None else pd.Series(sample.design.weights)
    with monkeypatch.context() as patch:
        patch.delattr(estimation, "Maximiser")  # So the shortcut must serve.
        quick = difpipe.mimic_details(*sample.frames(), model=model, weights=weights)
    monkeypatch.setattr(estimation, "NEAR_RMS", 0)
    full = difpipe.mimic_details(*sample.frames(), model=model, weights=weights)
    np.testing.assert_allclose(quick.table["estimate"], full.table["estimate"], atol=2e-4)
    np.testing.assert_allclose(quick.table["se"], full.table["se"], rtol=0.003)
    pd.testing.assert_frame_equal(quick.impact, full.impact, rtol=0.003, atol=1e-4)


@pytest.mark.parametrize("weight_sd", [0, 0.5])
def test_a_small_focal_groups_ses_are_those_of_the_full_fit(weight_sd, monkeypatch):
    sample = generate(Scenario(5000, 100, 2, focal_share=(0.5, 0.02), weight_sd=weight_sd), 0)
    weights = None if sample.design is None else pd.Series(sample.design.weights)
    usual = difpipe.mimic(*sample.frames(), weights=weights)
    monkeypatch.setattr(estimation, "NEAR_RMS", 0)
    np.testing.assert_allclose(usual["se"], difpipe.mimic(*sample.frames(), weights=weights)["se"], rtol=0.01)


@pytest.mark.filterwarnings("ignore::difpipe.DifWarning")
def test_items_that_nearly_repeat_each_other_get_the_figures_of_a_finer_grid(monkeypatch):
    responses, groups = generate(Scenario(250_000, 12, 2), 1).frames()
    responses.iloc[:, 1] = responses.iloc[:, 0]
    responses.iloc[:6, 1] = 1 - responses.iloc[:6, 1]
    options = {"method": "constant", "anchors": list(responses.columns[-3:])}
    usual = difpipe.mimic(responses, groups, **options)
    monkeypatch.setattr(engine, "SPACING_IN_LOGITS", 0.5)
    fine = difpipe.mimic(responses, groups, **options)
    np.testing.assert_allclose(usual["estimate"], fine["estimate"], atol=0.01)


def test_threads_change_no_digit(monkeypatch):
    monkeypatch.setattr(threads, "FEWEST_RESPONSES_TO_SHARE", 1000)
    monkeypatch.setattr(layout, "CHUNK_CELLS", 2**14)
    data = generate(Scenario(4000, 12, 8, polytomous=0.2, unknown=0.01), 1).frames()
    tables = []
    for count in (1, 2):
        with threadpool_limits(count):
            tables.append(difpipe.mimic(*data))
    assert (tables[0]["status"] == "ok").all()
    pd.testing.assert_frame_equal(*tables, check_exact=True)


@pytest.mark.filterwarnings("ignore::difpipe.DifWarning")
def test_single_precision_keeps_the_other_variables_when_some_add_up_to_another():
    responses, groups = generate(Scenario(20_000, 25, 14), 1).frames()
    groups["g2"] *= 1 - groups["g1"]
    alone = difpipe.mimic(responses, groups)
    table = difpipe.mimic(responses, groups.assign(either=groups["g1"] + groups["g2"]))
    tangled = ["g1", "g2", "either"]
    before, after = (each[~each["variable"].isin(tangled)] for each in (alone, table))
    assert (after["status"] == "ok").all()
    np.testing.assert_allclose(after["se"], before["se"], rtol=0.02)
