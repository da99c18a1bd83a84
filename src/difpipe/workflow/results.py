"""The last stages: what a cycle's results are gathered from, their manifest, and publishing them."""

from dataclasses import asdict, astuple, replace
from datetime import UTC, datetime
from pathlib import Path

from difpipe.config.model import Analysis
from difpipe.core.errors import InputError
from difpipe.inputs.files import input_files
from difpipe.mimic_analysis.settings import AnchorSettings, FitSettings
from difpipe.report.run import OFFICE_FILES, OUTPUT_FILES, CycleSources, CycleSummary, Provenance, Settings
from difpipe.verdicts.findings import Findings
from difpipe.workflow.files import sha256
from difpipe.workflow.jobs import Plan, load_plan
from difpipe.workflow.manifest import Manifest, read_manifest
from difpipe.workflow.publish import publish
from difpipe.workflow.run import check_config_unchanged
from difpipe.workflow.software import versions
from difpipe.workflow.workspace import clear_superseded

FLAGS = "flags.parquet"


def planned_run(plan: Plan, findings: list[Findings]) -> CycleSources:
    settings, tests = plan.basis.settings, _tests(plan)
    created = datetime.now(UTC).isoformat(timespec="seconds")
    return CycleSources(
        cycle=plan.basis.cycle,
        tests=dict(zip(tests, findings, strict=True)),
        settings={
            name: Settings(test.mh, test.mimic.part(FitSettings), test.mimic.part(AnchorSettings))
            for name, test in tests.items()
        },
        provenance=Provenance(plan.basis.inputs, versions(), settings, created),
        previous=_previous_flags(plan.output),
        history=[plan.folder / earlier for earlier in settings["history"]],
        decisions=plan.folder / settings["decisions"] if settings["decisions"] else None,
    )


def _tests(plan: Plan) -> dict[str, Analysis]:
    return {name: Analysis.model_validate(test) for name, test in plan.basis.settings["tests"].items()}


def _previous_flags(output: Path) -> Path | None:
    manifest = read_manifest(output)
    return output / FLAGS if manifest and not manifest.damaged(output, [FLAGS]) else None


def draft_manifest(plan: Plan, provenance: Provenance, summary: CycleSummary) -> Manifest:
    """It lacks the outputs, which are not all written yet, and the config's place, which may yet change."""
    return Manifest(
        plan.basis, plan.run, provenance.created, None, dict(provenance.versions), {}, asdict(summary)
    )


def publish_cycle(plan: Plan, draft: Manifest, report: Path, workbook: Path) -> None:
    """`report` and `workbook` are the folders of those jobs."""
    if load_plan(plan.work).run != plan.run:
        raise InputError("A later run has taken this one's place.")
    _refuse_new_files(plan)
    check_config_unchanged(plan)
    files = [(workbook if name in OFFICE_FILES else report) / name for name in OUTPUT_FILES]
    manifest = replace(draft, outputs={path.name: sha256(path) for path in files})
    publish(files, plan.output, manifest.made_from(plan.origin, plan.output), plan.origin.owner)
    clear_superseded(plan)


def _refuse_new_files(plan: Plan) -> None:
    for test in _tests(plan).values():
        for files in astuple(input_files(test, plan.folder)):
            for file in files:
                own = (plan.folder / file).resolve().is_relative_to(plan.work)
                if file not in plan.basis.inputs and not own:
                    raise InputError(
                        f"{file} appeared during the run, and the config's patterns match it. Run it again."
                    )
