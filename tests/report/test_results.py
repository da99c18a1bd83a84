import re
from dataclasses import replace
from io import BytesIO
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from difpipe.core.tables import ROW_KEY
from difpipe.report import sheets
from difpipe.report.run import OUTPUT_FILES, TABLES
from difpipe.simulate.generate import Planted, Scenario, generate

BIASED = Scenario(people=2000, items=12, planted=(Planted(2, 0, 1.0),))


def row(table, item, variable):
    return table[(table["item"] == item) & (table["variable"] == variable)].iloc[0]


def test_exactly_the_declared_files_are_written_with_the_promised_first_columns(demo):
    assert {path.name for path in demo.whole.iterdir()} == set(OUTPUT_FILES)
    for name in ("mh", "mimic", "flags"):
        assert list(demo.table(name).columns[:7]) == ["cycle", "test", *ROW_KEY]


def test_every_table_and_column_is_documented(demo, request):
    page = (request.config.rootpath / "docs" / "results.md").read_text("utf-8")
    columns = {column for name in TABLES for column in demo.table(name)} - {"content"}
    columns -= {column for column in demo.table("bank") if " vs " in column}
    assert (columns | set(TABLES)) - set(re.findall(r"`(\w+)`", page)) == set()


@pytest.mark.parametrize("name", ["flags", "mh", "mimic"])
def test_parquet_and_csv_hold_the_same_table(demo, name):
    table = demo.table(name)
    copy = pd.read_csv(demo.folder / f"{name}.csv", keep_default_na=False)
    assert list(copy.columns) == list(table.columns)
    for column, values in table.items():
        if values.dtype.kind == "f":
            np.testing.assert_allclose(copy[column].replace("", np.nan).astype(float), values, rtol=1e-12)
        else:
            assert copy[column].tolist() == values.tolist()


def test_the_demos_item_that_only_looks_biased_is_traced_to_the_omitted_variable(demo):
    flags = demo.table("flags")
    [flag] = flags[flags["explained_away"] & flags["mh_class"].isin(["B", "C"])].itertuples()
    assert (flag.variable, flag.omitted_variable, flag.mimic_class) == ("books", "language", "A")
    assert "This echoes the item's finding on language" in flag.explanation
    assert flag.omitted_bias == pytest.approx(flag.mh_effect - flag.mimic_effect, rel=0.2)
    paper = row(demo.table("agreement"), flag.item, "books")
    assert (paper.found_by, paper.omitted_variable) == ("one_variable", "language")


def test_agreement_sets_the_union_of_dftd_and_sp_beside_single_dftd(demo):
    mimic, agreement = demo.table("mimic"), demo.table("agreement")

    def keys(table):
        return set(map(tuple, table[ROW_KEY].to_numpy()))

    significant = mimic[mimic["p"] < 0.05]
    union = keys(significant[significant["method"].isin(["dftd", "sp"])])
    single = keys(significant[significant["method"] == "single_dftd"])
    assert keys(agreement[agreement["found_by"] == "both"]) == union & single
    assert keys(agreement[agreement["found_by"] == "all_variables"]) == union - single
    assert keys(agreement[agreement["found_by"] == "one_variable"]) == single - union


def test_in_the_linear_model_the_omitted_term_closes_the_gap_and_mh_decides(analysed, publish):
    scenario = replace(BIASED, variables=2, correlation=0.6)
    anchors = [f"item_{k:02}" for k in range(5, 13)]
    mimic = {"model": "linear", "methods": ["constant", "single_constant"], "anchors": anchors}
    results = publish(analysed(*generate(scenario, 1).frames(), mimic=mimic))
    found = row(results.table("agreement"), "item_03", "g2")
    assert found.omitted_bias == pytest.approx(found.single_effect - found.all_effect, rel=0.03)
    flags = results.table("flags")
    assert set(flags["mimic_class"]) == {""}
    assert flags["explanation"].str.contains("so MH decides").all()


def test_a_gap_that_an_interaction_causes_is_traced_to_it(analysed, publish):
    scores, groups = generate(Scenario(people=6000, items=12, variables=2), 1).frames()
    both = (groups == 1).all(axis=1)
    scores.loc[both & (np.random.default_rng(1).random(len(both)) < 0.6), "item_03"] = 0
    mimic = {"methods": ["dftd"], "interactions": [["g1", "g2"]]}
    flags = publish(analysed(scores, groups, mimic=mimic)).table("flags")
    assert row(flags, "item_03", "g1").omitted_variable == "g1 × g2"
    assert row(flags, "item_03", "g1 × g2").verdict == "review"


def test_counts_by_signed_class_match_the_mh_table(demo):
    counts, mh = demo.sheet("counts").query("method == 'mh'"), demo.table("mh")
    effect = mh["smd"].where(mh["item_type"] == "polytomous", mh["delta"])
    for kind in ("binary", "polytomous"):
        against = (mh["item_type"] == kind) & (mh["dif_class"] == "C") & (effect < 0)
        assert counts.loc[counts["item_type"] == kind, "C-"].sum() == against.sum() > 0
    assert counts[["C-", "B-", "A", "B+", "C+", "none"]].to_numpy().sum() == len(mh)


def test_swapping_the_groups_flips_the_sign_and_favours_the_same_group(analysed, publish):
    frames = generate(BIASED, 1).frames()
    first, second = (
        row(
            publish(analysed(*frames, groups={"g1": {"reference": [a], "focal": [b]}})).table("flags"),
            "item_03",
            "g1",
        )
        for a, b in ((0, 1), (1, 0))
    )
    assert first.favours == second.favours == "0"
    assert first.mh_effect == pytest.approx(-second.mh_effect)
    assert first.verdict == second.verdict == "review"


def test_with_no_item_flagged_the_report_is_complete_and_says_so(analysed, publish):
    results = publish(analysed(*generate(Scenario(people=8000, items=10), 1).frames(), mimic={"methods": []}))
    assert results.summary.n_review == 0
    assert "No item was flagged for review, out of 10 items." in results.html
    assert all(
        f'id="{name}"' in results.html for name in ("items", "counts", "groups", "methods", "provenance")
    )
    assert "multiple-indicators" not in results.html


def test_items_unseen_by_a_group_or_right_for_everyone_are_not_analysed_with_the_reason(analysed, publish):
    scores, groups = generate(BIASED, 1).frames()
    scores = scores.assign(item_01=scores["item_01"].where(groups["g1"] == 0), item_02=1)
    results = publish(analysed(scores, groups))
    unseen, easy = (row(results.table("flags"), item, "g1") for item in ("item_01", "item_02"))
    assert {(flag.verdict, flag.mh_class, flag.mimic_class) for flag in (unseen, easy)} == {
        ("not_analysed", "", "")
    }
    assert "Nobody" in unseen.explanation
    assert "same score" in easy.explanation
    assert results.summary.n_not_analysed == 2


@pytest.mark.parametrize(("by", "verdict"), [("class", "review"), ("probability", "inconclusive")])
def test_a_weak_class_b_row_is_the_same_in_tables_workbook_and_report(analysed, publish, by, verdict):
    frames = generate(Scenario(people=300, items=40, variables=2), 1).frames()
    results = publish(analysed(*frames, review={"by": by}, mimic={"methods": []}))
    weak = results.table("mh").query("dif_class == 'B' and p_adjusted > 0.1")[["item", "variable"]]
    assert len(weak)
    for flags in (results.table("flags"), results.sheet("flags"), results.data("flags")):
        assert set(flags.merge(weak)["verdict"]) == {verdict}
        assert set(flags.merge(weak)["mh_class"].str[0]) == {"B"}
    assert len(results.sheet("review" if by == "class" else "not listed").merge(weak)) == len(weak)


def test_the_methods_section_follows_the_settings(analysed, publish, demo):
    settings = {"mh": {"matching": "deciles"}, "mimic": {"model": "rasch", "methods": ["sp"]}}
    settings |= {"review": {"by": "class", "classes": ["C"]}, "classes": {"delta": [0.8, 1.2]}}
    html = publish(analysed(*generate(BIASED, 1).frames(), **settings)).html
    for words in (
        *("grouped into deciles", "a Rasch model", "MH or MIMIC (sp) gives it class C."),
        *("at least class B: 0.8 in deltas", "class C if it is at least 1.2"),
    ):
        assert words in html
        assert words not in demo.html
    assert "by MH or MIMIC (sparse) or the test of slopes, the probability" in demo.html


def test_formulas_stay_text_in_the_csv_files_and_the_workbook(hostile):
    table = hostile.table("flags")
    csv = pd.read_csv(hostile.folder / "flags.csv", dtype=str)
    changed = {name: text for name, text in zip(table["item"], csv["item"], strict=True) if name != text}
    assert changed == {"=1+1": "'=1+1", "@SUM(A1)": "'@SUM(A1)"}
    assert {"007", "a&b _x0041_ é"} <= set(csv["item"])
    assert set(csv["focal"]) == {"'-2+3"}
    assert "'=topic" in pd.read_csv(hostile.folder / "items.csv")
    assert hostile.sheet("flags")["item"].tolist() == table["item"].tolist()
    with ZipFile(hostile.whole / "report.xlsx") as book:
        parts = {name: ElementTree.fromstring(book.read(name)) for name in book.namelist()}
    assert not [formula for part in parts.values() for formula in part.iterfind(".//{*}f")]
    assert hostile.sheet("bank")["n"].tolist() == hostile.table("items")["n"].tolist()


@example(["<r><t>a</t></r>", "{=1+1}", "https://example.org", " 1", "a\rb"])
@given(st.lists(st.text(min_size=1), min_size=1, max_size=5))
def test_any_text_comes_back_from_a_workbook_even_across_sheets(texts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sheets, "MOST_ROWS", 2)
        content = sheets.render_sheets([sheets.Sheet("texts", pd.DataFrame({"text": texts}))])
    book = CalamineWorkbook.from_filelike(BytesIO(content))
    assert [
        r[0]
        for name in book.sheet_names
        for r in book.get_sheet_by_name(name, load_merged_cells=False).to_python()[1:]
    ] == texts


def test_the_previous_run_changes_the_report_and_no_table(analysed, publish):
    before = publish(analysed(*generate(replace(BIASED, planted=()), 1).frames()))
    run = analysed(*generate(BIASED, 1).frames())
    clean, rerun = publish(run), publish(run, previous=before.folder / "flags.parquet")
    assert clean.summary.n_changed is None
    assert rerun.sheet("changes").iloc[0][["item", "change"]].tolist() == ["item_03", "now under review"]
    assert "1 change to the list" in rerun.html
    for name in set(OUTPUT_FILES) - {"report.html", "report.xlsx", "changes.parquet"}:
        assert (clean.whole / name).read_bytes() == (rerun.whole / name).read_bytes()
    assert "No flag changed" in publish(run, previous=clean.folder / "flags.parquet").html


def test_changes_to_the_list_come_first_and_survive_a_run_that_changes_no_statistic(analysed, publish):
    def run(item, people):
        scenario = Scenario(people=people, items=12, planted=(Planted(item, 0, 1.5),))
        return analysed(*generate(scenario, 1).frames(), mimic={"methods": []})

    def after(earlier, run):
        return publish(run, previous=earlier.folder / "flags.parquet")

    rekeyed = run(11, 3000)
    second = after(publish(run(10, 400)), rekeyed)
    changes = second.table("changes")
    assert changes["item"][0] == "item_12"
    assert list(changes["change"].unique()) == [
        "now under review",
        "no longer under review",
        "verdict changed",
    ]
    assert changes["change"].iloc[-1] == "verdict changed"
    assert changes.select_dtypes("number").empty
    fourth = after(after(second, rekeyed), rekeyed)
    assert fourth.table("changes").equals(changes)
    assert after(fourth, run(11, 3100)).table("changes").empty
