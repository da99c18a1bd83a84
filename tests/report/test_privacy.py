from dataclasses import replace
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from difpipe.core.groups import UNKNOWN, Groups, Variable
from difpipe.report import blur, privacy
from difpipe.report.cycle import gather_cycle
from difpipe.report.merging import merge_bands, merge_options
from difpipe.simulate.generate import Planted, Scenario, generate
from difpipe.verdicts import withheld
from difpipe.verdicts.remainders import isolable
from validation import _attacks as attacks

BIASED = Scenario(people=2000, items=12, planted=(Planted(2, 0, 1.0),))
NO_MIMIC = {"methods": []}


@pytest.fixture
def run_case(analysed):
    return lambda case, **config: analysed(
        case.responses, case.people, keys=case.keys, groups=case.groups, **config
    )


@pytest.fixture
def unprotect(monkeypatch):
    """From here on, results are published as in release 0.1.0, which withheld only what was itself small."""

    def switch_off():
        for name in ("IN_TOTAL", "IN_OPTION", "IN_POINT"):
            monkeypatch.setattr(blur, name, 0.0)
        monkeypatch.setattr(privacy, "_tens", lambda counts: counts)
        monkeypatch.setattr(withheld, "may_be_few", lambda people, share: people < 0)

    return switch_off


def test_no_file_gives_a_lone_students_answers_away(run_case, publish, unprotect):
    case = attacks.case("lone", 1)
    run = run_case(case, mimic={"model": "2pl", "methods": ["sparse", "single_dftd"]})
    results = publish(run)
    figures = attacks.published(results.whole)
    assert attacks.by_deviations(figures, case) < 0.7
    assert attacks.by_differences(figures, case.answers) < 0.6
    assert "sizes_rounded" in set(results.table("notes")["code"])

    # What is classed is exact, and the rest is off by a small part of its standard error.
    exact, shared = run.tests["main"].mh, results.table("mh")
    binary = exact["item_type"] == "binary"
    for rows, names in (
        (binary, ["delta", "se", "p", "score_difference"]),
        (~binary, ["smd", "smd_se", "p"]),
    ):
        assert shared.loc[rows, names].equals(exact.loc[rows, names])
    for name in ("smd", "score_difference"):
        assert ((shared[name] - exact[name]).abs() < 0.15 * exact[f"{name}_se"]).all()

    unprotect()
    assert attacks.by_deviations(attacks.published(publish(run).whole), case) == 1


def test_two_cards_of_an_item_do_not_give_the_answer_away(run_case, publish, unprotect):
    case = attacks.case("lone", 1, people=170, dif=1.3)
    run = run_case(case, mimic=NO_MIMIC)

    def by_points(results):
        """For a reader who knows how many people each point holds."""
        levels, totals = run.tests["main"].levels.set_index(["item", "variable"]).sort_index(), {}
        points = attacks.page_tables(results.folder)["levels"]
        for (item, variable, group), scores in points.groupby(["item", "variable", "group"])["score"]:
            sizes = [0]
            for n in levels.loc[(item, variable), f"n_{group}"]:
                sizes[-1:] = [sizes[-1] + n] if sizes[-1] < 10 else [sizes[-1], n]
            sizes[-2:] = [sum(sizes[-2:])] if sizes[-1] < 10 else sizes[-2:]
            totals[variable, item] = totals.get((variable, item), 0) + (scores * sizes).round().sum()
        excess = (pd.Series(totals)["other"] - pd.Series(totals)["sex"]).dropna()
        return ((excess > 0.5) == case.answers[excess.index]).mean()

    results = publish(run)
    assert max(attacks.by_options(results.folder, case), by_points(results)) < 0.75
    assert publish(run).html == results.html
    unprotect()
    results = publish(run)
    assert min(attacks.by_options(results.folder, case), by_points(results)) == 1


@pytest.mark.parametrize("kind", ["lone", "third"])
def test_no_mimic_method_sees_the_answers_of_a_lone_student(analysed, kind):
    case, mimic = attacks.case(kind, 2, items=12), {"model": "2pl", "methods": ["dftd", "single_dftd"]}
    first = analysed(case.scores, case.people, groups=case.groups, mimic=mimic).tests["main"].mimic
    case.scores.iloc[0] = case.scores.max() - case.scores.iloc[0]
    second = analysed(case.scores, case.people, groups=case.groups, mimic=mimic).tests["main"].mimic
    assert first["estimate"].count() == 48
    assert second["estimate"].equals(first["estimate"])


@pytest.mark.parametrize("kind", ["twin", "constant"])
def test_two_estimates_that_differ_in_one_student_are_not_both_given(run_case, publish, unprotect, kind):
    case, mimic = attacks.case(kind, 1), {"model": "2pl", "methods": ["dftd", "single_dftd"]}
    results = publish(run_case(case, mimic=mimic))
    assert attacks.by_differences(attacks.published(results.whole), case.answers) < 0.6
    assert results.table("mh").query("variable == 'sex'")["delta"].notna().all()
    assert ("withheld_twin" in set(results.table("notes")["code"])) == (kind == "twin")
    unprotect()
    mh = run_case(case, mimic=NO_MIMIC).tests["main"].mh
    deltas = mh.pivot(index="item", columns="variable", values=["delta", "controlled_delta"])
    assert attacks.by_differences(deltas, case.answers) > 0.85


@pytest.mark.parametrize("sex", [attacks.SEX, {"reference": ["M"], "focal": "each"}])
def test_sizes_do_not_show_which_items_a_lone_student_took(analysed, publish, sex):
    case = attacks.case("lone", 1, items=30)
    taken = case.answers
    scores = case.scores.astype(float).mask(np.outer(case.scores.index == 0, ~taken))
    results = publish(
        analysed(
            scores, case.people, groups=case.groups | {"sex": sex}, mimic=NO_MIMIC, blank="not_administered"
        )
    )
    assert attacks.by_differences(attacks.published(results.whole), taken) < 0.75
    for name in ("flags", "mh"):
        sizes = results.table(name).filter(regex="^n_|^matched_")
        assert (sizes.fillna(0) % 10 == 0).all(axis=None)
        assert sizes.notna().any(axis=None)
        words = results.table(name).query("focal == 'X'").filter(["explanation", "note", "status", "n_focal"])
        assert len(words.drop_duplicates()) <= 1


def test_where_no_subtraction_leaves_a_few_people_every_figure_is_exact(analysed, publish):
    scores, groups = generate(replace(BIASED, variables=2), 1).frames()
    groups.loc[:36, "g1"] = np.nan
    run = analysed(scores, groups.astype("Int64"), mimic={"model": "2pl", "methods": ["dftd"]})
    results = publish(run)
    for name in ("flags", "mh", "mimic"):
        shared, exact = results.table(name).iloc[:, 2:], getattr(run.tests["main"], name)
        pd.testing.assert_frame_equal(shared, exact, check_dtype=False, check_exact=True)


@pytest.mark.parametrize("kind", ["lone", "union"])
def test_shares_at_a_cut_do_not_show_whether_a_lone_student_passed(analysed, kind):
    def shares():
        run = analysed(case.scores, people, groups=groups, cuts={"pass": 7}, mimic=NO_MIMIC)
        return gather_cycle(run).tables["consequences"].set_index("variable").filter(like="share")

    case = attacks.case("lone", 1, people=900, items=12)
    people, groups = case.people, case.groups
    if kind == "union":
        race = np.arange(900) % 4
        people = pd.DataFrame({"race": race, "minority": ((race > 1) | (people.index == 0)).astype(int)})
        groups = {name: {"reference": [0], "focal": "each"} for name in people}
    first = shares()
    case.scores.iloc[0] = case.scores.max() * (case.scores.iloc[0].sum() < 7)
    if kind == "lone":
        assert first.equals(shares())
    assert set(first["focal_share"].dropna().index) == ({"race"} if kind == "union" else {"sex", "other"})


@given(st.integers(1, 9))
def test_a_remainder_is_found_across_variables_in_which_every_group_is_large(few):
    def bound(*columns):
        variables = [Variable(str(k), "0", tuple("12"[: int(max(codes))])) for k, codes in enumerate(columns)]
        groups = Groups(tuple(variables), np.array(columns, dtype=np.int8).T)
        return isolable(groups, groups.cross_table())

    place = np.arange(600)
    race, sex = place % 3, place // 3 % 2
    assert bound(race, sex) > 100
    assert bound(race, sex, (race > 0) | (place < 3 * few)) <= few
    assert bound(np.where(place < 50, UNKNOWN, race), np.where(place < 50 + few, UNKNOWN, sex)) <= few


def test_a_key_is_on_a_listed_items_card_and_in_no_other_place(analysed, publish):
    scores, groups = generate(BIASED, 1).frames()
    keys = {item: f"ZQ{k}ZQ" for k, item in enumerate(scores)}
    responses = scores.apply(lambda item: item.map({1: keys[item.name], 0: "wrong"}))
    bank = pd.DataFrame({"item": list(keys), "key": keys.values(), "topic": "sums"})
    bank = bank.assign(scored_as=bank["key"], Rationale="Only " + bank["key"] + " fits", label="SUMS (D)")
    results = publish(analysed(responses, groups, bank, mimic=NO_MIMIC))
    assert results.table("bank").query("verdict == 'review'")["item"].tolist() == ["item_03"]
    assert results.table("items").iloc[0].tolist()[-2:] == ["sums", "SUMS"]
    texts = {"report.html": results.html.upper().replace(keys["item_03"], "", 1)}
    for path in results.whole.iterdir():
        if path.suffix in (".xlsx", ".docx"):
            with ZipFile(path) as parts:
                texts[path.name] = "".join(str(parts.read(name)) for name in parts.namelist())
        elif path.suffix != ".html":
            texts[path.name] = (pd.read_csv if path.suffix == ".csv" else pd.read_parquet)(path).to_csv()
    assert keys["item_03"] in results.html
    assert [name for name, text in texts.items() if any(key in text for key in keys.values())] == []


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
    groups = seven.sheet("groups").replace("", np.nan)
    assert groups["n_people"].notna().tolist() == [True, True, False, True, False]
    assert (groups["n_people"].dropna() % 10 == 0).all()
    assert "1,993" not in seven.html
    assert "1993" not in seven.html.partition('id="data"')[0]
    # With one group's share and everyone's, that of the three would follow.
    assert groups.groupby("variable")["omitted"].count().tolist() == [1, 0]
    assert set(seven.sheet("associations")["correlation"]) == {""}


def test_the_table_of_groups_does_not_give_a_small_third_group_away(analysed, publish):
    scores, groups = generate(BIASED, 1).frames()
    groups.loc[:5, "g1"] = 2
    config = {"groups": {"g1": {"reference": [0], "focal": "each"}}, "mimic": {"methods": []}}
    sizes = publish(analysed(scores, groups, **config)).sheet("groups")["n_people"]
    assert sizes.iloc[2] == ""
    assert 2000 - sizes[:2].sum() in (10, 20)


def test_correlations_are_too_rough_to_count_the_people_in_two_groups(demo):
    numbers = demo.sheet("associations").infer_objects().select_dtypes("number")
    assert list(numbers) == ["correlation"]
    assert numbers.equals(numbers.round(2))


def test_no_plotted_point_describes_fewer_than_ten_people(analysed, publish):
    scenario = Scenario(
        people=1000, items=12, focal_share=0.035, fixed_sizes=True, planted=(Planted(2, 0, 2.0),)
    )
    points = publish(analysed(*generate(scenario, 1).frames())).data("levels").query("row == 0")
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
    shown = np.array([shares for _, shares in merge_options(list("ABCDEF"), counts, counts)]).reshape(-1, 2)
    people = np.round(shown * counts.sum(axis=0))
    assert (people >= 10).all()
    assert not len(shown) or shown.sum(axis=0) == pytest.approx([1, 1])
