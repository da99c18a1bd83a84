"""The chapter's section on what the listed items do together."""

import pandas as pd

from difpipe.report.cycle import CycleResults
from difpipe.report.word_file import Row, WordFile
from difpipe.report.words import comparison_name, estimate, plural
from difpipe.verdicts.flags import Verdict

SHARES = ["focal_share", "focal_share_without", "reference_share", "reference_share_without"]
SHARES_HEADER = [
    "Comparison",
    "Focal",
    "Focal, without",
    "Reference",
    "Reference, without",
    "Gain, % points (SE)",
]
GAPS_HEADER = ["Comparison", "Gap", "Gap, without", "Change", "SE of change"]
WITHHELD = "*"


def add_consequences(file: WordFile, cycle: CycleResults) -> None:
    """Shares at the cuts for the tests that have any, and gaps for the others."""
    shares, gaps, bundles = (cycle.tables[name] for name in ("consequences", "gaps", "bundles"))
    file.heading("Effect on scores")
    if len(bundles):
        on_list = bundles[bundles["verdict"] == Verdict.REVIEW]
        n_listed, n_bundles = (
            len(rows.drop_duplicates(["test", "label", "bundle"])) for rows in (on_list, bundles)
        )
        file.paragraph(
            f"Of {plural(n_bundles, 'bundle')} of items, the analysis listed {n_listed:,} for review."
        )
    if not gaps["n_items"].any():
        file.paragraph("No operational item was listed or dropped, so no score would change.")
        return
    file.paragraph(
        "Everyone was scored again without the listed operational items, and without any that the board "
        "dropped. A positive gain or change is in the focal group's favour. Asterisks are withheld figures."
    )
    for (test, without), own in gaps[gaps["n_items"] > 0].groupby(["test", "without"], sort=False):
        items = plural(own["n_items"].iloc[0], f"{without} item")
        start = f"{test}: " * (len(cycle.tests) > 1)
        at_cuts = shares[(shares["test"] == test) & (shares["without"] == without)]
        for cut, rows in at_cuts.groupby("cut", sort=False):
            changed = rows["changed_share"].max()
            decisions = f" ({changed:.1%} of decisions change)" * bool(changed >= 0)
            caption = f"{start}Shares at or above “{cut}”, with and without {items}{decisions}"
            file.table(caption, SHARES_HEADER, _shares(rows))
        if at_cuts.empty:
            caption = f"{start}Focal less reference mean, in SDs, with and without {items}"
            file.table(caption, GAPS_HEADER, _gaps(own))


def _shares(rows: pd.DataFrame) -> list[Row]:
    shares = rows[SHARES].map("{:.1%}".format, na_action="ignore")
    gains = [estimate(*pair) for pair in 100 * rows[["gap_change", "gap_change_se"]].to_numpy()]
    return _lines(rows, shares.assign(gain=pd.Series(gains, rows.index).where(rows["gap_change"].notna())))


def _gaps(rows: pd.DataFrame) -> list[Row]:
    figures = rows[["gap", "gap_without", "gap_change", "gap_change_se"]]
    return _lines(rows, figures.map(lambda value: f"{value:z.3f}".replace("-", "−"), na_action="ignore"))


def _lines(rows: pd.DataFrame, texts: pd.DataFrame) -> list[Row]:
    cells = texts.to_numpy(dtype=object, na_value=WITHHELD)
    return [[name, *own] for name, own in zip(comparison_name(rows), cells, strict=True)]
