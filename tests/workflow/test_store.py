"""What a stage reads is exactly what the stage before it returned."""

import numpy as np
import pandas as pd
import pytest

from difpipe.core.design import Design
from difpipe.core.tables import notes_table
from difpipe.workflow import store


def round_trip(value, folder):
    store.save(value, folder)
    return store.load(folder, type(value))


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
def test_an_array_keeps_its_values_type_and_shape(tmp_path, monkeypatch, array):
    monkeypatch.setattr(store, "CHUNK_BYTES", 64)
    design = round_trip(Design(np.ones(3), units=array, description="zones"), tmp_path)
    np.testing.assert_array_equal(design.units, array, strict=True)
    assert (design.multipliers, design.df, design.description) == (None, np.inf, "zones")


def test_bytes_come_back_as_they_were(tmp_path):
    value = {"rows": b"<row>\0</row>\0", "none": b""}
    assert round_trip(value, tmp_path) == value


def test_tables_keep_their_types_even_when_empty(tmp_path):
    table = pd.DataFrame(
        {"item": ["=1+1", None], "level": pd.Categorical(["b", "a"], ["b", "a"]), "p": [0.1, None]}
    )
    tables = {"a/../b": table, "notes": notes_table([]), "no columns": pd.DataFrame(index=range(3))}
    for name, loaded in round_trip(tables, tmp_path).items():
        pd.testing.assert_frame_equal(loaded, tables[name], check_column_type=False)


def test_a_result_of_another_type_or_with_a_flipped_bit_is_refused(tmp_path):
    store.save(Design(np.zeros(1000)), tmp_path)
    with pytest.raises(TypeError, match="holds a Design, not a DataFrame"):
        store.load(tmp_path, pd.DataFrame)
    content = bytearray((tmp_path / "arrays.parquet").read_bytes())
    content[4000] ^= 1
    (tmp_path / "arrays.parquet").write_bytes(content)
    with pytest.raises(OSError, match="checksum"):
        store.load(tmp_path, Design)


def test_a_result_read_ahead_serves_one_load_and_is_then_read_again(tmp_path):
    store.save({"n": 1}, tmp_path)
    store.read_ahead(tmp_path)
    first = store.load(tmp_path, dict)
    first["n"] = 2
    assert store.load(tmp_path, dict) == {"n": 1}
