"""What a stage reads is exactly what the stage before it returned."""

import resource
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from difpipe.core.design import Design
from difpipe.core.responses import Booklet, Items, Responses
from difpipe.core.tables import notes_table
from difpipe.workflow import tables


def round_trip(value, folder):
    tables.save(value, folder / "value.parquet")
    return tables.load(folder / "value.parquet", type(value))


@pytest.mark.parametrize(
    "array",
    [
        np.arange(600, dtype=np.int8).reshape(20, 30),
        np.asfortranarray(np.arange(24.0).reshape(2, 3, 4)),
        np.arange(40.0)[::3],
        np.arange(60).reshape(3, 4, 5).transpose(1, 0, 2),
        np.array([np.nan, -np.inf]),
        np.array([True, False]),
        np.array(["A", "é"]),
        np.empty((0, 3)),
        np.array(2.5),
    ],
)
@pytest.mark.parametrize("largest_list", [1000, 1])
def test_an_array_keeps_its_values_type_and_shape(tmp_path, monkeypatch, array, largest_list):
    monkeypatch.setattr(tables, "LARGEST_LIST", largest_list)
    monkeypatch.setattr(tables, "MOST_GROUP_ROWS", 7)
    monkeypatch.setattr(tables, "LEAST_GROUP_ROWS", 7)
    design = round_trip(Design(np.ones(3), units=array, description="zones"), tmp_path)
    np.testing.assert_array_equal(design.units, array, strict=True)
    assert (design.multipliers, design.df, design.description) == (None, np.inf, "zones")


def test_tables_keep_their_types_even_when_empty(tmp_path):
    table = pd.DataFrame(
        {"item": ["=1+1", None], "level": pd.Categorical(["b", "a"], ["b", "a"]), "p": [0.1, None]}
    )
    given = {"a/../b": table, "notes": notes_table([]), "no columns": pd.DataFrame(index=range(3))}
    for name, loaded in round_trip(given, tmp_path).items():
        pd.testing.assert_frame_equal(loaded, given[name], check_column_type=False)


def test_a_result_of_another_type_or_with_a_flipped_bit_is_refused(tmp_path):
    path = tmp_path / "design.parquet"
    tables.save(Design(np.random.default_rng(0).random(1000)), path)
    with pytest.raises(TypeError, match="holds a Design, not a DataFrame"):
        tables.load(path, pd.DataFrame)
    content = bytearray(path.read_bytes())
    content[4000] ^= 1
    path.write_bytes(content)
    with pytest.raises(OSError, match="checksum"):
        tables.load(path, Design)


@pytest.mark.parametrize("order", "CF")
def test_scores_are_a_column_for_each_item_whatever_its_name(tmp_path, monkeypatch, order):
    monkeypatch.setattr(tables, "GROUP_CELLS", 1)
    monkeypatch.setattr(tables, "LEAST_GROUP_ROWS", 7)
    names, codes = ("person", "Q1", "Q1.a"), np.random.default_rng(0).integers(-3, 100, (20, 3), np.int8)
    booklet = Booklet("a/b", np.arange(20), np.arange(3), np.asarray(codes, order=order))
    responses = Responses(Items(names, np.ones(3, int), np.zeros(3, bool)), (booklet,))
    (loaded,) = round_trip(responses, tmp_path).booklets
    np.testing.assert_array_equal(loaded.codes, codes, strict=True)
    assert loaded.codes.flags.fnc == (order == "F")
    table = pd.read_parquet(tmp_path / "value/scores_1.parquet")
    assert list(table.columns) == ["person", "person_", "Q1", "Q1.a"]
    np.testing.assert_array_equal(table["Q1.a"], codes[:, 2], strict=True)


def test_a_field_may_differ_in_type_between_rows(tmp_path):
    designs = (Design(np.ones(2), df=3), Design(np.ones(1, np.uint8), np.arange(4).reshape(2, 2)))
    for loaded, design in zip(round_trip(designs, tmp_path), designs, strict=True):
        np.testing.assert_equal(vars(loaded), vars(design))
        assert loaded.weights.dtype == design.weights.dtype


def test_more_booklets_than_files_may_be_open_at_once(tmp_path):
    booklets = (Booklet(str(k), np.array([k]), np.arange(1), np.ones((1, 1), np.int8)) for k in range(60))
    responses = Responses(Items(("Q1",), np.ones(1, int), np.zeros(1, bool)), tuple(booklets))
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(list(Path("/dev/fd").iterdir())) + 20, limits[1]))
    try:
        assert round_trip(responses, tmp_path).n_people == 60
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
