"""Try to recover one student's answers from whole results folders."""

import subprocess
import sys
import tempfile
from pathlib import Path

import _attacks as attacks
import numpy as np
import yaml

SAMPLES = 3
MOST_RIGHT, HIGHEST_CORRELATION = 0.65, 0.6  # Chance gives .5, and about .45 as the best of so many.


def results_of(case: attacks.Case, folder: Path) -> Path:
    case.responses.join(case.people).to_csv(folder / "data.csv", index=False)
    responses = {"files": ["data.csv"], "items": list(case.scores), "keys": case.keys}
    config = {"cycle": "now", "responses": responses, "groups": case.groups}
    config["review"] = {"by": "class"}  # It lists the most items, and so prints the most cards.
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    subprocess.run(
        [sys.executable, "-m", "difpipe", "run", folder / "config.yaml"], check=True, capture_output=True
    )
    return folder / "results"


def attempts(seed: int) -> dict[str, float]:
    found = {}
    cases = {kind: attacks.case(kind, seed) for kind in ("lone", "third", "twin", "constant")}
    cases["cards"] = attacks.case("lone", seed, people=170, dif=1.3)
    for kind, case in cases.items():
        with tempfile.TemporaryDirectory() as name:
            folder = results_of(case, Path(name))
            if kind == "cards":
                found["share right, from the cards' options"] = attacks.by_options(folder, case)
                continue
            figures = attacks.published(folder)
            found[f"highest correlation of a difference: {kind}"] = attacks.by_differences(
                figures, case.answers
            )
            if kind == "lone":
                found["share right, from SDs"] = attacks.by_deviations(figures, case)
    return found


def main() -> int:
    runs, missed = [attempts(seed) for seed in range(SAMPLES)], False
    for name in sorted(runs[0]):
        mean, limit = (
            np.mean([run[name] for run in runs]),
            MOST_RIGHT if "share" in name else HIGHEST_CORRELATION,
        )
        missed |= mean > limit
        print(f"{name}: {mean:.2f} (at most {limit}){' MISSED' * bool(mean > limit)}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
