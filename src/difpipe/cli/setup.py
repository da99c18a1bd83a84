"""The commands that help to write a config."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from difpipe.cli.options import ConfigFile
from difpipe.core.errors import InputError
from difpipe.workflow.files import atomic
lazy from difpipe.config.load import load_config
lazy from difpipe.config.schema import json_schema
lazy from difpipe.consequences.bundles import bundle_labels
lazy from difpipe.consequences.cuts import cut_scores
lazy from difpipe.inputs import check as inputs
lazy from difpipe.inputs.draft.config import draft_config
lazy from difpipe.inputs.draft.lines import DECIDE
lazy from difpipe.mimic_analysis.request import read_anchors
lazy from difpipe.report.decisions import read_decisions
lazy from difpipe.report.stored import read_history
lazy from difpipe.simulate.state import GRADES, state_cycle
lazy from difpipe.simulate.state_files import write_delivery, write_merged
lazy from difpipe.workflow.run import preview


def init(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="The cycle's data files, or their folder.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="Where to write the config; - prints it.")
    ] = Path("config.yaml"),
) -> None:
    """Draft a commented config from the data."""
    if output.exists():
        raise InputError(f"{output} exists, and is left as it is. Name another file with --output.")
    draft = draft_config(files, output.absolute().parent)
    if output == Path("-"):
        sys.stdout.buffer.write(draft.encode())
        return
    with atomic(output) as partial:
        partial.write_text(draft, encoding="utf-8")
    print(f"Wrote {output}.")
    for number, line in enumerate(draft.splitlines(), 1):
        if f"# {DECIDE}:" in line:
            print(f"  Line {number}: {line.strip(' #')}")
    print(f"Read its comments, choose the groups, and then run: difpipe check {output}")


def check(config: ConfigFile) -> None:
    """Read and validate the config and all its files, and see that each comparison can be matched."""
    loaded = load_config(config)
    preview(loaded)
    cycle, folder = loaded.cycle, loaded.folder
    read_history([folder / earlier for earlier in cycle.history], cycle.cycle)
    read_decisions(folder / cycle.decisions if cycle.decisions else None, cycle.cycle)
    n_warnings = 0
    for name, test in loaded.tests.items():
        if len(loaded.tests) > 1:
            print(f"Test {name}", flush=True)
        assembly = inputs.check(test, folder, test.mh)
        n_warnings += assembly.summary.notes["warning"].sum()
        sample = assembly.sample
        cut_scores(sample.responses, test.cuts)
        bundle_labels(sample.responses.items, assembly.summary.item_labels, test.bundles)
        for method in test.mimic.methods:
            read_anchors(sample.responses.items, sample.groups.comparisons, method, test.mimic.anchors)
        print(inputs.describe(assembly), end="\n\n")
    outcome = "It can run, but read the warnings above first" if n_warnings else "No faults found"
    print(f"{outcome}. Next: difpipe run {config}")


def simulate(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where to write the files.")],
    students: Annotated[int, typer.Option(help="In each grade.")] = 20_000,
    grade: Annotated[
        list[int] | None, typer.Option(min=1, max=12, help="Repeat for more.", show_default="3, 4 and 5")
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 1,
    year: Annotated[int, typer.Option(min=1, help="A later year has the same items and new students.")] = 1,
    merged: Annotated[
        bool, typer.Option("--merged", help="Write one file for each test, and their config.")
    ] = False,
) -> None:
    """Write a simulated state cycle as a vendor would deliver it, to practise on."""
    cycle = state_cycle(seed, students, grade or GRADES, year=year)
    if merged:
        following = f"run {write_merged(cycle, folder)}"
    else:
        following = f"init {write_delivery(cycle, folder)[0].parent}"
    print(f"{folder / 'planted.csv'} lists the items that were made unfair. Next: difpipe {following}")


def schema() -> None:
    """Print the config's JSON Schema, for editors."""
    print(json.dumps(json_schema(), indent=1))
