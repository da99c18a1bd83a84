"""Rows that were written ahead save work, and change nothing in a workbook."""

import shutil
import subprocess
from dataclasses import replace
from io import BytesIO
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from difpipe.report import sheets
from difpipe.report.cycle import gather_cycle
from difpipe.report.sheets import Sheet, render_sheets, write_ahead
from difpipe.report.workbook import render_workbook, write_mimic_rows, write_test_rows


def members(workbook):
    with ZipFile(BytesIO(workbook)) as book:
        return {name: book.read(name) for name in book.namelist()}


def ahead_of(table):
    return {k: v for _, rows in table.groupby("test") for k, v in write_ahead([Sheet("own", rows)]).items()}


@pytest.fixture
def rows_written(monkeypatch):
    """How many rows XlsxWriter was last given for each sheet."""
    counts, write_rows = {}, sheets._write_rows

    def counting(page, table, rows):
        counts[page.name] = len(rows)
        write_rows(page, table, rows)

    monkeypatch.setattr(sheets, "_write_rows", counting)
    return counts


def together(*runs):
    tests = {f"test {k}": findings for k, run in enumerate(runs) for findings in run.tests.values()}
    used = [used for run in runs for used in run.settings.values()]
    run = replace(runs[0], tests=tests, settings=dict(zip(tests, used, strict=True)))
    written = [write_test_rows(run.cycle, name, findings) for name, findings in tests.items()]
    for name, findings in tests.items():
        if by_method := [table for _, table in findings.mimic.groupby("method", sort=False)]:
            written.append(write_mimic_rows(run.cycle, name, by_method))
    return gather_cycle(run), {key: rows for test in written for key, rows in test.items()}


def test_a_cycles_workbook_is_the_same_with_one_row_of_each_test_left_to_write(cycles, rows_written):
    cycle, written = together(*cycles[:3])
    joined = render_workbook(cycle, written)
    assert [rows_written[name] for name in ("flags", "mh", "mimic", "counts", "items")] == [3] * 5
    assert members(joined) == members(render_workbook(cycle))
    assert joined == render_workbook(cycle, written)


def test_so_is_that_of_tests_with_other_columns_and_hostile_names(cycles, demo, hostile):
    cycle, written = together(hostile.run, cycles[0], demo.run)
    assert members(render_workbook(cycle, written)) == members(render_workbook(cycle))


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.assign(n=table["n"].astype("Int64").mask(table.index == 0)),
        lambda table: table.assign(n=table["n"].astype(float)),
        lambda table: table.assign(p=np.nextafter(table["p"], 1)),
        lambda table: table.rename(columns={"p": "se"}),
        lambda table: table[["test", "p", "n"]],
        lambda table: table.iloc[::-1],
        lambda table: table.iloc[1:],
    ],
)
def test_rows_are_not_taken_for_a_table_that_differs_in_any_way(change, rows_written):
    table = pd.DataFrame({"test": "a", "n": [7, 20, 30], "p": [0.1, 0.2, 0.3]})
    changed = change(table)
    render_sheets([Sheet("all", changed)], ahead_of(table))
    assert rows_written["all"] == len(changed)


@settings(deadline=None, max_examples=40)
@example([("a", '<row r="2"></row>\0<c r="B2" s="1">')] * 3 + [("b", "")] * 9, 100)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.text()), min_size=1, max_size=15), st.integers(3, 20))
def test_any_text_and_any_split_across_sheets_give_the_same_workbook(rows, most):
    table = pd.DataFrame(sorted(rows), columns=["test", "text"]).assign(n=range(len(rows)), p=np.inf)
    whole = [Sheet("first", table[["text"]], wrap=True), Sheet("all", table)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sheets, "MOST_ROWS", most)
        assert members(render_sheets(whole, ahead_of(table))) == members(render_sheets(whole))


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_libreoffice_reads_the_joined_rows(tmp_path):
    table = pd.DataFrame({"test": list("aaabbb"), "item": ["=1+1", "x", "007"] * 2, "p": np.arange(6) / 8})
    (tmp_path / "book.xlsx").write_bytes(render_sheets([Sheet("all", table)], ahead_of(table)))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    subprocess.run(["soffice", profile, "--convert-to", "csv", "book.xlsx"], cwd=tmp_path, check=True)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "book.csv"), table)
