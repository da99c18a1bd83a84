import pytest
from python_calamine import CalamineWorkbook
from xlsxwriter import Workbook

from difpipe.core.errors import InputError
from difpipe.report.bank import bank_table
from difpipe.report.decisions import read_decisions, write_decisions
from difpipe.report.stored import read_history


def rows_of(path):
    return CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()


def save(path, rows, merged=None):
    with Workbook(path, {"strings_to_formulas": False}) as book:
        book.add_worksheet("agenda").write(0, 0, "Monday")
        sheet = book.add_worksheet()
        for number, cells in enumerate(rows):
            sheet.write_row(number, 0, cells)
        if merged:
            sheet.merge_range(*merged)
    return path


def filled(results, path, **answers):
    """The board's workbook with the answers in its first row."""
    write_decisions(results.folder, path)
    header, first, *others = rows_of(path)
    return [header, list((dict(zip(header, first, strict=True)) | answers).values()), *others]


def test_decisions_on_hostile_names_come_back_into_the_tables_and_the_report(hostile, publish, tmp_path):
    rows = filled(hostile, tmp_path / "blank.xlsx")
    listed = hostile.table("flags").query("verdict == 'review'")
    assert [row[2] for row in rows[1:]] == listed["item"].tolist()
    assert [row[rows[0].index("probability")] for row in rows[1:]] == pytest.approx(
        listed["probability"].tolist()
    )
    place = rows[0].index("decision")
    next(row for row in rows if row[2] == "=1+1")[place : place + 2] = " Drop ", "<b>wording"
    assert "=topic" in rows[0]
    results = publish(hostile.run, decisions=save(tmp_path / "board.xlsx", rows))
    assert results.table("decisions")[["item", "decision"]].to_numpy().tolist() == [["=1+1", "drop"]]
    assert results.data("decisions")["reason"].tolist() == ["<b>wording"]


def test_a_workbook_as_people_edit_it_gives_the_same_decisions(demo, tmp_path):
    header, *rows = filled(demo, tmp_path / "blank.xlsx", decision="keep")
    retitled = [name.replace("_", " ").title() for name in header]
    edited = [["Board meeting"], [], *(["", *row[::-1]] for row in (retitled, *rows[::-1], [], rows[0]))]
    plain = read_decisions(save(tmp_path / "plain.xlsx", [header, *rows]), "demo")
    assert len(plain) == 1
    assert read_decisions(save(tmp_path / "edited.xlsx", edited), "demo").equals(plain)


def test_a_decision_in_merged_cells_holds_for_each_of_their_rows(demo, tmp_path):
    rows = filled(demo, tmp_path / "blank.xlsx")
    place = rows[0].index("decision")
    board = save(tmp_path / "board.xlsx", rows, merged=(2, place, 3, place, "drop"))
    assert read_decisions(board, "demo")["item"].tolist() == [rows[2][2], rows[3][2]]


def test_a_workbook_is_never_overwritten_and_its_decisions_can_be_carried_over(demo, tmp_path):
    rows = filled(demo, tmp_path / "blank.xlsx", decision="revise", item="retired")
    board = save(tmp_path / "board.xlsx", rows)
    content = board.read_bytes()
    with pytest.raises(InputError, match="--carry"):
        write_decisions(demo.folder, board)
    assert board.read_bytes() == content
    write_decisions(demo.folder, tmp_path / "next.xlsx", carry=board)
    assert read_decisions(tmp_path / "next.xlsx", "demo").equals(read_decisions(board, "demo"))
    with pytest.raises(InputError, match="inside the results folder"):
        write_decisions(demo.folder, demo.folder / "board.xlsx")


def test_a_decision_on_an_unknown_item_is_a_warning(demo, publish, tmp_path):
    rows = filled(demo, tmp_path / "blank.xlsx", decision="drop", item="M99")
    warnings = publish(demo.run, decisions=save(tmp_path / "board.xlsx", rows)).summary.warnings
    assert any("M99" in warning for warning in warnings)


def test_a_faulty_workbook_is_refused_with_the_cause(demo, tmp_path):
    header, first, *_ = filled(demo, tmp_path / "blank.xlsx", decision="keep")
    other = ["drop" if cell == "keep" else cell for cell in first]
    (tmp_path / "text.xlsx").write_text("item,decision")
    for path, cycle, cause in [
        (save(tmp_path / "a.xlsx", [header, first]), "later", "row 2: this decision is for cycle 'demo'"),
        (save(tmp_path / "b.xlsx", [header, first, other]), "demo", "rows 2 and 3 give different answers"),
        (save(tmp_path / "c.xlsx", [header[1:], first[1:]]), "demo", "no sheet with the columns"),
        (tmp_path / "text.xlsx", "demo", "cannot be read as a workbook"),
        (tmp_path / "absent.xlsx", "demo", "cannot be read as a workbook"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_decisions(path, cycle)


def test_dif_against_a_small_group_comes_to_light_over_cycles(cycles, publish, tmp_path):
    def verdict(run):
        return run.tests["main"].flags["verdict"][2]

    now = next(run for run in cycles if verdict(run) == "inconclusive")
    earlier = [publish(run).folder for run in cycles if run is not now]
    results = publish(now, history=earlier)
    pooled = results.table("pooled").query("item == 'item_03' and method == 'mh'").iloc[0]
    assert (pooled.n_cycles, pooled.n_focal, pooled.favours) == (6, 240, "0")
    assert pooled.dif_class in "BC"
    assert results.table("flags").equals(publish(now).table("flags"))
    assert "to light" in results.html
    write_decisions(results.folder, tmp_path / "board.xlsx")
    assert "item_03" in [row[2] for row in rows_of(tmp_path / "board.xlsx")]


def test_results_of_format_1_serve_as_history_and_give_a_workbook(cycles, publish, tmp_path):
    earlier = publish(cycles[0], history=[publish(cycles[1]).folder])
    for name in ("flags", "pooled", "items", "decisions"):
        table = earlier.table(name)
        later = table.filter(
            regex="probability|^expected|^under|^uniform|^listed" + "|role" * (name == "flags")
        )
        table.drop(columns=later.columns).to_parquet(tmp_path / f"{name}.parquet")
    assert write_decisions(tmp_path, tmp_path.with_suffix(".xlsx")) > 0
    results = publish(cycles[2], history=[tmp_path], previous=tmp_path / "flags.parquet")
    assert set(results.table("pooled")["n_cycles"]) == {2}


def test_history_that_would_count_people_twice_or_is_not_results_is_refused(demo, tmp_path):
    with pytest.raises(InputError, match="and so does this run"):
        read_history([demo.folder], "demo")
    with pytest.raises(InputError, match="twice"):
        read_history([demo.folder, demo.folder], "later")
    with pytest.raises(InputError, match=r"flags\.parquet is missing"):
        read_history([tmp_path], "later")


def test_the_same_data_under_two_cycle_names_is_a_warning(cycles, publish):
    first = publish(cycles[0])
    for run, warned in ((cycles[0], True), (cycles[1], False)):
        notes = publish(run, cycle="next", history=[first.folder]).table("notes")
        assert ("history_repeated" in set(notes["code"])) == warned


def test_history_with_nothing_in_common_is_a_warning(demo, cycles, publish):
    results = publish(cycles[0], history=[demo.folder])
    assert results.table("pooled").empty
    assert any("Cycle demo has no item" in warning for warning in results.summary.warnings)


def test_an_item_dropped_on_one_finding_is_dropped_in_the_bank(demo):
    tables = dict(demo.cycle.tables)
    made = tables["flags"].query("item == 'M13'")[:2].assign(decision=["keep", "drop"])
    bank = bank_table(tables | {"decisions": made})
    assert bank.loc[bank["decision"] != "", ["item", "decision"]].to_numpy().tolist() == [["M13", "drop"]]


def test_the_items_of_a_listed_bundle_have_rows_to_decide_on(passage, tmp_path):
    write_decisions(passage.folder, tmp_path / "board.xlsx")
    header, *rows = rows_of(tmp_path / "board.xlsx")
    bundled = [row[2] for row in rows if "Listed with passage P1." in row[header.index("explanation")]]
    assert sorted(bundled) == sorted(passage.table("items").query("passage == 'P1'")["item"])
