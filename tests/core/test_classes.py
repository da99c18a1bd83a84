import numpy as np
import pytest
from statsmodels.stats.multitest import fdrcorrection

from difpipe.core.classes import adjust


@pytest.mark.parametrize("items", [1, 2, 60])
def test_adjusted_p_values_are_those_of_statsmodels_with_ties_and_missing_tests(items):
    random = np.random.default_rng(items)
    p = (random.random((items, 30)) ** 3).round(2)
    p[random.random(p.shape) < np.linspace(0, 1, 30)] = np.nan
    expected = np.full(p.shape, np.nan)
    for column, tested in enumerate(~np.isnan(p.T)):
        expected[tested, column] = fdrcorrection(p[tested, column])[1]
    np.testing.assert_allclose(adjust(p), expected, rtol=1e-12)
