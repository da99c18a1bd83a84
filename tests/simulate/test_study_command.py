import subprocess
import sys

import pandas as pd
import pytest
import yaml

from difpipe import InputError
from difpipe.simulate.studies.config import load_study
from difpipe.simulate.studies.jobs import plan_study
from difpipe.simulate.studies.steps import write_chunk, write_report
from tests.simulate.one_process import run_study

SETTINGS = {
    "study": "conditions",
    "replications": 4,
    "chunk": 2,
    "scenario": {"people": 400, "items": 10, "dif_share": 0.2},
    "mimic": [],
    "verdict": False,
}


def save(folder, **changes):
    path = folder / "my study.yaml"
    path.write_text(yaml.safe_dump(SETTINGS | changes))
    return path


def run_here(config):
    """What the rules do, without Snakemake. Returns how many chunks had to be computed."""
    planned = plan_study(config)
    planned.begin()
    files = [planned.chunk_file(key) for key in planned.chunks]
    missing = [path for path in files if not path.exists()]
    for path in missing:
        write_chunk(planned.params(), path.stem, path)
    planned.report_files()[0].parent.mkdir(parents=True, exist_ok=True)
    write_report(planned.params(), files, planned.report_files()[0].parent)
    planned.finish()
    return len(missing)


def test_chunks_on_two_cores_give_the_results_of_one_process(tmp_path):
    config = save(tmp_path)
    command = [sys.executable, "-c", "from difpipe.cli.main import main; main()", "study", config, "-c", "2"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    written = pd.read_parquet(tmp_path / "my study" / "results" / "summary.parquet")
    pd.testing.assert_frame_equal(written, run_study(load_study(config)), check_exact=True)
    assert plan_study(config).reasons_to_run() == []


def test_a_study_redoes_only_what_has_changed(tmp_path):
    assert run_here(save(tmp_path)) == 2
    assert run_here(save(tmp_path, replications=6)) == 1
    assert run_here(save(tmp_path, grid={"impact": [0, -1]})) == 2
    assert run_here(save(tmp_path, seed=2)) == 2
    assert run_here(save(tmp_path, mh={"MH": {"matching": "deciles"}})) == 2
    assert run_here(save(tmp_path)) == 0


def test_old_results_say_so_until_a_changed_study_has_finished(tmp_path):
    run_here(save(tmp_path))
    changed = plan_study(save(tmp_path, seed=2))
    changed.begin()
    assert "out of date" in (changed.output / "report.html").read_text()
    run_here(changed.config)
    assert "out of date" not in (changed.output / "report.html").read_text()


def test_a_study_does_not_replace_somebody_elses_report(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match="would be replaced"):
        run_here(save(tmp_path, output="."))
    assert (tmp_path / "report.html").read_text() == "mine"
