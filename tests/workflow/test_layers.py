"""Several config files, and --config, when Snakemake is called directly."""

import pytest
import yaml

from difpipe.config.load import GivenConfig, overlay, parse_config
from difpipe.core.errors import InputError

EDIT = """

def run(task, run=run):
    with (task.plan.folder / "{}.yaml").open("a") as config:
        config.write("weights: {{column: books}}")
    return run(task)
"""


def test_a_later_file_changes_only_what_it_names_of_a_test(mh_cycle):
    own = {"responses": {"files": ["one.csv"]}, "groups": {"books": None}, "mh": {"refine": "none"}}
    earlier = mh_cycle.settings | {"tests": {"a": own, "b": {}}}
    merged = overlay(earlier, {"tests": {"a": {"mh": {"matching": "deciles"}}, "b": None}})
    (test,) = parse_config(GivenConfig(merged, mh_cycle.folder)).tests.values()
    assert (test.responses.files, list(test.groups)) == (["one.csv"], ["gender"])
    assert (test.mh.matching, test.mh.refine) == ("deciles", "none")


def test_a_cycle_that_was_read_as_a_number_is_refused(mh_cycle):
    with pytest.raises(InputError, match="final zeros"):
        parse_config(GivenConfig(mh_cycle.settings | {"cycle": 2027.10}, mh_cycle.folder))


def test_cycles_cannot_take_their_name_from_a_file_that_they_share(mh_cycle):
    del mh_cycle.settings["cycle"]
    mh_cycle.save()
    (mh_cycle.folder / "autumn.yaml").write_text("mh: {matching: deciles}")
    files = ["--configfile", mh_cycle.config, "autumn.yaml"]
    assert "must set `cycle`" in mh_cycle.run(*files, launcher="snakemake", status=1)


def test_verify_reads_every_layer_that_the_run_did(mh_cycle):
    layer = mh_cycle.folder / "autumn.yaml"
    layer.write_text(yaml.safe_dump({"groups": mh_cycle.settings.pop("groups"), "mh": {"refine": "none"}}))
    mh_cycle.save()
    layered = ["--configfile", mh_cycle.config, layer, "--config", "mh={matching: deciles}"]
    mh_cycle.run(*layered, launcher="snakemake")
    for place in ("results", "config.yaml"):
        assert "complete and current" in mh_cycle.difpipe("verify", place)
    layer.write_text(layer.read_text().replace("none", "iterate"))
    assert "mh.refine is now iterate (was none)" in mh_cycle.difpipe("verify", "results", status=1)
    layer.unlink()
    assert "autumn.yaml has moved" in mh_cycle.difpipe("verify", "results", status=1)


@pytest.mark.parametrize(
    "launcher, edited", [("snakemake", "config"), ("snakemake", "autumn"), ("difpipe", "config")]
)
@pytest.mark.long
def test_a_config_that_is_edited_during_the_run_fails_it(mh_cycle, own_code, launcher, edited):
    mh_cycle.code = own_code
    (mh_cycle.folder / "autumn.yaml").write_text("cycle: autumn\n")
    with (own_code / "scripts/mh.py").open("a") as script:
        script.write(EDIT.format(edited))
    layers = ["--configfile", mh_cycle.config, "autumn.yaml"] if edited == "autumn" else []
    assert f"{edited}.yaml changed during the run" in mh_cycle.run(*layers, launcher=launcher, status=1)
    assert not mh_cycle.results.exists()
