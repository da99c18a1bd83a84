"""Replace a results folder's files with those of a finished run, and only those that difpipe wrote."""

import os
import shutil
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from difpipe.workflow.files import PARTIAL, partial_name, sha256, write_json
from difpipe.workflow.locks import locked
from difpipe.workflow.plan import Basis, Origin
from difpipe.workflow.publishing.manifest import MANIFEST, Manifest, differences, read_manifest
from difpipe.workflow.publishing.notice import MARKED, NOTICE, places, post_notice
from difpipe.workflow.publishing.ownership import CLAIM, OtherCycleError, check_output, claim_of

LOCK = ".difpipe-lock"


def reasons_to_run(folder: Path, basis: Basis) -> list[str]:
    """Why the results are not complete and current. Empty when they are."""
    manifest = read_manifest(folder)
    if manifest is None:
        return ["there are no results yet"]
    return differences(manifest, basis) + faults_in(folder, manifest) or unfinished(folder)


def faults_in(folder: Path, manifest: Manifest, only: Iterable[str] = ()) -> list[str]:
    """The outputs that are missing, or are not as they were written."""
    return [
        f"{name} in the results {'has been altered' if places(folder / name) else 'is missing'}"
        for name in only or manifest.outputs
        if not places(folder / name) or manifest.edited(folder, name)
    ]


def unfinished(folder: Path) -> list[str]:
    marked = any((folder / name).exists() for name in (NOTICE, CLAIM, *MARKED.values()))
    return ["the last run did not finish"] if marked else []


def mark_out_of_date(folder: Path, cycle: str, reasons: list[str], owner: Path | None = None) -> None:
    manifest = read_manifest(folder)
    if manifest:
        with suppress(OtherCycleError), ExitStack() as held:
            with suppress(OSError):  # With no room for a lock, nobody else can be publishing either.
                held.enter_context(locked(folder / LOCK))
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
            write_json(folder / CLAIM, claim_of(manifest))
            for name in MARKED.keys() & manifest.outputs:
                (folder / MARKED[name]).unlink(missing_ok=True)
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
