"""Run both papers' studies in full, and compare them with the published tables."""

import subprocess
import sys
from pathlib import Path

import pandas as pd

from difpipe.simulate.studies.jobs import plan_study
from difpipe.simulate.studies.papers import agreement, far_off

STUDIES = Path(__file__).parents[1] / "config" / "studies"
# The largest mean absolute differences from the papers that count as reproducing them.
TOLERANCES = {"type1": 0.01, "power": 0.03, "anchor_accuracy": 0.02, "delta": 0.08} | dict.fromkeys(
    ("class_a", "class_b", "class_c", "correct"), 0.03
)


def misses(name: str, by: list[str]) -> int:
    config = STUDIES / f"{name}.yaml"
    subprocess.run([Path(sys.executable).with_name("difpipe"), "study", config], check=True)
    summary = pd.read_parquet(plan_study(config).output / "summary.parquet")
    table = agreement(summary, by)
    table["at_most"] = table["measure"].map(TOLERANCES)
    print(table.round(4).to_string(index=False))
    print(f"Far off: {len(far_off(summary))} of {table['cells'].sum()} figures.\n")
    return int((table["mean_absolute"] > table["at_most"]).sum())


if __name__ == "__main__":
    sys.exit(misses("zilberberg", ["measure"]) + misses("chen", ["measure", "method"]) > 0)
