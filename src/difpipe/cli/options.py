"""What several commands share: their arguments, Snakemake's options, and how a path is shown."""

import os
from pathlib import Path
from typing import Annotated

import typer

from difpipe.core.errors import InputError

ConfigFile = Annotated[Path, typer.Argument(metavar="CONFIG", help="The cycle's config file.")]
OWN_OPTIONS = ("--config", "--configfile", "--configfiles", "-C", "--snakefile", "-s", "--directory", "-d")


def refuse_own_options(options: list[str], path: Path) -> None:
    for option in options:
        if option.partition("=")[0] in OWN_OPTIONS:
            raise InputError(f"difpipe sets Snakemake's {option} itself. Put settings in {path}.")


def shown(path: Path) -> str:
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
