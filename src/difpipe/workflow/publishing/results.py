"""The last stages: what a cycle's results are gathered from, their manifest, and publishing them."""

import re
from dataclasses import asdict, astuple, replace
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from difpipe.config.model import Analysis
from difpipe.core.errors import InputError
from difpipe.inputs.files import input_files
from difpipe.mimic_analysis.settings import AnchorSettings, FitSettings
from difpipe.report.run import CycleSources, CycleSummary, Provenance, Settings
from difpipe.verdicts.findings import Findings
from difpipe.workflow.files import read_json, sha256, write_json
from difpipe.workflow.plan import Plan, load_plan
from difpipe.workflow.publishing.manifest import Manifest, read_manifest
from difpipe.workflow.publishing.publish import faults_in, publish
from difpipe.workflow.publishing.withholding import shown_names
from difpipe.workflow.run import check_config_unchanged
from difpipe.workflow.software import versions

FLAGS = "flags.parquet"


def planned_run(plan: Plan, findings: list[Findings]) -> CycleSources:
    settings, tests = plan.settings, _tests(plan)
    created = datetime.now(UTC).isoformat(timespec="seconds")
    return CycleSources(
        cycle=plan.basis.cycle,
        tests={name: _without_paths(found, plan) for name, found in zip(tests, findings, strict=True)},
        settings={
            name: Settings(test.mh, test.mimic.part(FitSettings), test.mimic.part(AnchorSettings))
            for name, test in tests.items()
        },
        provenance=Provenance(plan.basis.inputs, versions(), plan.basis.settings, created),
        previous=_previous_flags(plan.output),
        history=[plan.folder / earlier for earlier in settings["history"]],
        decisions=plan.folder / settings["decisions"] if settings["decisions"] else None,
    )


def _without_paths(findings: Findings, plan: Plan) -> Findings:
    """Notes name a file as the config spells it, which may be in full."""
    names = {file: name for file, name in shown_names(plan.hashes, plan.folder).items() if file != name}
    if not names:
        return findings
    paths = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))

    def shown(table: pd.DataFrame) -> pd.DataFrame:
        texts = table.select_dtypes("str").items()
        return table.assign(**{k: v.str.replace(paths, lambda m: names[m[0]], regex=True) for k, v in texts})

    return replace(
        findings, **{k: shown(v) for k, v in vars(findings).items() if isinstance(v, pd.DataFrame)}
    )


def _tests(plan: Plan) -> dict[str, Analysis]:
    return {name: Analysis.model_validate(test) for name, test in plan.settings["tests"].items()}


def _previous_flags(output: Path) -> Path | None:
    manifest = read_manifest(output)
    return output / FLAGS if manifest and not faults_in(output, manifest, [FLAGS]) else None


def write_summary(path: Path, provenance: Provenance, summary: CycleSummary) -> None:
    """What the manifest takes from the report."""
    record = {"created": provenance.created, "computed_with": provenance.versions, "summary": asdict(summary)}
    write_json(path, record)


def publish_cycle(plan: Plan, files: list[Path], summary: Path) -> None:
    if load_plan(plan.work).run != plan.run:
        raise InputError("A later run has taken this one's place.")
    _refuse_new_files(plan)
    check_config_unchanged(plan)
    outputs = {path.name: sha256(path) for path in files}
    manifest = Manifest(plan.basis, plan.run, config=None, outputs=outputs, **read_json(summary))
    publish(files, plan.output, manifest.made_from(plan.origin, plan.output), plan.origin.owner)


def _refuse_new_files(plan: Plan) -> None:
    for test in _tests(plan).values():
        for files in astuple(input_files(test, plan.folder)):
            for file in files:
                own = (plan.folder / file).resolve().is_relative_to(plan.work)
                if file not in plan.hashes and not own:
                    raise InputError(
                        f"{file} appeared during the run, and the config's patterns match it. Run it again."
                    )
