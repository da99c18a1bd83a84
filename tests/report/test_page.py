"""What the page says and holds, read without a browser."""

import re
from dataclasses import replace
from html import unescape
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from difpipe.core.rules import ClassRules, ReviewRule
from difpipe.core.tables import Note, notes_table
from difpipe.report.cautions import warnings_on
from difpipe.report.claims import claim, size
from difpipe.report.cycle import gather_cycle
from difpipe.report.document import render_report
from difpipe.report.overview import expectation, summarise
from difpipe.simulate.generate import Scenario, generate

ALL_IS_WELL = ("No item was flagged", "Every item was analysed", "No warnings")


def first_screen(html):
    section = re.search('<section id="summary">(.*?)<div id="comparisons">', html, re.S)[1]
    return " ".join(unescape(re.sub("<.*?>", "", section)).split())


def rendered(run, **changes):
    """The summary and the page, with these fields of the one test's findings changed."""
    cycle = gather_cycle(replace(run, tests={"main": replace(run.tests["main"], **changes)}))
    summary = summarise(cycle)
    return summary, render_report(cycle, summary)


@pytest.fixture(scope="module")
def small_group(analysed):
    """No item has DIF, and g2's focal group of 15 is under min_group."""
    scores, groups = generate(Scenario(people=8000, items=10, variables=2), 1).frames()
    return analysed(scores, groups.assign(g2=(groups.index < 15).astype(int)), mimic={"methods": ["dftd"]})


def test_a_group_that_is_too_small_is_named_once_and_the_rest_is_counted_as_usual(small_group):
    summary, html = rendered(small_group)
    assert (summary.n_items, summary.n_not_analysed, summary.n_inconclusive) == (10, 0, 0)
    assert summary.headline.startswith("1 of 2 comparisons could not be analysed.")
    text = first_screen(html)
    assert text.count("g2") == 1
    assert "10 clear A large difference is ruled out for every group that could be analysed" in text
    assert not [words for words in ALL_IS_WELL if words in html]


@pytest.mark.parametrize(("table", "method"), [("mh", "MH"), ("mimic", "MIMIC")])
def test_a_method_without_results_for_a_comparison_is_in_the_headline(small_group, table, method):
    findings = small_group.tests["main"]
    flags, results = (getattr(findings, name).query("variable == 'g1'") for name in ("flags", table))
    summary, html = rendered(
        small_group,
        flags=flags.assign(**{f"{table}_class": ""}),
        **{table: results.assign(status="not_identified", note="Here is why.")},
    )
    assert summary.headline.startswith(f"1 of 1 comparison could not be analysed by {method}.")
    assert f"g1: 1 vs 0, every item, by {method}. Here is why." in first_screen(html)
    assert not [words for words in ALL_IS_WELL if words in html]


def test_the_page_states_the_programmes_own_rule_and_boundaries(demo):
    rule, classes = ReviewRule("class", classes=("C",), methods=("mh",)), ClassRules(delta=(0.8, 1.9))
    _, html = rendered(demo.run, rule=rule, classes=classes)
    assert "It is listed when MH gives it class C." in first_screen(html)
    assert '"moderate":{"delta":0.8,"smd":0.17},"large":{"delta":1.9,' in html


@pytest.mark.parametrize(
    ("probabilities", "words"),
    [
        ([0.3], "a real difference is possible"),
        ([0.99, 0.99], "both are expected"),
        ([0.9, 0.4, 0.3, 0.3], "Of the 4 findings, about 1.9 are expected"),
        ([0.94, 0.85, 0.82], "about 2.6 are expected"),
    ],
)
def test_the_number_expected_to_be_real_sums_the_listed_rows_alone(probabilities, words):
    flags = pd.DataFrame({"probability": [*probabilities, 0.9], "verdict": "review", "explained_away": False})
    flags.loc[len(probabilities), "verdict"] = "inconclusive"
    assert words in expectation(flags)


def test_weak_evidence_is_worded_as_such_with_a_range_that_may_cross_zero():
    row = SimpleNamespace(
        verdict="review", uniform=True, explained_away=False, uniform_probability=0.3, item_type="binary"
    )
    vars(row).update(favours="boys", reference="boys", focal="girls", max_score=1)
    vars(row).update(
        expected_score_difference=-0.08, expected_effect=-0.8, expected_low=-1.9, expected_high=0.2
    )
    assert claim(row) == "may favour “boys” over “girls”"
    assert "8 fewer in 100 of “girls” get it right (90% range 2 more to 19 fewer)" in size(row)
    row.expected_score_difference = np.nan
    assert size(row) == ""


def test_a_warning_goes_to_the_cards_of_the_comparison_or_item_that_it_names():
    rows = pd.DataFrame({"item": ["Q1", "Q10", "2"], "variable": ["sex", "oecd", "sex"], "row": range(3)})
    notes = [
        Note("shifted", "oecd (no against yes): the anchor Q1 shifts the effects.", warning=True),
        Note("key", "Check the key of Q1: 2 in 3 chose B.", warning=True),
        Note("remark", "sex (no against yes) is fine."),
    ]
    rows = rows.assign(test="a", focal="no", reference="yes")
    found = warnings_on(rows, notes_table(notes).assign(test="a"), rows)
    assert found.to_numpy().tolist() == [[0, notes[1].message], [1, notes[0].message]]


def test_the_pages_data_hold_answers_and_keys_of_listed_rows_alone(demo):
    flags, options = demo.table("flags"), demo.data("options")
    assert options["correct"].any()
    assert set(flags["verdict"][options["row"]]) == {"review"}


def test_the_page_names_the_fitted_model_and_the_item_that_fits_worst(demo):
    worst = demo.table("item_parameters").sort_values("rmsd").iloc[-1]
    assert f"The fitted model is <b>{worst.model}</b>, with {worst.ability} ability" in demo.html
    assert f"The largest RMSD is {worst.rmsd:.3f}, for {worst['item']}." in demo.html
