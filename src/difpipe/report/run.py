"""What the results of a cycle are written from, and the files that they consist of."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from difpipe.mh.settings import MHSettings
    from difpipe.mimic_analysis.settings import AnchorSettings, FitSettings
    from difpipe.verdicts.findings import Findings

TABLES = (
    *("flags", "mh", "mimic", "slopes", "ranking", "agreement", "impact", "test_effect"),
    *("consequences", "gaps", "bundles", "item_parameters"),
    *("items", "bank", "counts", "pooled", "decisions", "notes"),
)
REPORT, WORKBOOK, CHAPTER = "report.html", "report.xlsx", "chapter.docx"
OFFICE_FILES = (WORKBOOK, CHAPTER)
CHANGES = "changes.parquet"  # Not among the TABLES, which do not depend on the previous run.
TABLE_FILES = tuple(f"{table}.{suffix}" for table in TABLES for suffix in ("parquet", "csv"))
OUTPUT_FILES = (REPORT, *OFFICE_FILES, CHANGES, *TABLE_FILES)
HISTORY_FILES = ("flags.parquet", "decisions.parquet")


@dataclass(frozen=True)
class Settings:
    """The settings that one test was analysed with."""

    mh: MHSettings
    fit: FitSettings
    anchors: AnchorSettings


@dataclass(frozen=True)
class Provenance:
    """Each input's SHA-256 by its path, each package's version, the effective config, and the time."""

    inputs: Mapping[str, str]
    versions: Mapping[str, str]
    config: Mapping[str, Any]
    created: str = ""


@dataclass(frozen=True)
class CycleSources:
    """A cycle's findings and settings, by test.

    `previous` is the flags.parquet of the previous complete run. It changes the reports and no result table.
    `history` names the results folders of earlier cycles, and `decisions` the review board's workbook.
    """

    cycle: str
    tests: Mapping[str, Findings]
    settings: Mapping[str, Settings]
    provenance: Provenance
    previous: Path | None = None
    history: Sequence[Path] = ()
    decisions: Path | None = None


@dataclass(frozen=True)
class CycleSummary:
    """A cycle in a few words and figures.

    The counts are of items, each under the most pressing verdict among its comparisons. `n_changed` counts
    the flags that differ from the previous complete run's, and is None if there was no such run.
    """

    headline: str
    warnings: tuple[str, ...]
    n_items: int
    n_review: int
    n_inconclusive: int
    n_not_analysed: int
    n_changed: int | None
