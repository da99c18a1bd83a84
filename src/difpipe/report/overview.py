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
    verdicts = cycle.tables["bank"]["verdict"]
    review, inconclusive, not_analysed = (int((verdicts == verdict).sum()) for verdict in COUNTED)
    changed = None if cycle.changes is None else int(cycle.changes["change"].isin(LIST_CHANGES).sum())
    headline, warnings = _headline(cycle, review), messages(cycle, warning=True)
    return CycleSummary(headline, warnings, len(verdicts), review, inconclusive, not_analysed, changed)


def _headline(cycle: CycleResults, review: int) -> str:
    flags, bundles = cycle.tables["flags"], cycle.tables["bundles"]
    items, missing = plural(len(cycle.tables["bank"]), "item"), shortfall(cycle.tables)
    lacking = flags["verdict"] == Verdict.NOT_ANALYSED
    if lacking.all():
        return f"None of the {items} could be analysed."
    if len(bundles):
        bundles = bundles[bundles["verdict"] == Verdict.REVIEW].drop_duplicates(["test", "label", "bundle"])
    parts = {f"{review:,} of {items}": review, f"{plural(len(bundles), 'bundle')} of items": len(bundles)}
    if found := [words for words, count in parts.items() if count]:
        return f"{listed(found)} {'needs' if sum(parts.values()) == 1 else 'need'} review. {missing}".strip()
    if not missing and lacking.any():
        some = len(flags.loc[lacking, ["test", "item"]].drop_duplicates())
        missing = f"{some:,} of {items} could not be analysed for some group."
    if missing:
        return f"{missing} The rest of the analysis lists no item."
    return f"No item was flagged for review, out of {items}."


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
