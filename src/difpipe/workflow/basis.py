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
from difpipe.workflow.publishing.withholding import Withholder, shown_names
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
    folder, settings = config.folder, config.effective()
    for earlier in config.cycle.history:
        _check_history(folder / earlier, config.output)
    read = [file for kinds in files.values() for found in kinds.values() for file in found]
    hashes = {file: fingerprints.of(folder / file) for file in dict.fromkeys(read + consulted(settings))}
    people = [file for kinds in files.values() for file in kinds["responses"] + kinds["background"]]

    withholder, names = Withholder(folder, folder / people[0]), shown_names(hashes, folder)
    with_keys = {file for kinds in files.values() for file in kinds["item_table"]}
    inputs = {names[file]: withholder.seal(v) if file in with_keys else v for file, v in hashes.items()}
    ids = frozenset(column for test in config.tests.values() for column in test.id_columns())
    basis = Basis(config.cycle.cycle, inputs, withholder.settings(settings, ids), source_hash(), versions())
    origin = Origin(
        [str(path) for path in (config.path, *config.layers) if path],
        config.overrides,
        config.named,
        Path(config.cycle.output).is_absolute(),
        withholder.settings(config.overrides, ids),
    )

    reasons, manifest = reasons_to_run(config.output, basis), read_manifest(config.output)
    run = manifest.run if manifest and not reasons else uuid.uuid4().hex
    sizes = {file: _megabytes(folder / file) for file in people}
    return Plan(
        folder, config.work, config.output, origin, run, basis, settings, hashes, files, sizes, reasons
    )


def consulted(settings: dict) -> list[str]:
    """The files of earlier cycles and of the review board."""
    history = [f"{folder.rstrip('/')}/{name}" for folder in settings["history"] for name in HISTORY_FILES]
    return [*history, *filter(None, [settings["decisions"]])]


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
