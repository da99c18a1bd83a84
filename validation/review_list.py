"""Whether the review list can be trusted: on real responses with no DIF left, and where the truth is known.

Name any of the parts (shuffled, halves, state, calibration) to run only those. The first two need
DIFPIPE_REFERENCE_DATA.
"""

import os
import sys
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from threadpoolctl import threadpool_limits

from difpipe.config.load import validate
from difpipe.config.methods import Methods
from difpipe.config.model import Analysis
from difpipe.config.options import parse_options
from difpipe.core.classes import DELTA_PER_LOGIT, FLAGGED
from difpipe.core.rules import ETS
from difpipe.core.sample import Sample
from difpipe.core.tables import ROW_KEY
from difpipe.inputs.check import check
from difpipe.simulate.generate import Planted, Scenario, generate
from difpipe.simulate.state import state_cycle
from difpipe.verdicts.review import review_sample

SEED = 90_417
DATA = Path(os.environ.get("DIFPIPE_REFERENCE_DATA", "")).resolve()
TIMSS = "TIMSS 2019 mathematics"
SHUFFLES, FEWEST_ITEMS, MOST_LISTED = 20, 20, 0.03
SPLITS, MOST_APART = 10, 0.5
CYCLES, MOST_FAIR, LEAST_FOUND = 3, 0.2, 0.85
SAMPLES, MOST_MISCALIBRATED, MOST_CLEARED = 30, 0.1, 0.01

# True effects in deltas, for so many items. None is the prior's mixture of normals.
EFFECTS: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "none": lambda rng, n: np.zeros(n),
    "heavy tails": lambda rng, n: 0.3 * rng.standard_t(3, n).clip(-15, 15),
    "Laplace": lambda rng, n: rng.laplace(0, 0.5, n),
    "a few of one size": lambda rng, n: -1.9 * (rng.random(n) < 0.05),
    "many of any size, one way": lambda rng, n: -rng.uniform(0, 2.5, n) * (rng.random(n) < 0.2),
    "flat": lambda rng, n: rng.uniform(-0.7, 0.7, n) + rng.choice([-1.5, 0, 1.5], n, p=[0.04, 0.92, 0.04]),
}


def flags_of(sample: Sample, options: Methods | None = None) -> pd.DataFrame:
    return review_sample(sample, options or Methods())[0]


def random(name: str, n: int = 0) -> np.random.Generator:
    return np.random.default_rng([SEED, zlib.crc32(name.encode()), n])


def report(name: str, met: bool, figures: str) -> bool:
    print(f"{name}: {'met' if met else 'MISSED'}; {figures}", flush=True)
    return met


def public_configs() -> dict[str, dict]:
    if "DIFPIPE_REFERENCE_DATA" not in os.environ:
        print("Skipped: DIFPIPE_REFERENCE_DATA does not name the folder of public data sets.")
        return {}
    return yaml.safe_load(Path(__file__).with_name("mimic_data_sets.yaml").read_text())


def sample_of(config: dict) -> Sample:
    return check(validate(Analysis, config, "validation"), DATA).sample


def shuffles(name: str, sample: Sample) -> Iterator[Sample]:
    """The grouping columns are shuffled together, so they keep their correlations."""
    for n in range(SHUFFLES):
        codes = random(name, n).permutation(sample.groups.codes)
        yield replace(sample, groups=replace(sample.groups, codes=codes))


def shuffled() -> Iterator[bool]:
    for name, config in public_configs().items():
        sample = sample_of(config)
        if (n_items := len(sample.responses.items)) >= FEWEST_ITEMS:
            tables = [flags_of(each) for each in shuffles(name, sample)]
            listed = np.mean([t.loc[t["verdict"] == "review", "item"].nunique() for t in tables])
            classed = np.mean([t.loc[_has_class(t), "item"].nunique() for t in tables])
            figures = (
                f"{listed / n_items:.1%} of {n_items} items listed; {classed / n_items:.1%} class B or C"
            )
            yield report(f"{name}, shuffled", listed / n_items <= MOST_LISTED, figures)


def _has_class(flags: pd.DataFrame) -> pd.Series:
    return flags["mh_class"].isin(FLAGGED) | flags["mimic_class"].isin(FLAGGED)


def school_halves(config: dict) -> Iterator[tuple[Sample, Sample]]:
    schools = pd.read_csv(DATA / config["responses"]["files"][0], usecols=["IDSCHOOL"])["IDSCHOOL"].unique()
    by_school = config | {"weights": {"column": "TOTWGT", "cluster": ["IDSCHOOL"]}}
    for n in range(SPLITS):
        half = {"IDSCHOOL": random("halves", n).choice(schools, len(schools) // 2, replace=False).tolist()}
        yield sample_of(by_school | {"include": half}), sample_of(by_school | {"exclude": half})


def halves() -> Iterator[bool]:
    """Effects are in class B boundaries (deltas, for a binary item), and signed as the list expects."""
    if not (configs := public_configs()):
        return
    pairs = []
    for samples in school_halves(configs[TIMSS]):
        first, second = map(flags_of, samples)
        for own, other in ((first, second), (second, first)):
            shown = other[ROW_KEY].assign(shown=other["mh_effect"].replace([np.inf, -np.inf], np.nan))
            pairs.append(own[own["uniform"]].merge(shown, on=ROW_KEY).dropna(subset="shown"))
    rows = pd.concat(pairs)
    unit = np.sign(rows["expected_effect"]) * rows["scale"].map(ETS.moderate)
    expected, shown = rows["expected_effect"] / unit, rows["shown"] / unit
    figures = (
        f"{len(rows)} listed rows expected {expected.mean():.2f}, the other half shows {shown.mean():.2f}, "
        f"and {(shown > 0).mean():.0%} keep their sign"
    )
    yield report("Halves of the TIMSS schools", abs(expected.mean() - shown.mean()) <= MOST_APART, figures)


def state() -> Iterator[bool]:
    options = parse_options(mh={"min_group": 100}, mimic={"min_group": 100})
    counts = np.zeros(6)
    for n in range(CYCLES):
        for test in state_cycle(seed=SEED + n).tests.values():
            flags = flags_of(test.sample, options)
            planted = test.planted.merge(flags, on=["item", "variable", "focal"])
            for k, listing in enumerate(
                [lambda t: t["verdict"] == "review", lambda t: t["mh_class"].isin(FLAGGED)]
            ):
                items = set(flags.loc[listing(flags), "item"])
                counts[3 * k : 3 * k + 3] += (
                    len(items),
                    len(items - {*planted["item"]}),
                    listing(planted).sum(),
                )
    listed, fair, found, classed, classed_fair, classed_found = counts / CYCLES
    figures = (
        f"a cycle lists {listed:.1f} items, {fair:.1f} fair ({fair / listed:.1%}), and finds {found:.1f} "
        f"effects ({found / classed_found:.0%} of MH's). MH's classes list {classed:.1f}, "
        f"{classed_fair:.1f} fair, and find {classed_found:.1f}"
    )
    met = fair <= MOST_FAIR * listed and found >= LEAST_FOUND * classed_found
    yield report("The state cycle", met, figures)


def known_truths() -> Iterator[tuple[str, Sample]]:
    for name, people, items, n in product(EFFECTS, (400, 1500, 6000), (20, 45), range(SAMPLES)):
        rng = random(f"{name} {people} {items}", n)
        effects = [EFFECTS[name](rng, items) / DELTA_PER_LOGIT for _ in range(2)]
        planted = tuple(Planted(j, v, effect) for (v, j), effect in np.ndenumerate(effects))
        scenario = Scenario(
            people,
            items,
            2,
            focal_share=(0.5, 0.25),
            correlation=0.2,
            impact=-0.4,
            slope_sd=0.2,
            planted=planted,
        )
        yield name, generate(scenario, rng.integers(2**32))


def with_truth(flags: pd.DataFrame, sample: Sample) -> pd.DataFrame:
    flags = flags.sort_values(["item", "variable"])
    return flags.assign(true=DELTA_PER_LOGIT * sample.truth.dif.ravel())


def calibration() -> Iterator[bool]:
    rows = pd.concat(with_truth(flags_of(sample), sample) for _, sample in known_truths())
    rows["real"] = rows["true"].abs() >= ETS.delta[0]
    tenths = rows.groupby(np.minimum(rows["probability"] // 0.1, 9))[["probability", "real"]].mean()
    figures = ", ".join(f"{stated:.2f}: {real:.2f}" for stated, real in tenths.to_numpy())
    worst = (tenths["probability"] - tenths["real"]).abs().max()
    yield report("Stated and true probability by tenth", worst <= MOST_MISCALIBRATED, figures)
    large = (rows.loc[rows["verdict"] == "clear", "true"].abs() >= ETS.delta[1]).mean()
    covered = rows["true"].between(rows["expected_low"], rows["expected_high"])
    figures = f"{large:.2%} are class C. 90% intervals cover {covered.mean():.0%} of all {len(rows):,} rows"
    yield report("Clear rows", large <= MOST_CLEARED, figures)


PARTS = {part.__name__: part for part in (shuffled, halves, state, calibration)}

if __name__ == "__main__":
    with threadpool_limits(1):
        verdicts = [met for part in sys.argv[1:] or PARTS for met in PARTS[part]()]
    sys.exit(int(not all(verdicts)))
