import numpy as np
import pandas as pd
import pytest

from difpipe import InputError
from difpipe.core.responses import OMITTED
from difpipe.inputs.check import check, describe


def test_a_draft_runs_as_it_stands_and_marks_its_guesses(frame, drafted, matrix, tmp_path):
    frame.loc[0, "Q1"] = 9
    text, config = drafted(data=frame.assign(booklet=np.resize([1, 2], 120), weight=2.5, Q_total=range(120)))
    assembly = check(config, tmp_path)
    np.testing.assert_array_equal(matrix(assembly), frame.filter(regex="^Q").replace(9, OMITTED))
    assert (config.responses.id, config.responses.booklet, config.weights.column) == (
        ["id"],
        "booklet",
        "weight",
    )
    assert f"F: {(frame['gender'] == 'F').sum()}" in text
    assert "omitted: [9] # guess" in text
    assert "People: 120" in describe(assembly)


def test_a_draft_tells_responses_background_and_keys_apart(frame, drafted, assert_clean, tmp_path):
    items = frame.filter(regex="^Q")
    answers = items.map("AB".__getitem__).assign(id=frame["id"])
    questionnaire = frame[["id", "gender"]].assign(S1=items["Q1"], S2=items["Q2"], S3=items["Q3"])
    keys = pd.DataFrame({"item": items.columns, "key": "B"})
    _, config = drafted(people=questionnaire, keys=keys, first=answers[:60], second=answers[60:])
    assert (config.responses.files, config.background.file) == (["first.csv", "second.csv"], ["people.csv"])
    assert_clean(check(config, tmp_path))


def test_a_draft_takes_the_item_table_that_has_the_keys(frame, drafted):
    labels = pd.DataFrame({"item": frame.filter(regex="^Q").columns, "topic": "sums"})
    text, config = drafted(data=frame, about=labels, keys=labels.assign(key=1))
    assert config.responses.item_table.file == "keys.csv"
    assert "in place of 'about.csv'" in text


def test_a_drafted_cut_leaves_out_a_missing_code(frame, drafted, tmp_path):
    books = np.resize([1, 2, 3, 4, 9, 99], len(frame))
    _, config = drafted(data=frame.drop(columns="gender").assign(books=books))
    codes = check(config, tmp_path).sample.groups.codes[:, 0]
    np.testing.assert_array_equal(codes, np.where(books > 4, -1, books <= 2))


def test_a_draft_recognises_a_long_file(frame, drafted, assert_clean, tmp_path):
    _, config = drafted(data=frame.melt(["id", "gender", "age"], var_name="item", value_name="score"))
    assert_clean(check(config, tmp_path))


def test_a_draft_of_pisa_takes_scored_items_and_replicates_and_no_process_data(
    frame, drafted, assert_clean, tmp_path
):
    columns = {"CNTSTUID": frame["id"], "gender": frame["gender"], "W_FSTUWT": 2}
    for at, item in enumerate(frame.filter(regex="^Q")):
        columns |= {
            f"CM03{at}Q01S": frame[item],
            f"DM03{at}Q01C": frame[item] + 10,
            f"CM03{at}Q01A": frame[item] + 3,
        }
        columns |= {f"CM03{at}Q01VS": frame[item] + 1, f"W_FSTURWT{at + 1}": np.roll([1, 3] * 60, at)}
    _, config = drafted(data=pd.DataFrame(columns))
    assert config.weights.replicates.fay == 0.5
    assert_clean(check(config, tmp_path))


def test_odd_names_and_values_stay_text_in_a_draft(frame, drafted, tmp_path):
    labels = frame["gender"].map({"M": "no", "F": "a: [b\n# c"})
    _, config = drafted(data=frame.drop(columns="gender").assign(**{"sex: {x}": labels}))
    variable = check(config, tmp_path).sample.groups.variables[0]
    assert (variable.name, {variable.reference, *variable.focal}) == ("sex: {x}", set(labels))


def test_a_file_without_items_is_refused(frame, drafted):
    with pytest.raises(InputError, match="look like items"):
        drafted(data=frame[["id", "age", "gender"]])


def test_a_draft_keeps_an_id_that_repeats_so_that_the_copy_is_named(frame, drafted, tmp_path):
    _, config = drafted(data=pd.concat([frame, frame[:1]]))
    with pytest.raises(InputError, match="id '0001' is also in"):
        check(config, tmp_path)


def test_a_draft_takes_the_scores_of_a_platform_export(frame, drafted, assert_clean, tmp_path):
    items = frame.filter(regex="^Q")
    parts = [items.map("AB".__getitem__).add_suffix("_resp"), items.add_suffix("_score")]
    parts += [(items + 7).add_suffix("_time"), items.set_axis([f"race{at}" for at in range(6)], axis=1)]
    assert_clean(check(drafted(data=pd.concat([frame[["id", "gender"]], *parts], axis=1))[1], tmp_path))


def test_a_draft_takes_items_of_every_strand(frame, drafted, assert_clean, tmp_path):
    names = {"Q1": "ALG1", "Q2": "ALG2", "Q3": "GEO1", "Q4": "ALG3", "Q5": "NUM1", "Q6": "NUM2"}
    assert_clean(check(drafted(data=frame.rename(columns=names))[1], tmp_path))


def test_a_draft_reads_headers_as_people_write_them(frame, drafted, assert_clean, tmp_path):
    choices = frame[["Q1", "Q2", "Q3"]].map("AB".__getitem__)
    answers = frame.drop(columns="gender").assign(**choices).rename(columns={"id": "Student Number"})
    people = frame[["id", "gender"]].rename(columns={"id": "STUDENT NUMBER"})
    keys = pd.DataFrame({"Item ID": choices.columns, "Correct Answer": "B"})
    assert_clean(check(drafted(answers=answers, people=people, keys=keys)[1], tmp_path))
