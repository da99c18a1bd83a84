"""Files whose plain reading would be wrong give the right values, or a stop."""

import os
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from difpipe import InputError
from difpipe.config.inputs import FileOptions
from difpipe.core.responses import NOT_ADMINISTERED, OMITTED
from difpipe.inputs.formats import statistical
from difpipe.inputs.formats.registry import open_table
from difpipe.inputs.formats.table import Source

PLACES = {"fixed_width": {"name": "1-12", "gender": 13, "answers": "14-19"}, "response_string": "answers"}


def padded(frame, names, encoding, by):
    answers = frame.filter(regex="^Q").astype(str).agg("".join, axis=1)
    cells = [
        name.encode(encoding).ljust(12) if by == "bytes" else name.ljust(12).encode(encoding)
        for name in names
    ]
    rest = (frame["gender"] + answers).str.encode("ascii")
    return [cells[at % len(cells)] + own for at, own in enumerate(rest)]


@pytest.mark.parametrize("by", ["bytes", "characters"])
@pytest.mark.parametrize(
    ("names", "encoding"),
    [(["Ann"] * 119 + ["José"], "utf-8"), (["Иван", "Ольга"], "utf-8"), (["Ann", "山田"], "cp932")],
)
def test_an_accented_name_shifts_no_answer(frame, read, assert_clean, names, encoding, by):
    assert_clean(read(b"\n".join(padded(frame, names, encoding, by)), encoding=encoding, **PLACES))


def test_lines_of_any_length_leave_the_padding_to_be_asked(frame, read, assert_clean):
    lines = padded(frame, ["Ann", "José"], "utf-8", "bytes")
    data = b"\n".join(line + b" remark"[: at % 7] for at, line in enumerate(lines))
    with pytest.raises(InputError, match="counts bytes or characters"):
        read(data, **PLACES)
    assert_clean(read(data, positions="bytes", **PLACES))


@pytest.mark.parametrize("version", [5, 8])
def test_a_special_missing_value_of_a_transport_file_keeps_its_meaning(
    frame, read, matrix, tmp_path, monkeypatch, version
):
    monkeypatch.setattr(statistical, "CHUNK_CELLS", 400)
    frame = frame.astype({"Q1": float})
    frame.loc[[70, 71], "Q1"] = [77, np.nan]
    path = tmp_path / "data.xpt"
    pyreadstat.write_xport(frame, path, file_format_version=version)
    path.write_bytes(path.read_bytes().replace(bytes([0x42, 77]) + bytes(6), b"O" + bytes(7)))
    assert matrix(read(name="data.xpt", omitted=".O"))[70:72, 0].tolist() == [OMITTED, NOT_ADMINISTERED]
    with pytest.raises(InputError, match=r"row 71, column 'Q1': the file declares \.o missing"):
        read(name="data.xpt")


def test_a_merged_cell_holds_for_every_row_that_it_covers(frame, read, tmp_path):
    with pd.ExcelWriter(tmp_path / "data.xlsx", engine="xlsxwriter") as workbook:
        frame.sort_values("gender").set_index(["gender", "id"]).to_excel(workbook, startrow=1)
        workbook.sheets["Sheet1"].merge_range("A1:I1", "Results, spring")
    codes = read(name="data.xlsx", id="id").sample.groups.codes[:, 0]
    np.testing.assert_array_equal(codes, np.sort(frame["gender"]) == "F")


def test_a_merged_cell_of_an_opendocument_sheet_does_too(tmp_path):
    def cell(text, span=""):
        return (
            f'<table:table-cell office:value-type="string" {span}><text:p>{text}</text:p></table:table-cell>'
        )

    rows = [
        cell("id") + cell("sex"),
        cell("a") + cell("F", 'table:number-rows-spanned="2"'),
        cell("b") + "<table:covered-table-cell/>",
        cell("c") + cell("M"),
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "data.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        table = f'<table:table table:name="Main">{body}</table:table>'
        archive.writestr(
            "content.xml", f"<office:document-content {spaces}>{table}</office:document-content>"
        )
    chunk = next(open_table(Source("data.ods", tmp_path, FileOptions())).chunks)
    assert chunk["sex"].to_pylist() == ["F", "F", "M"]


def test_a_row_of_units_in_a_workbook_is_no_person(frame, read, assert_clean, tmp_path):
    units = pd.DataFrame([["", "M/F", "years", *["points"] * 6]], columns=frame.columns)
    pd.concat([units, frame]).to_excel(tmp_path / "data.xlsx", index=False)
    assert_clean(read(name="data.xlsx", id="id"))


def test_an_unusual_first_person_is_not_taken_for_a_row_of_units(frame, read):
    data = frame.astype(object)
    data.iloc[0, 1:] = ["Other", "", *["omit"] * 6]
    assert read(data, id="id", omitted="omit").sample.responses.n_people == len(frame)


def test_six_thousand_columns_with_long_names_are_read(frame, read, assert_clean):
    others = pd.DataFrame(
        0, index=frame.index, columns=[f"questionnaire_scale_{at:04}" for at in range(6000)]
    )
    assert_clean(read(pd.concat([frame, others], axis=1)))


def test_an_impossible_date_in_an_unused_column_is_passed_over(frame, read, assert_clean, tmp_path):
    pyreadstat.write_dta(frame.assign(born=1e9), tmp_path / "data.dta", variable_format={"born": "%td"})
    assert_clean(read(name="data.dta"))


def test_an_accented_label_prints_on_an_ascii_console(frame, tmp_path):
    frame.replace({"F": "Niña"}).to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "config.yaml").write_text(
        "{responses: {files: [data.csv], items: [Q*]}, groups: {gender: {reference: [M]}}}"
    )
    command = [sys.executable, "-m", "difpipe", "check", "config.yaml"]
    printed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert rb"Ni\xf1a" in printed
