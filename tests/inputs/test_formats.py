"""A file as people really save it gives the same sample as a clean one, or a message that names the cause."""

import gzip
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from difpipe import InputError
from difpipe.core.responses import NOT_ADMINISTERED, NOT_REACHED, OMITTED
from difpipe.inputs import limits
from difpipe.inputs.formats import delimited, statistical
from difpipe.inputs.read import ingest, long


def csv(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **options})


SAVED = {
    "semicolons and decimal commas": lambda frame: csv(frame, sep=";", decimal=","),
    "tabs": lambda frame: csv(frame, sep="\t"),
    "R's write.table": lambda frame: csv(frame, sep=" ", index=True, index_label=False, quoting=2),
    "Windows line ends": lambda frame: csv(frame, lineterminator="\r\n"),
    "old Mac line ends": lambda frame: csv(frame, lineterminator="\r"),
    "byte-order mark": lambda frame: csv(frame).encode("utf-8-sig"),
    "UTF-16": lambda frame: csv(frame, sep="\t").encode("utf-16"),
    "Windows-1252": lambda frame: csv(frame.assign(name="Jörg Müller")).encode("cp1252"),
    "title": lambda frame: "Results, spring\n\n" + csv(frame),
    "separator hint": lambda frame: "sep=;\n" + csv(frame, sep=";"),
    "empty rows": lambda frame: csv(frame).replace("\n0005", "\n\n,,,,,,,,\n  \n0005") + "\n\n",
    "unnamed index": lambda frame: csv(frame, index=True),
    "row names of R": lambda frame: csv(frame, index=True, index_label=False),
    "delimiter after each row": lambda frame: csv(frame).replace("\n", ",\n").replace(",\n", "\n", 1),
    "spaces after commas": lambda frame: csv(frame, quoting=1).replace(",", ", "),
    "scores with decimals": lambda frame: csv(frame.astype({"Q1": float, "Q2": bool})),
    "names in another case": lambda frame: csv(frame.rename(columns={"Q2": "q2", "gender": "Gender "})),
    "units under the header": lambda frame: csv(frame).replace(
        "\n", "\n,M/F,years" + ",points" * 6 + "\n", 1
    ),
    "a count of the records": lambda frame: csv(frame) + "TRAILER,120\n(120 rows affected)\n",
    "line break in a value": lambda frame: csv(frame.assign(remark="left\nearly")),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_ways_to_save_a_csv_give_the_same_sample(frame, read, assert_clean, save):
    groups = {"gender": {"reference": "M", "focal": "F"}, "age": {"focal": {"below": 18.5}}}
    assembly = read(save(frame), id="id", groups=groups)
    assert_clean(assembly)
    np.testing.assert_array_equal(assembly.sample.groups.codes[:, 1], frame["age"] < 18.5)


WRITERS = {
    "csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "CSV.GZ": lambda frame, path: frame.to_csv(path, index=False, compression="gzip"),
    "parquet": lambda frame, path: frame.astype({"gender": "category", "Q1": bool, "Q2": float}).to_parquet(
        path
    ),
    "xlsx": lambda frame, path: frame.to_excel(path, startrow=2, startcol=1),
    "sav": pyreadstat.write_sav,
    "dta": pyreadstat.write_dta,
    "xpt": pyreadstat.write_xport,
}


@pytest.mark.parametrize("extension", WRITERS)
def test_every_format_gives_the_same_sample(frame, read, assert_clean, tmp_path, extension):
    WRITERS[extension](frame, tmp_path / f"data.{extension}")
    assert_clean(read(name=f"data.{extension}", id="id"))


@pytest.mark.parametrize("extension", WRITERS)
def test_a_damaged_file_is_named(read, extension):
    with pytest.raises(InputError, match=rf"data\.{extension}: it cannot be read"):
        read(b"\x00\x01 not what it claims" * 9, name=f"data.{extension}")


def as_long(frame):
    return frame.melt(["id", "gender", "age"], var_name="item", value_name="score")


LONG = {"id": "id", "long": {"item": "item", "response": "score"}}


@pytest.mark.parametrize("form", ["wide", "long", "sav"])
def test_chunk_borders_change_nothing(frame, read, matrix, monkeypatch, tmp_path, form):
    frame["form"] = np.arange(len(frame)) % 3
    frame.loc[frame["form"] == 0, "Q1"] = np.nan
    expected = matrix(read(frame))
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 500)
    monkeypatch.setattr(delimited, "CHUNK_CELLS", 100)
    monkeypatch.setattr(statistical, "CHUNK_CELLS", 400)
    monkeypatch.setattr(ingest, "BLOCK_CELLS", 200)
    monkeypatch.setattr(long, "BLOCK_CELLS", 200)
    if form == "sav":
        pyreadstat.write_sav(frame, tmp_path / "data.sav")
        assembly = read(name="data.sav", booklet="form")
    elif form == "long":
        assembly = read(
            frame.melt(["id", "gender", "age", "form"], var_name="item", value_name="score"),
            booklet="form",
            **LONG,
        )
    else:
        assembly = read(frame, booklet="form")
    np.testing.assert_array_equal(matrix(assembly), expected)
    assert assembly.summary.booklets["n_items"].tolist() == [5, 6, 6]


def test_in_a_long_file_an_absent_row_is_not_an_omission(frame, read, matrix):
    rows = as_long(frame).astype({"score": "Int64"})
    rows.loc[121, "score"] = pd.NA
    codes = matrix(read(rows.drop(index=122), blank="omitted", **LONG))
    assert codes[1:3, 1].tolist() == [OMITTED, NOT_ADMINISTERED]


def test_an_adaptive_test_is_stored_by_response(read, matrix):
    rng = np.random.default_rng(1)
    given = np.argsort(rng.random((300, 100)), axis=1)[:, :10]
    rows = pd.DataFrame({"id": np.repeat(np.arange(300), 10), "item": [f"Q{at}" for at in given.ravel()]})
    rows = rows.assign(score=rng.integers(3, size=3000), gender=np.where(rows["id"] % 2, "F", "M"))
    assembly = read(rows, max_score=2, **LONG)
    wide = rows.pivot(index="id", columns="item", values="score")[list(assembly.sample.responses.items.names)]
    np.testing.assert_array_equal(matrix(assembly), wide.fillna(NOT_ADMINISTERED))
    assert assembly.summary.notes.empty


@pytest.mark.parametrize("form", ["wide", "long"])
def test_a_few_answers_to_a_large_pool_keep_their_people(read, matrix, form):
    rng = np.random.default_rng(0)
    answers = np.where(rng.random((403, 30)) < 0.1, rng.choice(["A", "B"], (403, 30)), None)
    answers[:, 0] = "A"
    wide = pd.DataFrame(answers).add_prefix("Q").assign(id=range(403), gender=rng.choice(["M", "F"], 403))

    def read_as(table, **settings):
        if form == "wide":
            return read(table, **settings)
        return read(
            table.melt(["id", "gender"], var_name="item", value_name="score").dropna(), **LONG, **settings
        )

    assembly = read_as(wide, keys={"Q*": "A"})
    np.testing.assert_array_equal(matrix(assembly), np.select([answers == "A", answers == "B"], [1, 0], -1))
    options = assembly.summary.options.set_index(["item", "group", "option"])["n"]
    assert options["Q7", "F", "B"] == ((wide["Q7"] == "B") & (wide["gender"] == "F")).sum()
    wide = wide.replace({"A": 1, "B": 0})
    wide.loc[250, "Q7"] = 9
    with pytest.raises(InputError, match=r"row 252, \w+ 'Q7': 9"):
        read_as(wide)


def test_a_long_file_names_a_repeated_response(frame, read):
    rows = as_long(frame)
    with pytest.raises(InputError, match="id '0004' has more than one row for item 'Q1'"):
        read(pd.concat([rows, rows.iloc[[3]]]), **LONG)


def test_a_group_that_changes_within_a_person_is_refused(frame, read):
    rows = as_long(frame)
    rows.loc[200, "gender"] = "X"
    with pytest.raises(InputError, match="row 202: 'gender' changes within a person"):
        read(rows, **LONG)


def test_fixed_width_keeps_each_response_in_its_place(frame, read, matrix):
    scores = frame.filter(regex="^Q").to_numpy().copy()
    scores[0, 0] = scores[1, -1] = NOT_ADMINISTERED
    strings = ["".join("ab "[score] for score in row) for row in scores]
    text = "".join(
        f"{id} {gender}{string}".rstrip() + "\r\n"
        for id, gender, string in zip(frame["id"], frame["gender"], strings, strict=True)
    )
    spans = {"id": "1-4", "gender": 6, "answers": "7-12"}
    assembly = read(text, name="data.dat", fixed_width=spans, response_string="answers", keys={"Q*": "B"})
    np.testing.assert_array_equal(matrix(assembly), scores)


def test_a_trimmed_response_string_is_refused(frame, read, assert_clean):
    strings = frame[["gender"]].assign(answers=frame.filter(regex="^Q").astype(str).agg("".join, axis=1))
    assert_clean(read(strings, response_string="answers"))
    strings.loc[4, "answers"] = "11"
    with pytest.raises(InputError, match="row 6, column 'answers': it has 2 characters"):
        read(strings, response_string="answers")


def test_value_labels_give_keys_missing_codes_and_groups(frame, read, matrix, tmp_path):
    expected = frame.filter(regex="^Q").to_numpy().copy()
    data = frame.assign(
        gender=(frame["gender"] == "F") + 1.0,
        Q1=frame["Q1"] + 1,
        Q2=frame["Q2"] * 5 + 1,
        Q3=frame["Q3"] * 9 + 12,
    )
    data.loc[0, ["Q1", "gender"]], data.loc[1, "Q1"], expected[:2, 0] = 9, 6, [OMITTED, NOT_REACHED]
    labels = {
        "Q1": {1: "A", 2: "B*", 6: "Not reached", 9: "Omitted or invalid"},
        "Q2": {1: "A", 6: "F*"},
        "Q3": {12: "12 - No credit", 21: "21 - Full credit"},
        "gender": {1: "Boy", 2: "Girl"},
    }
    pyreadstat.write_sav(
        data,
        tmp_path / "data.sav",
        variable_value_labels=labels,
        missing_ranges={"gender": [{"lo": 7, "hi": 9}]},
    )
    assembly = read(name="data.sav", not_reached=[6], groups={"gender": {"reference": "boy"}})
    np.testing.assert_array_equal(matrix(assembly), expected)
    assert assembly.sample.groups.variables[0].focal == ("Girl",)
    assert assembly.sample.groups.codes[0, 0] == -1


def test_a_declared_missing_code_of_no_known_kind_is_asked_about(frame, read, matrix, tmp_path):
    frame.loc[2, "Q1"] = 2
    pyreadstat.write_sav(frame, tmp_path / "data.sav", missing_ranges={"Q1": [2]})
    with pytest.raises(InputError, match="row 3, column 'Q1': the file declares 2 missing"):
        read(name="data.sav")
    assert matrix(read(name="data.sav", omitted=2))[2, 0] == OMITTED


def test_stata_tagged_missing_values_keep_their_meaning(frame, read, matrix, tmp_path):
    data = frame.astype({"Q1": object})
    data.loc[2, "Q1"] = "r"
    pyreadstat.write_dta(data, tmp_path / "data.dta", missing_user_values={"Q1": ["r"]})
    assert matrix(read(name="data.dta", not_reached="r"))[2, 0] == NOT_REACHED
    assert matrix(read(name="data.dta", omitted=".r"))[2, 0] == OMITTED


@pytest.mark.parametrize("extension", ["xls", "ods"])
def test_a_workbook_that_libreoffice_saved_is_read(read, assert_clean, extension):
    """The files hold the clean frame, below a title and one column in."""
    assert_clean(read(name=str(Path(__file__).parent / f"workbooks/titled.{extension}"), id="id"))


def test_a_workbook_with_several_tables_needs_the_sheet(frame, read, assert_clean, tmp_path):
    with pd.ExcelWriter(tmp_path / "data.xlsx") as workbook:
        frame.head(9).to_excel(workbook, sheet_name="Pilot")
        frame.to_excel(workbook, sheet_name="Main")
    with pytest.raises(InputError, match="'Pilot' and 'Main' hold tables"):
        read(name="data.xlsx")
    assert_clean(read(name="data.xlsx", sheet="main"))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:-6], "row 121: it has 7 fields and the header has 9"),
        (lambda text: text.replace(",Q2", ",Q1"), "more than one column is named 'Q1'"),
        (
            lambda text: text.replace("\n0010", '\n"0010').replace("\n0020", '\n0020"'),
            "row 11: a quote opens",
        ),
        (lambda text: text.split("\n")[0], "it has no rows"),
        (lambda text: "", "it has no rows"),
        (lambda text: text.replace(",", ":"), "no column matches"),
    ],
)
def test_a_broken_csv_names_the_cause(frame, read, spoil, message):
    with pytest.raises(InputError, match=message):
        read(spoil(csv(frame)))


@pytest.mark.parametrize(
    ("label", "encoding"),
    [
        ("钩灯糕高 Tuë Fäbä", "utf-8"),
        ("Niña", "cp1252"),
        ("Mädchen", "cp1252"),
        ("женский", "cp1251"),
        ("女性", "cp932"),
    ],
)
def test_labels_survive_their_encoding(frame, read, assert_clean, label, encoding):
    data = csv(frame.replace({"F": label})).encode(encoding)
    assert_clean(read(data, groups={"gender": {"focal": label}}))


@pytest.mark.parametrize(
    ("label", "encoding"),
    [("Kız", "cp1254"), ("Dívče", "cp1250"), ("Κορίτσι", "cp1253"), ("Mädchen", "cp850")],
)
@pytest.mark.parametrize("setting", ["each", "rest", "unknown"])
def test_a_label_garbled_in_one_file_changes_no_group(frame, read, label, encoding, setting):
    frame["gender"] = np.resize(["M", label, "X"], len(frame))
    groups = {
        "each": {"reference": "M", "focal": "each"},
        "rest": {"focal": label},
        "unknown": {"reference": "M", "unknown": label},
    }
    files = {"data2.csv": csv(frame[60:]).encode(encoding)}
    with pytest.raises(InputError, match="same text in two encodings"):
        read(frame[:60], files=files, pattern="data*.csv", groups={"gender": groups[setting]})


def test_a_garbled_key_or_item_name_changes_no_score(frame, read, assert_clean):
    greek = csv(frame.replace({"Q1": {0: "δ", 1: "γ"}, "Q2": {0: "γ", 1: "δ"}})).encode("cp1253")
    keys = {"Q1": "Γ", "Q2": "Δ"}
    with pytest.raises(InputError, match="same text in two encodings"):
        read(greek, keys=keys)
    assert_clean(read(greek, keys=keys, encoding="cp1253"))
    named = frame.rename(columns={"Q1": "Qış1"})
    with pytest.raises(InputError, match="same text in two encodings"):
        read(named[:60], files={"data2.csv": csv(named[60:]).encode("cp1254")}, pattern="data*.csv")


def test_a_sas_catalog_gives_keys_and_missing_codes(read, matrix):
    data, catalog = (str(Path(__file__).parent / f"sas/labelled.{end}") for end in ("sas7bdat", "sas7bcat"))
    assembly = read(name=data, catalog=catalog, groups={"sex": {"reference": 1}})
    assert matrix(assembly).tolist() == [[0, 1], [1, 0], [OMITTED, 1], [1, NOT_REACHED]]
    with pytest.raises(InputError, match="its catalog"):
        read(name=data, catalog=data)


def test_a_stray_cell_in_the_far_corner_is_refused_before_the_sheet_is_loaded(frame, read, tmp_path):
    with pd.ExcelWriter(tmp_path / "data.xlsx", engine="xlsxwriter") as workbook:
        frame.to_excel(workbook, sheet_name="Main")
        workbook.sheets["Main"].write("XFD1048576", "x")
    with pytest.raises(InputError, match="reaches XFD1048576"):
        read(name="data.xlsx")


def test_a_workbook_named_csv_is_refused(frame, read, tmp_path):
    frame.to_excel(tmp_path / "data.xlsx")
    with pytest.raises(InputError, match="extension"):
        read((tmp_path / "data.xlsx").read_bytes())


def test_text_past_the_sample_in_another_encoding_names_the_remedy(frame, read, assert_clean, monkeypatch):
    monkeypatch.setattr(delimited, "HEAD_BYTES", 1000)
    data = csv(frame.assign(name=["Ann"] * (len(frame) - 1) + ["Jörg"])).encode("cp1252")
    with pytest.raises(InputError, match="Set 'encoding'"):
        read(data)
    assert_clean(read(data, encoding="cp1252"))


def test_a_file_that_expands_without_end_is_refused(read, monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "ALWAYS_ALLOWED_BYTES", 2**16)
    with pytest.raises(InputError, match="when decompressed"):
        read(gzip.compress(b"gender,Q1,Q2\n" + b"M,1,0\n" * 10**6), name="data.csv.gz")
    with zipfile.ZipFile(tmp_path / "data.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", " " * 10**7)
    with pytest.raises(InputError, match="when decompressed"):
        read(name="data.xlsx")


@pytest.mark.parametrize(
    "limit", ["people", "items", "columns", "grouping variables", "person-by-item cells"]
)
def test_input_past_a_limit_is_refused(frame, read, monkeypatch, limit):
    monkeypatch.setitem(limits.LIMITS, limit, 0)
    with pytest.raises(InputError, match=f"more than 0 {limit}"):
        read(frame)


def test_items_numbered_in_a_workbook_keep_their_names(frame, read, assert_clean, tmp_path):
    frame.rename(columns={f"Q{at}": at for at in range(1, 7)}).to_excel(tmp_path / "data.xlsx")
    assert_clean(read(name="data.xlsx", items=list(range(1, 7))))


def test_text_stored_as_bytes_is_text(frame, read, assert_clean, tmp_path):
    frame.assign(gender=frame["gender"].str.encode("ascii")).to_parquet(tmp_path / "data.parquet")
    assert_clean(read(name="data.parquet"))


def test_a_code_labelled_dont_know_is_on_neither_side_of_a_cut(frame, read, tmp_path):
    data = frame.assign(books=np.resize([1, 2, 3, 9], len(frame)))
    pyreadstat.write_sav(data, tmp_path / "data.sav", variable_value_labels={"books": {9: "Don't know"}})
    groups = read(name="data.sav", groups={"books": {"focal": {"at_most": 2}}}).sample.groups
    assert groups.codes[:4, 0].tolist() == [1, 1, 0, -1]
