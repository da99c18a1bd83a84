import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from difpipe.config.inputs import InputsConfig
from difpipe.core.responses import NOT_ADMINISTERED
from difpipe.inputs.check import check
from difpipe.inputs.draft.config import draft_config

PEOPLE, ITEMS = 120, 6


@pytest.fixture
def frame():
    """A clean file's content: id, gender (M, F), age, and the 0/1 items Q1 to Q6."""
    rng = np.random.default_rng(0)
    ability = 1.5 * rng.normal(size=PEOPLE)
    items = {f"Q{item + 1}": (ability + rng.logistic(size=PEOPLE) > 0).astype(int) for item in range(ITEMS)}
    ids = [f"{person + 1:04}" for person in range(PEOPLE)]
    age = rng.integers(100, 200, PEOPLE) / 8
    return pd.DataFrame({"id": ids, "gender": rng.choice(["M", "F"], PEOPLE), "age": age, **items})


@pytest.fixture
def read(tmp_path):
    """Check a config over DataFrames (saved as CSV), text or bytes. Other keywords go to `responses`."""

    def read(data=None, *, name="data.csv", files=None, groups=None, **responses):
        for file, content in {name: data, **(files or {})}.items():
            if isinstance(content, pd.DataFrame):
                content.to_csv(tmp_path / file, index=False)
            elif content is not None:
                (tmp_path / file).write_bytes(content.encode() if isinstance(content, str) else content)
        sections = {
            key: responses.pop(key)
            for key in ("background", "weights", "include", "exclude")
            if key in responses
        }
        config = InputsConfig(
            responses={"files": [responses.pop("pattern", name)], "items": "Q*", **responses},
            groups=groups or {"gender": {"reference": "M", "focal": "F"}},
            **sections,
        )
        return check(config, tmp_path)

    return read


@pytest.fixture
def drafted(tmp_path):
    """The text and the settings that `init` drafts for DataFrames, saved as CSV."""

    def drafted(**frames):
        for name, frame in frames.items():
            frame.to_csv(tmp_path / f"{name}.csv", index=False)
        text = draft_config([tmp_path / f"{name}.csv" for name in frames], tmp_path)
        settings = yaml.safe_load(text)
        return text, settings if "tests" in settings else InputsConfig(**settings)

    return drafted


@pytest.fixture(scope="session")
def matrix():
    """The (people, items) codes of a Sample or an Assembly."""

    def matrix(source):
        responses = getattr(source, "sample", source).responses
        codes = np.full((responses.n_people, len(responses.items)), NOT_ADMINISTERED)
        for booklet in responses.booklets:
            codes[np.ix_(booklet.people, booklet.items)] = booklet.codes
        return codes

    return matrix


@pytest.fixture
def assert_clean(frame, matrix):
    """Assert that an Assembly holds exactly the scores and genders of the clean `frame`."""
    scores, focal = frame.filter(regex="^Q").to_numpy().copy(), (frame["gender"] == "F").to_numpy()

    def assert_clean(assembly):
        np.testing.assert_array_equal(matrix(assembly), scores)
        np.testing.assert_array_equal(assembly.sample.groups.codes[:, 0], focal)

    return assert_clean


@pytest.fixture(scope="session")
def public(reference_data):
    return partial(
        runpy.run_path(str(Path(__file__).parent / "public_data.py"))["assembled"], data=reference_data
    )
