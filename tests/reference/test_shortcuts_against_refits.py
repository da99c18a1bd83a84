"""One fit stands in for a refit per anchor, and for a refit per replicate."""

from dataclasses import replace

import numpy as np
import pytest

from difpipe.core.design import Design
from difpipe.inputs.frames import sample_from_frames
from difpipe.mimic_analysis import analysis
from difpipe.mimic_analysis.settings import AnchorSettings, FitSettings


@pytest.mark.parametrize("ranking", ["mean_p", "mean_absolute"])
@pytest.mark.parametrize(
    ("program", "model", "name"),
    [("lavaan", "linear", "binary"), ("lavaan", "linear", "booklets"), ("mirt", "2pl", "polytomous")],
)
def test_the_ranking_is_that_of_one_refit_per_anchor(data, answer, program, model, name, ranking):
    scores, people = data(name)
    stored = answer(f"{program}_ranking", name)
    fits = analysis.fit_sample(
        sample_from_frames(scores, people[stored["variable"].unique()]), FitSettings(model)
    )
    both = stored.merge(analysis.rank_items(fits, ranking), how="left")
    np.testing.assert_allclose(both["criterion"], both[ranking], rtol=0, atol=0.002)
    ranks = both.groupby("variable")[ranking].rank(ascending=ranking == "mean_absolute")
    assert both["rank"].le(4).tolist() == ranks.le(4).tolist()


@pytest.mark.parametrize(
    ("program", "model", "name"), [("lavaan", "linear", "binary"), ("mirt", "2pl", "polytomous")]
)
def test_jackknife_errors_are_those_of_one_refit_per_replicate(
    data, answer, assert_agrees, program, model, name
):
    scores, people = data(name)
    stored = answer(program, f"{name} jackknife")
    doubled_or_dropped = np.kron(np.eye(20), [[1, -1], [-1, 1]])
    design = Design(
        people["weight"].to_numpy(), people["school"].to_numpy() - 1, 1 + doubled_or_dropped, 0.5, 20
    )
    sample = replace(sample_from_frames(scores, people[stored["variable"].unique()]), design=design)
    anchors = AnchorSettings(["i01", "i02", "i03", "i04"])
    ours = analysis.analyse(sample, FitSettings(model), ["constant"], anchors).results[0].table
    assert_agrees(ours, stored)
