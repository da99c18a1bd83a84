"""`include` and `exclude`."""

import numpy as np
import pandas as pd
import pytest

from difpipe import InputError
from difpipe.core.responses import NOT_ADMINISTERED

BACKGROUND = {"id": "id", "background": {"file": "people.csv"}}


def counts(assembly):
    return assembly.summary.exclusions.to_numpy().tolist()


def test_rows_are_left_out_before_their_ids_and_codes_are_checked(frame, read, assert_clean):
    frame = frame.assign(Attempt=1, Grade=4, Invalid="")
    others = [
        frame[:12].assign(Attempt=2, Q1=9),
        frame[:3].assign(Grade=2),
        frame[:4].assign(Invalid="y", id=""),
    ]
    filters = {"include": {"attempt": 1, "Grade": {"at_least": 3}}, "exclude": {"Invalid": "Y", "age": 99}}
    assembly = read(pd.concat([*others, frame]), id="id", **filters)
    assert_clean(assembly)
    assert counts(assembly) == [
        ["attempt is not 1", 12],
        ["Grade is not at least 3", 3],
        ["Invalid is Y", 4],
        ["age is 99", 0],
    ]


def test_a_filter_on_the_background_leaves_out_its_people(frame, read, matrix):
    people = frame[["id"]].assign(Year=2027, Invalid=np.where(frame.index < 10, "Y", "N")).astype({"id": int})
    people = pd.concat([people.assign(Year=2026, Invalid="N")[20:], people[:-2]])[:-1]
    filters = {"include": {"Year": 2027}, "exclude": {"Invalid": "Y"}}
    assembly = read(frame, files={"people.csv": people.query("id < 120")}, **BACKGROUND, **filters)
    np.testing.assert_array_equal(matrix(assembly), frame.filter(regex="^Q")[10:-3])
    assert counts(assembly) == [["Year is not 2027", 2], ["Year is not known", 1], ["Invalid is Y", 10]]


def test_a_column_in_both_files_is_filled_from_either(frame, read):
    own = frame.assign(Grade=["", 5, ""] + [4] * 117)
    people = frame[["id"]].assign(Grade=[4, "", 5] + [""] * 117)
    assembly = read(own, files={"people.csv": people}, include={"Grade": 4}, **BACKGROUND)
    assert counts(assembly) == [["Grade is not 4", 2]]


def test_a_session_that_lacks_the_column_follows_the_one_that_has_it(frame, read, matrix):
    invalid = np.where(frame.index < 10, "Y", "")
    first, second = frame.drop(columns=["Q5", "Q6"]), frame[["id", "Q5", "Q6"]].assign(Invalid=invalid)
    settings = {"pattern": "data*.csv", "id": "id", "repeated_ids": "join", "exclude": {"Invalid": "Y"}}
    assembly = read(first, files={"data2.csv": second}, **settings)
    np.testing.assert_array_equal(matrix(assembly), frame.filter(regex="^Q")[10:])
    assert counts(assembly) == [["Invalid is Y", 10]]
    assembly = read(first.assign(Invalid=""), **settings)
    assert assembly.summary.n_people == 120 and (matrix(assembly)[:10, 4:] == NOT_ADMINISTERED).all()


def test_attempts_in_a_long_file_are_filtered_row_by_row(frame, read, assert_clean, matrix):
    long = (
        frame.drop(columns="age")
        .melt(["id", "gender"], var_name="item", value_name="score")
        .assign(Attempt=1)
    )
    again = long.query("id < '0012'").assign(Attempt=2, score=1)
    settings = {"id": "id", "long": {"item": "item", "response": "score"}}
    assembly = read(pd.concat([long, again]), include={"Attempt": 1}, **settings)
    assert_clean(assembly)
    assert counts(assembly) == [["Attempt is not 1", 11]]
    assert_clean(read(long.assign(Attempt=long.index // 360), include={"Attempt": [0, 1]}, **settings))
    once = long.assign(Grade=np.select([long.index < 5, long.index < 120], ["3", "4"], ""))
    np.testing.assert_array_equal(
        matrix(read(once, include={"Grade": 4}, **settings)), frame.filter(regex="^Q")[5:]
    )


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        (
            {"include": {"Grades": 3}},
            r"^include: no file has a column 'Grades' \(data.csv\).*Did you mean 'Grade'",
        ),
        (
            {"include": {"Grade": 3}},
            r"^data.csv, column 'Grade': include leaves nobody.*has '4'. Correct include",
        ),
        ({"exclude": {"Grade": {"above": 1}}}, r"^data.csv, column 'Grade': exclude leaves nobody"),
        (
            {"exclude": {"Invalid": "Y"}},
            r"^data.csv, row 3, column 'Invalid': it is 'Yes', and exclude.Invalid",
        ),
        ({"include": {"Invalid": {"above": 1}}}, "'No' is not a number.*list the values in include.Invalid"),
    ],
)
def test_a_filter_that_cannot_be_meant_is_refused(frame, read, filters, message):
    with pytest.raises(InputError, match=message):
        read(frame.assign(Grade=4, Invalid=np.resize(["No", "Yes"], len(frame))), **filters)


def test_a_file_that_the_filter_cannot_judge_or_leaves_empty_is_named(frame, read):
    settings = {"pattern": "data*.csv", "include": {"Grade": 4}}
    with pytest.raises(InputError, match=r"^data2.csv: it has no column 'Grade'"):
        read(frame[:60].assign(Grade=4), files={"data2.csv": frame[60:]}, **settings)
    notes = read(files={"data2.csv": frame[60:].assign(Grade=5)}, **settings).summary.notes
    assert notes["message"].tolist() == ["The filters leave out every row of 'data2.csv'."]


def test_the_ids_that_a_filter_lists_stay_out_of_its_reason(frame, read):
    assembly = read(
        frame.rename(columns={"id": "Student Id"}), id="student_id", exclude={"StudentID": "0007"}
    )
    assert counts(assembly) == [["StudentID is on the config's list", 1]]


def test_a_record_resent_as_invalid_is_withdrawn_and_another_attempt_is_not(frame, read, matrix):
    frame = frame.assign(Invalid="")
    resent = frame[:22].assign(Invalid="Y")
    resent.loc[10:, "Q1"] = 1 - resent.loc[10:, "Q1"]
    settings = {"pattern": "data*.csv", "id": "id", "repeated_ids": "last", "exclude": {"Invalid": "Y"}}
    assembly = read(frame, files={"data_resent.csv": resent[::-1]}, **settings)
    np.testing.assert_array_equal(matrix(assembly), frame.filter(regex="^Q")[10:])
    [warning] = assembly.summary.notes.query("code == 'excluded_later' and warning")["message"]
    assert warning.startswith("12 people count by an earlier row")


def test_a_background_row_that_a_later_file_excludes_is_warned_of(frame, read):
    people = frame[["id"]].assign(Invalid="N")
    files = {"people.csv": people, "people_resent.csv": people[:12].assign(Invalid="Y")}
    settings = {"id": "id", "repeated_ids": "last", "background": {"file": "people*.csv"}}
    notes = read(frame, files=files, exclude={"Invalid": "Y"}, **settings).summary.notes
    assert "excluded_later" in set(notes["code"])
