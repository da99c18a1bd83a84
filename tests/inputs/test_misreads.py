"""Rows, headers and codes as files really have them."""

import pandas as pd
import pyreadstat
import pytest

from difpipe import InputError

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
