"""Recoding, ids and the background file."""

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from scipy.stats.contingency import association, crosstab

from difpipe import InputError
from difpipe.config.inputs import InputsConfig
from difpipe.core.groups import Variable
from difpipe.inputs.assemble import outside_score
from difpipe.inputs.read.ingest import ingest


def cycled(frame, *values):
    return frame.assign(x=np.resize(np.array(values, dtype=object), len(frame)))


@pytest.mark.parametrize(
    ("values", "setting", "codes", "groups"),
    [
        (["M", "F", ""], {"reference": "M", "focal": "F"}, [0, 1, -1], ("M", "F")),
        (["M", "F ", "f", "X"], {"reference": "m", "focal": "f"}, [0, 1, 1, -1], ("M", "F")),
        (["1.0", "2", "02"], {"reference": 1, "focal": "2.0"}, [0, 1, 1], ("1", "2")),
        (["no", "yes", "NA"], {"focal": True}, [0, 1, -1], ("no", "yes")),
        (["NA", "ZA"], {"reference": "ZA", "focal": "NA"}, [1, 0], ("ZA", "NA")),
        (["0", "1", ""], {}, [0, 1, -1], ("0", "1")),
        ([1, 2, 3, 9], {"focal": {"at_most": 2}, "unknown": 9}, [1, 1, 0, -1], ("above 2", "at most 2")),
        ([1, 2, 3], {"focal": {"below": 2}, "reference": {"above": 2}}, [1, -1, 0], ("above 2", "below 2")),
        ([8, 10, 11], {"focal": {"below": 10}}, [1, 0, 0], ("at least 10", "below 10")),
        ([7, 8, 9], {"reference": {"at_least": 8}}, [1, 0, 0], ("at least 8", "below 8")),
        (
            ["hi", "lo", "mid"],
            {"focal": {"below": "hi"}, "order": ["lo", "mid", "hi"]},
            [0, 1, 1],
            ("at least hi", "below hi"),
        ),
        (
            ["c", "a", "b", "?"],
            {"reference": "b", "focal": "each", "unknown": "?"},
            [2, 1, 0, -1],
            ("b", "a", "c"),
        ),
    ],
)
def test_recoding(frame, read, values, setting, codes, groups):
    sample = read(cycled(frame, *values), groups={"x": setting}).sample
    assert sample.groups.codes[: len(codes), 0].tolist() == codes
    assert sample.groups.variables == (Variable("x", groups[0], groups[1:]),)


@pytest.mark.parametrize(
    ("values", "setting", "message"),
    [
        (["M", "F"], {"reference": "M", "focal": "W"}, "no row has 'W'. Column 'x' has 'F' and 'M'"),
        (["a", "b", "c"], {"focal": ["a", "bb"]}, "no row has 'bb'"),
        (["a", "b"], {"reference": ["a", "b"], "focal": "b"}, "'b' is in both groups"),
        ([1, 2], {}, "name its reference group"),
        ([1, 2, 3, 4, 9], {"focal": {"at_most": 2}}, "row 6, column 'x': 9 lies far"),
        ([1, 2, 998, 999], {"reference": 1}, "998 lies far"),
        ([1, 2, 3, -1], {"focal": {"at_most": 2}}, "-1 lies far"),
        ([*range(1, 8), 9], {"focal": {"at_most": 2}}, "9 lies far"),
        ([1, 2, -9], {"reference": 1, "focal": "each"}, "-9 lies far"),
        ([1, 2, ">10"], {"focal": {"above": 1}}, "row 4, column 'x': '>10' is not a number"),
        ([1, 2], {"focal": {"above": 5}}, "nobody is in the focal group"),
    ],
)
def test_a_recoding_that_could_mislead_is_refused(frame, read, values, setting, message):
    with pytest.raises(InputError, match=message):
        read(cycled(frame, *values), groups={"x": setting})


def test_a_cut_holds_at_a_value_stored_in_single_precision(frame, read, tmp_path):
    frame.assign(x=np.resize(np.float32([5.9, 6.0]), len(frame))).to_parquet(tmp_path / "data.parquet")
    groups = read(name="data.parquet", groups={"x": {"focal": {"at_most": 5.9}}}).sample.groups
    assert groups.codes[:2, 0].tolist() == [1, 0]


def test_blanks_leave_their_own_comparison_only_and_are_counted(frame, read):
    frame.loc[:2, "gender"] = ""
    summary = read(frame, groups={"gender": {"focal": "F"}, "age": {"focal": {"above": 18}}}).summary
    assert summary.n_people == len(frame)
    assert summary.groups.query("role == 'unknown'")["n_people"].tolist() == [3, 0]


def test_variables_that_are_the_same_or_nearly_are_both_named(frame, read):
    frame["male"] = (frame["gender"] == "M").astype(int)
    groups = {"gender": {"focal": "F"}, "male": {}}
    with pytest.raises(InputError, match="'gender' and 'male' split people in the same way"):
        read(frame, groups=groups)
    frame.loc[0, "male"] ^= 1
    assert "'gender' and 'male' are nearly the same" in read(frame, groups=groups).summary.notes["message"][0]


def test_a_grouping_variable_that_matches_the_item_pattern_is_named(frame, read):
    with pytest.raises(InputError, match=r"'Q6' also matches responses\.items"):
        read(frame, groups={"Q6": {}})


def test_ids_keep_their_zeros_and_may_be_compound(frame, read, assert_clean):
    frame.loc[1, "id"] = "1"
    assert_clean(read(frame, id="id"))
    frame["country"], frame["id"] = np.repeat(["DEU", "FRA"], 60), list(frame["id"][:60]) * 2
    assert_clean(read(frame, id=["country", "id"]))
    with pytest.raises(InputError, match=r"row 62: id '0001' is also in data.csv, row 2, and 60 row"):
        read(frame, id="id")


def test_two_sessions_in_two_files_are_told_what_to_do(frame, read):
    first, second = frame.drop(columns=["Q5", "Q6"]), frame[["id", "gender", "Q5", "Q6"]]
    with pytest.raises(InputError, match=r"several sessions, .* responses.repeated_ids to join"):
        read(first, files={"data2.csv": second}, pattern="data*.csv", id="id")
    notes = joined(read, first, second).summary.notes
    assert "'Q5' and 'Q6', which are named like items" in notes["message"][0]


def test_a_row_that_holds_the_key_is_no_person(frame, read):
    frame.loc[0, "id"] = "KEY"
    with pytest.raises(InputError, match="row 2, column 'id': this row is the key"):
        read(frame, id="id")


@pytest.mark.parametrize("code", [999, 9999.99, -9, 0])
def test_an_outside_score_has_no_undeclared_missing_code(frame, tmp_path, code):
    scores = np.linspace(300, 700, len(frame))
    scores[3] = code
    frame.assign(pretest=scores).to_csv(tmp_path / "data.csv", index=False)

    def outside(**more):
        config = InputsConfig(
            responses={"files": "data.csv", "items": "Q*", **more}, groups={"gender": {"focal": "F"}}
        )
        files = [ingest("data.csv", config.reading(), tmp_path)]
        return outside_score(files, [], config, np.ones(len(frame), dtype=bool), "pretest", tmp_path)

    with pytest.raises(InputError, match=rf"row 5, column 'pretest': {code} lies far.*outside_missing"):
        outside()
    np.testing.assert_allclose(outside(outside_missing=[]), scores)
    np.testing.assert_allclose(outside(outside_missing=code), np.where(scores == code, np.nan, scores))


def test_without_ids_a_copy_of_a_file_is_refused(frame, read):
    with pytest.raises(InputError, match=r"data\.csv: it is a copy of data \(1\)\.csv"):
        read(frame, files={"data (1).csv": frame}, pattern="data*.csv")


def joined(read, frame, background, keep=(), **more):
    responses = frame.drop(columns=[name for name in ("gender", "age") if name not in keep])
    return read(
        responses, id="id", files={"people.csv": background}, background={"file": "people.csv"}, **more
    )


def test_the_background_is_joined_by_id_even_without_its_zeros(frame, read, assert_clean):
    assert_clean(joined(read, frame, frame[["id", "gender"]][::-1]))
    assert_clean(joined(read, frame, frame[["id", "gender"]][::-1].astype({"id": float})))


def test_an_unmatched_id_is_named_in_private_and_counted_in_the_results(frame, read):
    assembly = joined(read, frame, frame[["id", "gender"]].drop(41))
    assert "1 of 120 people: id '0042'" in assembly.private_notes["message"][0]
    assert assembly.summary.notes["code"].tolist() == ["no_background"]
    assert "0042" not in assembly.summary.notes["message"][0]
    assert assembly.summary.groups.query("role == 'unknown'")["n_people"].tolist() == [1]


def test_the_background_of_other_people_is_refused(frame, read):
    with pytest.raises(InputError, match="no row for 120 of the 120 people"):
        joined(read, frame, frame[["id", "gender"]].assign(id="x" + frame["id"]))


def test_a_column_in_both_files_must_agree_and_fills_gaps(frame, read, assert_clean):
    background = frame[["id", "gender"]].assign(gender=frame["gender"].str.lower())
    frame.loc[:9, "gender"] = ""
    assert_clean(joined(read, frame, background, keep=["gender"]))
    frame.loc[20, "gender"] = "X"
    with pytest.raises(
        InputError, match=r"data.csv, row 22, column 'gender': it is 'X', but .* in people.csv"
    ):
        joined(read, frame, background, keep=["gender"])


def test_a_file_that_lacks_a_grouping_column_is_named(frame, read):
    with pytest.raises(InputError, match=r"data2\.csv: it has no column 'gender'"):
        read(frame, files={"data2.csv": frame.drop(columns="gender")}, pattern="data*.csv")


def test_the_order_of_people_does_not_depend_on_their_booklet(frame, read, assert_clean):
    assembly = read(frame.assign(form=np.resize(["10", "2", "02"], len(frame))), booklet="form")
    assert_clean(assembly)
    assert [booklet.name for booklet in assembly.sample.responses.booklets] == ["2", "10"]
    assert all(pd.Index(b.people).is_monotonic_increasing for b in assembly.sample.responses.booklets)


def test_an_unknown_key_suggests_the_nearest():
    with pytest.raises(ValidationError, match="did you mean 'not_reached'"):
        InputsConfig(responses={"files": "a", "items": "b", "notreached": 6}, groups={"g": {}})


def test_a_config_survives_json():
    groups = {"g": {"reference": [True, 1, "1"], "focal": "each"}, "h": {"focal": {"below": 2}}}
    config = InputsConfig(
        responses={"files": "a", "items": "b", "item_table": "c", "score_map": {1: 0}}, groups=groups
    )
    assert InputsConfig.model_validate_json(config.model_dump_json()) == config


def test_the_warning_of_similar_variables_gives_their_cramers_v(frame, read):
    school = np.resize(["a", "b", "c"], len(frame))
    region = np.where(school == "c", "south", "north").astype(object)
    region[0], region[1:9] = "south", None
    groups = {"school": {"reference": "a", "focal": "each"}, "gender": {"reference": "M"}}
    groups["region"] = {"reference": "north"}
    notes = read(frame.assign(school=school, region=region), groups=groups).summary.notes
    (message,) = notes.query("code == 'similar_variables'")["message"]
    known = pd.notna(region)
    expected = association(crosstab(school[known], region[known]).count)
    assert f"'school' and 'region' are nearly the same (Cramér's V {expected:.2f})" in message
