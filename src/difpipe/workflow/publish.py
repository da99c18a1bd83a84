"""Replace a results folder's files with those of a finished run, and only those that difpipe wrote."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from difpipe.core.errors import InputError
from difpipe.report.run import WORKBOOK
from difpipe.workflow.files import PARTIAL, locked, partial_name, read_json, sha256, write_json
from difpipe.workflow.jobs import Basis, Origin
from difpipe.workflow.manifest import MANIFEST, Manifest, differences, read_manifest
from difpipe.workflow.notice import MARKED_WORKBOOK, NOTICE, places, post_notice

LOCK = ".difpipe-lock"
# Exists while files are being swapped, and claims those that the manifest does not list yet.
CLAIM = ".difpipe-publishing"


class OtherCycleError(InputError):
    """The folder's results are not this cycle's, so they are neither replaced nor marked."""


def check_output(folder: Path, cycle: str, names: Iterable[str], owner: Path | None = None) -> None:
    """Refuse a folder in which the results would replace another cycle's, or somebody's own files.

    `owner` is the config file, where it does not name its cycle.
    """
    manifest = read_manifest(folder)
    record = read_json(folder / CLAIM) or (manifest and _claim(manifest))
    if record and record["cycle"] != cycle:
        raise OtherCycleError(
            f"{folder} holds the results of cycle '{record['cycle']}', and this is cycle '{cycle}'. "
            "Set `output` to a new folder, or move that one away."
        )
    if record and (other := _other_config(folder, record.get("config"), owner)) and other.is_file():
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


def _claim(manifest: Manifest) -> dict[str, Any]:
    return {"cycle": manifest.basis.cycle, "config": manifest.config, "outputs": list(manifest.outputs)}


def _other_config(folder: Path, recorded: str | None, owner: Path | None) -> Path | None:
    if not (recorded and owner):
        return None
    path = (folder / recorded).parent.resolve() / Path(recorded).name
    return None if path == owner else path


def _unnamed(folder: Path, cycle: str, other: Path) -> OtherCycleError:
    return OtherCycleError(
        f"{folder} holds the results of another config, {other}, and this one does not name its cycle. "
        f"Set `output` to a new folder; or, if it is the same cycle, set `cycle: {cycle}`."
    )


def reasons_to_run(folder: Path, basis: Basis) -> list[str]:
    """Why the results are not complete and current. Empty when they are."""
    manifest = read_manifest(folder)
    if manifest is None:
        return ["there are no results yet"]
    return differences(manifest, basis) + faults_in(folder, manifest) or unfinished(folder)


def faults_in(folder: Path, manifest: Manifest, only: Iterable[str] = ()) -> list[str]:
    return [
        f"{name} in the results {'has been altered' if places(folder / name) else 'is missing'}"
        for name in manifest.damaged(folder, only)
    ]


def unfinished(folder: Path) -> list[str]:
    marked = (folder / NOTICE).exists() or (folder / CLAIM).exists()
    return ["the last run did not finish"] if marked else []


def mark_out_of_date(folder: Path, cycle: str, reasons: list[str], owner: Path | None = None) -> None:
    manifest = read_manifest(folder)
    if manifest:
        with suppress(OtherCycleError), locked(folder / LOCK):
            check_output(folder, cycle, (), owner)
            post_notice(folder, manifest.outputs, reasons)


def record_origin(folder: Path, origin: Origin) -> None:
    """Current results may now follow from a config that has moved, or from other layers."""
    manifest = read_manifest(folder)
    if manifest and (today := manifest.made_from(origin, folder)) != manifest:
        with locked(folder / LOCK):
            if read_manifest(folder) == manifest:
                today.write(folder / MANIFEST)


def publish(files: Iterable[Path], folder: Path, manifest: Manifest, owner: Path | None = None) -> None:
    """Copy the manifest's outputs, which `files` are. A full disk stops it before anything is replaced."""
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder / LOCK):
        check_output(folder, manifest.basis.cycle, manifest.outputs, owner)
        previous = read_manifest(folder)
        staged = {name: partial_name(folder / name) for name in [*manifest.outputs, MANIFEST]}
        try:
            for file in files:
                shutil.copyfile(file, staged[file.name])
            manifest.write(staged[MANIFEST])
            for path in staged.values():
                _flush(path)
            if previous and not (folder / CLAIM).exists():
                _keep_edits(folder, previous)
            write_json(folder / CLAIM, _claim(manifest))
            if WORKBOOK in manifest.outputs:
                (folder / MARKED_WORKBOOK).unlink(missing_ok=True)
            for name, path in staged.items():
                path.replace(folder / name)
        finally:
            for path in folder.glob(f"{PARTIAL}*"):
                path.unlink()
        (folder / NOTICE).unlink(missing_ok=True)
        (folder / CLAIM).unlink()


def _keep_edits(folder: Path, previous: Manifest) -> None:
    """A result that somebody has edited holds their work, so it is set aside and not replaced."""
    for name in previous.outputs:
        for path in previous.edited(folder, Path(name).name):
            path.rename(path.with_stem(f"{path.stem}.edited-{sha256(path)[:8]}"))


def _flush(path: Path) -> None:
    """Some file systems report a full disk only now."""
    with path.open("rb") as file:
        os.fsync(file.fileno())
