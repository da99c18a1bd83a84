"""Write simulated files, and never over one of the user's."""

from pathlib import Path

import pandas as pd

from difpipe.core.errors import InputError


def as_csv(table: pd.DataFrame) -> str:
    return table.to_csv(index=False, lineterminator="\n")


def write_new(folder: Path, files: dict[Path, str]) -> None:
    """Nothing is written if that would replace a file that holds anything else."""
    contents = {folder / name: text.encode() for name, text in files.items()}
    try:
        for path, content in contents.items():
            if path.exists() and path.read_bytes() != content:
                raise InputError(
                    f"{path} exists and is not the simulated file. Name a new folder, or remove that file."
                )
        for path, content in contents.items():
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
    except OSError as error:
        raise InputError(f"Cannot write into {folder}: {error}. Name another folder.") from error
