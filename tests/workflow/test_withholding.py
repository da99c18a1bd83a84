"""Shared results hold no answer key, no student's id, and no path of the machine that made them."""

import hashlib
import json
import re
import zipfile

import pytest
from typer.testing import CliRunner

from difpipe.cli.main import app
from difpipe.config.load import load_config
from difpipe.core.errors import InputError
from difpipe.workflow.publishing.withholding import shown_names, way_to
from difpipe.workflow.run import begin, preview

KEY = "A|Q7"  # No student answers Q7, so it can reach the results only from the config.


def published_text(results):
    texts = [
        path.read_text() for path in results.iterdir() if path.suffix in (".json", ".txt", ".csv", ".html")
    ]
    for path in results.glob("*.*x"):
        with zipfile.ZipFile(path) as office:
            texts += [office.read(name).decode(errors="replace") for name in office.namelist()]
    return "\n".join(texts)


def reasons(cycle):
    return preview(load_config(cycle.config)).reasons


def test_keys_ids_and_full_paths_stay_out_of_the_results_and_still_make_them_stale(mh_cycle, tmp_path):
    outside = (mh_cycle.folder / "data").rename(tmp_path / "jsmith")
    (outside / "booklet_2.csv").write_text((outside / "booklet_2.csv").read_text() + "," * 12 + "\n")
    keys = {f"M{number:02}": "A" for number in range(12)} | {"M10": KEY}
    mh_cycle.settings["responses"] = {
        "files": f"{outside}/booklet_*.csv",
        "id": "id",
        "items": "M*",
        "keys": keys,
    }
    mh_cycle.change(
        background={"file": str(outside / "students.csv")},
        exclude={"id": [301, 98765432]},
        output=str(mh_cycle.results),
    )
    mh_cycle.run_here()
    assert reasons(mh_cycle) == []
    mh_cycle.change(responses={"keys": keys | {"M10": "B|Q7"}})
    assert reasons(mh_cycle) == ["tests.main.responses.keys has changed"]
    with begin(load_config(mh_cycle.config), print):
        text = published_text(mh_cycle.results)
    assert "responses.keys has changed" in text
    assert "…/booklet_1.csv" in text
    assert not re.search(f"Q7|98765432|jsmith|{tmp_path.name}", text)


def test_a_key_cannot_be_found_by_trying_every_one_without_the_responses(mh_cycle):
    def recorded():
        basis = preview(load_config(mh_cycle.config)).basis
        return [basis.inputs["data/items.csv"], basis.settings["tests"]["main"]["responses"]["keys"]]

    mh_cycle.change(responses={"keys": {"M01": "A"}})
    before = recorded()
    assert hashlib.sha256((mh_cycle.folder / "data/items.csv").read_bytes()).hexdigest()[:32] not in before[0]
    mh_cycle.write_booklet(1, seed=9)
    assert all(then[-32:] != now[-32:] for then, now in zip(before, recorded(), strict=True))


def test_only_what_changed_is_named_though_every_seal_follows_the_responses(mh_cycle):
    mh_cycle.run_here()
    mh_cycle.write_key(also_right="M01")
    assert reasons(mh_cycle) == ["data/items.csv has changed"]
    mh_cycle.write_key()
    mh_cycle.write_booklet(1, seed=9)
    assert reasons(mh_cycle) == ["data/booklet_1.csv has changed"]


def test_a_key_given_on_the_command_line_is_withheld_too(mh_cycle):
    plan = preview(load_config(mh_cycle.config, overrides={"responses": {"keys": {"M01": KEY}}}))
    assert "Q7" not in json.dumps([plan.origin.shown_overrides, vars(plan.basis)])


def test_files_of_one_name_in_several_folders_stay_apart(tmp_path):
    files = ["/a/x.csv", "/b/x.csv", str(tmp_path / "data/x.csv"), "../x.csv"]
    assert list(shown_names(files, tmp_path).values()) == ["…/x.csv", "…/x.csv (2)", "data/x.csv", "../x.csv"]


def test_the_way_from_the_results_to_their_config_names_no_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "jsmith"))
    config = tmp_path / "jsmith/dif/configs/spring.yaml"
    assert way_to(config, tmp_path / "jsmith/dif/results", False) == "../configs/spring.yaml"
    assert "jsmith" not in way_to(config, tmp_path / "shared/results", False)


def test_results_that_lie_apart_still_know_their_own_config(mh_cycle, tmp_path):
    del mh_cycle.settings["cycle"]
    mh_cycle.change(output=str(tmp_path / "shared"))
    mh_cycle.run_here()
    assert "cycle/" not in (tmp_path / "shared/manifest.json").read_text()
    assert "complete and current" in CliRunner().invoke(app, ["verify", str(mh_cycle.config)]).output
    with pytest.raises(InputError, match="results of another config"):
        mh_cycle.copy(tmp_path / "twin").run_here()
