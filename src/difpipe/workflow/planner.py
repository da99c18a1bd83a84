"""Turn a config into jobs. A job is given only what it reads, so a change reruns only what depends on it."""

import uuid
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from difpipe.config.methods import RANKED_ANCHORS, MimicSettings
from difpipe.config.model import Analysis, Config
from difpipe.core.errors import InputError
from difpipe.inputs.files import input_files
from difpipe.mimic_analysis.settings import FitSettings, is_single
from difpipe.report.run import HISTORY_FILES
from difpipe.workflow.files import digest
from difpipe.workflow.fingerprints import Fingerprints
from difpipe.workflow.jobs import Basis, Job, Origin, Plan
from difpipe.workflow.manifest import MANIFEST, read_manifest
from difpipe.workflow.publish import faults_in, reasons_to_run, unfinished
from difpipe.workflow.software import source_hash, versions

# How much larger the data in a compressed file is taken to be, when asking a cluster for memory and time.
COMPRESSED = {".parquet", ".gz", ".zip", ".bz2", ".zst", ".xlsx", ".ods", ".zsav"}
EXPANSION = 10


def make_plan(config: Config, fingerprints: Fingerprints) -> tuple[Plan, list[str]]:
    """The jobs, and the reasons why the results are not current. Nothing is written."""
    source, libraries = source_hash(), versions()
    planner = _Planner(config, fingerprints, digest([source, libraries]))
    reviews = [planner.add_test(name, test) for name, test in config.tests.items()]
    for folder in config.cycle.history:
        _check_history(config.folder / folder, config.output)
    consulted = [f"{folder.rstrip('/')}/{name}" for folder in config.cycle.history for name in HISTORY_FILES]
    consulted += filter(None, [config.cycle.decisions])
    planner.hashes(consulted)
    basis = Basis(config.cycle.cycle, planner.inputs, config.effective(), source, libraries)

    reasons = reasons_to_run(config.output, basis)
    manifest = read_manifest(config.output)
    # Reports tell what changed since the run before, so theirs are the only jobs that no later run reuses.
    run = manifest.run if manifest and not reasons else uuid.uuid4().hex
    planner.test, planner.megabytes = "", 2.0 * len(reviews)
    cycle = [planner.add("gather", settings={"run": run}, files=consulted, review=reviews)]
    report, workbook = planner.add("report", cycle=cycle), planner.add("workbook", cycle=cycle)
    planner.add("publish", report=[report], workbook=[workbook])
    origin = origin_of(config)
    return Plan(config.folder, origin, config.work, config.output, run, basis, planner.jobs), reasons


def origin_of(config: Config) -> Origin:
    return Origin(
        [str(path) for path in (config.path, *config.layers) if path], config.overrides, config.named
    )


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


class _Planner:
    def __init__(self, config: Config, fingerprints: Fingerprints, software: str) -> None:
        self.folder, self.fingerprints, self.software = config.folder, fingerprints, software
        self.jobs: dict[str, Job] = {}
        self.inputs: dict[str, str] = {}
        self.test, self.megabytes = "", 0.0

    def hashes(self, files: Iterable[str]) -> dict[str, str]:
        for file in files:
            if file not in self.inputs:
                self.inputs[file] = self.fingerprints.of(self.folder / file)
        return {file: self.inputs[file] for file in files}

    def size(self, file: str) -> float:
        path = self.folder / file
        return path.stat().st_size / 1e6 * (EXPANSION if path.suffix.lower() in COMPRESSED else 1)

    def add(
        self,
        stage: str,
        part: str = "",
        settings: dict[str, Any] | None = None,
        files: Iterable[str] = (),
        **needs: list[str],
    ) -> str:
        megabytes = self.size(part) if stage == "ingest" else self.megabytes
        job = Job(stage, self.test, part, self.software, settings or {}, self.hashes(files), needs, megabytes)
        name = job.name
        self.jobs[name] = job
        return name

    def add_test(self, name: str, test: Analysis) -> str:
        files = input_files(test, self.folder)
        self.test, self.megabytes = name, sum(map(self.size, files.responses + files.background))
        inputs = test.inputs()
        reading = {"reading": test.reading().model_dump(mode="json")}
        # The patterns only find the files, so rewriting them reads nothing again.
        inputs["responses"]["files"] = list(files.responses)
        read: dict[str, Any] = {"responses": [], "background": []}
        for file in files.responses:
            read["responses"].append(self.add("ingest", file, reading, [file, *files.catalogs]))
        for file in files.background:
            options = {"background": inputs["background"] | {"file": [file]}}
            read["background"].append(self.add("ingest", file, options, [file, *files.catalogs]))
        # Only the matching reads this setting, so a change to it refits nothing.
        scoring = inputs | {"responses": inputs["responses"] | {"outside_missing": None}}
        sample = [self.add("recode", "", {"inputs": scoring}, files.item_table + files.catalogs, **read)]

        matched_on = {key: getattr(test.mh, key) for key in ("outside_score", "equate", "not_reached")}
        if test.mh.outside_score:
            matching = self.add("matching", "", {"mh": matched_on, "inputs": inputs}, sample=sample, **read)
        else:
            matching = self.add("matching", "", {"mh": matched_on}, sample=sample)
        classes = {"classes": asdict(test.classes)}
        mh = self.add("mh", "", {"mh": asdict(test.mh)} | classes, sample=sample, matching=[matching])
        rules = classes | {"review": asdict(test.review)}
        return self.add(
            "review", "", rules, sample=sample, mh=[mh], **self.add_mimic(test.mimic, classes, sample)
        )

    def add_mimic(self, mimic: MimicSettings, classes: dict[str, Any], sample: list[str]) -> dict[str, Any]:
        """The stages of each method. Methods share the saturated fit and the ranking."""
        results: dict[str, list[str]] = {"anchors": [], "effects": []}
        for method in mimic.methods:
            single = is_single(method)
            part = "one variable at a time" if single else ""
            model = {"fit": asdict(mimic.part(FitSettings)), "single": single}
            fit = [self.add("fit", part, model, sample=sample)]
            ranked = method in RANKED_ANCHORS
            ranking = [self.add("ranking", part, {"ranking": mimic.ranking}, fit=fit)] if ranked else []
            choice = {"anchors": asdict(mimic.anchors_for(method))}
            anchors = [self.add("anchors", method, choice, fit=fit, ranking=ranking)]
            results["anchors"] += anchors
            results["effects"].append(
                self.add("effects", method, classes, sample=sample, fit=fit, anchors=anchors)
            )
            if not single:
                results["ranking"] = ranking or results.get("ranking", [])
                results["diagnostics"] = [self.add("diagnostics", sample=sample, fit=fit)]
                if mimic.slopes:
                    results["slopes"] = [self.add("slopes", "", classes, sample=sample, fit=fit)]
        return results
