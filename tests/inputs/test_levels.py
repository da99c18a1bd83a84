"""Groups from several columns, and labels that could be dropped or merged without a word."""

import numpy as np
import pytest

from difpipe import InputError
from difpipe.config.load import read_yaml

FLAGS = {"Hispanic": {"H": "Y"}, "Black": {"B": "Y"}, "White": {"W": "Y"}}


@pytest.fixture
def groups_of(frame, read):
    """The group of the first people, whose columns' values repeat down the file, and the notes."""

    def groups_of(setting, **columns):
        data = frame.assign(**{name: np.resize(list(values), len(frame)) for name, values in columns.items()})
        assembly = read(data, groups={"x": setting})
        (variable,), size = assembly.sample.groups.variables, max(map(len, columns.values()))
        names = np.array([variable.reference, *variable.focal, "?"])
        return names[assembly.sample.groups.codes[:size, 0]].tolist(), " ".join(
            assembly.summary.notes["message"]
        )

    return groups_of


def test_a_person_is_in_the_first_level_that_fits(groups_of):
    flags = {"H": "YNNNN", "B": "YYNYN", "W": "NNYYN"}
    setting = {"levels": FLAGS, "reference": "White", "focal": "each"}
    assert groups_of(setting, **flags) == (
        ["Hispanic", "Black", "White", "Black", "?"],
        "x: 24 people fit no level, and count as unknown.",
    )
    levels = {"Hispanic": FLAGS["Hispanic"], "Two": {"several_of": ["Black", "White"]}, **FLAGS, "Other": {}}
    assert groups_of(setting | {"levels": levels}, **flags) == (
        ["Hispanic", "Black", "White", "Two", "Other"],
        "",
    )


def test_a_level_may_need_all_or_any_of_its_conditions(groups_of):
    levels = {
        "both": {"a": "Y", "n": {"above": 1}},
        "either": [{"a": "Y"}, {"n": {"above": 1}}],
        "neither": {},
    }
    found = groups_of({"levels": levels, "reference": "neither", "focal": "each"}, a="YY  ", n="2121")
    assert found[0] == ["both", "either", "either", "neither"]


def test_levels_merge_the_values_of_one_column_and_leave_the_rest(groups_of):
    setting = {"levels": {"Asian": ["Thai", "Korean"]}, "reference": "White", "focal": "each"}
    assert groups_of(setting, x=["Thai", "White", "korean", "Black", ""])[0] == [
        "Asian",
        "White",
        "Asian",
        "Black",
        "?",
    ]


def test_a_level_that_nobody_is_in_is_named(groups_of):
    setting = {"levels": FLAGS, "reference": "White", "focal": "each"}
    assert "nobody is in 'Hispanic'" in groups_of(setting, H="N", B="YN", W="NY")[1]
    with pytest.raises(InputError, match=r"row 2, column 'H': it is 'Yes', and groups.x.levels lists 'Y'"):
        groups_of(setting, H=["Yes", "No", "No"], B="YN", W="NY")
    with pytest.raises(InputError, match="nobody is in 'White'"):
        groups_of(setting, H="YN", B="NY", W="YY")


@pytest.mark.parametrize("setting", [{}, {"focal": "Y"}, {"reference": "N", "focal": "Y"}])
def test_a_flag_that_is_y_or_blank_is_told_how_to_make_blanks_the_reference(groups_of, setting):
    with pytest.raises(InputError, match=r'set reference: \[""\]'):
        groups_of(setting, x=["Y", ""])
    assert groups_of({"reference": [""], "focal": "Y"}, x=["Y", "", "NA"])[0] == ["Y", "blank", "blank"]


def test_having_no_background_row_is_not_a_blank_flag(frame, read):
    people = frame[["id"]].assign(EL=np.resize(["Y", ""], len(frame)))[2:]
    settings = {"files": {"people.csv": people}, "id": "id", "background": {"file": "people.csv"}}
    groups = read(frame, groups={"EL": {"reference": [""]}}, **settings).sample.groups
    assert groups.codes[:4, 0].tolist() == [-1, -1, 1, 0]


def test_a_country_coded_na_is_asked_about(groups_of):
    setting, countries = {"reference": "ZA", "focal": "each"}, ["ZA", "NA", "BW", ""]
    with pytest.raises(InputError, match=r"row 3, column 'x': NA may be a code.*unknown to \[\]"):
        groups_of(setting, x=countries)
    assert groups_of(setting | {"unknown": []}, x=countries)[0] == ["ZA", "NA", "BW", "?"]
    assert groups_of(setting | {"unknown": ["NA"]}, x=countries)[0] == ["ZA", "?", "BW", "?"]
    assert groups_of(setting | {"unknown": []}, x=["za", "na", "bw"])[0] == ["za", "na", "bw"]
    assert groups_of({"reference": "lo", "focal": "each"}, x=["lo", "NA", "hi"])[0] == ["lo", "?", "hi"]
    assert groups_of({"reference": "boy", "focal": "each"}, x=["boy", "NA", "girl"])[0] == [
        "boy",
        "?",
        "girl",
    ]


def test_labels_that_differ_by_a_final_zero_in_one_file_stay_apart(frame, groups_of, read, tmp_path):
    labels = ["1.1", "1.10", "1.2"]
    (tmp_path / "groups.yaml").write_text("groups: {x: {reference: [1.10], focal: [1.1]}}")
    assert groups_of(read_yaml(tmp_path / "groups.yaml")["groups"]["x"], x=labels)[0] == ["1.1", "1.10", "?"]
    assert groups_of({"reference": 1.2, "focal": "each"}, x=labels)[0] == labels
    assembly = read(booklet="x", weights={"cluster": "x"})
    assert assembly.summary.booklets["booklet"].tolist() == labels and assembly.sample.design.df == 2
    first, second = (
        frame[at::2].assign(x=np.resize(own, 60)) for at, own in enumerate([labels[::2], labels[1:]])
    )
    groups = {"x": {"reference": 1.2, "focal": "each"}}
    resaved = read(first, files={"data2.csv": second}, pattern="data*.csv", groups=groups)
    assert resaved.sample.groups.variables[0].focal == ("1.1",)


def test_spellings_that_are_merged_are_named(groups_of):
    assert groups_of({"reference": 2}, x=["1", "01", "2"]) == (
        ["1", "1", "2"],
        "x: '01' and '1' count as one value.",
    )


def test_a_rare_value_in_neither_group_is_named_on_the_console_alone(frame, read):
    frame.loc[:2, "gender"] = "X"
    assembly = read(frame)
    assert "'X' are in neither group" in assembly.private_notes["message"].item()
    assert assembly.summary.notes.empty
