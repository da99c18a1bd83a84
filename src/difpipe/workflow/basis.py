"""Find and hash all that a cycle's results follow from."""

import uuid
from dataclasses import asdict
from pathlib import Path

from difpipe.config.model import Config
from difpipe.core.errors import InputError
from difpipe.inputs.files import input_files
from difpipe.report.run import HISTORY_FILES
from difpipe.workflow.fingerprints import Fingerprints
from difpipe.workflow.plan import Basis, Origin, Plan
from difpipe.workflow.publishing.manifest import MANIFEST, read_manifest
from difpipe.workflow.publishing.publish import faults_in, reasons_to_run, unfinished
from difpipe.workflow.software import source_hash, versions

# How much larger the data in a compressed file is taken to be, when asking a cluster for memory and time.
COMPRESSED = {".parquet", ".gz", ".zip", ".bz2", ".zst", ".xlsx", ".ods", ".zsav"}
EXPANSION = 10


def make_plan(config: Config, fingerprints: Fingerprints) -> Plan:
    """Nothing is written."""
    files = {
        name: {kind: list(found) for kind, found in asdict(input_files(test, config.folder)).items()}
        for name, test in config.tests.items()
    }
    for folder in config.cycle.history:
        _check_history(config.folder / folder, config.output)
    settings = config.effective()
    read = [file for kinds in files.values() for found in kinds.values() for file in found]
    inputs = {
        file: fingerprints.of(config.folder / file) for file in dict.fromkeys(read + consulted(settings))
    }
    basis = Basis(config.cycle.cycle, inputs, settings, source_hash(), versions())
    reasons, manifest = reasons_to_run(config.output, basis), read_manifest(config.output)
    run = manifest.run if manifest and not reasons else uuid.uuid4().hex
    people = [file for kinds in files.values() for file in kinds["responses"] + kinds["background"]]
    sizes = {file: _megabytes(config.folder / file) for file in people}
    return Plan(
        config.folder, config.work, config.output, origin_of(config), run, basis, files, sizes, reasons
    )


def consulted(settings: dict) -> list[str]:
    """The files of earlier cycles and of the review board."""
    history = [f"{folder.rstrip('/')}/{name}" for folder in settings["history"] for name in HISTORY_FILES]
    return [*history, *filter(None, [settings["decisions"]])]


def origin_of(config: Config) -> Origin:
    return Origin(
        [str(path) for path in (config.path, *config.layers) if path], config.overrides, config.named
    )


def _megabytes(path: Path) -> float:
    return path.stat().st_size / 1e6 * (EXPANSION if path.suffix.lower() in COMPRESSED else 1)


def _check_history(folder: Path, output: Path) -> None:
    if folder.resolve() == output:
        raise InputError(f"history: {folder} is this cycle's own output. Name only earlier cycles' folders.")
    manifest = read_manifest(folder)
    faults = faults_in(folder, manifest, HISTORY_FILES) + unfinished(folder) if manifest else []
    if not manifest or faults:
        raise InputError(
            f"history: {folder} does not hold complete results: {(faults or [f'it has no {MANIFEST}'])[0]}. "
            "Name the output folder of a finished run, or run that cycle again."
        )
