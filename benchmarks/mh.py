"""Mantel-Haenszel against a loop in NumPy and statsmodels, and its defaults against the release."""

import json
import pickle
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from statsmodels.stats.contingency_tables import StratifiedTable

import difpipe
from benchmarks.harness import PEERS, Result, Timing, time_call, time_command
from benchmarks.release import RELEASE, release_environment
from difpipe.core.groups import Groups, Variable
from difpipe.core.sample import Sample
from difpipe.simulate.generate import generate
from difpipe.simulate.scenario import Scenario

PEER = "numpy.bincount and StratifiedTable"
NATIONAL = Scenario(1_000_000, 60, 10, dif_share=0.1, dif_size=0.9, slope_sd=0.2, impact=(-0.5, 0, 0))
# Each shape's least speed-up over the release.
SHAPES = {
    "": (NATIONAL, None),
    ", 20 variables": (replace(NATIONAL, variables=20), 2),
    ", 30 booklets": (replace(NATIONAL, items=300, booklets=30, polytomous=0.1), None),
    ", 5% scattered gaps": (replace(NATIONAL, gaps=0.05), 2),
    ", adaptive with 40 each": (replace(NATIONAL, people=100_000, items=1000, adaptive=40), None),
    ", 150 replicates": (replace(NATIONAL, clusters=150, jackknife=True, weight_sd=0.4), 2),
}
SMD_TOLERANCE = 0.01  # Equated totals rest on a calibration, which differs a little.


def item_loop(scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """(items, variables, 3) odds ratios, log SEs and p. `scores` is (items, people), which suits the loop."""
    total = scores.sum(axis=0, dtype=np.intp)
    found = np.empty((len(scores), len(groups), 3))
    for variable, focal in enumerate(groups):
        wrong = 4 * total + 2 * focal + 1
        for item, right in enumerate(scores):
            counts = np.bincount(wrong - right, minlength=4 * (len(scores) + 1)).reshape(-1, 2, 2)
            table = StratifiedTable(counts[counts.sum(axis=(1, 2)) > 1].transpose(1, 2, 0).astype(float))
            found[item, variable] = (
                table.oddsratio_pooled,
                table.logodds_pooled_se,
                table.test_null_odds(correction=True).pvalue,
            )
    return found


def against_loop(scenario: Scenario, with_all: float | None = None) -> list[Result]:
    sample = generate(scenario, 1)
    arrays = np.ascontiguousarray(sample.codes().T), np.ascontiguousarray(sample.groups.codes.T)
    peer = time_call(partial(item_loop, *arrays), repeats=50, budget=3)
    responses, groups = sample.frames()
    unrefined = partial(difpipe.mantel_haenszel, responses, groups, refine="none")
    calls = {
        "unrefined": (partial(unrefined, controlled=False, diagnostics=False), 2),
        "unrefined, with controlled MH and diagnostics": (unrefined, with_all),
    }
    results = []
    for name, (call, target) in calls.items():
        ours = time_call(call, repeats=50, budget=3)
        figures = np.column_stack([ours.value.odds_ratio, ours.value.se / 2.35])
        agrees = np.allclose(figures, peer.value.reshape(-1, 3)[:, :2], rtol=1e-8, atol=0)
        note = "odds ratios and SEs to 1e-8"
        case = f"MH {name}, {size(scenario)}"
        results.append(Result(case, "Python", ours.seconds, PEER, peer.seconds, target, agrees, note=note))
    return results


def time_defaults(sample: Sample, *environments: dict[str, str]) -> list[Timing[np.ndarray]]:
    """In a process of its own for each environment. The value is the SMDs."""
    timings = []
    with TemporaryDirectory() as folder:
        path = Path(folder) / "sample.pickle"
        path.write_bytes(pickle.dumps(Sample(sample.responses, sample.groups, sample.design)))
        for environment in environments:
            done = time_command([sys.executable, PEERS / "mh_defaults.py", path], env=environment)
            found = json.loads(done.value)
            timings.append(Timing(found["seconds"], np.array(found["smd"]), done.peak_mib))
    return timings


def against_release(name: str, scenario: Scenario, target: float | None) -> Result:
    ours, before = time_defaults(generate(scenario, 1), {}, release_environment())
    agrees = bool(np.nanmedian(np.abs(ours.value - before.value)) < SMD_TOLERANCE)
    case, note = f"MH defaults, {size(scenario)}{name}", f"the median SMD to {SMD_TOLERANCE}"
    return Result(
        case, "Python", ours.seconds, RELEASE, before.seconds, target, agrees, ours.peak_mib, note=note
    )


def countries(count: int, each: int) -> Sample:
    """So many focal countries and one reference, with sex as a second variable."""
    sample = generate(replace(NATIONAL, people=(count + 1) * each, variables=1), 1)
    country = Variable("country", "0", tuple(str(number + 1) for number in range(count)))
    codes = np.column_stack([np.arange(sample.responses.n_people) // each, sample.groups.codes]).astype(
        np.int8
    )
    return Sample(sample.responses, Groups((country, *sample.groups.variables), codes))


def bank(booklets: int, each: int) -> Sample:
    return generate(replace(NATIONAL, people=booklets * each, items=20 * booklets, booklets=booklets), 1)


def growth(case: str, tenth: Sample, whole: Sample) -> Result:
    (small,), (large,) = time_defaults(tenth, {}), time_defaults(whole, {})
    limit, peer = 10 * (small.peak_mib or 0), "ten times a tenth of the size"
    return Result(case, "Python", large.seconds, peer, 10 * small.seconds, 1, None, large.peak_mib, limit)


def size(scenario: Scenario) -> str:
    return f"{scenario.people:,} × {scenario.items:,} × {scenario.variables}"


def run(quick: bool) -> list[Result]:
    def scaled(scenario: Scenario) -> Scenario:
        return replace(scenario, people=scenario.people // 20) if quick else scenario

    each = 500 if quick else 10_000
    return [
        *against_loop(replace(NATIONAL, people=1000, items=30, variables=5)),
        *against_loop(scaled(NATIONAL), with_all=2),
        *(against_release(name, scaled(scenario), target) for name, (scenario, target) in SHAPES.items()),
        growth(f"MH defaults, 40 countries of {each:,}", countries(4, each), countries(40, each)),
        growth(
            f"MH defaults, 2,000 items in booklets of {each // 5:,} people",
            bank(10, each // 5),
            bank(100, each // 5),
        ),
    ]
