"""Rows, headers and codes as files really have them."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import difpipe
from difpipe import DifWarning, InputError
from difpipe.consequences.cuts import cut_scores

ITEMS = [f"Q{item}" for item in range(1, 7)]


def with_rows(frame, *rows):
    return pd.concat([frame.astype(object), pd.DataFrame(list(rows), dtype=object)])


@pytest.mark.parametrize("label", ["Overall average", "TOTAL", "", "Promedio del curso"])
@pytest.mark.parametrize("figure", ["mean", "sum"])
def test_a_closing_row_is_left_out_and_named(frame, read, assert_clean, label, figure):
    figures = frame[["age", *ITEMS]].agg(figure).round(2)
    assembly = read(with_rows(frame, {"id": label, **figures}), id="id")
    assert_clean(assembly)
    assert assembly.summary.notes["message"].item().startswith("data.csv, row 122: totals, means or units")


def test_means_that_are_listed_as_missing_codes_and_unfinished_attempts_are_nobodys_scores(
    frame, read, assert_clean
):
    means = frame[ITEMS].mean().round(2)
    unfinished = [{"id": f"u{at}", "gender": "F", **dict.fromkeys(ITEMS, "-")} for at in range(20)]
    data = with_rows(frame, *unfinished, {"id": "Average", **means}, {"id": "Max", **dict.fromkeys(ITEMS, 1)})
    for omitted in ([], [*means, "-"]):
        assembly = read(data, omitted=omitted)
        assert_clean(assembly)
        assert assembly.summary.exclusions.to_numpy().tolist() == [["no responses", 20]]
    data.iloc[0, 3] = "-"
    assert read(data, omitted="-").summary.n_people == len(frame)


def test_a_last_person_who_is_called_max_or_skips_everything_stays(frame, read):
    frame.loc[118, "id"], frame.loc[119, ITEMS] = "Max", 9
    summary = read(frame, omitted=9).summary
    assert summary.n_people == len(frame) and summary.notes["code"].tolist() == ["all_omitted"]
    numbered = frame.assign(gender=(frame["gender"] == "F") * 1)[:119]
    assert read(numbered, groups={"gender": {}}).summary.n_people == 119


def test_a_header_may_part_its_words_differently(frame, read, assert_clean):
    renamed = frame.rename(columns={"id": "Student Id", "gender": "Gender-Code"})
    groups = {"gender_code": {"reference": "M"}}
    assert_clean(read(renamed, id="student_id", groups=groups))
    with pytest.raises(InputError, match=r"no file has a column 'x1.1'"):
        read(frame.assign(x11=frame["Q1"]), groups={"x1.1": {}})


def test_a_formula_error_is_an_empty_cell(frame, read, matrix):
    data = frame.astype(object)
    data.loc[20, ["Q1", "age"]] = "#DIV/0!", "#VALUE!"
    assembly = read(data, groups={"age": {"focal": {"above": 18}}})
    assert matrix(assembly)[20, 0] == assembly.sample.groups.codes[20, 0] == -1


@pytest.mark.parametrize("points", [2, 0.5, 10])
def test_an_item_worth_all_or_nothing_is_right_or_wrong(frame, read, assert_clean, points):
    assembly = read(frame.assign(Q2=frame["Q2"] * points))
    assert_clean(assembly)
    assert assembly.summary.notes["message"].item().startswith("'Q2': right or wrong")
    with pytest.raises(InputError, match="9 lies apart"):
        read(frame.assign(Q2=frame["Q2"] * 9))


def test_cuts_are_refused_where_the_total_is_not_the_programmes(frame, read):
    assert cut_scores(read(frame).sample.responses, {"pass": 2}).tolist() == [[2]]
    with pytest.raises(InputError, match="it counts Q2 from 0, in steps of 1"):
        cut_scores(read(frame.assign(Q2=frame["Q2"] * 2)).sample.responses, {"pass": 2})


def test_scores_stand_beside_two_digit_codes(frame, read, assert_clean):
    codes = frame.assign(Q1=frame["Q1"].map({0: 79, 1: 10}))
    assert_clean(read(codes, score_map={"10-19": 1, "70-79": 0}))
    with pytest.raises(InputError, match="look like unscored options"):
        read(codes.assign(Q2=frame["Q2"] + 1), score_map={"10-19": 1, "70-79": 0})


def test_an_item_with_nothing_but_missing_codes_is_refused(frame, read):
    with pytest.raises(InputError, match="item 'Q1': every response to it is a missing code"):
        read(frame.assign(Q1=frame["Q1"].map({0: 79, 1: 10})), omitted=[10, 79])
    assert read(frame.assign(Q1=7), not_administered=7).summary.notes["code"].tolist() == ["empty_items"]


@pytest.mark.parametrize("listed", [[], [7]])
def test_a_code_that_is_labelled_wrong_scores_0(frame, read, assert_clean, tmp_path, listed):
    data = frame.assign(Q1=frame["Q1"].mask((frame["Q1"] == 0) & (frame.index % 2 == 0), 7))
    labels = {"Q1": {0: "Incorrect response", 1: "Correct response", 7: "Incorrect response"}}
    pyreadstat.write_sav(data, tmp_path / "data.sav", variable_value_labels=labels)
    assert_clean(read(name="data.sav", not_administered=listed))


def test_a_broken_link_among_the_files_is_named(frame, read, tmp_path):
    (tmp_path / "data2.csv").symlink_to("moved.csv")
    with pytest.raises(InputError, match=r"data2\.csv is a link to moved\.csv, which is gone"):
        read(frame, pattern="data*.csv")


def test_errors_of_one_kind_are_given_once(frame, read):
    files = {f"data{at:02}.csv": frame.drop(columns="id")[:3] for at in range(40)}
    with pytest.raises(InputError) as raised:
        read(files=files, pattern="data*.csv", id="id")
    assert str(raised.value).count("it has no column 'id'") == 1
    assert str(raised.value).endswith("data05.csv and 34 more.")


def test_a_space_after_each_separator_is_no_item_of_a_response_string(frame, read, assert_clean):
    table = frame[["id", "gender"]].assign(marks=frame[ITEMS].astype(str).sum(axis=1), end=1)
    assert_clean(read(table.to_csv(index=False).replace(",", " , "), response_string="marks"))


@pytest.mark.parametrize(
    ("correlation", "weight", "cause"),
    [(0, 1, "two unrelated traits: 'Q0', 'Q1', 'Q2', 'Q3' and 4 more against 'Q8'"), (1, 1e6, "weight")],
)
def test_many_flat_items_are_not_blamed_on_their_keys(correlation, weight, cause):
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(2, 1000))
    traits = np.repeat([first, first if correlation else second], 8, axis=0).T
    scores = pd.DataFrame(1.5 * traits + rng.logistic(size=traits.shape) > 0).astype(int).add_prefix("Q")
    groups, weights = pd.DataFrame({"g": np.arange(1000) % 2}), np.where(np.arange(1000) < 3, weight, 1)
    with pytest.warns(DifWarning) as caught:
        difpipe.mimic(scores, groups, model="2pl", weights=weights)
    said = " ".join(str(warning.message) for warning in caught)
    assert cause in said and "the key" not in said


def test_a_long_file_may_end_with_a_total(frame, read, assert_clean):
    long = frame.drop(columns="age").melt(["id", "gender"])
    data = with_rows(long, {"id": "Total", "value": long["value"].sum()})
    assert_clean(read(data, id="id", long={"item": "variable", "response": "value"}))


def test_an_easy_item_with_its_own_maximum_needs_nobody_to_score_0(frame, read, matrix):
    data = frame.assign(Q1=frame["Q1"] + 1)
    assembly = read(data, files={"items.csv": "item,max_score\nQ1,2\n"}, item_table="items.csv")
    np.testing.assert_array_equal(matrix(assembly), data[ITEMS])
