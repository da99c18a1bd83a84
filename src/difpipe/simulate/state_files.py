"""A simulated state cycle as files: as a vendor delivers them, or merged beforehand."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from numpy.random import Generator

from difpipe.core.responses import NOT_ADMINISTERED, OMITTED
from difpipe.simulate.bank import draw_answers
from difpipe.simulate.files import write_new
from difpipe.simulate.state import StateCycle, StateTest
from difpipe.simulate.state_students import ETHNICITIES, VARIABLES

FIRST_SESSION = 24  # items
NO_ANSWER = ["-", "*"]  # no mark, and several marks
CONDITION_CODES = ["BL", "OT", "IL"]  # blank, off topic, illegible
REPEATING, RESENT = 0.02, 0.05  # of a test's students
MIN_GROUP = 100
BANK_HEADERS = {
    "item": "UIN",
    "role": "Status",
    "item_type": "ItemType",
    "key": "CorrectResponse",
    "max_score": "MaxPoints",
    "passage": "Passage",
    "standard": "Standard",
}
STUDENT_HEADERS = {
    "id": "StudentID",
    "gender": "Gender",
    "english_learner": "EL",
    "disability": "IEP",
    "poverty": "EconDis",
    "accommodation": "Accommodated",
}


def write_delivery(cycle: StateCycle, folder: Path) -> list[Path]:
    """Write the vendor's files into `folder`/delivery, and return their paths. `planted.csv` is the truth.

    Each test has two session files, in which repeaters have a second row with `Attempt` 2. A batch of the
    first test's second session was put under the wrong ids, and is sent again in a file of its own.
    """
    rng = np.random.default_rng([cycle.seed, 0, 0])
    tables = {}
    for position, test in enumerate(cycle.tests.values()):
        answers = _answers(test, rng)
        people = test.students[["id", "form", "mode"]].set_axis(["StudentID", "Form", "Mode"], axis=1)
        first = pd.concat([people.assign(Attempt=1), answers], axis=1)
        again = first.sample(frac=REPEATING, random_state=rng).assign(Attempt=2)
        again["StudentID"] = np.roll(again["StudentID"], 1)
        rows = pd.concat([first, again], ignore_index=True)
        stem = f"{test.subject}_G{test.grade}"
        tables[f"{stem}_S1.csv"] = rows.drop(columns=answers.columns[FIRST_SESSION:])
        tables[f"{stem}_S2.csv"] = second = rows.drop(columns=answers.columns[:FIRST_SESSION])
        if position == 0:
            batch = first.sample(frac=RESENT, random_state=rng).sort_index()
            tables[f"{stem}_S2_resent.csv"] = second.loc[batch.index]
            for _, sat in batch.groupby("Form"):
                items = answers.columns[FIRST_SESSION:]
                second.loc[sat.index, items] = np.roll(sat[items].to_numpy(), 1, axis=0)
    grades = {test.grade: test for test in cycle.tests.values()}
    tables["students.csv"] = pd.concat([_student_file(test, rng) for test in grades.values()])
    tables["item_bank.csv"] = pd.concat(map(_bank_file, cycle.tests.values()))
    files = {f"delivery/{name}": table for name, table in tables.items()}
    write_new(folder, files | {"planted.csv": cycle.planted})
    return [folder / name for name in files]


def write_merged(cycle: StateCycle, folder: Path, /, **settings: Any) -> Path:
    """Write a response file and an item table for each test, and return the path of their config.

    `settings` replace the config's top-level keys. The responses are those of `write_delivery`, but for
    which wrong option and which condition code stand in a cell.
    """
    rng = np.random.default_rng([cycle.seed, 0, 0])
    tables, tests = {"planted.csv": cycle.planted}, {}
    for name, test in cycle.tests.items():
        tables[f"data/{name}.csv"] = pd.concat([test.students, _answers(test, rng)], axis=1)
        tables[f"data/{name}_items.csv"] = test.items
        responses = {
            "files": [f"data/{name}.csv"],
            "items": [f"{test.subject[0]}{test.grade}*"],
            "item_table": f"data/{name}_items.csv",
        }
        tests[name] = {"responses": responses}
    config = {
        "cycle": "state",
        "responses": {"id": "id", "booklet": "form", "omitted": NO_ANSWER + CONDITION_CODES},
        "groups": {v.name: {"reference": [v.reference], "focal": "each"} for v in VARIABLES},
        "mh": {"min_group": MIN_GROUP},
        "mimic": {"min_group": MIN_GROUP},
        "tests": tests,
    } | settings
    text = yaml.safe_dump(config, sort_keys=False, default_flow_style=None)
    write_new(folder, tables | {"config.yaml": text})
    return Path(folder, "config.yaml")


def _answers(test: StateTest, rng: Generator) -> pd.DataFrame:
    """The option chosen, the score of a constructed response, or a code for none. Blank is another form's."""
    columns = {}
    for item, key, codes in zip(test.items["item"], test.items["key"], test.codes.T, strict=True):
        given = draw_answers(codes, key, rng)
        marks = rng.choice(NO_ANSWER if key else CONDITION_CODES, len(codes))
        columns[item] = np.select([codes == OMITTED, codes == NOT_ADMINISTERED], [marks, ""], given)
    return pd.DataFrame(columns, dtype=object)


def _student_file(test: StateTest, rng: Generator) -> pd.DataFrame:
    """Hispanic students have a race flag too, and multiracial students have two."""
    table = test.students[list(STUDENT_HEADERS)].rename(columns=STUDENT_HEADERS)
    table.insert(1, "Grade", test.grade)
    ethnicity = test.students["ethnicity"].to_numpy()
    mixed = ethnicity == "Multiracial"
    race = np.where(ethnicity == "Hispanic", rng.choice(["White", "Black"], len(table), p=[0.9, 0.1]), "")
    race = np.where(mixed, rng.choice(["Black", "Asian"], len(table)), race)
    for level in ETHNICITIES:
        flagged = (ethnicity == level) | (race == level) | (mixed & (level == "White"))
        table[f"{level}Flag"] = np.where(flagged, "Y", "N")
    return table


def _bank_file(test: StateTest) -> pd.DataFrame:
    status = test.items["role"].map({"operational": "OP", "field_test": "FT"})
    table = test.items.assign(role=status)[list(BANK_HEADERS)].rename(columns=BANK_HEADERS)
    table.insert(1, "Subject", test.subject)
    table.insert(2, "Grade", test.grade)
    return table
