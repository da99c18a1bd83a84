import numpy as np
import pytest

from difpipe.models import layout, likelihood
from difpipe.models.algebra import profile_out
from difpipe.models.estimation.calibration import calibrate
from difpipe.models.estimation.distance import Distance
from difpipe.models.estimation.fitting import fit_likelihood, fit_model
from difpipe.models.estimation.search import from_afar
from difpipe.models.likelihood import Likelihood
from difpipe.models.quadrature import engine
from difpipe.models.settings import FitSettings
from difpipe.simulate.generate import Scenario, generate

SHAPES = {
    "complete": {},
    "polytomous_with_gaps": {"polytomous": 0.4, "gaps": 0.1},
    "adaptive": {"adaptive": 4, "polytomous": 0.3},
    "unknown_groups": {"unknown": 0.15},
    "weighted_booklets": {"booklets": 3, "weight_sd": 0.4, "clusters": 30},
}


def fitted(model, shape):
    scenario = Scenario(
        1200, 9, 2, impact=(-0.5, 0.3), spread_ratio=(1.2, 1), correlation=0.3, **SHAPES[shape]
    )
    name, _, ability = model.partition(" ")
    problem = Likelihood(generate(scenario, 1), FitSettings(name, ability=ability or "normal"))
    return problem, fit_likelihood(problem).values, np.flatnonzero(~problem.fixed)


@pytest.fixture
def smooth(monkeypatch):
    """Differences of 1e-5 need double precision."""
    monkeypatch.setattr(layout, "SMALL_CHUNK_CELLS", np.inf)


def central(function, values, free):
    return np.array(
        [(function(values + h) - function(values - h)) / 2e-5 for h in 1e-5 * np.eye(len(values))[free]]
    )


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("model", ["2pl", "rasch", "linear", "3pl flexible"])
def test_the_gradient_is_the_derivative_of_the_likelihood(model, shape, smooth):
    problem, values, free = fitted(model, shape)
    values[free] += 0.03
    numeric = central(lambda at: problem.evaluate(at)[0], values, free)
    np.testing.assert_allclose(problem.evaluate(values)[1][free], numeric, atol=1e-4)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("model", "tolerance"),
    [("2pl", 0.005), ("3pl", 0.01), ("2pl flexible", 0.01), ("rasch", 0.005), ("linear", 0.03)],
)
def test_the_information_gives_the_ses_of_a_numeric_hessian(model, tolerance, shape, smooth):
    if (model, shape) == ("linear", "adaptive"):
        pytest.skip("The linear model's expected information is not its Hessian when answers choose items.")
    problem, values, free = fitted(model, shape)
    numeric = -central(lambda at: problem.evaluate(at)[1][free], values, free)
    ours = problem.information(values)[np.ix_(free, free)]
    ratios = np.sqrt(np.linalg.inv(ours).diagonal() / np.linalg.inv(numeric).diagonal())
    np.testing.assert_allclose(ratios, 1, atol=tolerance)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("model", ["2pl", "linear"])
def test_peoples_scores_sum_to_zero_at_the_maximum(model, shape, monkeypatch):
    monkeypatch.setattr(likelihood, "FEWEST_ROWS_AT_ONCE", 300)
    monkeypatch.setattr(likelihood, "SCORE_CELLS_AT_ONCE", 1)
    problem, values, free = fitted(model, shape)
    total = sum(scores.sum(axis=0) for _, scores in problem.weighted_scores(values))
    assert np.abs(total[free]).max() < 0.1


@pytest.mark.parametrize(
    "shape", [{"items": 6}, {"items": 120, "slope": 2.0}, {"slope": 3.0, "polytomous": 0.5}]
)
def test_a_finer_and_wider_grid_changes_nothing(shape, monkeypatch):
    sample = generate(Scenario(people=1500, impact=-1.0, spread_ratio=1.3, **shape), 2)
    usual = fit_model(sample, FitSettings("2pl")).saturated
    for name, value in {"SPACING_IN_POSTERIOR_SDS": 0.5, "WIDEST_SPACING": 0.2, "RANGE_IN_SDS": 7}.items():
        monkeypatch.setattr(engine, name, value)
    monkeypatch.setattr(engine, "MOST_NODES", 801)
    fine = fit_model(sample, FitSettings("2pl")).saturated
    np.testing.assert_allclose(usual.shift, fine.shift, atol=1e-3)
    np.testing.assert_allclose(usual.covariance.diagonal(), fine.covariance.diagonal(), rtol=0.01)


@pytest.mark.parametrize(
    "shape",
    [
        {"items": 5},
        {"items": 120, "slope": 2.0},
        {"items": 12, "slope": 3.0, "polytomous": 0.5},
        {"items": 20, "unknown": 0.1, "weight_sd": 0.5},
    ],
)
@pytest.mark.parametrize("model", ["2pl", "rasch"])
def test_each_rows_own_nodes_give_the_fit_of_a_fine_grid(model, shape, monkeypatch):
    sample = generate(Scenario(people=1500, variables=2, impact=-1.0, spread_ratio=1.3, **shape), 2)
    monkeypatch.setattr(layout, "FEWEST_ROWS_ON_GRID", 10**9)
    monkeypatch.setattr(layout, "SMALL_CHUNK_CELLS", 0)
    own = fit_model(sample, FitSettings(model)).saturated
    monkeypatch.setattr(layout, "FEWEST_ROWS_ON_GRID", 1)
    for name, value in {"SPACING_IN_POSTERIOR_SDS": 0.5, "RANGE_IN_SDS": 7, "MOST_NODES": 801}.items():
        monkeypatch.setattr(engine, name, value)
    fine = fit_model(sample, FitSettings(model)).saturated
    np.testing.assert_allclose(own.rough_dif, fine.rough_dif, atol=1e-3)
    np.testing.assert_allclose(own.distance.impact, fine.distance.impact, atol=1e-3, rtol=1e-3)
    np.testing.assert_allclose(own.covariance.diagonal(), fine.covariance.diagonal(), rtol=0.01)


def test_many_score_categories_do_not_overflow_single_precision(monkeypatch):
    sample = generate(Scenario(people=1500, items=6, polytomous=1, max_score=15, slope=1.5, gaps=0.1), 2)
    shifts = []
    for cells in (0, np.inf):
        monkeypatch.setattr(layout, "SMALL_CHUNK_CELLS", cells)
        shifts.append(fit_model(sample, FitSettings("2pl")).saturated.shift)
    np.testing.assert_allclose(*shifts, atol=1e-3)


def test_single_precision_gives_the_fit_of_double_precision(monkeypatch):
    sample = generate(Scenario(people=100_000, items=30, variables=3, polytomous=0.2, impact=-0.8), 2)
    single = fit_model(sample, FitSettings("2pl")).saturated
    monkeypatch.setattr(layout, "SMALL_CHUNK_CELLS", np.inf)
    double = fit_model(sample, FitSettings("2pl")).saturated
    np.testing.assert_allclose(single.shift, double.shift, atol=1e-5)
    np.testing.assert_allclose(single.covariance.diagonal(), double.covariance.diagonal(), rtol=1e-3)


def test_calibration_recovers_the_slopes():
    sample = generate(Scenario(people=200_000, items=12, slope_sd=0.3, polytomous=0.25, gaps=0.1), 3)
    calibration = calibrate(sample.responses)
    np.testing.assert_allclose(calibration.slope, sample.truth.bank.slope, atol=0.05)
    assert (np.isfinite(calibration.steps).sum(axis=1) == sample.responses.items.max_score).all()


def test_a_search_that_stops_short_goes_on_to_the_same_maximum():
    sample = generate(Scenario(2000, 20, variables=2, polytomous=0.2), 1)
    direct = from_afar(Likelihood(sample, FitSettings("2pl"))).reach()
    maximiser = from_afar(Likelihood(sample, FitSettings("2pl")))
    short, resumed = maximiser.reach("rough"), maximiser.reach()
    assert short.log_likelihood < resumed.log_likelihood
    np.testing.assert_allclose(resumed.values, direct.values, atol=1e-6)


def test_profiled_parameters_that_are_put_back_give_the_whole_informations_distance():
    rng = np.random.default_rng(0)
    others, slope, impact, anchors = 7, rng.uniform(1, 2, 4), rng.normal(size=2), np.ones((4, 2), dtype=bool)
    information = np.cov(rng.normal(size=(others + 4 + 8, 100)))
    rows, left = profile_out(information, others)
    whole, restored = (Distance(each, slope, impact, anchors) for each in (information, left))
    restored.restore(rows)
    for name in ("first_shift", "root", "coupling", "precision"):
        np.testing.assert_allclose(getattr(restored, name), getattr(whole, name), atol=1e-10)
