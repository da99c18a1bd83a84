"""Mantel-Haenszel against a loop over items in NumPy and statsmodels, and its defaults on large designs."""

from dataclasses import replace
from functools import partial

import numpy as np
from statsmodels.stats.contingency_tables import StratifiedTable

import difpipe
from benchmarks.harness import Result, time_call
from difpipe.mh.analysis import analyse
from difpipe.mh.settings import MHSettings
from difpipe.simulate.generate import generate
from difpipe.simulate.scenario import Scenario

PEER = "numpy.bincount and StratifiedTable"
NATIONAL = Scenario(1_000_000, 60, 10, dif_share=0.1, dif_size=0.9, slope_sd=0.2, impact=(-0.5, 0, 0))
SHAPES = {
    "": NATIONAL,
    ", 20 variables": replace(NATIONAL, variables=20),
    ", 30 booklets": replace(NATIONAL, items=300, booklets=30, polytomous=0.1),
    ", 5% scattered gaps": replace(NATIONAL, gaps=0.05),
    ", adaptive with 40 each": replace(NATIONAL, people=100_000, items=1000, adaptive=40),
    ", 150 replicates": replace(NATIONAL, clusters=150, jackknife=True, weight_sd=0.4),
}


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


def against_loop(scenario: Scenario) -> list[Result]:
    sample = generate(scenario, 1)
    arrays = np.ascontiguousarray(sample.codes().T), np.ascontiguousarray(sample.groups.codes.T)
    peer = time_call(partial(item_loop, *arrays), repeats=50, budget=3)
    responses, groups = sample.frames()
    unrefined = partial(difpipe.mantel_haenszel, responses, groups, refine="none")
    calls = {
        "unrefined": (partial(unrefined, controlled=False, diagnostics=False), 2),
        "unrefined, with controlled MH and diagnostics": (unrefined, None),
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


def with_defaults(name: str, scenario: Scenario) -> Result:
    timing = time_call(partial(analyse, generate(scenario, 1), MHSettings()), repeats=1)
    note = "refined, with controlled MH and diagnostics"
    return Result(f"MH defaults, {size(scenario)}{name}", "Python", timing.seconds, note=note)


def size(scenario: Scenario) -> str:
    return f"{scenario.people:,} × {scenario.items:,} × {scenario.variables}"


def run(quick: bool) -> list[Result]:
    def scaled(scenario: Scenario) -> Scenario:
        return replace(scenario, people=scenario.people // 20) if quick else scenario

    return [
        *against_loop(replace(NATIONAL, people=1000, items=30, variables=5)),
        *against_loop(scaled(NATIONAL)),
        *(with_defaults(name, scaled(scenario)) for name, scenario in SHAPES.items()),
    ]
