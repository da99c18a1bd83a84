"""A state's delivery, as it comes, gives the sample of the files that were merged beforehand."""

import numpy as np
import pandas as pd

from difpipe.config.inputs import InputsConfig
from difpipe.config.load import load_config
from difpipe.inputs.check import check
from difpipe.simulate.state import state_cycle
from difpipe.simulate.state_files import CONDITION_CODES, NO_ANSWER, write_delivery, write_merged

RACES = ["Black", "Asian", "White"]


def test_sessions_repeaters_flags_and_a_resent_batch_need_no_script(tmp_path, matrix):
    cycle = state_cycle(seed=1, students=1000, grades=(3,), subjects=("ELA", "Math"))
    write_delivery(cycle, tmp_path / "raw")
    merged = check(load_config(write_merged(cycle, tmp_path / "merged")).tests["ela_3"], tmp_path / "merged")
    levels = {"Hispanic": {"HispanicFlag": "Y"}, "Multiracial": {"several_of": RACES}}
    levels |= {race: {f"{race}Flag": "Y"} for race in [*RACES, "AmericanIndian", "PacificIslander"]}
    columns = {"item": "UIN", "key": "CorrectResponse", "max_score": "MaxPoints"}
    config = InputsConfig(
        responses={
            "files": "ELA_*.csv",
            "id": "StudentID",
            "booklet": "Form",
            "repeated_ids": "last",
            "omitted": NO_ANSWER + CONDITION_CODES,
            "item_table": {"file": "item_bank.csv", "include": {"Subject": "ELA"}, "columns": columns},
        },
        background={"file": "students.csv"},
        include={"Attempt": 1},
        groups={"ethnicity": {"levels": levels, "reference": "White", "focal": "each"}},
    )
    delivered = check(config, tmp_path / "raw/delivery")
    np.testing.assert_array_equal(matrix(delivered), matrix(merged))
    pd.testing.assert_frame_equal(delivered.summary.items, merged.summary.items)
    pd.testing.assert_frame_equal(delivered.summary.booklets, merged.summary.booklets)
    column = [variable.name for variable in merged.sample.groups.variables].index("ethnicity")
    assert delivered.sample.groups.variables[0] == merged.sample.groups.variables[column]
    np.testing.assert_array_equal(delivered.sample.groups.codes[:, 0], merged.sample.groups.codes[:, column])
    assert delivered.summary.exclusions.to_numpy().tolist() == [["Attempt is not 1", 20]]
