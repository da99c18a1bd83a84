"""Seeded slices of each study. validation/studies.py runs them in full."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from difpipe import InputError
from difpipe.config.load import read_yaml
from difpipe.simulate.studies.config import parse_study
from difpipe.simulate.studies.papers import agreement, with_published
from difpipe.simulate.studies.report import study_page
from difpipe.simulate.studies.tally import summarise
from tests.simulate.one_process import run_study

STUDIES = Path(__file__).parents[2] / "config" / "studies"


def study(name, **changes):
    return parse_study(read_yaml(STUDIES / f"{name}.yaml") | changes, Path("study.yaml"))


def values(summary, measure, subset):
    rows = summary[(summary["measure"] == measure) & (summary["subset"] == subset)]
    return rows.set_index("method")["value"]


@pytest.fixture(scope="module")
def chen():
    grid = {"dif_size": [0.6], "variables": [5], "correlation": [0, 0.6]}
    sliced = study("chen", replications=20, grid=grid)
    return sliced, run_study(sliced)


def test_a_slice_of_chen_agrees_with_the_paper_as_far_as_chance_allows(chen):
    table = agreement(chen[1], ["measure"])
    assert table["cells"].sum() == 2 * (4 * 5 + 5 * 4 + 4)
    assert (table["mean_absolute"] < 2 * table["by_chance"]).all()


def test_one_variable_at_a_time_gives_false_positives_when_variables_correlate(chen):
    rates = values(chen[1].query("correlation == 0.6"), "type1", "0% DIF")
    assert rates["SG.PA"] > 0.2
    assert rates["MG.DFTD"] < 0.07


def test_the_chen_report_sets_the_published_figure_beside_ours(chen):
    page = study_page(*chen)
    row = chen[1].query("correlation == 0.6 and method == 'SG.PA' and subset == '0% DIF'").iloc[0]
    assert f'{row.value:.3f}<span class="error"> ± {row.mc_error:.3f}</span>' in page
    assert "[0.366]" in page
    assert page.count("<div data-chart") == 5 + 4


def test_a_slice_of_zilberberg_agrees_with_the_paper_as_far_as_chance_allows():
    sliced = study("zilberberg", replications=50, grid={"people": [500, 2000], "focal_share": [0.05, 0.25]})
    summary = run_study(sliced)
    table = agreement(summary, ["measure"]).set_index("measure")
    assert (table["cells"] == 80).all()
    assert (table["mean_absolute"] < 2 * table["by_chance"]).all()
    page = study_page(sliced, summary)
    assert "[56.7]" in page
    assert page.count("<div data-chart") == 2 + 2 * 4


def test_a_slice_of_the_left_out_conditions_flags_dif_and_spares_fair_items():
    conditions = read_yaml(STUDIES / "conditions.yaml")["conditions"]
    names = ["ability difference 1 SD", "strong non-uniform DIF", "an unmeasured variable"]
    sliced = study("conditions", replications=3, conditions={name: conditions[name] for name in names})
    summary = run_study(sliced)
    first, second, third = (summary[summary["condition"] == name] for name in names)
    assert (values(first, "flagged", "fair") < 0.05).all()
    assert (values(first, "flagged", "uniform").drop("slopes") > 0.7).all()
    assert values(second, "significant", "nonuniform")["slopes"] > 0.9
    assert values(second, "flagged", "nonuniform")["slopes"] > values(second, "flagged", "fair")["slopes"]
    assert values(third, "flagged", "unmeasured")["verdict"] > 0.3
    assert "Items flagged for the wrong variable" in study_page(sliced, summary)


def test_methods_with_given_anchors_get_fair_ones():
    scenario = {"people": 3000, "items": 12, "variables": 2, "dif_share": 0.5, "dif_size": 1}
    methods = {"mh": {}, "mimic": ["constant", "single_constant"], "verdict": False}
    summary = run_study(study("conditions", replications=2, scenario=scenario, conditions={}, **methods))
    assert (values(summary, "delta_error", "fair").abs() < 0.3).all()


def test_a_users_labels_stay_text_in_the_report():
    conditions = {"<script>alert(1)</script>": {"people": 300, "items": 10}}
    sliced = study("conditions", replications=1, conditions=conditions, grid={"impact": [0, [-1]]}, mimic=[])
    assert "<script>alert" not in study_page(sliced, run_study(sliced))


@pytest.mark.parametrize(("name", "cells", "replications"), [("chen", 28, 5600), ("zilberberg", 24, 2400)])
def test_the_bundled_studies_have_the_papers_whole_designs(name, cells, replications):
    bundled = study(name)
    assert sum(cell.replications for cell in bundled.cells()) == replications
    keys = {"chen": [("TM", "10% DIF", "power")], "zilberberg": [("quartiles", "A", "delta")]}[name]
    rows = pd.DataFrame(keys * cells, columns=["method", "subset", "measure"])
    rows = rows.assign(cell=range(cells), value=0.0, mc_error=0.0, tests=1, replications=1)
    assert with_published(bundled, rows)["published"].notna().all()


def test_no_published_figure_stands_beside_another_design():
    scenario = {"people": 400, "items": 30, "dif_share": [0, 0.1, 0.2, 0.3, 0.4], "variables": 5}
    changed = study("chen", replications=2, scenario=scenario, grid={}, methods=["TM"])
    summary = run_study(changed)
    assert summary["published"].isna().all()
    assert "no published figure is shown" in study_page(changed, summary)


def test_a_cells_figures_do_not_depend_on_the_other_cells():
    alone = run_study(study("zilberberg", replications=2, grid={"people": [300]}))
    second = run_study(study("zilberberg", replications=2, grid={"people": [200, 300]}))
    assert alone["value"].tolist() == second.query("people == 300")["value"].tolist()


def test_monte_carlo_error_is_the_cluster_robust_error_over_replications():
    rng = np.random.default_rng(1)
    replication = rng.integers(12, size=200)
    hit = (rng.random(200) < replication / 12).astype(float)
    counts = pd.Series(hit).groupby(replication).agg(total="sum", n="size")
    ours = summarise(counts.assign(method="m", subset="s", measure="x"), []).iloc[0]
    theirs = sm.OLS(hit, np.ones(200)).fit(cov_type="cluster", cov_kwds={"groups": replication})
    assert (ours.value, ours.mc_error) == pytest.approx((theirs.params[0], theirs.bse[0]))


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("chen", {"study": "chan"}, "chen, zilberberg and conditions"),
        ("chen", {"grid": {"corelation": [0]}}, "did you mean 'correlation'"),
        ("chen", {"grid": {"correlation": [0.2, 0.2]}}, "each once"),
        ("chen", {"grid": {"focal_share": [15]}}, "`focal_share` is 15"),
        ("chen", {"grid": {"people": ["many"]}}, "`people`"),
        ("chen", {"grid": {"impact": ["nan"]}}, "`impact`"),
        ("chen", {"grid": {"people": [10**10]}}, "responses"),
        ("chen", {"anchors": 18}, "no DIF-free item"),
        ("chen", {"replications": 10**9}, "jobs"),
        ("chen", {"fit": {"modle": "2pl"}}, "modle"),
        ("zilberberg", {"scenario": {"items": 20}}, "names item 52"),
        ("zilberberg", {"scenario": {"items": 62, "gaps": 0.1}}, "study: conditions"),
        ("conditions", {"grid": {"impact": [0]}}, "in the grid and in"),
        ("conditions", {"mh": {}, "mimic": []}, "no method"),
        ("conditions", {"conditions": {"x": {"peple": 1}}}, "in 'x', unknown key 'peple'"),
    ],
)
def test_a_bad_config_is_refused_with_its_cause(name, changes, message):
    with pytest.raises(InputError, match=message):
        study(name, **changes)
