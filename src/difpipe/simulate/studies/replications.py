"""Run some replications of a cell. Each has its own seed, so no split into jobs changes a result."""

from dataclasses import asdict
from importlib import import_module

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from difpipe.simulate.generate import Scenario, generate
from difpipe.simulate.studies.config import Study
from difpipe.simulate.studies.tally import Tally
from difpipe.workflow.files import digest


def run_replications(study: Study, scenario: Scenario, numbers: range) -> pd.DataFrame:
    """A row for each Tally of each replication."""
    # Each kind of study has a module of its name, which imports only the statistics that it uses.
    replicate = import_module(f"difpipe.simulate.studies.{study.study}").replicate
    stream = _stream(scenario)
    rows: list[tuple] = []
    # Sums that are split over threads round differently, and small matrices gain nothing from them.
    with threadpool_limits(1):
        for number in numbers:
            sample = generate(scenario, [study.seed, stream, number, 0])
            rng = np.random.default_rng([study.seed, stream, number, 1])
            rows += [(number, *counted) for counted in replicate(study, sample, rng)]
    return pd.DataFrame(rows, columns=["replication", *Tally._fields])


def _stream(scenario: Scenario) -> int:
    """A number for the scenario, so that a cell's data do not depend on which other cells the study has."""
    defaults = asdict(Scenario())
    given = sorted((name, value) for name, value in asdict(scenario).items() if value != defaults[name])
    return int(digest(given)[:8], 16)
