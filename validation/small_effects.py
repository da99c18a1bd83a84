"""The error and coverage of `sparse` when fair items have small effects, beside MH's and p-DFTD's.

Effects are in deltas. Every item has a normal effect of its own, and some have DIF instead.
"""

import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from difpipe.core.classes import DELTA_PER_LOGIT, critical_value
from difpipe.mh import analysis as mh
from difpipe.mh.settings import MHSettings
from difpipe.mimic_analysis import analysis as mimic
from difpipe.mimic_analysis.settings import FitSettings
from difpipe.simulate.generate import Planted, Scenario, Simulated, generate

SEED = 71_204
REPLICATIONS = 100
LEAST_COVERAGE = 0.85
METHODS = ("dftd", "sparse")


@dataclass(frozen=True)
class Case:
    """`large` items of each variable have DIF of `size`. `most_error` is sparse's, as a multiple of MH's."""

    people: int
    items: int
    spread: float
    large: int
    size: float
    most_error: float = np.inf
    variables: int = 1

    def samples(self, replications: int = REPLICATIONS, seed: int = SEED) -> Iterator[Simulated]:
        for n in range(replications):
            key = [seed, zlib.crc32(repr(self).encode()), n]
            rng = np.random.default_rng([*key, 1])
            effects = rng.normal(0, self.spread, (self.variables, self.items))
            for row in effects:
                row[rng.choice(self.items, self.large, replace=False)] = self.size
            planted = tuple(Planted(j, v, e / DELTA_PER_LOGIT) for (v, j), e in np.ndenumerate(effects))
            shape = self.people, self.items, self.variables
            yield generate(Scenario(*shape, correlation=0.4, impact=-0.3, planted=planted), key)


CASES = (
    Case(30_000, 12, 0.6, 1, 1.8, 1.15),
    Case(30_000, 30, 0.6, 2, 1.8, 1.15),
    Case(30_000, 30, 0.3, 9, 1.41, 0.5),
    Case(30_000, 30, 0.0, 12, 1.41),
    Case(1000, 30, 0.0, 9, 1.41),
    Case(30_000, 30, 0.6, 2, 1.8, variables=5),
    Case(30_000, 30, 0.3, 9, 1.41, variables=5),
    Case(3000, 30, 0.3, 3, 1.41, variables=5),
)


def errors(sample: Simulated) -> np.ndarray:
    """(methods, 2, rows) the errors and SEs of MH and of METHODS."""
    plain = mh.analyse(sample, MHSettings(controlled=False, diagnostics=False)).table
    tables = [result.table for result in mimic.analyse(sample, FitSettings(model="2pl"), METHODS).results]
    truth = DELTA_PER_LOGIT * sample.truth.dif.ravel()
    return np.array([[t["delta"] - truth, t.get("delta_se", t["se"])] for t in (plain, *tables)])


def check(case: Case) -> bool:
    error, se = np.concatenate([errors(sample) for sample in case.samples()], axis=2).swapaxes(0, 1)
    root_mean_square = np.sqrt(np.nanmean(error**2, axis=1))
    coverage = (np.abs(error) <= critical_value() * se).mean(axis=1)
    met = root_mean_square[-1] <= case.most_error * root_mean_square[0] and coverage[-1] >= LEAST_COVERAGE
    figures = zip(("MH", *METHODS), root_mean_square, coverage, strict=True)
    print(
        f"{case}: {'met' if met else 'MISSED'};", "; ".join("{} {:.3f} / {:.2f}".format(*f) for f in figures)
    )
    return met


if __name__ == "__main__":
    with threadpool_limits(1):
        verdicts = [check(case) for case in CASES]
    sys.exit(int(not all(verdicts)))
