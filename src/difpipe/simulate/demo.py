"""The demo: one simulated testing cycle, written as the files that a testing team would have."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from difpipe.core.arrays import Array
from difpipe.core.classes import DELTA_PER_LOGIT
from difpipe.core.responses import NOT_REACHED, OMITTED
from difpipe.simulate.bank import OPTIONS, Bank, draw_answers, draw_bank
from difpipe.simulate.files import write_new
from difpipe.simulate.generate import Planted, Scenario, generate

SEED = 2027
VARIABLES = ("language", "books", "gender")
LANGUAGE, BOOKS, GENDER = range(3)
POLYTOMOUS = np.arange(4, 40, 5)
SCORED_RIGHT_OR_WRONG = np.arange(3, 40, 5)
FIELD_TEST = 37
PLANTED = {
    Planted(6, GENDER, 0.9): "Much harder for girls.",
    Planted(21, GENDER, -0.55): "Harder for boys.",
    Planted(12, LANGUAGE, 1.4): (
        "Much harder for students with another home language. Many of them have few books, so it also "
        "looks unfair by books, unless language is controlled."
    ),
    Planted(29, BOOKS, 0.55): "A polytomous item that is harder for students with few books.",
    Planted(32, GENDER, slope_ratio=0.4): "Tells less about girls' ability than about boys'.",
    Planted(FIELD_TEST, LANGUAGE, -0.6): "A field-test item that is easier with another home language.",
}
SCENARIO = Scenario(
    people=12_000,
    items=40,
    variables=3,
    focal_share=(0.3, 0.4, 0.5),
    correlation=0.55,
    impact=(-0.3, -0.5, 0.0),
    spread_ratio=(1.1, 1.0, 1.0),
    difficulty_mean=-0.3,
    difficulty_sd=0.7,
    slope=1.2,
    slope_sd=0.2,
    planted=tuple(PLANTED),
    independent=(GENDER,),
    booklets=4,
    blocks=3,
    omitted=0.05,
    out_of_time=(0.02, 0.05),
)


def write_demo(folder: Path) -> Path:
    """Write the cycle's data and its config into `folder`, and return the config's path."""
    config = Path(__file__).with_name("demo.yaml").read_text(encoding="utf-8")
    write_new(folder, {"config.yaml": config} | {f"data/{name}": table for name, table in _data().items()})
    return Path(folder, "config.yaml")


def write_demo_data(folder: Path) -> None:
    """Write only the data files, straight into `folder`."""
    write_new(folder, _data())


def _data() -> dict[str, pd.DataFrame]:
    rng = np.random.default_rng([SEED, 1])
    bank = _bank(rng)
    sample = generate(SCENARIO, SEED, bank)
    names = np.array([f"M{number:02}" for number in range(1, SCENARIO.items + 1)])
    ids = np.array([f"S{number:05}" for number in range(1, SCENARIO.people + 1)])
    keys = rng.choice(OPTIONS, SCENARIO.items)
    keys[[*POLYTOMOUS, *SCORED_RIGHT_OR_WRONG]] = ""

    tables = {}
    for booklet in sample.responses.booklets:
        answers = {}
        for item, codes in zip(booklet.items, booklet.codes.T, strict=True):
            given = draw_answers(codes, keys[item], rng)
            answers[names[item]] = np.select([codes == OMITTED, codes == NOT_REACHED], ["9", "6"], given)
        tables[f"booklet_{booklet.name}.csv"] = pd.DataFrame({"student_id": ids[booklet.people], **answers})
    tables["students.csv"] = _students(ids, sample.groups.codes == 1, rng)
    tables["items.csv"] = pd.DataFrame(
        {
            "item": names,
            "key": keys,
            "max_score": bank.max_score,
            "role": np.where(np.arange(SCENARIO.items) == FIELD_TEST, "field_test", "operational"),
            "content": np.resize(["Number", "Algebra", "Geometry", "Data"], SCENARIO.items),
        }
    )
    tables["planted.csv"] = pd.DataFrame(
        [
            (
                names[p.item],
                VARIABLES[p.variable],
                round(0 - DELTA_PER_LOGIT * p.size, 2),
                p.slope_ratio,
                story,
            )
            for p, story in PLANTED.items()
        ],
        columns=["item", "variable", "delta", "slope_ratio", "description"],
    )
    return tables


def _bank(rng: Generator) -> Bank:
    """Every fifth item is scored 0 to 2."""
    bank = draw_bank(replace(SCENARIO, polytomous=1.0, max_score=2), rng)
    binary = np.setdiff1d(np.arange(SCENARIO.items), POLYTOMOUS)
    bank.offsets[binary] = [0.0, -np.inf]
    return bank


def _students(ids: Array, focal: Array, rng: Generator) -> pd.DataFrame:
    count = len(ids)
    books = np.where(focal[:, BOOKS], rng.integers(1, 3, count), rng.integers(3, 6, count))
    return pd.DataFrame(
        {
            "student_id": ids,
            "sex": np.where(focal[:, GENDER], "F", "M"),
            "home_language": np.where(focal[:, LANGUAGE], "Other", "English"),
            "books": np.where(rng.random(count) < 0.03, 9, books),
            "region": rng.choice(["City", "Town", "Rural"], count, p=[0.5, 0.3, 0.2]),
        }
    )
