"""The whole default p-DFTD against TAM's calibration with a latent regression, which tests no DIF."""

from typing import Any

import numpy as np

import difpipe
from benchmarks.harness import Result, time_call
from benchmarks.mimic_data import ask_peer, simulated
from difpipe.mimic_analysis import analysis
from difpipe.mimic_analysis.settings import AnchorSettings, FitSettings
from difpipe.simulate.generate import Simulated

# People, items, variables, a description, and the scenario's other settings.
SHAPES: list[tuple[int, int, int, str, dict[str, Any]]] = [
    (1_000, 30, 5, "", {}),
    (20_000, 40, 5, "", {}),
    (5_000, 60, 10, "", {}),
    (150_000, 60, 10, "", {}),
    (30_000, 300, 5, "30 booklets", {"booklets": 30, "blocks": 3}),
    (10_000, 40, 5, "scores 0 to 3", {"polytomous": 1}),
    (20_000, 40, 5, "5% scattered gaps", {"gaps": 0.05}),
    (10_000, 1_000, 5, "adaptive, 40 items each", {"adaptive": 40}),
    (20_000, 40, 20, "", {}),
    (20_000, 40, 5, "150 replicate weights", {"clusters": 150, "jackknife": True, "weight_sd": 0.5}),
]
MOST_PASSES = 1000  # TAM's default. It does not settle within them on an adaptive pool.
# TAM is timed on its default grid. On a long polytomous test that makes its slopes a tenth too low,
# so there its answer comes from a second run on a finer one.
DEFAULT_NODES, FINE_NODES = 21, 61
SLOPES_WITHIN = 0.03  # Or within one SE, where few people take an item.


def run(quick: bool) -> list[Result]:
    if quick:
        return [against_tam(2_000, min(items, 150), *rest) for _, items, *rest in SHAPES[3:]]
    return [against_tam(*shape) for shape in SHAPES]


def against_tam(people: int, items: int, variables: int, description: str, shape: dict[str, Any]) -> Result:
    sample = simulated(people, items, variables, **shape)
    responses, groups = sample.frames()

    def analyse() -> object:
        if sample.design is None:
            return difpipe.mimic(responses, groups)
        # Replicate weights come from a config, so this is the call that the pipeline's stages add up to.
        return analysis.analyse(sample, FitSettings(), ["dftd"])

    ours = time_call(analyse, repeats=10, memory=True)
    theirs = ask_peer("tam.R", sample, MOST_PASSES, DEFAULT_NODES)
    answer = ask_peer("tam.R", sample, MOST_PASSES, FINE_NODES) if "polytomous" in shape else theirs
    agrees, note = compare(sample, answer) if answer else (None, "")
    cut_off = theirs and theirs["passes"] >= MOST_PASSES
    return Result(
        ", ".join(filter(None, [f"p-DFTD, {people:,} × {items:,} × {variables}", description])),
        "Python",
        ours.seconds,
        f"TAM, unsettled at its limit of {MOST_PASSES:,} passes" if cut_off else "TAM, one calibration",
        theirs and theirs["seconds"],
        target=10,
        agrees=agrees,
        peak_mib=ours.peak_mib,
        note=note,
    )


def compare(sample: Simulated, theirs: dict[str, Any]) -> tuple[bool, str]:
    """With no DIF in the data the two models estimate the same slopes and impact, but for sampling error."""
    fits = analysis.fit_sample(sample, FitSettings(spread="equal"))
    choice = analysis.choose_anchors(fits, None, "dftd", AnchorSettings())
    impact = analysis.test_items(sample, fits, choice, "dftd").impact
    fit, items = fits.parts[0].saturated, theirs["items"]
    slope_gap = np.median(np.abs(fit.slope[items] / theirs["slope"] - 1))
    slope_se = np.median(np.sqrt(fit.covariance.diagonal()[items]) / np.abs(fit.slope[items]))
    impact_gap = ((impact["mean_difference"] - theirs["impact"]) / impact["mean_se"]).abs().max(skipna=False)
    note = f"slopes a median {slope_gap:.1%} apart, impact within {impact_gap:.1f} SE"
    return bool(slope_gap <= max(SLOPES_WITHIN, slope_se) and impact_gap <= 2), note
