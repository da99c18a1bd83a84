"""A delivery, drafted by `init`, gives the tables of files that were merged beforehand.

Only the groups and the filter of the draft are edited, by taking the # from their lines.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import yaml

from difpipe.simulate.state import GRADES, state_cycle
from difpipe.simulate.state_files import STUDENT_HEADERS, write_delivery, write_merged
from difpipe.simulate.state_students import ETHNICITIES

TABLES = ("flags", "mh", "mimic", "slopes", "impact", "test_effect", "counts")
ROW = ("test", "item", "variable", "focal", "method", "role", "item_type", "dif_class", "signed_class")
MERGED_COLUMNS = {header: name for name, header in STUDENT_HEADERS.items()} | {
    "race": "ethnicity",
    "Mode": "mode",
}


def difpipe(folder: Path, *arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "difpipe", *arguments], cwd=folder, check=True)


def compare(folder: Path, students: int, grades: Sequence[int] = GRADES, more: str = "") -> dict[str, int]:
    """The rows of each table, after asserting that they are equal. `more` is added to both configs."""
    cycle = state_cycle(1, students, grades)
    delivered, merged = folder / "delivered", folder / "merged"
    write_delivery(cycle, delivered)
    difpipe(delivered, "init", "delivery")
    draft = (delivered / "config.yaml").read_text()
    groups = draft[draft.index("groups:") : draft.index("# bundles")]
    edited = draft.replace(groups, re.sub(r"(?m)^  # (?!\()", "  ", groups)).replace("# include:", "include:")
    (delivered / "config.yaml").write_text(edited + more)
    difpipe(delivered, "run", "config.yaml")

    same_groups = {
        name: {key: own[key] for key in own if key != "levels"} | {"column": MERGED_COLUMNS[name]}
        for name, own in yaml.safe_load(edited)["groups"].items()
    }
    assert len(same_groups) == 7 and set(yaml.safe_load(edited)["groups"]["race"]["levels"]) == set(
        ETHNICITIES
    )
    settings = {"cycle": "unnamed", "groups": same_groups, "mh": {}, "mimic": {}} | (
        yaml.safe_load(more) or {}
    )
    write_merged(cycle, merged, **settings)
    difpipe(merged, "run", "config.yaml")

    rows = {}
    for name in TABLES:
        ours, theirs = (_table(own / "results" / f"{name}.parquet") for own in (delivered, merged))
        pd.testing.assert_frame_equal(ours, theirs, rtol=1e-6, atol=1e-8, obj=name)
        rows[name] = len(ours)
    return rows


def _table(path: Path) -> pd.DataFrame:
    table = pd.read_parquet(path)
    return table.sort_values([name for name in ROW if name in table], ignore_index=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        minimums = "mh: {min_group: 100}\nmimic: {min_group: 100}\n"
        print("Equal, with these rows:", compare(Path(scratch), 20_000, more=minimums))
