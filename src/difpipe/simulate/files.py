"""Write simulated files, and never over one of the user's."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from difpipe.core.errors import InputError


def write_new(folder: Path, files: Mapping[str, pd.DataFrame | str]) -> None:
    """Write tables as CSV, and texts. Nothing is written if that would replace a file with other content."""
    contents = {}
    for name, given in files.items():
        text = given if isinstance(given, str) else given.to_csv(index=False, lineterminator="\n")
        contents[Path(folder, name)] = text.encode()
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
