"""The power and false flags of `sparse`, beside p-DFTD's, on seeds that played no part in its design.

Name any of the parts (correlated, directions, grid, conditions, omitted) to run only those.
"""

import sys
import zlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from difpipe.anchors.selection import Request
from difpipe.core.classes import ALPHA
from difpipe.mimic_analysis.choice import select
from difpipe.mimic_analysis.outcome import Outcome
from difpipe.mimic_analysis.settings import FitSettings
from difpipe.models.estimation.fitting import choose_and_fit
from difpipe.models.likelihood import Likelihood
from difpipe.simulate.generate import Scenario, Simulated, generate
from difpipe.simulate.studies.config import load_study
from difpipe.simulate.studies.tally import Tally, summarise, tally
from difpipe.workflow.software import workflow_root

SEED = 60_613
REPLICATIONS = 200
LEAST_POWER, MOST_TYPE1, MOST_TYPE1_WORST = 0.65, 0.055, 0.088
MOST_POWER_LOST, MOST_TYPE1_ANYWHERE, MOST_TYPE1_OMITTED = 0.02, 0.06, 0.07

COMPARED = ("all", "most DIF")
LINEAR, DEFAULT = FitSettings(model="linear"), FitSettings()
CORRELATED = Scenario(1000, 30, 10, correlation=0.6, dif_share=(0, 0.1, 0.2, 0.3, 0.4), dif_size=0.6)


def findings(sample: Simulated, settings: FitSettings) -> dict[str, np.ndarray]:
    """Which rows of the mimic table are significant. A fit that fails finds nothing."""
    likelihood, fit = choose_and_fit(Likelihood(sample, settings), settings)
    found = {}
    for method in ("dftd", "sparse"):
        selection = select(fit, method, Request())
        if selection.effects is not None:
            found["probability"] = selection.effects.probability > 0.5
        if selection.effects is not None and sample.design is None:
            found[method] = (selection.effects.p < ALPHA) & fit.saturated.estimable  # As the table has it.
        else:
            found[method] = Outcome(likelihood, fit, selection, whole_items=False).columns["p"] < ALPHA
    return found


def tallies(sample: Simulated, settings: FitSettings) -> Iterator[Tally]:
    truth = sample.truth
    dif = truth.dif != 0
    fair = ~dif & (truth.log_slope_ratio == 0) & ~truth.unmeasured_dif.any(axis=1, keepdims=True)
    shares = dif.mean(axis=0)
    subsets = {
        "all": True,
        "most DIF": shares == shares.max(),
        "no DIF": shares == 0,
        "no DIF, on the others' DIF items": (shares == 0) & dif.any(axis=1, keepdims=True),
    }
    for method, found in findings(sample, settings).items():
        for subset, chosen in subsets.items():
            yield tally(method, subset, "power", found[dif & chosen])
            yield tally(method, subset, "type1", found[fair & chosen])


class Rates:
    def __init__(
        self, name: str, scenario: Scenario, settings: FitSettings, replications: int = REPLICATIONS
    ):
        samples = (generate(scenario, [SEED, zlib.crc32(name.encode()), n]) for n in range(replications))
        rows = pd.DataFrame([row for sample in samples for row in tallies(sample, settings)])
        self.name, self.table = name, summarise(rows, []).set_index(["method", "measure", "subset"])

    def of(self, method: str, measure: str, subset: str = "all") -> float:
        return self.table["value"].get((method, measure, subset), np.nan)

    def report(self, met: bool, *subsets: str) -> bool:
        self.show("met" if met else "MISSED", *subsets)
        return met

    def show(self, verdict: str, *subsets: str) -> None:
        """Print power and Type I rate, with their Monte Carlo errors."""
        print(f"{self.name}: {verdict}")
        for subset in subsets:
            figures = [
                f"{method} {measure} {{:.3f}} ({{:.3f}})".format(*self.table.loc[key, ["value", "mc_error"]])
                for method in ("sparse", "dftd", "probability")
                for measure in ("power", "type1")
                if (key := (method, measure, subset)) in self.table.index
            ]
            print(f"  {subset}: {', '.join(figures)}", flush=True)


def finds_more(rates: Rates) -> bool:
    met = (
        rates.of("sparse", "power") >= LEAST_POWER
        and rates.of("sparse", "type1") <= MOST_TYPE1
        and rates.of("sparse", "type1", "most DIF") <= MOST_TYPE1_WORST
    )
    return rates.report(met, *COMPARED)


def does_no_harm(rates: Rates) -> bool:
    weaker = rates.of("sparse", "power") < rates.of("dftd", "power") - MOST_POWER_LOST
    looser = rates.of("sparse", "type1") > MOST_TYPE1_ANYWHERE >= rates.of("dftd", "type1")
    return rates.report(not (weaker or looser), "all")


def correlated() -> Iterator[bool]:
    yield finds_more(Rates("10 correlated variables", CORRELATED, LINEAR, 3 * REPLICATIONS))
    # The targets are set against the paper's figures, which are the linear model's.
    Rates("10 correlated variables, 2pl", CORRELATED, FitSettings(model="2pl")).show("no target", *COMPARED)


def directions() -> Iterator[bool]:
    """Variables with the same share of DIF are interchangeable, so four stand for all that have any."""
    for variable in range(1, 5):
        sizes = tuple(-0.6 if v == variable else 0.6 for v in range(CORRELATED.variables))
        name = f"A variable with {10 * variable}% DIF reversed"
        yield finds_more(Rates(name, replace(CORRELATED, dif_size=sizes), LINEAR))
    yield finds_more(
        Rates("Every other variable reversed", replace(CORRELATED, dif_size=(0.6, -0.6)), LINEAR)
    )
    yield finds_more(
        Rates("Half of each variable's DIF reversed", replace(CORRELATED, dif_reversed=0.5), LINEAR)
    )


def study_cells(name: str) -> Iterator[bool]:
    study = load_study(workflow_root() / "config" / "studies" / f"{name}.yaml")
    for cell in study.cells():
        label = cell.labels["condition"] or ", ".join(f"{key} {cell.labels[key]}" for key in study.grid)
        # Under guessing the methods differ by about the limit, and 200 small samples cannot settle it.
        replications = REPLICATIONS * (5 if cell.scenario.guessing and cell.scenario.people < 10_000 else 1)
        yield does_no_harm(Rates(label, cell.scenario, study.fit, replications))


def omitted() -> Iterator[bool]:
    for people in (1000, 50_000):
        for size in (0.1, 0.2, 0.3):
            scenario = Scenario(people, 30, 2, correlation=0.6, dif_share=(0, 0.4), dif_size=size)
            rates = Rates(f"{people:,} people, DIF of {size} on a correlated variable", scenario, DEFAULT)
            met = rates.of("sparse", "type1", "no DIF") <= MOST_TYPE1_OMITTED
            yield rates.report(met, "no DIF", "no DIF, on the others' DIF items")


PARTS = {
    "correlated": correlated,
    "directions": directions,
    "omitted": omitted,
    "conditions": lambda: study_cells("conditions"),
    "grid": lambda: study_cells("chen"),
}

if __name__ == "__main__":
    with threadpool_limits(1):
        verdicts = [met for part in sys.argv[1:] or PARTS for met in PARTS[part]()]
    sys.exit(int(not all(verdicts)))
