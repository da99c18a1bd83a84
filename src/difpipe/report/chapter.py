"""chapter.docx: the DIF chapter of a technical report. It is for the public, so it names no item."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import pandas as pd

from difpipe.core.privacy import FEWEST, too_few
from difpipe.core.tables import COMPARISON_KEY, listed
from difpipe.report.chapter_consequences import WITHHELD, add_consequences
from difpipe.report.counts import SIGNED, side_by_side
from difpipe.report.cycle import CycleResults
from difpipe.report.decisions import CHOICES
from difpipe.report.overview import expectation, messages
from difpipe.report.word_file import Row, WordFile
from difpipe.report.words import comparison_name, plural
from difpipe.verdicts.flags import Verdict

ROLES = {"operational": "Operational", "field_test": "Field-test"}
TYPES = {"binary": "Dichotomous items", "polytomous": "Polytomous items"}
METHODS = {"mh": "Mantel-Haenszel", "mimic": "MIMIC"}
COUNTS_HEADER = ["Comparison", "C−", "B−", "A", "B+", "C+", "None", "Total", "Listed"]
TESTS_ACROSS = 6
PURPOSE = (
    "An item shows differential item functioning (DIF) when people of the same ability, from different "
    "groups, do not do equally well on it. DIF is statistical evidence. Whether an item is unfair is decided "
    "in a review of its content."
)


def render_chapter(cycle: CycleResults) -> bytes:
    file = WordFile(f"Differential item functioning: {cycle.name}")
    file.paragraph(PURPOSE)
    for section in (_outcome, _people, _methods, _classes, add_consequences, _by_test):
        section(file, cycle)
    return file.content()


def _outcome(file: WordFile, cycle: CycleResults) -> None:
    bank, flags = cycle.tables["bank"], cycle.tables["flags"]
    on_list = bank["verdict"] == Verdict.REVIEW
    shares = [
        f"{on_list[own].sum():,} of {plural(own.sum(), f'{title.lower()} item')}"
        for role, title in ROLES.items()
        if (own := bank["role"] == role).any()
    ]
    sentences = [f"The analysis listed {listed(shares)} for review."]
    if on_list.any():
        sentences += ["A finding is one listed item in one comparison.", expectation(flags)]
    analysed = (flags["verdict"] != Verdict.NOT_ANALYSED).groupby(comparison_name(flags), sort=False).any()
    if not analysed.all():
        sentences.append(f"No item could be analysed for {listed(analysed.index[~analysed], 20)}.")
    if warnings := messages(cycle, warning=True):  # Their text may name items.
        sentences.append(f"The full report gives {plural(len(warnings), 'warning')} on these results.")
    file.paragraph(" ".join(sentences))

    def row(name: str, items: pd.DataFrame, people: str) -> Row:
        roles = [items[items["role"] == role] for role in ROLES if (bank["role"] == role).any()]
        sizes = [n for own in roles for n in (len(own), (own["verdict"] == Verdict.REVIEW).sum())]
        return [name, people, *(f"{n:,}" for n in sizes)]

    titles = [title for role, title in ROLES.items() if (bank["role"] == role).any()]
    by_test = [
        row(str(name), items, _count(cycle.tests[str(name)].n_people))
        for name, items in bank.groupby("test", sort=False)
    ]
    file.table(
        "People, items, and items listed for review",
        ["Test", "People", *(text for title in titles for text in (f"{title} items", "Listed"))],
        by_test + [row("All tests", bank, "")] * (len(by_test) > 1),
    )
    # A decision may be any text, which could name an item or its key.
    made = cycle.tables["decisions"].query("decision != ''")["decision"]
    if len(made):
        tally = made.where(made.isin(CHOICES), "other").value_counts()
        counted = listed(f"{name} ({n:,})" for name, n in tally.items())
        file.paragraph(f"The review board decided on {plural(len(made), 'finding')}: {counted}.")


def _people(file: WordFile, cycle: CycleResults) -> None:
    file.heading("People and groups")
    groups, several = cycle.tables["groups"], len(cycle.tests) > 1
    in_tens = (groups["n_people"].fillna(0) % FEWEST == 0).groupby(groups["test"]).all()
    file.paragraph(
        "Each focal group was compared with its variable's reference group. Counts are unweighted. An "
        f"asterisk stands for a figure that would describe fewer than {FEWEST} people, or give one away."
        + " Where counts could be subtracted to the same end, they are given in tens."
        * bool(in_tens.any())
    )
    labels = groups["group"] + groups["role"].map({"reference": " (reference)"}).fillna("")
    _across_tests(
        file, "People by group", "Group", groups.assign(section=groups["variable"], label=labels), several
    )
    if len(exclusions := cycle.tables["exclusions"]):
        _across_tests(
            file,
            "People left out",
            "Reason",
            exclusions.assign(section="", label=exclusions["reason"]),
            several,
        )
    else:
        file.paragraph("Nobody in the files was left out.")


def _across_tests(file: WordFile, caption: str, title: str, rows: pd.DataFrame, several: bool) -> None:
    """`n_people` by `section` and `label`, with a column for each test."""
    tests = rows["test"].unique().tolist()
    for start in range(0, len(tests), TESTS_ACROSS):
        names = tests[start : start + TESTS_ACROSS]
        sections: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
        for row in rows[rows["test"].isin(names)].itertuples():
            sections[row.section][row.label][row.test] = _count(row.n_people)
        lines: list[Row] = []
        for section, by_label in sections.items():
            lines += [[section]] * bool(section)
            lines += [[label, *(cells.get(name, "–") for name in names)] for label, cells in by_label.items()]
        file.table(caption + ", continued" * bool(start), [title, *(names if several else ["People"])], lines)


def _methods(file: WordFile, cycle: CycleResults) -> None:
    """Each paragraph once. One that does not hold for all tests names its own."""
    file.heading("Methods and rules")
    tests: dict[tuple[int, str], list[str]] = defaultdict(list)
    places: dict[str, int] = {}
    for name, about in cycle.tests.items():
        for place, paragraph in enumerate(about.methods):
            tests[places.setdefault(paragraph, place), paragraph].append(name)
    for (_, paragraph), names in sorted(tests.items(), key=lambda entry: entry[0][0]):
        file.paragraph(
            paragraph if len(names) == len(cycle.tests) else f"For {listed(names, 100)}: {paragraph}"
        )
    file.paragraph(f"The analysis was run with difpipe {cycle.provenance.versions.get('difpipe', '')}.")


def _classes(file: WordFile, cycle: CycleResults) -> None:
    file.heading("Items by class")
    file.paragraph(
        "Class A is negligible DIF, B moderate and C large. A minus sign means harder for the focal group, "
        "which is named first, and a plus sign harder for the reference group. “None” counts the items that "
        "the method could not class, as when a group was too small. “Listed” counts the items sent to review "
        "under the rule above, and is the same for both methods."
    )
    counts, flags = cycle.tables["counts"], cycle.tables["flags"]
    over = ", over all tests" * (len(cycle.tests) > 1)
    for role, title in ROLES.items():
        for method, name in METHODS.items():
            if len(own := counts[(counts["role"] == role) & (counts["method"] == method)]):
                rows = _class_rows(own, flags[flags["role"] == role], "item_type", TYPES)
                file.table(f"{title} items by {name} class{over}", COUNTS_HEADER, rows)


def _by_test(file: WordFile, cycle: CycleResults) -> None:
    if len(cycle.tests) > 1:
        file.heading("Items by class, test by test")
        counts, flags = cycle.tables["counts"], dict(list(cycle.tables["flags"].groupby("test")))
        titles = {role: f"{title} items" for role, title in ROLES.items()}
        for test, own in counts[counts["method"] == "mh"].groupby("test", sort=False):
            rows = _class_rows(own, flags[test], "role", titles)
            file.table(f"{test}: items by Mantel-Haenszel class", COUNTS_HEADER, rows)


def _class_rows(
    counts: pd.DataFrame, flags: pd.DataFrame, by: str, titles: Mapping[str, str]
) -> Iterator[Row]:
    key = [by, *COMPARISON_KEY]
    n_listed = flags.assign(n_listed=flags["verdict"] == Verdict.REVIEW).groupby(key)["n_listed"].sum()
    table = side_by_side(counts, key).join(n_listed, on=key)
    table["name"] = comparison_name(table)
    for value, title in titles.items():
        rows = table.loc[table[by] == value, ["name", *SIGNED, "total", "n_listed"]].to_numpy().tolist()
        yield from [[title]] * bool(rows)
        yield from ([name, *(f"{n:,}" for n in figures)] for name, *figures in rows)


def _count(people: int) -> str:
    return WITHHELD if pd.isna(people) or too_few(people) else f"{people:,}"
