"""The commands that work on a results folder."""

from pathlib import Path
from typing import Annotated

import typer

from difpipe.cli.options import shown
from difpipe.core.errors import InputError
from difpipe.workflow.publishing.manifest import MANIFEST, Manifest, differences, read_manifest
from difpipe.workflow.publishing.publish import faults_in, unfinished
from difpipe.workflow.publishing.withholding import ELSEWHERE, SEAL
from difpipe.workflow.wording import bullets
lazy from difpipe.config.load import load_config, parse_cycle, read_yaml
lazy from difpipe.report.decisions import write_decisions
lazy from difpipe.workflow.basis import make_plan
lazy from difpipe.workflow.fingerprints import Fingerprints

Results = Annotated[Path, typer.Argument(metavar="RESULTS", help="A results folder, or its config file.")]


def verify(
    results: Results,
    outputs_only: Annotated[
        bool, typer.Option("--outputs-only", help="Check the files alone, as for a copy or an archive.")
    ] = False,
) -> None:
    """Check results against their manifest, and against today's inputs, settings and software."""
    folder, manifest = _find(results)
    faults = faults_in(folder, manifest)
    if not outputs_only:
        faults += _changes(folder, manifest, results if results.is_file() else None)
    if faults := faults + unfinished(folder):
        raise InputError("\n".join([f"The results in {shown(folder)} fail the check:", *bullets(faults)]))
    state = "complete" if outputs_only else "complete and current"
    print(f"The results of cycle {manifest.basis.cycle} in {shown(folder)} are {state}.")


def _changes(folder: Path, manifest: Manifest, config: Path | None) -> list[str]:
    """`config` stands in for the first of the config files that the manifest names."""
    config, layers = config or folder / (manifest.config or ""), [folder / file for file in manifest.layers]
    if any(mark in str([manifest.layers, manifest.overrides]) for mark in (SEAL, ELSEWHERE)):
        return ["the manifest withholds part of what was laid over their config: run them again to check"]
    if not config.is_file():
        return [
            "their config has moved, or lies apart: name it in place of the folder, or use --outputs-only"
        ]
    if moved := [layer for layer in layers if not layer.is_file()]:
        return [f"their config file {moved[0].name} has moved: run them again, or use --outputs-only"]
    # No remembered hash is trusted here: every input is read.
    plan = make_plan(load_config(config, layers, manifest.overrides), Fingerprints())
    return differences(manifest, plan.basis)


def decisions(
    results: Results,
    workbook: Annotated[Path, typer.Argument(metavar="FILE.xlsx", help="The new workbook.")] = Path(
        "decisions.xlsx"
    ),
    carry: Annotated[Path | None, typer.Option(help="An earlier workbook whose decisions to keep.")] = None,
) -> None:
    """Write a workbook of the items under review, for the board to fill in."""
    folder, manifest = _find(results)
    if faults := faults_in(folder, manifest, ["flags.parquet"]) + unfinished(folder):
        raise InputError(f"The results in {shown(folder)} are not current: {faults[0]}. Run difpipe again.")
    rows = write_decisions(folder, workbook, carry)
    print(f"Wrote {workbook}, with {rows} rows. For the report to show them, set `decisions` in the config.")


def _find(results: Path) -> tuple[Path, Manifest]:
    # Only `output` is read, because the first of several config files need not be whole.
    output = (
        results.parent / parse_cycle(read_yaml(results), results).output if results.is_file() else results
    )
    folder = output.resolve()
    manifest = read_manifest(folder)
    if manifest is None:
        raise InputError(f"{folder} holds no complete results: it has no {MANIFEST}. Run difpipe first.")
    return folder, manifest
