"""A cycle in a few words and counts, for the page's first screen, the workbook and the console."""

from collections.abc import Iterable

import pandas as pd

from difpipe.core.tables import COMPARISON_KEY, listed
from difpipe.report.cycle import CycleResults
from difpipe.report.listing import harder_for, unlisted
from difpipe.report.run import CycleSummary
from difpipe.report.unanalysed import shortfall
from difpipe.report.words import plural
from difpipe.verdicts.certainty import in_words
from difpipe.verdicts.changes import LIST_CHANGES
from difpipe.verdicts.flags import Verdict

COUNTED = (Verdict.REVIEW, Verdict.INCONCLUSIVE, Verdict.NOT_ANALYSED)


def summarise(cycle: CycleResults) -> CycleSummary:
    flags = cycle.tables["flags"]
    verdicts = cycle.tables["bank"]["verdict"]
    review, inconclusive, not_analysed = (int((verdicts == verdict).sum()) for verdict in COUNTED)
    items, missing = plural(len(verdicts), "item"), shortfall(cycle.tables)
    lacking = flags.loc[flags["verdict"] == Verdict.NOT_ANALYSED, ["test", "item"]].drop_duplicates()
    if (flags["verdict"] == Verdict.NOT_ANALYSED).all():
        headline = f"None of the {items} could be analysed."
    elif review:
        headline = f"{review:,} of {items} {'needs' if review == 1 else 'need'} review. {missing}".strip()
    elif missing or len(lacking):
        missing = missing or f"{len(lacking):,} of {items} could not be analysed for some group."
        headline = f"{missing} The rest of the analysis lists no item."
    else:
        headline = f"No item was flagged for review, out of {items}."
    if len(bundles := cycle.tables["bundles"]):
        found = bundles[bundles["verdict"] == Verdict.REVIEW].drop_duplicates(["test", "label", "bundle"])
        if len(found):
            headline += (
                f" {plural(len(found), 'bundle')} of items {'needs' if len(found) == 1 else 'need'} review."
            )
    changed = None if cycle.changes is None else int(cycle.changes["change"].isin(LIST_CHANGES).sum())
    return CycleSummary(
        headline, messages(cycle, warning=True), len(verdicts), review, inconclusive, not_analysed, changed
    )


def messages(cycle: CycleResults, *, warning: bool, without: Iterable[str] = ()) -> tuple[str, ...]:
    """Each warning, or each other note, once, with the tests that it is about."""
    notes = cycle.tables["notes"]
    tests: dict[str, list[str]] = {}
    for note in notes[(notes["warning"] == warning) & ~notes["code"].isin(without)].itertuples():
        tests.setdefault(note.message, []).extend(filter(None, [note.test]))
    several = len(cycle.tests) > 1
    return tuple(
        f"{listed(names, 4)}: {text}" if names and several else text for text, names in tests.items()
    )


def by_comparison(flags: pd.DataFrame) -> pd.DataFrame:
    """Each comparison's rows by verdict, over all tests, with those under review split by direction."""
    review, harder = flags["verdict"] == Verdict.REVIEW, harder_for(flags)
    counts = flags[COMPARISON_KEY].assign(
        review=review,
        expected_real=flags["probability"].where(review, 0),
        against_focal=review & (harder == "focal"),
        against_reference=review & (harder == "reference"),
        mixed=review & (harder == ""),
        **{verdict.value: flags["verdict"] == verdict for verdict in (*COUNTED[1:], Verdict.CLEAR)},
        unlisted=unlisted(flags),
    )
    return counts.groupby(COMPARISON_KEY, sort=False, as_index=False).sum()


def expectation(flags: pd.DataFrame) -> str:
    """How many of the listed rows are expected to be real: the sum of their probabilities."""
    findings = flags[flags["verdict"] == Verdict.REVIEW]
    found, real = len(findings), round(findings["probability"].sum(), 1)
    if found == 1:
        return f"There is one finding, and a real difference is {in_words(findings['probability'].sum())}."
    if real == found:
        sentence = (
            f"There are {found:,} findings, and {'both' if found == 2 else 'all'} are expected to be real."
        )
    else:
        sentence = f"Of the {found:,} findings, about {real:,.1f} are expected to be real."
        sentence += " The rest may be small, or chance." * bool(found - real >= 1)
    if echoes := findings["explained_away"].sum():
        sentence += (
            f" {echoes:,} of the {found:,} only {'echoes' if echoes == 1 else 'echo'} another finding."
        )
    return sentence
