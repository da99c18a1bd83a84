"""Whose results a folder holds, so that a run never replaces another cycle's, or somebody's own files."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from difpipe.core.errors import InputError
from difpipe.workflow.files import read_json
from difpipe.workflow.publishing.manifest import Manifest, read_manifest
from difpipe.workflow.publishing.notice import places
from difpipe.workflow.publishing.withholding import ELSEWHERE, way_to

# Exists while files are being swapped, and claims those that the manifest does not list yet.
CLAIM = ".difpipe-publishing"


class OtherCycleError(InputError):
    """The folder's results are not this cycle's, so they are neither replaced nor marked."""


def check_output(folder: Path, cycle: str, names: Iterable[str], owner: Path | None = None) -> None:
    """Refuse a folder in which the results would replace another cycle's, or somebody's own files.

    `owner` is the config file, where it does not name its cycle.
    """
    manifest = read_manifest(folder)
    record = read_json(folder / CLAIM) or (manifest and claim_of(manifest))
    if record and record["cycle"] != cycle:
        raise OtherCycleError(
            f"{folder} holds the results of cycle '{record['cycle']}', and this is cycle '{cycle}'. "
            "Set `output` to a new folder, or move that one away."
        )
    if record and (other := _other_config(folder, record.get("config"), owner)) and _may_exist(other):
        raise _unnamed(folder, cycle, other)
    for name in names:
        for path in [folder / name] if (folder / name).exists() else places(folder / name):
            if not (record and name in record["outputs"]):
                raise InputError(
                    f"{path} would be replaced, and no manifest shows that difpipe wrote it. "
                    "Move it away, or set `output` to another folder."
                )


def check_moved(folder: Path, owner: Path | None, responses: Iterable[str]) -> None:
    """Where the results' config is gone, `owner` is taken for it only if it has one of their `responses`."""
    manifest = read_manifest(folder)
    other = manifest and _other_config(folder, manifest.config, owner)
    if manifest and other and set(responses).isdisjoint(manifest.basis.inputs.values()):
        raise _unnamed(folder, manifest.basis.cycle, other)


def claim_of(manifest: Manifest) -> dict[str, Any]:
    return {"cycle": manifest.basis.cycle, "config": manifest.config, "outputs": list(manifest.outputs)}


def _other_config(folder: Path, recorded: str | None, owner: Path | None) -> Path | None:
    if not (recorded and owner):
        return None
    if recorded.startswith(ELSEWHERE):
        return None if recorded == way_to(owner, folder, apart=True) else Path(recorded)
    path = (folder / recorded).parent.resolve() / Path(recorded).name
    return None if path == owner else path


def _may_exist(config: Path) -> bool:
    return config.is_file() or str(config).startswith(ELSEWHERE)


def _unnamed(folder: Path, cycle: str, other: Path) -> OtherCycleError:
    return OtherCycleError(
        f"{folder} holds the results of another config, {other}, and this one does not name its cycle. "
        f"Set `output` to a new folder; or, if it is the same cycle, set `cycle: {cycle}`."
    )
