"""What a study's two kinds of job do: run a chunk of replications, and report on all chunks."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from difpipe.core.errors import InputError
from difpipe.simulate.studies.jobs import OUTPUTS, StudyRun, from_params
from difpipe.simulate.studies.replications import run_replications
from difpipe.workflow.files import atomic
from difpipe.workflow.software import source_hash
lazy from difpipe.report.tables import write_table
lazy from difpipe.simulate.studies.report import study_page
lazy from difpipe.simulate.studies.summary import study_summary


def write_chunk(params: dict[str, Any], key: str, path: Path) -> None:
    run = from_params(params)
    chunk = run.chunks[key]
    tallies = run_replications(run.study, run.cells[chunk.cell].scenario, range(chunk.start, chunk.stop))
    _require_same_code(run)
    with atomic(path) as partial:
        tallies.to_parquet(partial)


def write_report(params: dict[str, Any], files: Sequence[Path], folder: Path) -> None:
    run = from_params(params)
    by_key = {path.stem: path for path in files}
    tallies = [pd.read_parquet(by_key[key]).assign(cell=chunk.cell) for chunk, key in run.keys.items()]
    summary = study_summary(run.study, pd.concat(tallies, ignore_index=True))
    with TemporaryDirectory(dir=folder) as partial:
        write_table(summary, Path(partial), "summary")
        Path(partial, "report.html").write_text(study_page(run.study, summary), encoding="utf-8")
        _require_same_code(run)
        for name in OUTPUTS:
            Path(partial, name).replace(folder / name)


def _require_same_code(run: StudyRun) -> None:
    """A file's name vouches for the code that made it."""
    if source_hash() != run.basis.source:
        raise InputError("difpipe's code has changed since the study began. Run it again.")
