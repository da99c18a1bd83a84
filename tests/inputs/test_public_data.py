"""Real files, against the scored versions that their publishers or compilers made."""

import numpy as np
import pandas as pd
import pytest
import yaml

from difpipe.config.inputs import InputsConfig
from difpipe.core.responses import NOT_ADMINISTERED, OMITTED
from difpipe.inputs.check import check
from difpipe.inputs.draft.config import draft_config


def scores(codes):
    return np.select([codes == OMITTED, codes < 0], [0, NOT_ADMINISTERED], codes)


@pytest.mark.parametrize(
    ("name", "people", "items"),
    [
        ("timss2019_math", 4075, 206),
        ("timss2019_paper", 578, 29),
        ("pisa2009_reading", 44609, 11),
        ("pisa2000_reading", 1095, 26),
        ("bfi_neuroticism", 2800, 5),
        ("bfi_extraversion", 2800, 5),
        ("hci_full", 669, 20),
        ("pirls2011", 3480, 30),
        ("promis_anxiety", 766, 29),
        ("spisa", 1075, 45),
        ("verbal_aggression", 316, 24),
    ],
)
def test_every_data_set_is_read(public, matrix, name, people, items):
    assert matrix(public(name)).shape == (people, items)


@pytest.mark.parametrize(
    ("name", "scored"), [("hci_raw", "hci"), ("hci_long", "hci"), ("msatb_raw", "msatb")]
)
def test_raw_and_long_versions_equal_the_scored_one(public, matrix, name, scored):
    np.testing.assert_array_equal(scores(matrix(public(name))), matrix(public(scored)))
    np.testing.assert_array_equal(public(name).sample.groups.codes, public(scored).sample.groups.codes)


def test_raw_pisa_equals_its_scored_and_long_versions(public, matrix, reference_data, read):
    data = pd.read_csv(
        reference_data / "pisa2009_epmr/pisa09.csv.gz",
        usecols=lambda name: name[0] in "r" or name == "sex",
        dtype=str,
    )
    scored = data.filter(regex="^r4.*s$").assign(gender=data["sex"], id=data.index)
    raw = scores(matrix(public("pisa2009_reading")))
    np.testing.assert_array_equal(raw, matrix(read(scored, items="r*")))
    long = {"item": "variable", "response": "value"}
    np.testing.assert_array_equal(
        raw, matrix(read(scored.melt(["id", "gender"]), items="r*", id="id", long=long))
    )


def test_a_draft_of_the_timss_files_scores_as_the_derived_file(public, matrix, reference_data):
    folder = reference_data / "timss2019_g8_turkey"
    text = draft_config([folder / "bsgturm7.sav", folder / "bsaturm7.sav"], folder)
    assembly, derived = check(InputsConfig(**yaml.safe_load(text)), folder), public("timss2019_math")
    assert assembly.sample.responses.items.names == derived.sample.responses.items.names
    np.testing.assert_array_equal(matrix(assembly), np.maximum(matrix(derived), NOT_ADMINISTERED))
    np.testing.assert_allclose(assembly.sample.design.weights, derived.sample.design.weights, rtol=1e-6)
    np.testing.assert_array_equal(assembly.sample.design.multipliers, derived.sample.design.multipliers)


def test_conquest_example_is_read_and_scored(matrix, reference_data):
    folder = reference_data / "conquest_ex1"
    settings = yaml.safe_load(draft_config([folder / "ex1.dat", folder / "key.csv"], folder))
    settings["responses"]["blank"] = "omitted"
    assembly = check(InputsConfig(**settings | {"groups": {"id": {"focal": {"below": 20000}}}}), folder)
    answers = np.array([list(line[11:23]) for line in (folder / "ex1.dat").read_text().splitlines()])
    answers = answers[(answers != " ").any(axis=1)]
    np.testing.assert_array_equal(scores(matrix(assembly)), answers == np.array(list("acddbcebbacc")))
    assert assembly.summary.items["n_omitted"].sum() == 128
