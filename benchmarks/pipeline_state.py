"""A state's cycle of six multiple-choice tests, from files to report, beside release 0.1.0."""

import tempfile
from pathlib import Path

from benchmarks.harness import Result
from benchmarks.pipeline_cycles import release_seconds, run_cycle, write_config
from benchmarks.release import RELEASE
from difpipe.config.load import read_yaml
from difpipe.simulate.state import state_cycle
from difpipe.simulate.state_files import write_merged


def run(quick: bool) -> list[Result]:
    cycle = state_cycle(students=4_000, grades=(3,)) if quick else state_cycle()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        settings = read_yaml(write_merged(cycle, folder))
        before, default = release_seconds(folder), run_cycle(folder)
        plain = run_cycle(write_config(folder, settings | {"mimic": settings["mimic"] | {"model": "2pl"}}))
    return [
        Result(
            case, "CLI", usage.seconds, RELEASE, before, target, peak_mib=usage.peak_mib(), note=usage.note
        )
        for case, usage, target in [("The state cycle", default, 1), ("The state cycle, `2pl`", plain, 2)]
    ]
