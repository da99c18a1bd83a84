"""Read the files, or the folders of files, that a config is drafted from."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from difpipe.core.errors import InputError
from difpipe.inputs.draft.profile import Profile, read_profile
from difpipe.inputs.draft.strings import fixed_width_profile
from difpipe.inputs.formats.delimited import COMPRESSIONS
from difpipe.inputs.formats.registry import READERS
from difpipe.inputs.scoring.bank import rule_columns
from difpipe.inputs.text import natural

DATA = {
    ".csv",
    ".tsv",
    ".tab",
    ".txt",
    ".dat",
    *COMPRESSIONS,
    *(end for own in READERS.values() for end in own),
}
_ABOUT_THE_DATA = re.compile(r"read.?me|codebook|dictionary|layout|manifest|checksum", re.IGNORECASE)


def data_files(paths: Sequence[Path], folder: Path) -> tuple[list[str], list[str]]:
    """The data files as a config in `folder` names them, and the other files of the folders among `paths`."""
    data: list[Path] = []
    others: list[Path] = []
    for path in paths:
        if not path.is_dir():
            data.append(path)
        for own in sorted(path.rglob("*"), key=lambda own: natural(str(own))):
            is_hidden = any(part.startswith((".", "~$")) for part in own.relative_to(path).parts)
            if not own.is_dir() and not is_hidden:
                is_data = own.suffix.lower() in DATA and not _ABOUT_THE_DATA.search(own.name)
                (data if is_data else others).append(own)
    if not data:
        raise InputError(f"{paths[0]} holds no data files. Name the files themselves.")
    named = [Path(os.path.relpath(path, folder)).as_posix() for path in data]
    return list(dict.fromkeys(named)), [path.name for path in others]


def table_profile(file: str, folder: Path) -> Profile:
    """A file with one column is a list of keys, or else has no delimiters."""
    profile = read_profile(file, folder)
    is_table = profile.head.num_columns > 1 or rule_columns(profile.names)
    return profile if is_table else fixed_width_profile(file, folder)
