"""Which files a config names. Every Snakemake parse calls this, so it imports no table library."""

import glob
import re
from dataclasses import dataclass
from pathlib import Path

from difpipe.config.inputs import InputsConfig
from difpipe.core.errors import InputError


@dataclass(frozen=True)
class InputFiles:
    """Paths as the config spells them: relative to its folder, unless it gives them in full."""

    responses: tuple[str, ...]
    background: tuple[str, ...]
    item_table: tuple[str, ...]
    catalogs: tuple[str, ...]


def input_files(config: InputsConfig, folder: Path) -> InputFiles:
    """Resolve the patterns of a config that lies in `folder`."""
    table = config.responses.item_table
    item_table = item_table_file(config, folder)
    later_wins = config.responses.repeated_ids == "last"
    patterns = config.background.file if config.background else []
    background = _find(patterns, folder, "background.file", later_wins=later_wins)
    # A pattern such as data/*.csv often takes in the other inputs too.
    others = frozenset((folder / file).resolve() for file in (*item_table, *background))
    responses = _find(config.responses.files, folder, "responses.files", others, later_wins)
    sections = filter(None, (config.responses, config.background, table))
    catalogs = _find([section.catalog for section in sections if section.catalog], folder, "catalog")
    return InputFiles(responses, background, item_table, catalogs)


def item_table_file(config: InputsConfig, folder: Path) -> tuple[str, ...]:
    """The item table's path, if there is one."""
    table = config.responses.item_table
    found = _find([table.file] if table else [], folder, "responses.item_table")
    if len(found) > 1:
        raise InputError(f"responses.item_table matches {len(found)} files. Name one.")
    return found


def _find(
    patterns: list[str],
    folder: Path,
    setting: str,
    others: frozenset[Path] = frozenset(),
    later_wins: bool = False,
) -> tuple[str, ...]:
    """Where the later file wins, b2 precedes b10, b precedes b-resent, and a file named again moves back."""
    found: dict[Path, str] = {}
    for pattern in patterns:
        if (folder / pattern).is_file():
            files = [pattern]
        else:
            matches = sorted(glob.glob(pattern, root_dir=folder, recursive=True))  # noqa: PTH207
            _refuse_broken_links(matches, folder, setting)
            files = [file for file in matches if _is_input(folder / file, others)]
        if not files:
            raise InputError(
                f"{setting}: no file matches '{pattern}'. Paths are relative to the config's "
                f"folder, {folder}."
            )
        for file in sorted(files, key=delivery_order) if later_wins else files:
            path = (folder / file).resolve()
            if later_wins and file == pattern:
                found.pop(path, None)
            found.setdefault(path, file)
    return tuple(found.values())


def delivery_order(file: str) -> str:
    stem = re.sub(r"\.\w+(\.gz)?$", "", file.casefold())
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), stem)


def _refuse_broken_links(matches: list[str], folder: Path, setting: str) -> None:
    for file in matches:
        if not (path := folder / file).exists():
            target = f" to {path.readlink()}" if path.is_symlink() else ""
            raise InputError(f"{setting}: {file} is a link{target}, which is gone. Restore or remove it.")


def _is_input(path: Path, others: frozenset[Path]) -> bool:
    is_excel_lock = path.name.startswith("~$")
    return path.is_file() and not is_excel_lock and path.resolve() not in others
