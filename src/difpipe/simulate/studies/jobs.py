"""A study as jobs. Each file is named by a hash of all that it follows from, so none can be stale."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from difpipe.core.errors import InputError
from difpipe.simulate.studies.config import Cell, Study, load_study, parse_study
from difpipe.workflow.files import digest, sha256
from difpipe.workflow.plan import Basis
from difpipe.workflow.publishing.manifest import Manifest
from difpipe.workflow.publishing.ownership import check_output
from difpipe.workflow.publishing.publish import mark_out_of_date, publish, reasons_to_run
from difpipe.workflow.software import PACKAGE, source_hash, versions

PUBLISHED = Path(__file__).with_name("published")
OUTPUTS = ("report.html", "summary.csv", "summary.parquet")


@dataclass(frozen=True)
class Chunk:
    """Replications `start` up to `stop` of the cell with this number."""

    cell: int
    start: int
    stop: int


@dataclass(frozen=True)
class StudyRun:
    """A study, its folders, and the software that is to compute it."""

    study: Study
    config: Path
    basis: Basis

    @property
    def output(self) -> Path:
        return self.study.folders(self.config)[0]

    @property
    def work(self) -> Path:
        return self.study.folders(self.config)[1]

    @cached_property
    def cells(self) -> list[Cell]:
        return self.study.cells()

    @cached_property
    def chunks(self) -> dict[str, Chunk]:
        """Cells with the same scenario share their keys, and so their jobs."""
        return {key: chunk for chunk, key in self.keys.items()}

    @cached_property
    def keys(self) -> dict[Chunk, str]:
        common = digest([self.basis.source, self.basis.versions, self.study.analysis()])
        keys = {}
        for number, cell in enumerate(self.cells):
            for start in range(0, cell.replications, self.study.chunk):
                stop = min(start + self.study.chunk, cell.replications)
                keys[Chunk(number, start, stop)] = digest([common, asdict(cell.scenario), start, stop])[:20]
        return keys

    @property
    def key(self) -> str:
        return digest(asdict(self.basis))[:20]

    def chunk_file(self, key: str) -> Path:
        return self.work / "replications" / f"{key}.parquet"

    def report_files(self) -> list[Path]:
        return [self.work / "reports" / self.key / name for name in OUTPUTS]

    def params(self) -> dict[str, Any]:
        """What a job needs, as plain values, so that it never reads the config file itself."""
        return {"config": str(self.config), "basis": asdict(self.basis), "package": str(PACKAGE.parent)}

    def mem_mb(self, key: str) -> int:
        return 1000 + self._responses(key) // 50_000

    def runtime(self, key: str) -> int:
        """Minutes, with room to spare on a slow node."""
        chunk = self.chunks[key]
        return 10 + (chunk.stop - chunk.start) * (2_000_000 + self._responses(key)) // 30_000_000

    def _responses(self, key: str) -> int:
        scenario = self.cells[self.chunks[key].cell].scenario
        return scenario.people * scenario.items

    def reasons_to_run(self) -> list[str]:
        check_output(self.output, self.basis.cycle, OUTPUTS)
        return reasons_to_run(self.output, self.basis)

    def begin(self) -> None:
        """Until `finish`, earlier results say that they are out of date."""
        if reasons := self.reasons_to_run():
            mark_out_of_date(self.output, self.basis.cycle, reasons)

    def finish(self) -> None:
        files = self.report_files()
        created = datetime.now(UTC).isoformat(timespec="seconds")
        outputs = {path.name: sha256(path) for path in files}
        manifest = Manifest(self.basis, self.key, created, None, self.basis.versions, outputs, {})
        publish(files, self.output, manifest)


def plan_study(config: Path) -> StudyRun:
    study = load_study(config)
    output, work = study.folders(config)
    if output == work:
        raise InputError(f"{config}: `output` and `work` are the same folder. Give each its own.")
    published = {f"published/{path.name}": sha256(path) for path in PUBLISHED.glob(f"{study.study}.csv")}
    settings = study.model_dump(mode="json", exclude={"output", "work"})
    return StudyRun(
        study,
        config.absolute(),
        Basis(f"{study.study} study", published, settings, source_hash(), versions()),
    )


def from_params(params: dict[str, Any]) -> StudyRun:
    """The run as a job sees it. Its folders are Snakemake's to give."""
    config, basis = Path(params["config"]), Basis(**params["basis"])
    return StudyRun(parse_study(basis.settings, config), config, basis)
