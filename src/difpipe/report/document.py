"""report.html. Its fixed sections are rendered here, and its script draws the rest from `payload`."""

import json
from collections import defaultdict
from typing import Any

import pandas as pd

from difpipe.core.privacy import FEWEST
from difpipe.core.tables import COMPARISON_KEY, listed
from difpipe.report.cycle import CycleResults
from difpipe.report.overview import SIGNED_CLASSES, by_comparison, class_counts, messages, unanalysed
from difpipe.report.page import HERE, render_page
from difpipe.report.payload import page_data
from difpipe.report.run import CycleSummary
from difpipe.report.words import comparison_name, estimate, figure, link, moment, place, plural
from difpipe.verdicts.changes import FLAG_KEY
from difpipe.verdicts.flags import Verdict

BY_TEST = ("sizes", "exclusions", "booklets", "groups", "associations", "impact", "test_effect", "agreement")
Records = list[dict[str, Any]]


def render_report(cycle: CycleResults, summary: CycleSummary) -> str:
    flags = cycle.tables["flags"]
    tables = {name: cycle.tables[name] for name in BY_TEST}
    tables |= {"counts": class_counts(flags), "anchors": _anchors(cycle)}
    records = {name: _by_test(table) for name, table in tables.items()}
    headline = flags.groupby("test")["mimic_method"].first()
    to_review = flags["item"].where(flags["verdict"] == Verdict.REVIEW).groupby(flags["test"]).nunique()
    tests = [
        {"name": name, "n_people": about.n_people, "method": headline[name], "n_review": to_review[name]}
        | {table: rows[name] for table, rows in records.items()}
        | {"correlations": _correlations(records["associations"][name])}
        for name, about in cycle.tests.items()
    ]
    methods = defaultdict(list)
    for name, about in cycle.tests.items():
        methods[about.methods].append(name)
    links = flags[FLAG_KEY].assign(row=range(len(flags)))
    return render_page(
        HERE / "templates" / "report.html",
        cycle=cycle.name,
        provenance=cycle.provenance,
        summary=summary,
        tests=tests,
        several=len(tests) > 1,
        comparisons=by_comparison(flags).to_dict("records"),
        unanalysed=unanalysed(flags).to_dict("records"),
        by_pooling=None if cycle.past is None else links[cycle.by_pooling].to_dict("records"),
        changes=None if cycle.changes is None else cycle.changes.to_dict("records"),
        n_decisions=len(cycle.tables["decisions"]),
        notes=messages(cycle, warning=False),
        methods=methods,
        config=json.dumps(cycle.provenance.config, indent=2, ensure_ascii=False, default=str),
        data=page_data(cycle),
        classes=SIGNED_CLASSES,
        fewest=FEWEST,
        people=_people,
        figure=figure,
        estimate=estimate,
        moment=moment,
        plural=plural,
        listed=listed,
        link=link,
        place=place,
        comparison_name=comparison_name,
    )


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


def _people(count: int) -> str:
    return "withheld" if pd.isna(count) or count < FEWEST else f"{count:,}"
