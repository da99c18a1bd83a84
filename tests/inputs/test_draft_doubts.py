"""`init` makes active only what the files bear out, and `check` asks about the rest."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import yaml

from difpipe import InputError
from difpipe.config.inputs import InputsConfig
from difpipe.inputs.check import check
from difpipe.inputs.draft.config import draft_config

ITEMS = [f"Q{at}" for at in range(1, 7)]


def codes_of(config):
    responses = config.responses
    return responses.omitted, responses.not_reached, responses.not_administered


def scattered(frame, code):
    data = frame.astype(dict.fromkeys(ITEMS, object))
    for row in range(24):
        data.loc[row, ITEMS[row % 6]] = code
    return data


def test_two_digit_codes_of_credit_are_scores_and_not_omissions(frame, drafted, assert_clean, tmp_path):
    data = frame.replace({"Q1": {0: 1, 1: 2}, "Q2": {0: 3, 1: 2}, **{q: {0: 79, 1: 10} for q in ITEMS[2:]}})
    _, config = drafted(data=data, keys=pd.DataFrame({"item": ["Q1", "Q2"], "key": 2}))
    assert codes_of(config) == ([], [], [])
    assert_clean(check(config, tmp_path))


def test_a_code_is_drafted_as_the_kind_that_its_places_show(frame, drafted):
    data = scattered(frame, "BL").assign(form=np.resize([1, 2], 120))
    data.loc[40:60, ["Q5", "Q6"]] = 8
    data.loc[data["form"] == 2, "Q1"] = "X"
    assert codes_of(drafted(data=data)[1]) == (["BL"], [8], ["X"])


@pytest.mark.parametrize("code", [7, 6])
def test_a_code_that_does_not_lie_as_its_usual_kind_does_is_asked_about(frame, drafted, tmp_path, code):
    text, config = drafted(data=scattered(frame, code))
    assert codes_of(config) == ([], [], []) and f"[{code}] # decide" in text
    with pytest.raises(InputError, match=f"{code} lies apart"):
        check(config, tmp_path)


@pytest.mark.parametrize(
    "odd",
    [
        {"Q1": {0: "F", 1: "T"}},
        {"Q1": {1: 9}},
        {"Q1": {1: 0.5}},
        {"Q1": {1: 4}},
    ],
    ids=["true or false", "nine points", "half a point", "four points"],
)
def test_the_answers_to_an_item_unlike_the_others_are_no_missing_codes(frame, drafted, odd):
    assert codes_of(drafted(data=frame.replace(odd))[1]) == ([], [], [])


def test_a_condition_code_that_is_also_an_option_is_asked_about(frame, drafted):
    data = frame.replace({item: {0: "A", 1: "B"} for item in ITEMS[:4]}).astype({"Q6": object})
    data.loc[:5, "Q6"] = "A"
    text, config = drafted(data=data, keys=pd.DataFrame({"item": ITEMS[:4], "key": "B"}))
    assert codes_of(config) == ([], [], []) and "decide: 'a' is an answer to some items" in text


def test_a_skipped_rating_is_not_drafted_as_the_lowest(frame, drafted):
    ratings = frame.assign(**{item: np.roll(np.resize(range(4), 120), at) for at, item in enumerate(ITEMS)})
    text, config = drafted(data=scattered(ratings, 99))
    assert codes_of(config) == ([], [], []) and "# omitted: [99] # decide" in text


def test_a_packed_fixed_width_file_is_asked_about(frame, tmp_path):
    answers = frame[ITEMS].astype(str).agg("".join, axis=1)
    lines = "P" + frame["id"] + answers + np.resize(["...", "101", "010"], 120)
    (tmp_path / "data.dat").write_text("\n".join(lines))
    text = draft_config([tmp_path / "data.dat"], tmp_path)
    assert "# fixed_width: {id: 1-5, responses: 6-14} # decide" in text
    assert not {"fixed_width", "omitted"} & set(yaml.safe_load(text)["responses"])


@pytest.mark.parametrize(
    "names",
    [
        ["ME72002", "ME82214A", "MQ82N02", "MQ72D02A", "MQ82C01", "ME72035"],
        ["RE51Z01", "RE21Y02", "E041R12", "E051V09B", "RE41B06", "E041T18B"],
        ["CI4MWM1", "CI312M1", "CI2WFO2", "CI3CPO1", "CI4FWC2", "CI101M1"],
    ],
    ids=["TIMSS 2023", "PIRLS 2021", "ICCS 2022"],
)
def test_every_item_of_an_iea_study_is_in_its_test(frame, drafted, assert_clean, tmp_path, names):
    data = frame.rename(columns={"id": "IDSTUD", **dict(zip(ITEMS, names, strict=True))})
    assert_clean(check(drafted(data=data.assign(IDCNTRY=1, **{f"{names[0]}_S": 3}))[1], tmp_path))


def test_an_iea_item_of_an_unknown_name_is_told_by_its_labels(frame, assert_clean, tmp_path):
    names = ["ME72002", "ME72003", "ME72004", "ME72005", "ME72006", "MZ9X"]
    data = frame.rename(columns={"id": "IDSTUD", **dict(zip(ITEMS, names, strict=True))})
    pyreadstat.write_sav(data, tmp_path / "a.sav", variable_value_labels={"MZ9X": {0: "A", 1: "B*"}})
    config = InputsConfig(**yaml.safe_load(draft_config([tmp_path / "a.sav"], tmp_path)))
    assert_clean(check(config, tmp_path))


def test_a_long_file_counts_people_and_offers_no_column_about_items(frame, drafted):
    rows = frame.melt(["id", "gender", "age"], var_name="item", value_name="score")
    text, _ = drafted(data=rows.assign(format=np.where(rows["item"] < "Q4", "choice", "open")))
    assert f"(F: {(frame['gender'] == 'F').sum()};" in text and "format" not in text


def test_the_design_is_found_under_its_other_names(frame, drafted):
    zones = frame.assign(TOTWGT=2, JKCZONE=np.arange(120) // 10, JKCREP=np.arange(120) % 2)
    jackknife = drafted(data=zones)[1].weights.jackknife
    assert (jackknife.zone, jackknife.half) == ("JKCZONE", "JKCREP")
    schools = frame.assign(idschool=np.arange(120) % 12)
    assert drafted(data=schools)[1].weights.cluster == ["idschool"]
    assert drafted(data=schools.assign(IDCNTRY=np.arange(120) // 60))[1].weights.cluster == [
        "IDCNTRY",
        "idschool",
    ]


def test_no_cut_is_drafted_on_codes_that_name_things(frame, drafted):
    _, config = drafted(data=frame.drop(columns="gender").assign(language=np.resize([1, 1, 2, 3, 4], 120)))
    assert (config.groups["language"].reference, config.groups["language"].focal) == ([1], "each")


def test_a_weight_that_differs_in_one_row_of_a_long_file_is_named_and_not_dropped(frame, drafted, tmp_path):
    rows = frame.melt(["id", "gender", "age"], var_name="item", value_name="score").assign(weight=2)
    rows.loc[200, "weight"] = 3
    with pytest.raises(InputError, match="'weight' changes within a person"):
        check(drafted(data=rows)[1], tmp_path)


def test_a_code_that_also_fills_whole_rows_is_not_drafted_to_score_zero(frame, drafted):
    data = scattered(frame, "-")
    data.loc[100:103, ITEMS] = "-"
    text, config = drafted(data=data)
    assert codes_of(config) == ([], [], []) and '# omitted: ["-"] # decide' in text


def test_numbered_flags_beside_the_items_do_not_enter_the_total(frame, drafted, assert_clean, tmp_path):
    flags = {f"ACC{at}": (np.arange(120) % (4 + at) == 0) * (1 - frame["Q1"]) for at in range(1, 4)}
    text, config = drafted(data=frame.assign(**flags))
    assert_clean(check(config, tmp_path))
    assert "decide: 'ACC1', 'ACC2' and 'ACC3' do not go with the scores" in text
