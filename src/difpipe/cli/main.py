"""The commands, and how a fault reaches the user.

Each command imports what it needs when it runs, so that `run` can start its fork server at once.
"""

import gc
import io
import sys
from typing import Annotated

import typer

from difpipe.cli import analysis, results, setup, studies
from difpipe.workflow.faults import explain
from difpipe.workflow.software import VERSION

TO_SNAKEMAKE = {"allow_extra_args": True, "ignore_unknown_options": True}

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help"]},
)
app.command(context_settings=TO_SNAKEMAKE)(analysis.demo)
app.command()(setup.init)
app.command()(setup.check)
app.command(context_settings=TO_SNAKEMAKE)(analysis.run)
app.command()(results.verify)
app.command()(results.decisions)
app.command(context_settings=TO_SNAKEMAKE)(studies.study)
app.command()(studies.plan)
app.command()(setup.simulate)
app.command()(setup.schema)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"difpipe {VERSION}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Find test items that are unfair to a group of examinees."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A console may lack the letters of a label.
    try:
        app(prog_name="difpipe")
    except Exception as error:
        message = explain(error)
        if message is None:
            raise
        sys.exit(f"Error: {message}")
    finally:
        gc.freeze()  # Python would otherwise search all that is left for garbage, just before it ends.
