"""A deferred library costs nothing until it is used, and then works as ever."""

DEFERRED = """
import sys
from difpipe.workflow.imports import defer

defer("scipy.stats")
from statsmodels.stats.multitest import fdrcorrection
import scipy.stats

print(*fdrcorrection([0.01, 0.04])[1], "scipy.stats.distributions" in sys.modules)
from scipy.stats import norm

print(norm.cdf(0))
"""


def test_a_deferred_library_loads_when_it_is_first_used(cycle):
    assert cycle.call("-c", DEFERRED).split() == ["0.02", "0.04", "False", "0.5"]
