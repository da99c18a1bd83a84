"""The plain engine serves any item model, and the fast one agrees with it."""

import numpy as np
import pytest
from scipy.special import log_ndtr

from difpipe.models import registry
from difpipe.models.estimation.fitting import fit_likelihood, fit_model
from difpipe.models.information import louis, thinning
from difpipe.models.items.model import ItemCurves
from difpipe.models.items.partial_credit import PartialCredit
from difpipe.models.likelihood import Likelihood
from difpipe.models.quadrature import plain
from difpipe.models.settings import FitSettings
from difpipe.simulate.generate import Scenario, generate


@pytest.mark.parametrize(
    "shape", [{}, {"polytomous": 0.4, "gaps": 0.1}, {"booklets": 3, "unknown": 0.1, "weight_sd": 0.4}]
)
@pytest.mark.parametrize("model", ["2pl", "rasch"])
def test_the_fast_engine_gives_the_plain_engines_likelihood_maximum_and_ses(model, shape, monkeypatch):
    sample = generate(Scenario(1500, 15, 2, impact=-0.6, spread_ratio=1.2, slope_sd=0.3, **shape), 1)
    fast = Likelihood(sample, FitSettings(model))
    values = fit_likelihood(fast).values
    monkeypatch.setattr(PartialCredit, "has_sufficient_score", False)
    slow = Likelihood(sample, FitSettings(model))
    slow.adapt(values)
    assert isinstance(slow.known, plain.PlainEngine) and not isinstance(fast.known, plain.PlainEngine)
    total, gradient = slow.evaluate(values)
    assert total == pytest.approx(fast.evaluate(values)[0], rel=1e-5)
    first, second = (np.linalg.inv(each.information(values)) for each in (fast, slow))
    assert np.abs(second @ gradient[: len(second)]).max() < 1e-3
    np.testing.assert_allclose(np.sqrt(first.diagonal() / second.diagonal()), 1, atol=0.005)


class NormalOgiveCurves(ItemCurves):
    def __init__(self, predictor):
        self.signs = np.array([-1, 1], predictor.dtype)[:, None, None, None]
        self.z = self.signs * predictor
        self.log_probabilities = log_ndtr(self.z)
        self.ratio = np.exp(-(self.z**2) / 2 - self.log_probabilities) / (2 * np.pi) ** 0.5

    def derivatives(self):
        return (self.signs * self.ratio)[:, None]

    def curvature(self, counts):
        return (counts * self.ratio * (self.z + self.ratio)).sum(axis=0)[None, None]


class NormalOgive(PartialCredit):
    has_sufficient_score = False

    def curves(self, predictor, extra, span):
        return NormalOgiveCurves(predictor)


def test_a_new_item_model_needs_only_its_curves(monkeypatch):
    sample = generate(Scenario(3000, 12, impact=-0.6, difficulty_sd=0.5), 1)
    logistic = fit_model(sample, FitSettings("2pl")).saturated
    monkeypatch.setitem(registry.MODELS, "2pl", NormalOgive)
    ogive = fit_model(sample, FitSettings("2pl")).saturated
    np.testing.assert_allclose(logistic.slope / ogive.slope, 1.67, atol=0.06)


@pytest.mark.parametrize(("model", "ability"), [("2pl", "normal"), ("3pl", "normal"), ("2pl", "flexible")])
def test_a_pools_sparse_products_give_the_dense_information(model, ability, monkeypatch):
    sample = generate(Scenario(600, 160, adaptive=6, polytomous=0.1), 1)
    likelihood = Likelihood(sample, FitSettings(model, ability=ability))
    likelihood.adapt(likelihood.start)
    sparse = likelihood.information(likelihood.start)
    monkeypatch.setattr(louis, "SPARSE_SHARE", 0)
    np.testing.assert_allclose(sparse, likelihood.information(likelihood.start), atol=1e-3)


@pytest.mark.parametrize("model", ["2pl", "3pl"])
@pytest.mark.parametrize("focal_share", [0.5, 0.001])
def test_enough_people_of_a_huge_group_give_the_ses_of_all(model, focal_share, monkeypatch):
    sample = generate(Scenario(200_000, 10, guessing=0.2, slope=1.6, focal_share=focal_share), 1)
    likelihood = Likelihood(sample, FitSettings(model))
    fit, shifts = fit_likelihood(likelihood), likelihood.index.shift.ravel()
    assert sum(len(engine.rows) for engine, _ in likelihood.informing(fit.values)) < 90_000
    monkeypatch.setattr(thinning, "ENOUGH_PEOPLE", 10**9)
    whole = Likelihood(sample, FitSettings(model))
    whole.adapt(fit.values)
    exact = np.linalg.inv(whole.information(fit.values)).diagonal()[shifts]
    np.testing.assert_allclose(np.sqrt(fit.saturated.covariance.diagonal()[10:] / exact), 1, atol=0.01)


def test_a_score_that_two_people_have_leaves_a_huge_sample_whole():
    sample = generate(Scenario(200_000, 8, difficulty_sd=0.6, slope=1.6, guessing=0.2, polytomous=0.25), 1)
    common = Likelihood(sample, FitSettings("3pl"))
    assert common.is_huge
    scores = sample.responses.booklets[0].codes[:, np.argmax(sample.responses.items.polytomous)]
    scores[np.flatnonzero(scores == 3)[2:]] = 2
    rare = Likelihood(sample, FitSettings("3pl"))
    assert not rare.is_huge
    assert (fit_likelihood(rare).status == "ok").all()
