from itertools import product

import numpy as np
import pytest
from scipy.stats import norm

from difpipe.core.classes import two_sided_p
from difpipe.core.posterior import Evidence, Posterior
from difpipe.core.prior import mixture_prior
from difpipe.core.rules import ETS, ClassRules
from difpipe.core.true_effects import PRIOR, TrueEffects

SMALL = mixture_prior({0.05: 2, 0.25: 1}, {0.05: 1, 0.2: 1}, {1.0: 1}, {0.1: 1, 0.9: 1}, 0.3, 0.1)


def true_effects(effect, se, df=np.inf, p=None, polytomous=False, **more):
    effect = np.asarray(effect, dtype=float)
    se, df, polytomous = (np.broadcast_to(each, effect.shape) for each in (se, df, polytomous))
    return TrueEffects(effect, se, two_sided_p(effect / se, df) if p is None else p, df, polytomous, **more)


def test_with_an_unknown_origin_it_equals_a_sum_over_every_configuration():
    estimate, se = np.array([0.1, -0.15, 0.2, 0.0, 0.7, 1.1]), np.array([0.2, 0.25, 0.3, 0.2, 0.2, 0.2])
    slope = np.array([1.0, 0.8, 1.2, 1.0, 1.1, 1.0])
    # Given each item's component the model is normal, so the origin has a closed-form integral.
    components = np.array(list(product(range(len(SMALL.mean)), repeat=6)))
    variance, residual = se**2 + SMALL.variance[components], estimate - SMALL.mean[components]
    precision, pull = (slope**2 / variance).sum(axis=1), (slope * residual / variance).sum(axis=1)
    weight = np.exp(pull**2 / precision / 2) / np.sqrt(precision)
    weight *= norm.pdf(residual, scale=np.sqrt(variance)).prod(axis=1)
    unfair = SMALL.mean[components] != 0
    weight *= (SMALL.mixing[components].prod(axis=1) @ SMALL.weight) * (unfair.sum(axis=1) <= 3)
    weight /= weight.sum()

    posterior = Posterior(Evidence(estimate, se**2, slope, np.ones(6, dtype=bool)), SMALL)
    assert posterior.stands_out() == pytest.approx(weight @ unfair, abs=0.02)
    assert posterior.probability @ posterior.origin == pytest.approx(weight @ (pull / precision), abs=0.01)


def test_probabilities_means_and_intervals_agree_with_numerical_integration():
    rng = np.random.default_rng(0)
    se = rng.uniform(0.3, 0.8, 20)
    estimate = rng.normal(np.r_[2.0, -1.4, 1.0, np.zeros(17)], se)
    grid = np.arange(-14, 14, 0.002) + 0.001
    by_pattern = norm.pdf(grid[:, None], PRIOR.mean, np.sqrt(PRIOR.variance)) @ PRIOR.mixing
    likelihood = norm.pdf(estimate[:, None], grid, se[:, None])
    each = likelihood @ by_pattern
    density = likelihood * ((PRIOR.weight * each.prod(axis=0) / each) @ by_pattern.T)
    density /= density.sum(axis=1, keepdims=True)

    true = true_effects(estimate, se, origin_known=True)
    beyond = [density @ (np.abs(grid) > cut) for cut in ETS.delta]
    assert true.at_least(ETS) == pytest.approx(np.array(beyond), abs=1e-4)
    ends = [grid[(density.cumsum(axis=1) > level).argmax(axis=1)] for level in (0.05, 0.95)]
    assert true.expected() == pytest.approx(np.array([density @ grid, *ends]), abs=0.005)


def test_swapping_the_groups_keeps_the_probabilities_and_flips_the_effects():
    estimate = np.random.default_rng(1).normal(0.3, 0.9, 25)
    first, second = true_effects(estimate, 0.5), true_effects(-estimate, 0.5)
    assert first.at_least(ETS) == pytest.approx(second.at_least(ETS), abs=1e-9)
    assert first.expected() == pytest.approx(-second.expected()[[0, 2, 1]], abs=1e-4)


@pytest.mark.parametrize("items", [1, 3, 30])
def test_data_that_say_nothing_leave_the_prior_which_lists_nothing(items):
    probability = true_effects(np.random.default_rng(2).normal(0, 30, items), 30.0).at_least(ETS)[0]
    assert ((probability > 0.02) & (probability < 0.15)).all()


def test_the_same_estimate_is_more_believable_among_items_with_dif():
    noise = norm.ppf((np.arange(40) + 0.5) / 40, scale=0.6)
    alone, among = (true_effects(np.r_[1.4, k * noise], 0.6).at_least(ETS)[0, 0] for k in (1, 2))
    assert alone < 0.25 < 0.4 < among


def test_a_shift_of_all_items_is_the_origin_unless_the_origin_is_known():
    estimate = np.r_[np.full(20, 0.6), np.full(10, -0.8)]
    assert true_effects(estimate, 0.1).expected()[0] == pytest.approx(estimate - 0.6, abs=0.05)
    assert true_effects(estimate, 0.1, origin_known=True).expected()[0] == pytest.approx(estimate, abs=0.1)


def test_an_empty_cell_counts_for_as_much_as_its_test():
    estimate, se = np.r_[-np.inf, np.zeros(19)], np.r_[np.nan, np.full(19, 0.5)]
    weak, strong = (true_effects(estimate, se, p=np.r_[p, np.ones(19)]) for p in (0.04, 1e-12))
    assert weak.at_least(ETS)[0, 0] < 0.25
    assert strong.at_least(ETS)[1, 0] > 0.99
    assert -12 < strong.expected()[0, 0] < -4


def test_few_degrees_of_freedom_make_it_less_sure():
    estimate = np.r_[2.0, np.zeros(19)]
    few, many = (true_effects(estimate, 0.5, df).at_least(ETS)[0, 0] for df in (5, np.inf))
    assert few < 0.25 < many


def test_a_programmes_boundaries_apply_on_each_items_own_scale():
    polytomous = np.arange(20) < 10
    estimate = np.r_[0.2, np.zeros(9), 1.2, np.zeros(9)]
    true = true_effects(estimate, np.where(polytomous, 0.002, 0.01), polytomous=polytomous)
    assert true.at_least(ETS)[0, [0, 10]] == pytest.approx([1, 1], abs=0.01)
    assert true.at_least(ClassRules(smd=(0.3, 0.4)))[0, [0, 10]] == pytest.approx([0, 1], abs=0.01)
