from dataclasses import replace

import numpy as np
import pytest

from difpipe.core.design import Design
from difpipe.core.groups import Groups, Variable
from difpipe.simulate.generate import Scenario, generate
from difpipe.verdicts.groups import summarise_groups


def test_sizes_and_weighted_associations_agree_with_numpy():
    rng = np.random.default_rng(1)
    first = rng.integers(-1, 2, 3000)
    second = np.where(rng.random(3000) < 0.4, first + 1, rng.integers(-1, 3, 3000))
    weights = rng.lognormal(size=3000)
    variables = (Variable("a", "no", ("yes",)), Variable("b", "low", ("middle", "high")))
    groups = Groups(variables, np.column_stack([first, second]).astype(np.int8))
    sample = replace(generate(Scenario(people=3000, items=4)), groups=groups, design=Design(weights))
    summary = summarise_groups(sample)

    assert summary.sizes.iloc[2, 3:6].tolist() == [(second == level).sum() for level in (0, 2, -1)]
    pair = summary.associations.query("variable == 'a' and other_focal == 'high'").iloc[0]
    both = (first >= 0) & np.isin(second, (0, 2))
    covariance = np.cov(first[both], second[both], aweights=weights[both])
    assert pair.n == both.sum()
    assert pair.correlation == pytest.approx(covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1]))
    known = (first >= 0) & (second >= 0)
    slope = np.polyfit(first[known], second[known] == 2, 1, w=np.sqrt(weights[known]))[0]
    assert pair.share_difference == pytest.approx(slope)
