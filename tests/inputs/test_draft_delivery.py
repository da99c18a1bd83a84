"""`init` on a delivery of several tests, sessions and a bank."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from difpipe.inputs.check import check
from difpipe.inputs.draft.config import draft_config
from difpipe.simulate.state import state_cycle
from difpipe.simulate.state_files import write_delivery

ITEMS = [f"Q{at}" for at in range(1, 7)]


def test_twelve_session_files_a_student_file_and_a_bank_are_six_tests(tmp_path):
    write_delivery(state_cycle(students=150), tmp_path)
    (tmp_path / "delivery/layout.pdf").write_bytes(b"%PDF")
    text = draft_config([tmp_path / "delivery"], tmp_path)
    settings = yaml.safe_load(text)
    assert list(settings["tests"]) == [
        f"{subject}_{grade}" for subject in ("ela", "math") for grade in (3, 4, 5)
    ]
    assert settings["tests"]["math_4"]["responses"] == {
        "files": ["delivery/Math_G4_*.csv"],
        "repeated_ids": "join",
        "item_table": {"include": {"Subject": ["Math"], "Grade": [4]}},
    }
    resent = settings["tests"]["ela_3"]["responses"]
    assert (resent["files"], resent["repeated_ids"]) == (["delivery/ELA_G3_*.csv"], "last")
    assert settings["background"] == {"file": ["delivery/students.csv"]}
    for offered in ("# include: {Attempt: [1]}", "# bundles: [ItemType, Passage, Standard]", "'layout.pdf'"):
        assert offered in text


def test_a_second_attempt_cannot_replace_the_first_without_a_question(tmp_path):
    write_delivery(state_cycle(students=150, grades=[3], subjects=["ELA"]), tmp_path)
    text = draft_config([tmp_path / "delivery"], tmp_path)
    assert yaml.safe_load(text)["responses"]["repeated_ids"] == "join"
    assert "# repeated_ids: last # decide" in text


def test_files_that_number_their_items_alike_are_told_apart_by_their_names(frame, drafted):
    later = frame.assign(id="4" + frame["id"])
    _, settings = drafted(Reading_Grade03=frame, Math_Grade03=frame, Math_Grade04=later)
    files = {name: test["responses"]["files"] for name, test in settings["tests"].items()}
    assert files == {
        "math_3": ["Math_Grade03.csv"],
        "math_4": ["Math_Grade04.csv"],
        "reading_3": ["Reading_Grade03.csv"],
    }


def test_a_bank_that_repeats_item_names_gives_each_test_its_own_rows(frame, drafted):
    bank = pd.DataFrame({"Item": ITEMS * 2, "Subject": ["Mathematics"] * 6 + ["Science"] * 6, "Key": 1})
    _, settings = drafted(math=frame, sci=frame, bank=bank)
    assert settings["tests"]["science"]["responses"] == {
        "files": ["sci.csv"],
        "item_table": {"include": {"Subject": ["Science"]}},
    }


def test_one_file_with_all_grades_is_a_test_for_each(frame, drafted):
    fourth = frame.assign(id="4" + frame["id"], Grade=4).rename(columns=lambda name: name.replace("Q", "R"))
    bank = pd.DataFrame(
        {"item": [f"{letter}{at}" for letter in "QR" for at in range(1, 7)], "Grade": [3] * 6 + [4] * 6}
    )
    _, settings = drafted(data=pd.concat([frame.assign(Grade=3), fourth]), bank=bank)
    assert [test["include"] for test in settings["tests"].values()] == [{"Grade": [3]}, {"Grade": [4]}]


def test_labels_of_one_tests_items_do_not_split_it(frame, drafted):
    bank = pd.DataFrame({"item": ITEMS, "Subject": ["Algebra", "Geometry"] * 3, "Grade": [7, 7, 7, 8, 8, 8]})
    _, config = drafted(data=frame.assign(Grade=np.resize([7, 8], 120)), bank=bank)
    assert (config.responses.items, config.responses.item_table.include) == (["Q*"], {})


def test_sessions_are_joined_unless_the_ids_may_be_row_numbers(frame, drafted):
    def sessions(data):
        return drafted(first=data.iloc[:, :6], second=data[["id", *ITEMS[3:]]])

    assert sessions(frame)[1].responses.repeated_ids == "join"
    text, config = sessions(frame.assign(id=range(1, 121)))
    assert config.responses.repeated_ids == "error" and "# repeated_ids: join # decide" in text


def test_a_student_file_is_found_by_its_ids_under_another_name(frame, drafted):
    people = frame[["id", "gender"]].rename(columns={"id": "State number"})
    assert drafted(data=frame[["id", *ITEMS]], people=people)[1].background.id == ["State number"]


def test_a_flag_that_is_y_or_blank_has_the_blanks_as_its_reference(frame, drafted):
    _, config = drafted(data=frame.drop(columns="gender").assign(EL=np.resize(["Y", "", ""], 120)))
    assert (config.groups["EL"].reference, config.groups["EL"].focal) == ([""], ["Y"])


def test_each_test_gets_the_key_file_that_is_named_like_it(frame, drafted):
    key = pd.DataFrame({"item": ITEMS, "key": 1})
    _, settings = drafted(math=frame, science=frame, science_key=key, math_key=key)
    tables = {name: test["responses"]["item_table"]["file"] for name, test in settings["tests"].items()}
    assert tables == {"math": "math_key.csv", "science": "science_key.csv"}


def test_unlike_items_of_the_same_people_are_not_added_into_one_total(frame, drafted):
    other = frame.rename(columns=lambda name: name.replace("Q", "R"))
    bank = pd.DataFrame({"item": [f"{letter}{at}" for letter in "QR" for at in range(1, 7)], "max_score": 1})
    assert list(drafted(one=frame, two=other, bank=bank)[1]["tests"]) == ["one", "two"]


def test_a_resent_file_does_not_let_one_session_overwrite_another(frame, drafted):
    _, config = drafted(data_s1=frame, data_s2=frame, data_s2_resent=frame[:9])
    assert config.responses.repeated_ids == "error"


def test_two_student_files_with_different_columns_are_joined(frame, drafted, assert_clean, tmp_path):
    _, config = drafted(data=frame[["id", *ITEMS]], ages=frame[["id", "age"]], sexes=frame[["id", "gender"]])
    assert_clean(check(config, tmp_path))


def test_a_response_string_is_scored_by_the_key_beside_it(frame, drafted, assert_clean, tmp_path):
    wrong = np.random.default_rng(0).integers(1, 4, (120, 6)) * (1 - frame[ITEMS].to_numpy())
    chosen = np.array(list("ABCD"))[(np.arange(6) + wrong) % 4]
    data = frame[["id", "gender"]].assign(ANSWERS=list(map("".join, chosen)), KEY="ABCDAB")
    questionnaire = {f"Q00{at}": np.roll(list("ABCD") * 30, at) for at in range(1, 8)}
    assert_clean(check(drafted(data=data.assign(**questionnaire))[1], tmp_path))


@pytest.mark.long
def test_a_drafted_delivery_gives_the_tables_of_files_merged_beforehand(tmp_path):
    compare = runpy.run_path(str(Path(__file__).parents[2] / "validation/delivery.py"))["compare"]
    assert compare(tmp_path, 1000, [3], "mimic: {methods: []}\n")["mh"] == 2 * 124 * 12


def test_a_resent_file_whose_name_sorts_first_is_listed_last(frame, drafted):
    _, settings = drafted(math_corrected=frame[:9], math_main=frame, science_main=frame)
    assert settings["tests"]["math"]["responses"]["files"] == ["math_main.csv", "math_corrected.csv"]


def test_two_spellings_of_a_subject_in_the_bank_are_one_test(frame, drafted):
    bank = pd.DataFrame({"Item": ITEMS * 2, "Subject": ["Math", "MATH "] * 3 + ["Science"] * 6, "Key": 1})
    assert list(drafted(math=frame, science=frame, bank=bank)[1]["tests"]) == ["math", "science"]


def test_a_linking_item_of_another_grade_stays_in_its_session(frame, drafted):
    names = [*ITEMS, *(f"R{at}" for at in range(1, 7))]
    bank = pd.DataFrame({"item": names, "Grade": [3, 3, 4, 3, 3, 3, *[4] * 6]})
    fourth = frame.assign(id="4" + frame["id"]).rename(columns=lambda name: name.replace("Q", "R"))
    _, settings = drafted(G3_S1=frame.iloc[:, :6], G3_S2=frame[["id", *ITEMS[3:]]], G4=fourth, bank=bank)
    assert list(settings["tests"]) == ["grade_3", "grade_4"]
    third = settings["tests"]["grade_3"]["responses"]
    assert (third["items"], third["repeated_ids"], "item_table" in third) == (["Q*"], "join", False)
