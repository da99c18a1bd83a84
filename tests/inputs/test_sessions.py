"""Sessions and resent records give the sample of a file that was merged beforehand."""

import numpy as np
import pandas as pd
import pytest

from difpipe import InputError
from difpipe.config.inputs import InputsConfig
from difpipe.core.responses import NOT_ADMINISTERED, OMITTED
from difpipe.inputs.files import input_files

FIRST, SECOND = ["Q1", "Q2", "Q3"], ["Q4", "Q5", "Q6"]


@pytest.fixture
def sessions(read):
    def sessions(*tables, repeated_ids="join", **more):
        files = {f"s{at}.csv": table for at, table in enumerate(tables, 1)}
        return read(files=files, pattern=f"s[1-{len(files)}].csv", id="id", repeated_ids=repeated_ids, **more)

    return sessions


def said(assembly, code):
    return " ".join(assembly.summary.notes.query("code == @code")["message"])


def test_two_sessions_are_one_test_whatever_their_order_and_id_format(frame, sessions, assert_clean):
    second = frame[["id", *SECOND]][::-1].astype({"id": int})
    assembly = sessions(frame.drop(columns=SECOND), second)
    assert_clean(assembly)
    assert assembly.summary.booklets.to_numpy().tolist() == [["s1 + s2", 120, 6]]
    assert assembly.summary.notes.empty


def test_ids_that_one_file_tells_apart_stay_apart(frame, sessions, assert_clean):
    frame.loc[1, "id"] = "1"
    assert_clean(sessions(frame.drop(columns=SECOND), frame.drop(columns=FIRST)[::-1]))


@pytest.mark.parametrize("layout", ["a file each", "all columns", "one file", "empty rows", "a late row"])
@pytest.mark.parametrize("booklet", [None, "form"])
def test_people_who_lack_a_session_are_counted_and_not_scored_on_it(frame, sessions, matrix, layout, booklet):
    frame = frame.assign(form="A").astype({"Q5": object})
    expected = frame[FIRST + SECOND].to_numpy(int)
    expected[:12, 3:], expected[-1, 4], frame.loc[119, "Q5"] = NOT_ADMINISTERED, OMITTED, ""
    first, second = frame.drop(columns=SECOND), frame.drop(columns=FIRST)[12:]
    tables = {
        "a file each": [first, second],
        "all columns": [table.reindex(columns=frame.columns) for table in (first, second)],
        "one file": [pd.concat([first, second]).sort_values("id", kind="stable")],
        "empty rows": [first, pd.concat([frame[["id", "form"]][:12], second])],
        "a late row": [first, second[:-1], second[-1:]],
    }
    assembly = sessions(*tables[layout], blank="omitted", booklet=booklet)
    np.testing.assert_array_equal(matrix(assembly), expected)
    assert said(assembly, "lacks_session").startswith("12 people lack a session")
    assert len(assembly.summary.booklets) == 1


def test_two_different_answers_are_named_even_if_both_are_wrong(frame, sessions, assert_clean):
    answers = frame.assign(**frame[FIRST + SECOND].map("AB".__getitem__))
    again = answers[5:9].copy()
    assert_clean(sessions(answers, again, keys={"Q*": "B"}))
    answers.loc[7, "Q2"], again.loc[7, "Q2"] = "A", "C"
    with pytest.raises(
        InputError, match=r"s2.csv, row 4, column 'Q2': it is 'C', but 'A' in s1.csv, row 9.*last"
    ):
        sessions(answers, again, keys={"Q*": "B"})


def test_a_code_for_the_other_sessions_items_is_no_answer(frame, sessions, assert_clean):
    first, second = (frame.assign(**dict.fromkeys(items, 7)) for items in (SECOND, FIRST))
    for repeated in ("join", "last"):
        assert_clean(sessions(first, second, not_administered=7, repeated_ids=repeated))


def test_sessions_that_disagree_on_a_group_are_named(frame, sessions, assert_clean):
    first, second = frame.drop(columns=SECOND), frame.drop(columns=FIRST)
    first.loc[:9, "gender"], second.loc[10:19, "gender"] = "", "NA"
    assert_clean(sessions(first, second))
    first.loc[30, "gender"] = "X"
    with pytest.raises(
        InputError, match=r"s1.csv, row 32, column 'gender': it is 'X', but '.' in s2.csv, row 32"
    ):
        sessions(first, second)
    assert_clean(sessions(first, second, repeated_ids="last"))


@pytest.mark.parametrize("one_file", [False, True])
def test_a_resent_record_replaces_the_first_with_all_its_faults(
    frame, sessions, read, assert_clean, one_file
):
    answers = frame.assign(**frame[FIRST + SECOND].map("AB".__getitem__))
    sent = answers.copy()
    sent.loc[:14, FIRST], sent.loc[3, "Q4"] = "B", "?"
    tables = [pd.concat([sent, answers[:15]])] if one_file else [sent, answers[:15]]
    assembly = sessions(*tables, repeated_ids="last", keys={"Q*": "B"})
    assert_clean(assembly)
    pd.testing.assert_frame_equal(assembly.summary.options, read(answers, keys={"Q*": "B"}).summary.options)
    assert said(assembly, "replaced_records").startswith("15 people have more than one record")


@pytest.mark.parametrize(("blank", "kept"), [("not_administered", True), ("omitted", False)])
def test_a_blank_in_a_resent_record_means_what_blanks_mean(frame, sessions, matrix, blank, kept):
    codes = matrix(sessions(frame, frame[:1].assign(Q1=""), repeated_ids="last", blank=blank))
    assert codes[0, 0] == (frame.loc[0, "Q1"] if kept else OMITTED)


def test_sessions_with_the_same_column_names_do_not_replace_one_another_unseen(frame, sessions):
    second = frame.drop(columns=FIRST).rename(columns=dict(zip(SECOND, FIRST, strict=True)))
    notes = sessions(frame.drop(columns=SECOND), second, repeated_ids="last").summary.notes
    assert "different sessions" in notes.query("warning")["message"].item()


def test_a_record_that_is_resent_under_another_form_loses_the_first_form(frame, sessions, matrix):
    forms = frame.assign(form=np.resize(["A", "B"], len(frame)))
    forms = forms.assign(
        Q5=forms["Q5"].where(forms["form"] == "A"), Q6=forms["Q6"].where(forms["form"] == "B")
    )
    again = frame[:1].assign(form="B", Q5=np.nan)
    with pytest.raises(InputError, match=r"s1.csv, row 2: the form is 'A', but 'B' in s2.csv, row 2"):
        sessions(forms, again, booklet="form")
    assembly = sessions(forms, again, booklet="form", repeated_ids="last")
    assert matrix(assembly)[0, 4:].tolist() == [NOT_ADMINISTERED, frame.loc[0, "Q6"]]
    assert assembly.summary.booklets["n_people"].tolist() == [59, 61]


def test_one_session_may_name_the_form_or_each_its_own(frame, sessions, assert_clean):
    first, second = (
        frame.drop(columns=SECOND),
        frame.drop(columns=FIRST).assign(form=np.resize(["A", "B"], 120)),
    )
    assert sessions(first, second, booklet="form").summary.booklets["booklet"].tolist() == ["A", "B"]
    assembly = sessions(first.assign(form="router"), second, booklet="form")
    assert_clean(assembly)
    assert assembly.summary.booklets["booklet"].tolist() == ["router + A", "router + B"]


def test_long_files_are_joined_too(frame, sessions, assert_clean):
    long = frame.drop(columns="age").melt(["id", "gender"], var_name="item", value_name="score")
    layout = {"long": {"item": "item", "response": "score"}}
    assert_clean(sessions(long[:360], pd.concat([long[360:], long[-5:]]), **layout))
    resent = pd.concat([long.assign(score=1 - long["score"])[:50], long])
    assert_clean(sessions(resent, repeated_ids="last", **layout))
    with pytest.raises(InputError, match="more than one row for item 'Q1'"):
        sessions(resent, **layout)


def test_a_resent_background_row_wins_too(frame, sessions, assert_clean):
    people = pd.concat([frame[:5].assign(gender="X"), frame])[["id", "gender"]]
    tables = frame.drop(columns="gender"), people
    assert_clean(sessions(*tables, repeated_ids="last", background={"file": "s2.csv"}))


def test_later_files_are_those_that_a_person_would_sort_last(tmp_path):
    names = ["b.csv", "b-resent.csv", "b2.csv", "b10.csv", "a_fix.csv"]
    for name in names:
        (tmp_path / name).touch()
    responses = {"files": ["*.csv", "a_fix.csv"], "items": "Q*", "id": "id", "repeated_ids": "last"}
    assert list(input_files(InputsConfig(responses=responses, groups={"g": {}}), tmp_path).responses) == names


@pytest.mark.parametrize(("placeholder", "rows"), [("999999", 12), ("1.23E+11", 2), ("NA", 2)])
def test_an_id_that_many_share_does_not_make_them_one_person(frame, sessions, placeholder, rows):
    frame.loc[: rows - 1, "id"] = placeholder
    with pytest.raises(InputError, match=f"row 2: {rows} rows have the id"):
        sessions(frame, repeated_ids="last")
