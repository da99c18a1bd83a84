import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from difpipe import InputError
from difpipe.core.responses import NOT_ADMINISTERED, NOT_REACHED, OMITTED

ITEMS = [f"Q{item}" for item in range(1, 7)]


def with_answers(frame, right, wrong):
    """The frame with each 1 replaced by one of the `right` answers, and each 0 by a `wrong` one."""
    rng = np.random.default_rng(0)
    pick = {item: [rng.choice(options, len(frame)) for options in (right, wrong)] for item in ITEMS}
    return frame.assign(**{item: np.where(frame[item], *pick[item]) for item in ITEMS})


@pytest.mark.parametrize(
    ("key", "right", "wrong"),
    [
        ("B", ["B", "b", " B ", "b."], ["A", "c", "D", "AB"]),
        ("BC", ["BC", "b c", "B,C"], ["B", "C", "ABC", "D"]),
        ("a | c", ["A", "C"], ["B", "D", "AC"]),
        ("2", ["2", "2.0", "02"], ["1", "3", "4"]),
        ("0.5", ["0,5", ".50"], ["5", "0.05", "12"]),
    ],
)
def test_keys_score_whatever_the_spelling(frame, read, assert_clean, key, right, wrong):
    table = pd.DataFrame({"Item": ITEMS, "Key": key})
    assert_clean(read(with_answers(frame, right, wrong), files={"items.csv": table}, item_table="items.csv"))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)
@given(st.text("ABCD", min_size=1, max_size=3), st.data())
def test_case_and_spaces_never_change_a_score(frame, read, assert_clean, key, data):
    typed = "".join(data.draw(st.sampled_from([f"{mark} ", mark.lower(), f"\xa0{mark}"])) for mark in key)
    assert_clean(read(with_answers(frame, [key, typed], [key + "A"]), keys={"Q*": key}))


def test_letters_in_another_order_need_a_decision(frame, read, assert_clean):
    with pytest.raises(InputError, match="letter_order"):
        read(with_answers(frame, ["BC", "CB"], ["A"]), keys={"Q*": "BC"})
    assert_clean(read(with_answers(frame, ["BC", "CB"], ["A"]), keys={"Q*": "BC"}, letter_order="any"))
    assert_clean(read(with_answers(frame, ["BC"], ["CB"]), keys={"Q*": "BC"}, letter_order="fixed"))


@pytest.mark.parametrize(("key", "wrong", "code"), [("B", "ACD", "M"), ("2", "134", "9"), ("2", "134", "0")])
def test_a_code_among_options_is_not_scored_wrong_unasked(frame, read, matrix, key, wrong, code):
    answers = with_answers(frame, [key], list(wrong))
    answers.loc[3, "Q2"] = code
    with pytest.raises(InputError, match=r"row 5, column 'Q2': '.' is not one of the test's options"):
        read(answers, keys={"Q*": key})
    assert matrix(read(answers, keys={"Q*": key}, not_reached=code))[3, 1] == NOT_REACHED


@pytest.mark.parametrize("key", ["B", "2", "1"])
def test_a_key_on_responses_that_are_scores_never_changes_them_silently(frame, read, assert_clean, key):
    if key == "1":
        assert_clean(read(frame, keys={"Q1": key}))
    else:
        with pytest.raises(InputError, match="already scores"):
            read(frame, keys={"Q1": key})


def test_a_wrong_key_is_warned_of(frame, read):
    notes = read(with_answers(frame, ["B"], ["A"]), keys={"Q*": "B", "Q3": "A"}).summary.notes
    assert "score lower on 'Q3'" in notes["message"][0]


def test_a_score_map_scores_two_digit_codes(frame, read, matrix):
    codes = with_answers(frame, [10, 11], [70, 79])
    codes.loc[0, "Q1"] = 21
    score_map = {"10-19": 1, "20-29": 2, "70-79": 0}
    assembly = read(codes, score_map=score_map)
    assert assembly.sample.responses.items.max_score.tolist() == [2, 1, 1, 1, 1, 1]
    np.testing.assert_array_equal(matrix(assembly)[1:], frame[ITEMS][1:])
    codes.loc[1, "Q2"] = 99
    with pytest.raises(InputError, match="row 3, column 'Q2': the score_map does not cover '99'"):
        read(codes, score_map=score_map)


def test_the_item_table_overrides_the_config_item_by_item(frame, read, matrix):
    data = frame.assign(Q1=frame["Q1"] * 9, Q2=2 - frame["Q2"], Q3=frame["Q3"].map({0: "x", 1: "y"}))
    data.loc[0, ["Q1", "Q4"]] = 99, 9
    table = (
        "item,min_score,max_score,omitted,reverse,score_map,role,strand\n"
        "Q1,,9,99,,,,algebra\nQ2,1,2,,yes,,,\nQ3,,,,,x=0; y=1,,\nQ5,,,,,,Field test,\nQ6,,,,,,drop,\n"
    )
    assembly = read(data, omitted=9, files={"items.csv": table}, item_table="items.csv")
    expected = frame[ITEMS[:5]].to_numpy() * [9, 1, 1, 1, 1]
    expected[0, [0, 3]] = OMITTED
    np.testing.assert_array_equal(matrix(assembly), expected)
    assert assembly.sample.responses.items.field_test.tolist() == [False] * 4 + [True]
    assert assembly.summary.item_labels["strand"].tolist() == ["algebra", "", "", "", ""]


def test_a_missing_code_inside_the_declared_range_is_refused(frame, read):
    with pytest.raises(InputError, match="'9' is a missing code and also its score"):
        read(frame, omitted=9, max_score=10)


@pytest.mark.parametrize(
    ("blank", "code"),
    [("omitted", OMITTED), ("not_reached", NOT_REACHED), ("not_administered", NOT_ADMINISTERED)],
)
def test_a_blank_has_its_meaning_only_for_items_of_the_booklet(frame, read, matrix, blank, code):
    data = frame.assign(form=np.arange(len(frame)) % 2).astype({"Q1": object, "Q2": object})
    data.loc[data["form"] == 1, "Q1"] = ""
    data.loc[[0, 1], "Q2"] = ["", "NA"]
    codes = matrix(read(data, booklet="form", blank=blank))
    assert codes[:2, 1].tolist() == [code, code]
    assert (codes[1::2, 0] == NOT_ADMINISTERED).all()


def test_ranges_are_decided_across_files(frame, read, matrix):
    first, second = frame[:60].assign(Q1=frame["Q1"] + 1), frame[60:].drop(columns="Q6")
    assembly = read(first, name="form_a.csv", files={"form_b.csv": second}, pattern="form_*.csv")
    np.testing.assert_array_equal(matrix(assembly)[:, 0], [*first["Q1"], *second["Q1"]])
    assert assembly.summary.booklets.to_numpy().tolist() == [["form_a", 60, 6], ["form_b", 60, 5]]


def test_an_undeclared_9_is_named_with_its_place(frame, read):
    frame.loc[7, "Q3"] = 9
    with pytest.raises(InputError, match=r"^data.csv, row 9, column 'Q3': 9 lies apart .* responses.omitted"):
        read(frame)


@pytest.mark.parametrize("declared", [{}, {"max_score": 6}])
def test_a_total_among_the_items_is_named(frame, read, declared):
    with pytest.raises(InputError, match=r"'Q_total' .*responses.drop"):
        read(frame.assign(Q_total=frame[ITEMS].sum(axis=1)), **declared)


def test_a_total_can_be_dropped(frame, read, assert_clean):
    assert_clean(read(frame.assign(Q_total=frame[ITEMS].sum(axis=1)), drop="*_total"))


def test_parts_beside_their_item_are_named(frame, read):
    notes = read(frame.rename(columns={"Q2": "Q1A", "Q3": "Q1B"})).summary.notes
    assert "'Q1A' and 'Q1B' look like parts of 'Q1'" in notes["message"][0]


def test_an_unused_middle_category_needs_a_declared_range(frame, read):
    with pytest.raises(InputError, match="give the item's max_score"):
        read(frame.assign(Q1=frame["Q1"] * (1 + 2 * frame["Q2"])))
    frame["Q1"] *= 2
    assert read(frame, max_score=2).sample.responses.items.max_score.tolist() == [2, 1, 1, 1, 1, 1]


@pytest.mark.parametrize("lowest", [1, 0])
def test_options_without_a_key_look_unscored(frame, read, lowest):
    rng = np.random.default_rng(0)
    wrong = {item: (key + rng.integers(1, 4, len(frame))) % 4 for key, item in enumerate(ITEMS)}
    options = {item: np.where(frame[item], key % 4, wrong[item]) + lowest for key, item in enumerate(ITEMS)}
    with pytest.raises(InputError, match="look like unscored options"):
        read(pd.concat([frame.assign(**options)] * 5))


def test_an_item_that_everyone_gets_right_is_kept(frame, read, matrix):
    assert (matrix(read(frame.assign(Q1=1)))[:, 0] == 1).all()


@pytest.mark.parametrize("blank", ["not_administered", "omitted"])
def test_a_student_with_no_responses_is_left_out_and_counted(frame, read, matrix, blank):
    frame.loc[5, ITEMS] = np.nan
    assembly = read(frame, blank=blank)
    np.testing.assert_array_equal(matrix(assembly), frame[ITEMS].dropna())
    np.testing.assert_array_equal(assembly.sample.groups.codes[:, 0], frame["gender"].drop(5) == "F")
    assert assembly.summary.exclusions.to_numpy().tolist() == [["no responses", 1]]


def test_odd_item_names_stay_as_they_are(frame, read):
    names = {"Q1": "=1+1", "Q2": "<script>", "Q3": "Q[3]"}
    items = read(frame.rename(columns=names), items=list(names.values())).sample.responses.items
    assert items.names == tuple(names.values())


def test_a_pattern_does_not_take_a_column_that_only_starts_alike(frame, read, assert_clean):
    assert_clean(read(frame.assign(quick=1)))


def test_all_problems_are_reported_at_once(frame, read):
    frame.loc[0, "Q1"] = 9
    frame["Q2"] = "A"
    groups = {"gender": {"focal": "girl"}, "ages": {}}
    with pytest.raises(InputError) as raised:
        read(
            frame,
            files={"data2.csv": "a,b\n1,2\n"},
            pattern="data*.csv",
            groups=groups,
            weights={"column": "w"},
        )
    causes = [
        "data2.csv: no column",
        "'Q1': 9",
        "'Q2': 'a'",
        "no row has 'girl'",
        "Did you mean 'age'",
        "weights.column",
    ]
    assert str(raised.value).startswith("6 problems")
    assert all(cause in str(raised.value) for cause in causes)


def test_the_summary_counts_missing_codes_and_options_by_group(frame, read):
    answers = with_answers(frame, ["B"], ["A", "C", "-", "r"]).assign(old=(frame["age"] > 18).astype(int))
    answers.loc[0, ITEMS] = ""
    groups = {"old": {}, "gender": {"reference": "M", "focal": "F"}}
    summary = read(answers, keys={"Q*": "B"}, omitted="-", not_reached="r", groups=groups).summary
    girls = answers[answers["gender"] == "F"]
    counts = summary.groups.set_index("group").loc["F"]
    assert [counts["n_omitted"], counts["n_not_reached"]] == [
        (girls[ITEMS] == code).sum().sum() for code in "-r"
    ]
    options = summary.options.query("item == 'Q2' and group == 'F'")
    assert options["option"].tolist() == ["A", "B", "C", "omitted"]
    assert options["n"].tolist() == [(girls["Q2"] == option).sum() for option in "ABC-"]
    assert options["correct"].tolist() == [False, True, False, False]


def test_what_one_student_typed_stays_out_of_the_summary(frame, read):
    answers = with_answers(frame, ["paris"], ["lyon"])
    answers.loc[0, "Q1"] = "my name is Ann"
    assert set(read(answers, keys={"Q*": "Paris"}).summary.options["option"]) == {"PARIS", "LYON", "other"}


def test_a_missing_code_that_may_be_the_top_score_is_asked_about(frame, read, matrix):
    frame["Q1"] = np.arange(len(frame)) % 7
    with pytest.raises(InputError, match="row 8, column 'Q1': 6 is a missing code, but it also follows"):
        read(frame, not_reached=6)
    assert matrix(read(frame, not_reached=6, max_score=5))[6, 0] == NOT_REACHED


def test_a_key_for_one_item_holds_against_a_pattern(frame, read, assert_clean):
    answers = frame.filter(regex="^Q").map("AB".__getitem__).assign(Q1=frame["Q1"].map("BA".__getitem__))
    assert_clean(read(frame.assign(**answers), keys={"Q1": "A", "Q*": "B"}))


def test_numbered_options_joined_by_a_comma_are_no_key(frame, read):
    with pytest.raises(InputError, match="Separate several accepted answers"):
        read(frame.assign(Q1=frame["Q1"] + 1), keys={"Q1": "1,2"})
