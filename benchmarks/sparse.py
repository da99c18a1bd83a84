"""What `sparse` adds to an analysis that already runs p-DFTD on the same saturated fit."""

from dataclasses import replace

from benchmarks.harness import Result, time_call
from benchmarks.mimic_data import simulated
from difpipe.mimic_analysis import analysis as mimic
from difpipe.mimic_analysis.settings import AnchorSettings, FitSettings
from difpipe.simulate.generate import Simulated

MOST_ADDED = 5
SHAPES = [
    ((20_000, 40, 5), {}),
    ((1000, 30, 1), {}),
    ((1000, 30, 10), {}),
    ((20_000, 40, 20), {}),
    ((60_000, 300, 5), {"booklets": 30}),
    ((100_000, 1000, 2), {"booklets": 50}),
]


def run(quick: bool) -> list[Result]:
    shapes = SHAPES[:1] if quick else SHAPES
    return [_added(simulated(*size, dif_share=0.1, **shape)) for size, shape in shapes]


def _added(sample: Simulated) -> Result:
    fits = mimic.fit_sample(sample, FitSettings(), False)

    def added() -> mimic.MimicResult:
        # A copy has none of the factorisations that an earlier call left on the fit.
        parts = tuple(replace(part, saturated=replace(part.saturated)) for part in fits.parts)
        fresh = replace(fits, parts=parts)
        choice = mimic.choose_anchors(fresh, None, "sparse", AnchorSettings())
        return mimic.test_items(sample, fresh, choice, "sparse")

    items, variables = sample.truth.dif.shape
    return Result(
        f"sparse, {sample.responses.n_people:,} × {items} × {variables}",
        "Python",
        time_call(added).seconds,
        "difpipe's dftd",
        time_call(lambda: mimic.analyse(sample, FitSettings(), ["dftd"])).seconds,
        target=1 / MOST_ADDED,
        note="from the saturated fit to all tables, against dftd from the responses to its table",
    )
