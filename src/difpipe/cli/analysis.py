"""The commands that run a cycle."""

from pathlib import Path
from typing import Annotated

import typer

from difpipe.cli.options import ConfigFile, refuse_own_options
from difpipe.workflow.launcher.launch import only_asks
from difpipe.workflow.launcher.server import fork_server
lazy from difpipe.cli.cycle import ask, run_cycle
lazy from difpipe.simulate.demo import write_demo


def run(context: typer.Context, config: ConfigFile) -> None:
    """Analyse a cycle, redoing only what has changed.

    Further options go to Snakemake: -n says what would be done, --cores 4 limits the cores, and
    --profile slurm runs on a cluster.
    """
    _run(config, context.args)


def demo(context: typer.Context, folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Write a simulated cycle and its config into DIR, and analyse it."""
    _run(write_demo(folder), context.args)


def _run(path: Path, options: list[str]) -> None:
    refuse_own_options(options, path)
    if only_asks(options):
        ask(path, options)
        return
    # The server takes longest to start, so it does that while this process imports and plans.
    with fork_server() as server:
        run_cycle(path, options, server)
