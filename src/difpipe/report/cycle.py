"""The tests of a cycle brought together, with what earlier runs, earlier cycles and the board add."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields

import pandas as pd

from difpipe.core.rules import ClassRules, ReviewRule
from difpipe.core.tables import Note, listed, notes_table
from difpipe.report.bank import bank_table
from difpipe.report.counts import counts_table
from difpipe.report.decisions import decisions_table, read_decisions, unmatched
from difpipe.report.methods import describe_methods
from difpipe.report.privacy import Protection
from difpipe.report.run import CycleSources, Provenance
from difpipe.report.stored import changes_since, read_history
from difpipe.verdicts.changes import FLAG_KEY
from difpipe.verdicts.findings import Findings
from difpipe.verdicts.flags import Verdict
from difpipe.verdicts.history import COLUMNS as POOLED_COLUMNS
from difpipe.verdicts.history import come_to_light, match_history, pool

MOST = 0.5


@dataclass(frozen=True)
class About:
    """One test's number of people, the paragraphs on its methods, and its rules."""

    n_people: int
    methods: tuple[str, ...]
    classes: ClassRules
    rule: ReviewRule


@dataclass(frozen=True)
class CycleResults:
    """All that the results are written from.

    `tables` holds each table of Findings over all tests, and `pooled` and `decisions`, with the figures on
    too few people withheld. `past` holds earlier cycles' rows of this cycle's flags, and `changes` the flags
    that differ from the previous complete run's; each is None if there is nothing to compare with.
    """

    name: str
    tests: Mapping[str, About]
    provenance: Provenance
    tables: Mapping[str, pd.DataFrame]
    past: pd.DataFrame | None
    changes: pd.DataFrame | None

    @property
    def by_pooling(self) -> pd.Series:
        """Which flags come to light only when cycles are pooled."""
        return come_to_light(self.tables["flags"], self.tables["pooled"])


def gather_cycle(run: CycleSources) -> CycleResults:
    protection = Protection(stack_tests(run.cycle, run.tests))
    tables, remarks = protection.tables()
    flags = tables["flags"] = _list_first(tables["flags"])
    earlier = read_history(run.history, run.cycle)
    past = None if earlier is None else match_history(flags, earlier)
    pooled = (
        pd.DataFrame(columns=list(POOLED_COLUMNS)).astype(POOLED_COLUMNS)
        if past is None
        else _pool_tests(flags, past, run.tests)
    )
    pooled.insert(0, "cycle", run.cycle)
    made = read_decisions(run.decisions, run.cycle)
    remarks[""] += [*_weak_evidence(flags), *_history_notes(flags, earlier, past), *_lost(made, flags)]
    notes = keyed(run.cycle, {test: notes_table(own) for test, own in remarks.items()})
    tables |= {
        "pooled": pooled,
        "decisions": decisions_table(made, flags),
        "notes": pd.concat([tables["notes"], notes], ignore_index=True),
    }
    tables |= {"bank": bank_table(tables), "counts": counts_table(flags, tables["sizes"])}
    changes = None if run.previous is None else changes_since(run.previous, flags)
    tests = {
        name: About(
            protection.n_people(name, findings.n_people),
            describe_methods(findings, run.settings[name], pooled=past is not None),
            findings.classes,
            findings.rule,
        )
        for name, findings in run.tests.items()
    }
    return CycleResults(run.cycle, tests, run.provenance, tables, past, changes)


def stack_tests(cycle: str, tests: Mapping[str, Findings]) -> dict[str, pd.DataFrame]:
    """Each table of Findings over these tests."""
    names = [field.name for field in fields(Findings) if field.type == "pd.DataFrame"]
    return {
        name: keyed(cycle, {test: getattr(findings, name) for test, findings in tests.items()})
        for name in names
    }


def keyed(cycle: str, by_test: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The tests' tables one under another, starting with `cycle` and `test`."""
    # An empty table may lack columns, and stacking it would turn the others' whole numbers into floats.
    filled = {test: table for test, table in by_test.items() if len(table)} or by_test
    stacked = pd.concat(filled.values(), ignore_index=True)
    tests = pd.Index(list(filled), dtype="str").repeat([len(table) for table in filled.values()])
    stacked.insert(0, "test", tests)
    stacked.insert(0, "cycle", cycle)
    return stacked


def _list_first(flags: pd.DataFrame) -> pd.DataFrame:
    """The tests' lists as one, surest first."""
    probability = flags["probability"].fillna(0).where(flags["verdict"] == Verdict.REVIEW)
    return flags.loc[probability.sort_values(ascending=False, kind="stable").index].reset_index(drop=True)


def _pool_tests(flags: pd.DataFrame, past: pd.DataFrame, tests: Mapping[str, Findings]) -> pd.DataFrame:
    parts = [
        pool(flags[flags["test"] == name], past[past["test"] == name], findings.classes, findings.rule)
        for name, findings in tests.items()
    ]
    return pd.concat(parts, ignore_index=True)


def _weak_evidence(flags: pd.DataFrame) -> Iterator[Note]:
    if (share := (flags["verdict"] == Verdict.INCONCLUSIVE).mean()) > MOST:
        message = f"{share:.0%} of the verdicts are inconclusive, so an unflagged item may still be unfair."
        yield Note("mostly_inconclusive", message, warning=True)


def _history_notes(
    flags: pd.DataFrame, earlier: pd.DataFrame | None, past: pd.DataFrame | None
) -> Iterator[Note]:
    if earlier is None or past is None:
        return
    for name in earlier.loc[~earlier["cycle"].isin(past["cycle"]), "cycle"].unique():
        message = (
            f"Cycle {name} has no item and comparison in common with this one, so it adds nothing. "
            "Tests, items, variables and groups are matched by name."
        )
        yield Note("history_unmatched", message, warning=True)
    estimates = pd.concat([flags, past]).dropna(subset="mh_se")
    repeated = estimates.duplicated([*FLAG_KEY, "mh_effect", "mh_se"], keep=False)
    if repeated.any():
        message = (
            f"Cycles {listed(estimates.loc[repeated, 'cycle'].unique())} have identical estimates, so they "
            "seem to hold the same people, and pooling overstates the evidence. Check their data files."
        )
        yield Note("history_repeated", message, warning=True)


def _lost(made: pd.DataFrame, flags: pd.DataFrame) -> Iterator[Note]:
    if len(lost := unmatched(made, flags)):
        rows = listed(lost["item"] + " (" + lost["variable"] + ": " + lost["focal"] + ")")
        message = f"These decisions name no item and comparison of this run, and are not shown: {rows}."
        yield Note("decisions_unmatched", message, warning=True)
