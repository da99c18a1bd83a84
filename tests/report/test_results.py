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
from difpipe.report.privacy import merge_bands, merge_options
from difpipe.report.run import OUTPUT_FILES, TABLES
from difpipe.simulate.generate import Planted, Scenario, generate

BIASED = Scenario(people=2000, items=12, planted=(Planted(2, 0, 1.0),))


def row(table, item, variable):
    return table[(table["item"] == item) & (table["variable"] == variable)].iloc[0]


def test_exactly_the_declared_files_are_written_with_the_promised_first_columns(demo):
    assert {path.name for path in demo.folder.iterdir()} == set(OUTPUT_FILES)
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
    [flag] = flags[flags["explained_away"]].itertuples()
    assert (flag.variable, flag.omitted_variable, flag.mimic_class) == ("books", "language", "A")
    assert "The omitted variable language explains the gap" in flag.explanation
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


def test_a_flag_on_the_raw_p_is_the_same_in_tables_workbook_and_report(analysed, publish):
    results = publish(analysed(*generate(Scenario(people=300, items=40, variables=2), 1).frames()))
    mh = results.table("mh")
    weak = mh.index[(mh["dif_class"] == "B") & (mh["p_adjusted"] > 0.1)]
    assert len(weak)
    for flags in (results.table("flags"), results.sheet("flags"), results.data("flags")):
        assert set(flags.loc[weak, "verdict"]) == {"review"}
        assert set(flags.loc[weak, "mh_class"].str[0]) == {"B"}
    assert any("may be chance" in warning for warning in results.summary.warnings)


def test_the_methods_section_follows_the_settings(analysed, publish, demo):
    settings = {"mh": {"matching": "deciles"}, "mimic": {"model": "rasch", "methods": ["sp"]}}
    html = publish(analysed(*generate(BIASED, 1).frames(), **settings)).html
    for words in ("grouped into deciles", "a Rasch model", "MH or MIMIC (sp)"):
        assert words in html
        assert words not in demo.html


def test_formulas_stay_text_in_the_csv_files_and_the_workbook(hostile):
    table = hostile.table("flags")
    assert table["item"][0] == "=1+1"
    csv = pd.read_csv(hostile.folder / "flags.csv", dtype=str)
    assert csv["item"][:5].tolist() == ["'=1+1", table["item"][1], "'@SUM(A1)", "007", "a&b _x0041_ é"]
    assert set(csv["focal"]) == {"'-2+3"}
    assert "'=topic" in pd.read_csv(hostile.folder / "items.csv")
    assert hostile.sheet("flags")["item"].tolist() == table["item"].tolist()
    with ZipFile(hostile.folder / "report.xlsx") as book:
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


@pytest.fixture(scope="module")
def seven(analysed, publish):
    """g2's focal group has seven people, and three people's g1 is unknown."""
    scores, groups = generate(replace(BIASED, variables=2), 1).frames()
    groups = groups.assign(g1=groups["g1"].where(groups.index < 1997), g2=(groups.index < 7).astype(int))
    return publish(analysed(scores, groups, mh={"min_group": 10}, mimic={"min_group": 10}))


@pytest.mark.parametrize("name", ["flags", "mh", "mimic", "slopes", "ranking", "impact", "test_effect"])
def test_no_table_has_the_size_or_a_figure_of_a_group_of_seven(seven, name):
    numbers = seven.table(name).select_dtypes("number").columns
    numbers = numbers.drop(["df", "max_score", "n_flagged"], errors="ignore")
    csv = pd.read_csv(seven.folder / f"{name}.csv")
    for table in (seven.table(name), csv):
        assert table.query("variable == 'g2'")[numbers].isna().all(axis=None)
        assert table.query("variable == 'g1'")[numbers].notna().any(axis=None)


def test_the_report_withholds_a_small_group_and_what_would_give_it_away(seven):
    small = seven.data("flags").query("variable == 'g2'")
    assert small[["n_reference", "n_focal", "mh_effect", "mimic_effect"]].isna().all(axis=None)
    assert set(small["verdict"]) == {"not_analysed"}
    assert "1,993" not in seven.html
    assert "1993" not in seven.html.partition('id="data"')[0]
    groups = seven.sheet("groups").replace("", np.nan)
    assert groups["n_people"].notna().tolist() == [True, True, False, False, False]
    # With one group's share and everyone's, that of the three would follow.
    assert groups.groupby("variable")["omitted"].count().tolist() == [1, 0]
    assert set(seven.sheet("associations")["correlation"]) == {""}


def test_the_table_of_groups_does_not_give_a_small_third_group_away(analysed, publish):
    scores, groups = generate(BIASED, 1).frames()
    groups.loc[:5, "g1"] = 2
    config = {"groups": {"g1": {"reference": [0], "focal": "each"}}, "mimic": {"methods": []}}
    sizes = publish(analysed(scores, groups, **config)).sheet("groups")["n_people"]
    assert (sizes == "").sum() == 2
    assert sizes.iloc[2] == ""


def test_correlations_are_too_rough_to_count_the_people_in_two_groups(demo):
    numbers = demo.sheet("associations").infer_objects().select_dtypes("number")
    assert list(numbers) == ["correlation"]
    assert numbers.equals(numbers.round(2))


def test_no_plotted_point_describes_fewer_than_ten_people(analysed, publish):
    scenario = Scenario(
        people=1000, items=12, focal_share=0.035, fixed_sizes=True, planted=(Planted(2, 0, 2.0),)
    )
    points = publish(analysed(*generate(scenario, 1).frames())).data("levels").query("row == 2")
    assert 1 <= (points["group"] == "focal").sum() <= 3 < (points["group"] == "reference").sum()


@given(st.lists(st.integers(0, 25), max_size=10))
def test_merged_bands_each_hold_ten_people(sizes):
    # With a score of 1 in one band alone, a merged mean gives away how many people it covers.
    for marked in np.flatnonzero(sizes):
        merged = merge_bands((n, k / 10, float(k == marked)) for k, n in enumerate(sizes))
        covered = [sizes[marked] / score for _, score in merged if score]
        assert len(covered) == (sum(sizes) >= 10)
        assert all(round(people) >= 10 for people in covered)


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), min_size=2, max_size=6))
def test_no_rare_answer_is_shown_or_follows_by_subtraction(pairs):
    counts = np.array(pairs)
    shown = np.array([shares for _, shares in merge_options(list("ABCDEF"), counts)]).reshape(-1, 2)
    people = np.round(shown * counts.sum(axis=0))
    assert ((people == 0) | (people >= 10)).all()
    assert not len(shown) or shown.sum(axis=0) == pytest.approx([1, 1])


def test_the_previous_run_changes_the_report_and_no_table(analysed, publish):
    before = publish(analysed(*generate(replace(BIASED, planted=()), 1).frames()))
    run = analysed(*generate(BIASED, 1).frames())
    clean, rerun = publish(run), publish(run, previous=before.folder / "flags.parquet")
    assert clean.summary.n_changed is None
    assert rerun.sheet("changes").iloc[0][["item", "change"]].tolist() == ["item_03", "now under review"]
    assert "1 change to the list" in rerun.html
    for name in set(OUTPUT_FILES) - {"report.html", "report.xlsx", "changes.parquet"}:
        assert (clean.folder / name).read_bytes() == (rerun.folder / name).read_bytes()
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
