"""The first screen, and the counts that a technical report prints."""

import numpy as np
import pandas as pd

from difpipe.core.classes import FLAGGED
from difpipe.core.tables import COMPARISON_KEY, listed
from difpipe.report.cycle import CycleResults
from difpipe.report.run import CycleSummary
from difpipe.report.words import plural
from difpipe.verdicts.flags import Verdict

PRESSING = [Verdict.REVIEW, Verdict.NOT_ANALYSED, Verdict.INCONCLUSIVE, Verdict.CLEAR]
SIGNED_CLASSES = ["C−", "B−", "A", "B+", "C+"]
NOT_ANALYSED = "not_analysed"


def summarise(cycle: CycleResults) -> CycleSummary:
    flags = cycle.tables["flags"]
    urgency = flags["verdict"].map({verdict.value: rank for rank, verdict in enumerate(PRESSING)})
    worst = urgency.groupby([flags["test"], flags["item"]]).min()
    review, not_analysed, inconclusive, _ = np.bincount(worst, minlength=len(PRESSING)).tolist()
    items = plural(len(worst), "item")
    if (flags["verdict"] == Verdict.NOT_ANALYSED).all():
        headline = f"None of the {items} could be analysed."
    elif review:
        headline = f"{review:,} of {items} {'needs' if review == 1 else 'need'} review."
    else:
        headline = f"No item was flagged for review, out of {items}."
    changed = None if cycle.changes is None else len(cycle.changes)
    return CycleSummary(
        headline, messages(cycle, warning=True), len(worst), review, inconclusive, not_analysed, changed
    )


def messages(cycle: CycleResults, *, warning: bool) -> tuple[str, ...]:
    """Each warning, or each other note, once, with the tests that it is about."""
    notes = cycle.tables["notes"]
    tests: dict[str, list[str]] = {}
    for note in notes[notes["warning"] == warning].itertuples():
        tests.setdefault(note.message, []).extend(filter(None, [note.test]))
    several = len(cycle.tests) > 1
    return tuple(
        f"{listed(names, 4)}: {text}" if names and several else text for text, names in tests.items()
    )


def by_comparison(flags: pd.DataFrame) -> pd.DataFrame:
    """Each comparison's items by verdict, over all tests, with those under review split by direction."""
    review = flags["verdict"] == Verdict.REVIEW
    counts = flags[COMPARISON_KEY].assign(
        review=review,
        against_focal=review & (flags["favours"] == flags["reference"]),
        against_reference=review & (flags["favours"] == flags["focal"]),
        mixed=review & (flags["favours"] == ""),
        **{verdict.value: flags["verdict"] == verdict for verdict in PRESSING[1:]},
    )
    return counts.groupby(COMPARISON_KEY, sort=False, as_index=False).sum()


def unanalysed(flags: pd.DataFrame) -> pd.DataFrame:
    """The items that could not be analysed, by comparison."""
    rows = flags[flags["verdict"] == Verdict.NOT_ANALYSED]
    return rows.groupby(["test", *COMPARISON_KEY], sort=False, as_index=False).agg(
        n_items=("item", "size"), items=("item", lambda names: listed(names, 5)), why=("explanation", "first")
    )


def signed_class(classes: pd.Series, effects: pd.Series) -> pd.Series:
    """B and C with the effect's sign, where minus is harder for the focal group."""
    signs = np.select([effects < 0, effects > 0], ["−", "+"], "")
    return classes + pd.Series(signs, index=classes.index, dtype="str").where(classes.isin(FLAGGED), "")


def class_counts(flags: pd.DataFrame) -> pd.DataFrame:
    """Items by test, item type, comparison, method and signed class."""
    key = ["test", "item_type", *COMPARISON_KEY]
    parts = []
    for method, name in (("mh", "MH"), ("mimic", "MIMIC " + flags["mimic_method"])):
        classes = signed_class(flags[f"{method}_class"], flags[f"{method}_effect"])
        columns = {signed: classes == signed for signed in SIGNED_CLASSES} | {NOT_ANALYSED: classes == ""}
        parts.append(flags[key].assign(method=name, **columns, total=1))
    rows = pd.concat([parts[0], parts[1][flags["mimic_method"] != ""]]).sort_index(kind="stable")
    return rows.groupby([*key, "method"], sort=False, as_index=False).sum()
