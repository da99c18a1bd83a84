"""The default model where people guess, where ability is skewed, and where some answer at random.

Name any of `rates`, `power` and `listed` to run only those.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from difpipe.config.options import parse_options
from difpipe.core.classes import ALPHA
from difpipe.mimic_analysis.analysis import analyse
from difpipe.mimic_analysis.settings import FitSettings, Model
from difpipe.simulate.generate import Scenario, generate
from difpipe.verdicts.review import review_sample

MOST_SIGNIFICANT, SPREAD_WITHIN, MOST_POWER_LOST, MOST_LISTED = 0.07, 0.05, 0.02, 0.005
METHODS = ["sparse", "dftd"]
TEST = Scenario(focal_share=0.4, slope=1.5, slope_sd=0.3, impact=-1)


def judged(line: str, met: bool) -> bool:
    print(f"{line}: {'met' if met else 'MISSED'}", flush=True)
    return met


def rates() -> list[bool]:
    """With an asymptote of .2 and no DIF."""
    met = []
    for people, items, gap, samples in (
        (2_000, 20, 1.4, 60),
        (2_000, 60, 1.0, 20),
        (10_000, 30, 0.5, 20),
        (40_000, 45, 1.0, 10),
        (100_000, 20, 1.4, 15),
        (100_000, 60, 1.4, 6),
    ):
        scenario, rows = replace(TEST, people=people, items=items, impact=-gap, guessing=0.2), []
        for seed in range(samples):
            found = analyse(generate(scenario, seed), FitSettings(), METHODS, details=True, slopes=True)
            tables = [result.table for result in found.results] + [found.slopes]
            # A row without figures counts as significant, so that failing is no way to pass.
            shares = [1 - (table["p"] >= ALPHA).mean() for table in tables]
            rows.append([*shares, found.results[0].impact["spread_ratio"].iloc[0]])
        *shares, ratio = np.mean(rows, axis=0)
        named = ", ".join(f"{n} {share:.1%}" for n, share in zip([*METHODS, "slopes"], shares, strict=True))
        line = f"{people:,} × {items}, gap {gap}: significant by {named}; spread ratio {ratio:.3f}"
        met.append(judged(line, max(shares) <= MOST_SIGNIFICANT and abs(ratio - 1) <= SPREAD_WITHIN))
    return met


def power() -> list[bool]:
    """Without guessing, on the same samples as `2pl`."""
    met = []
    for people, items, size, samples in ((500, 20, 0.8, 60), (2_000, 30, 0.4, 40), (20_000, 40, 0.13, 10)):
        scenario = replace(TEST, people=people, items=items, dif_share=0.2, dif_size=size, dif_reversed=0.5)
        models: tuple[Model, Model] = "auto", "2pl"
        found = np.zeros(2)
        for seed in range(samples):
            sample = generate(scenario, seed)
            for place, model in enumerate(models):
                table = analyse(sample, FitSettings(model), METHODS[:1]).results[0].table
                found[place] += (table["p"][sample.truth.dif.ravel() != 0] < ALPHA).mean() / samples
        line = f"{people:,} × {items}: the power is {found[0]:.3f}, and {found[1]:.3f} with 2pl"
        met.append(judged(line, found[1] - found[0] <= MOST_POWER_LOST))
    return met


def listed() -> list[bool]:
    """The default review list, with no DIF."""
    met = []
    for name, scenario in {
        "Skews of 1 and -1": replace(TEST, skew=1.0, opposite_skew=True),
        "Skews of -1 and 1": replace(TEST, skew=-1.0, opposite_skew=True),
        "3% of the focal group at random": replace(TEST, outliers=0.03),
    }.items():
        for guessing in (0.0, 0.2):
            flags = pd.concat(
                review_sample(
                    generate(replace(scenario, people=n, guessing=guessing), seed), parse_options()
                )[0]
                for n, samples in ((3_000, 24), (30_000, 6))
                for seed in range(100, 100 + samples)
            )
            chosen = flags[flags["verdict"] == "review"]
            line = (
                f"{name}, asymptote {guessing}: {len(chosen)} of {len(flags)} rows listed "
                f"({chosen['nonuniform'].sum()} as non-uniform; {(chosen['mimic_class'] != 'A').sum()} "
                f"classed by MIMIC, {(chosen['mh_class'] != 'A').sum()} by MH)"
            )
            met.append(judged(line, len(chosen) <= MOST_LISTED * len(flags)))
    return met


if __name__ == "__main__":
    checks = [check for check in (rates, power, listed) if check.__name__ in sys.argv[1:] or not sys.argv[1:]]
    sys.exit(not all([met for check in checks for met in check()]))  # noqa: C419
