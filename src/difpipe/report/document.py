"""report.html. Its fixed sections are rendered here, and its script draws the rest from `payload`."""

import json
from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd

from difpipe.core.privacy import FEWEST
from difpipe.core.tables import COMPARISON_KEY, listed
from difpipe.report.cautions import UNANALYSED
from difpipe.report.counts import SIGNED, in_config_order, side_by_side
from difpipe.report.cycle import CycleResults
from difpipe.report.listing import page_rows
from difpipe.report.outlook import outlook
from difpipe.report.overview import by_comparison, expectation, messages
from difpipe.report.page import HERE, render_page
from difpipe.report.payload import page_data
from difpipe.report.run import CycleSummary
from difpipe.report.unanalysed import unanalysed
from difpipe.report.words import WORDS
from difpipe.verdicts.changes import FLAG_KEY, LIST_CHANGES
from difpipe.verdicts.flags import Verdict

BY_TEST = (
    *("sizes", "exclusions", "booklets", "groups", "associations", "impact", "test_effect", "agreement"),
    *("consequences", "gaps"),
)
FIRST = 5
Records = list[dict[str, Any]]


def render_report(cycle: CycleResults, summary: CycleSummary) -> str:
    rows = page_rows(cycle)
    comparisons = by_comparison(in_config_order(cycle.tables["flags"], cycle.tables["sizes"]))
    return render_page(
        HERE / "templates" / "report.html",
        cycle=cycle.name,
        provenance=cycle.provenance,
        summary=summary,
        tests=_tests(cycle),
        several=len(cycle.tests) > 1,
        **_first_screen(cycle, rows, comparisons),
        bundles=cycle.tables["bundles"].to_dict("records"),
        notes=messages(cycle, warning=False),
        methods=_tests_with({name: test.methods for name, test in cycle.tests.items()}),
        config=json.dumps(cycle.provenance.config, indent=2, ensure_ascii=False, default=str),
        data=page_data(cycle, rows, comparisons),
        classes=SIGNED[:-1],
        fewest=FEWEST,
        listed=listed,
        **WORDS,
    )


def _first_screen(cycle: CycleResults, rows: pd.DataFrame, comparisons: pd.DataFrame) -> dict[str, Any]:
    findings = rows[rows["verdict"] == Verdict.REVIEW]
    return {
        "n_findings": len(findings),
        "expectation": expectation(rows),
        "first_findings": findings[~findings["explained_away"]].head(FIRST).to_dict("records"),
        "rules": _tests_with({name: test.rule.describe() for name, test in cycle.tests.items()}),
        "warnings": messages(cycle, warning=True, without=UNANALYSED),
        "comparisons": comparisons.to_dict("records"),
        "all_comparisons": {name: sums.sum() for name, sums in comparisons.select_dtypes("number").items()},
        "unanalysed": unanalysed(cycle.tables),
        "by_pooling": rows[rows["by_pooling"]].to_dict("records"),
        "changes": None if cycle.changes is None else cycle.changes.to_dict("records"),
        "list_changes": LIST_CHANGES,
        "outlook": outlook(cycle.tables),
        "has_cuts": len(cycle.tables["consequences"]) > 0,
        "listed_bundles": [
            row for row in cycle.tables["bundles"].to_dict("records") if row["verdict"] == Verdict.REVIEW
        ],
        "n_decisions": len(cycle.tables["decisions"]),
    }


def _tests(cycle: CycleResults) -> Records:
    """Each test's rows of the tables that the fixed sections show."""
    flags, bank = cycle.tables["flags"], cycle.tables["bank"]
    counts = side_by_side(cycle.tables["counts"], ["test", "role", "item_type", *COMPARISON_KEY, "method"])
    tables = {name: cycle.tables[name] for name in BY_TEST} | {"counts": counts, "anchors": _anchors(cycle)}
    if len(parameters := cycle.tables["item_parameters"]):
        parameters = parameters.sort_values("rmsd", ascending=False, kind="stable")
    tables["item_parameters"] = parameters
    records = {name: _by_test(table) for name, table in tables.items()}
    headline = flags.groupby("test")["mimic_method"].first()
    to_review = (bank["verdict"] == Verdict.REVIEW).groupby(bank["test"]).sum()
    return [
        {"name": name, "n_people": about.n_people, "method": headline[name], "n_review": to_review[name]}
        | {table: rows[name] for table, rows in records.items()}
        | {"correlations": _correlations(records["associations"][name])}
        for name, about in cycle.tests.items()
    ]


def _tests_with(texts: Mapping[str, Hashable]) -> dict[Hashable, list[str]]:
    """Each text once, with the names of the tests that share it."""
    names = defaultdict(list)
    for name, text in texts.items():
        names[text].append(name)
    return names


def _anchors(cycle: CycleResults) -> pd.DataFrame:
    """Each method's anchors for each comparison, best ranked first."""
    mimic, ranking = cycle.tables["mimic"], cycle.tables["ranking"]
    if mimic.empty:
        return mimic
    key = ["test", *COMPARISON_KEY, "method"]
    anchors = mimic.loc[mimic["anchor"], [*key, "item"]]
    if len(ranking):
        anchors = anchors.merge(ranking[[*FLAG_KEY, "rank"]], how="left").sort_values("rank", kind="stable")
    names = defaultdict(list)
    for *group, item in anchors[[*key, "item"]].to_numpy().tolist():
        names[tuple(group)].append(item)
    comparison = mimic.groupby(key[:-1], sort=False).ngroup().sort_values(kind="stable")
    groups = mimic.loc[comparison.index, key].drop_duplicates()
    return groups.assign(names=[names[tuple(group)] for group in groups.to_numpy().tolist()])


def _correlations(pairs: Records) -> dict[tuple[str, ...], float]:
    key = ("variable", "focal", "other_variable", "other_focal")
    return {tuple(pair[name] for name in key): pair["correlation"] for pair in pairs}


def _by_test(table: pd.DataFrame) -> dict[str, Records]:
    rows = defaultdict(list)
    for record in table.to_dict("records"):
        rows[record["test"]].append(record)
    return rows
