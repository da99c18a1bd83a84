"""A config means what it says, or is refused with the cause and the remedy."""

import json
from pathlib import Path
from typing import get_args

import jsonschema
import pytest

from difpipe.anchors.strategies import strategy_of
from difpipe.config.load import load_config, read_yaml
from difpipe.config.methods import GIVEN_ANCHORS, RANKED_ANCHORS
from difpipe.config.model import Analysis
from difpipe.config.schema import json_schema
from difpipe.core.errors import InputError
from difpipe.mimic_analysis.settings import Method

CHECKOUT = Path(__file__).parents[2]
MINIMAL = 'responses: {files: [a.csv], items: ["M*"]}\ngroups: {gender: {focal: [F]}}\n'


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "config.yaml").write_text(text, encoding=encoding)
        return load_config(tmp_path / "config.yaml")

    return load


@pytest.mark.parametrize(
    "text, message",
    [
        (MINIMAL + "outptu: x", "unknown key 'outptu'; did you mean 'output'"),
        (MINIMAL + "mh: {matchin: thin}", "mh: unknown key 'matchin'; did you mean 'matching'"),
        (MINIMAL + "mimic: {method: [sp]}", "did you mean 'methods'"),
        (MINIMAL + "mimic: {methods: [dtfd]}", "mimic.methods: 'dtfd' should be 'dftd', "),
        (MINIMAL + "mimic: {methods: dftd}", r"should be a list in \[brackets\]"),
        (MINIMAL + "mimic: {methods: [constant]}", "needs 'anchors'"),
        (MINIMAL + "mimic: {anchors: [M1]}", "only the method constant uses"),
        (MINIMAL + "mimic: {anchors: 0}", "1 or more"),
        (MINIMAL + "mimic: {interactions: [[gender, age]]}", "names 'age', but the groups are gender"),
        (MINIMAL + "mh: {outside_score: sat, refine: two_pass}", "cannot be used with an outside"),
        (MINIMAL + "mimic: {min_group: 9}", "mimic.min_group must be 10 or more"),
        (MINIMAL + "mh: thin", "mh: 'thin' should be settings"),
        (MINIMAL + "groups: {}", "line 3: 'groups' is given twice"),
        (MINIMAL + "tests: [math]", "each test's name"),
        (MINIMAL + "tests: {math: {output: x}}", "test math: unknown key 'output'"),
        ("groups: {gender: {}}\nresponses: {files: [a.csv]}", "responses.items is required"),
        ("responses:\n  files: [*.csv]", "line 2: .* in quotes"),
        ("responses:\n\tfiles: [a.csv]", "line 2: .* spaces, not tabs"),
        ('output: "C:\\data"', "paths with /"),
        ("", "holds no settings"),
    ],
)
def test_a_fault_is_named(load, text, message):
    with pytest.raises(InputError, match=rf"config\.yaml.*{message}"):
        load(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_labels_and_names_stay_as_written(load, encoding):
    text = "cycle: 2027.10\nresponses: {files: a.csv, items: M1}\ngroups: {8: {focal: [NO, 010, é, 1:30, 2]}}"
    config = load(text, encoding)
    assert config.cycle.cycle == "2027.10"
    assert config.tests["main"].groups["8"].focal == ["NO", "010", "é", "1:30", 2]


def test_a_test_overrides_key_by_key_and_null_removes(load):
    tests = """
weights: {column: w, cluster: school}
mh: {matching: deciles}
tests:
  plain:
  other:
    responses: {files: [b.csv]}
    groups: {gender: null, books: {focal: {at_most: 2}}}
    weights: null
    mh: {refine: none}
"""
    plain, other = load(MINIMAL + tests).tests.values()
    assert (plain.responses.files, list(plain.groups), plain.weights.column) == (["a.csv"], ["gender"], "w")
    assert (other.responses.files, other.responses.items) == (["b.csv"], ["M*"])
    assert (list(other.groups), other.weights) == (["books"], None)
    assert (other.mh.matching, other.mh.refine) == ("deciles", "none")


def test_jobs_get_the_settings_that_were_validated():
    for test in load_config(CHECKOUT / "config/config.yaml").tests.values():
        assert Analysis.model_validate(json.loads(json.dumps(test.model_dump(mode="json")))) == test


@pytest.mark.parametrize("method", get_args(Method))
def test_each_method_is_given_what_its_strategy_reads(method):
    strategy = strategy_of(method)
    assert (method in RANKED_ANCHORS, method in GIVEN_ANCHORS) == (strategy.ranked, strategy.given)


def test_the_checkouts_config_is_the_demos():
    ours, demos = (
        (CHECKOUT / path).read_text() for path in ("config/config.yaml", "src/difpipe/simulate/demo.yaml")
    )
    ours = ours.replace("../demo/", "data/").replace("../", "")
    assert ours.partition("\ncycle:")[2] == demos.partition("\ncycle:")[2]


def test_the_shipped_schema_is_current_and_tells_good_configs_from_bad():
    schema = json.loads((CHECKOUT / "config/config.schema.json").read_text())
    assert schema == json.loads(json.dumps(json_schema())), "run `make schema`"
    demo = read_yaml(CHECKOUT / "config/config.yaml")
    for good in [demo, *map(read_yaml, CHECKOUT.glob("examples/**/*.yaml"))]:
        jsonschema.validate(good, schema)
    jsonschema.validate(demo | {"tests": {"math": {"responses": {"files": ["m.csv"]}}}}, schema)
    for bad in [{"mh": {"matching": "thick"}}, {"mimic": {"modle": "2pl"}}, {"responses": {"files": "a"}}]:
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(demo | bad, schema)
