"""The commands that help to write a config."""

import json
from pathlib import Path
from typing import Annotated

import typer

from difpipe.cli.options import ConfigFile
from difpipe.core.errors import InputError
from difpipe.workflow.files import atomic


def init(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="The cycle's data files.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="Where to write the config; - prints it.")
    ] = Path("config.yaml"),
) -> None:
    """Draft a commented config from the data."""
    from difpipe.inputs.draft.config import draft_config

    if output.exists():
        raise InputError(f"{output} exists, and is left as it is. Name another file with --output.")
    draft = draft_config(files, output.absolute().parent)
    if output == Path("-"):
        print(draft, end="")
        return
    with atomic(output) as partial:
        partial.write_text(draft, encoding="utf-8")
    print(f"Wrote {output}. Read its comments, and then run: difpipe check {output}")


def check(config: ConfigFile) -> None:
    """Read and validate the config and all its files, and fit nothing."""
    from difpipe.config.load import load_config
    from difpipe.inputs import check as inputs
    from difpipe.mimic_analysis.request import read_anchors
    from difpipe.report.decisions import read_decisions
    from difpipe.report.stored import read_history
    from difpipe.workflow.run import preview

    loaded = load_config(config)
    preview(loaded)
    cycle, folder = loaded.cycle, loaded.folder
    read_history([folder / earlier for earlier in cycle.history], cycle.cycle)
    read_decisions(folder / cycle.decisions if cycle.decisions else None, cycle.cycle)
    for name, test in loaded.tests.items():
        if len(loaded.tests) > 1:
            print(f"Test {name}", flush=True)
        assembly = inputs.check(test, folder, test.mh.outside_score)
        sample = assembly.sample
        for method in test.mimic.methods:
            read_anchors(sample.responses.items, sample.groups.comparisons, method, test.mimic.anchors)
        print(inputs.describe(assembly), end="\n\n")
    print(f"No faults found. Next: difpipe run {config}")


def schema() -> None:
    """Print the config's JSON Schema, for editors."""
    from difpipe.config.schema import json_schema

    print(json.dumps(json_schema(), indent=1))
