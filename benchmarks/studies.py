"""The whole study of Chen et al., against the time that lavaan takes for 40 of its 5,600 replications."""

import sys
import tempfile
from pathlib import Path

import pandas as pd
import yaml

from benchmarks.harness import Result, time_command
from benchmarks.mimic import R_CODE
from benchmarks.mimic_data import ask_peer
from difpipe.config.load import read_yaml
from difpipe.simulate.generate import generate
from difpipe.simulate.studies.config import load_study
from difpipe.simulate.studies.papers import agreement
from difpipe.workflow.software import workflow_root
from validation.studies import TOLERANCES

LAVAAN_REPLICATIONS = 40


def run(quick: bool) -> list[Result]:
    settings = read_yaml(workflow_root() / "config" / "studies" / "chen.yaml")
    if quick:
        settings |= {"replications": 5, "grid": {"variables": [5], "correlation": [0.3]}}
        settings["scenario"] |= {"items": 10}
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder) / "chen.yaml"
        config.write_text(yaml.safe_dump(settings))
        ours = time_command([Path(sys.executable).with_name("difpipe"), "study", config, "--cores", "2"])
        cells = load_study(config).cells()
        summary = pd.read_parquet(Path(folder, "chen", "results", "summary.parquet"))
    table = agreement(summary, ["measure", "method"])
    # Half of the study has 5 variables and half has 10, so lavaan is timed on one replication of each.
    scenarios = {cell.scenario.variables: cell.scenario for cell in cells}.values()
    theirs = [
        answer["seconds"] for s in scenarios if (answer := ask_peer("lavaan.R", generate(s, 1), R_CODE))
    ]
    return [
        Result(
            f"Chen et al.'s study, {sum(cell.replications for cell in cells):,} replications of 5 methods",
            "CLI",
            ours.seconds,
            f"lavaan, {LAVAAN_REPLICATIONS} replications of MG.DFTD",
            LAVAAN_REPLICATIONS * sum(theirs) / len(theirs) if theirs else None,
            target=1,
            agrees=bool((table["mean_absolute"] <= table["measure"].map(TOLERANCES)).all())
            if len(table)
            else None,
            peak_mib=ours.peak_mib,
            note="on two cores, checked against the paper's tables; lavaan's time is scaled up from one "
            "replication for each number of variables",
        )
    ]
