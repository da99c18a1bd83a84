"""Reading and scoring files, against each library's own read of the same file."""

import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
from pyarrow import csv

from benchmarks.harness import Result, time_call, time_command
from difpipe.config.inputs import InputsConfig
from difpipe.inputs.check import check
from difpipe.inputs.read.ingest import ingest

ITEMS, VARIABLES, FILES = 60, 10, 500
POOL, ADAPTIVE_ITEMS = 1000, 40
GROUPS = [f"g{variable}" for variable in range(VARIABLES)]
_IN_A_PROCESS = """
import json, pathlib, sys
from difpipe.config.inputs import InputsConfig
from difpipe.inputs.check import check
check(InputsConfig(**json.loads(sys.argv[1])), pathlib.Path())
"""


def run(quick: bool) -> list[Result]:
    people = 20_000 if quick else 1_000_000
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        frame = _wide(people)
        return [
            *_csv(frame, folder),
            *_sessions(frame, folder),
            _many_files(frame[: people // 2], folder),
            *_other_formats(frame, folder),
            _adaptive(people // 4, folder),
        ]


def _wide(people: int) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    ability = rng.normal(size=people)
    items = {f"i{item:02}": ability + rng.logistic(size=people) > 0 for item in range(ITEMS)}
    groups = {name: rng.random(people) < 0.4 for name in GROUPS}
    frame = pd.DataFrame(groups | items).astype(np.int8)
    frame.insert(0, "id", np.arange(people))
    return frame


def _settings(file: str, **responses: object) -> dict:
    groups = {name: {} for name in GROUPS}
    return {"responses": {"files": [file], "id": "id", "items": "i*", **responses}, "groups": groups}


def _write_csv(frame: pd.DataFrame, path: Path) -> None:
    with pa.output_stream(path) as stream:
        table = pa.Table.from_pandas(frame, preserve_index=False)
        csv.write_csv(table, stream, csv.WriteOptions(quoting_style="none"))


def _whole(case: str, settings: dict, folder: Path, points: int, limit_mib: int) -> Result:
    """From the file to the scored sample and its summary, with the memory of a process that does that."""
    ours = time_call(partial(check, InputsConfig(**settings), folder), repeats=4)
    peer = time_call(lambda: len(pd.read_csv(folder / settings["responses"]["files"][0])), repeats=4)
    booklets = ours.value.sample.responses.booklets
    return Result(
        case,
        "Python",
        ours.seconds,
        "pandas.read_csv",
        peer.seconds,
        agrees=sum(np.count_nonzero(booklet.codes == 1) for booklet in booklets) == points,
        peak_mib=_peak_mib(settings, folder),
        limit_mib=limit_mib,
        note="number of right answers",
    )


def _peak_mib(settings: dict, folder: Path) -> float | None:
    return time_command([sys.executable, "-c", _IN_A_PROCESS, json.dumps(settings)], folder).peak_mib


def _sessions(frame: pd.DataFrame, folder: Path) -> Iterator[Result]:
    """The second session's rows are in another order. Its file may repeat the grouping columns."""
    late = [f"i{item:02}" for item in range(ITEMS // 2, ITEMS)]
    _write_csv(frame.drop(columns=late), folder / "session1.csv")
    shuffled = frame.sample(frac=1, random_state=4)
    settings = _settings("session?.csv", repeated_ids="join")
    for repeated, words in (([], "groups in one"), (GROUPS, "groups in both")):
        _write_csv(shuffled[["id", *repeated, *late]], folder / "session2.csv")
        ours = time_call(partial(check, InputsConfig(**settings), folder), repeats=4, budget=10)
        peer = time_call(
            partial(check, InputsConfig(**_settings("scored.csv")), folder), repeats=4, budget=10
        )
        one, other = ours.value.sample, peer.value.sample
        yield Result(
            f"Two sessions to sample, {len(frame):,} × {ITEMS}, {words}",
            "Python",
            ours.seconds,
            "one merged file",
            peer.seconds,
            target=1 / 1.5,
            agrees=np.array_equal(one.responses.booklets[0].codes, other.responses.booklets[0].codes)
            and np.array_equal(one.groups.codes, other.groups.codes),
            peak_mib=_peak_mib(settings, folder),
            limit_mib=2048,
            note="every score and group",
        )


def _many_files(frame: pd.DataFrame, folder: Path) -> Result:
    size = len(frame) // FILES
    for at in range(FILES):
        _write_csv(frame[at * size : (at + 1) * size], folder / f"school{at:03}.csv")
    ours = time_call(partial(check, InputsConfig(**_settings("school*.csv")), folder), repeats=3, budget=10)
    tenth = time_call(partial(check, InputsConfig(**_settings("school??0.csv")), folder), repeats=3)
    case, agrees = (
        f"{FILES} CSV files to sample, {size:,} × {ITEMS} each",
        ours.value.summary.n_people == len(frame),
    )
    return Result(
        case, "Python", ours.seconds, "10 × a tenth of them", 10 * tenth.seconds, 1, agrees, note="people"
    )


def _csv(frame: pd.DataFrame, folder: Path) -> Iterator[Result]:
    scores = frame.filter(regex=r"^i\d")
    points, size = int(scores.to_numpy().sum()), f"{len(frame):,} × {ITEMS}"
    _write_csv(frame, folder / "scored.csv")
    yield _whole(f"CSV to sample, {size}", _settings("scored.csv"), folder, points, 1024)
    wrong = np.random.default_rng(2).integers(1, 4, len(frame), dtype=np.int8)
    letters = {item: pd.Categorical.from_codes(wrong * (1 - scores[item]), list("ABCD")) for item in scores}
    _write_csv(frame.assign(**letters), folder / "raw.csv")
    settings = _settings("raw.csv", keys={"i*": "A"})
    yield _whole(f"CSV of options to sample, {size}", settings, folder, points, 1024)


def _write_fixed(frame: pd.DataFrame, path: Path) -> None:
    digits = (frame.iloc[:, 1:].to_numpy() + ord("0")).astype(np.uint8)
    path.write_bytes(b"".join(b"%07d%s\n" % (at, row.tobytes()) for at, row in enumerate(digits)))


def _other_formats(frame: pd.DataFrame, folder: Path) -> Iterator[Result]:
    spans = {"id": "1-7", **{name: str(8 + at) for at, name in enumerate(GROUPS)}}
    fixed = {"fixed_width": spans | {"answers": f"18-{17 + ITEMS}"}, "response_string": "answers"}
    read_fixed = partial(pd.read_fwf, widths=[7] + [1] * (VARIABLES + ITEMS), header=None)
    # The slower formats get a share of the people, or writing them would take most of the run.
    formats: dict[str, tuple[int, Callable, str, Callable]] = {
        "parquet": (1, pd.DataFrame.to_parquet, "pandas.read_parquet", pd.read_parquet),
        "csv.gz": (10, _write_csv, "pandas.read_csv", pd.read_csv),
        "dat": (20, _write_fixed, "pandas.read_fwf", read_fixed),
        "sav": (20, pyreadstat.write_sav, "pyreadstat.read_sav", pyreadstat.read_sav),
        "dta": (20, pyreadstat.write_dta, "pyreadstat.read_dta", pyreadstat.read_dta),
        "xpt": (20, pyreadstat.write_xport, "pyreadstat.read_xport", pyreadstat.read_xport),
        "xlsx": (200, pd.DataFrame.to_excel, "pandas.read_excel", partial(pd.read_excel, engine="calamine")),
    }
    for extension, (share, write, library, read) in formats.items():
        part, file = frame.iloc[: len(frame) // share], f"scored.{extension}"
        write(part, folder / file)
        reading = InputsConfig(**_settings(file, **(fixed if extension == "dat" else {}))).reading()
        ours = time_call(partial(ingest, file, reading, folder), repeats=3, budget=2)
        peer = time_call(partial(read, folder / file), repeats=3, budget=2)
        one = ours.value.values.index("1")
        ones = sum(np.count_nonzero(block.stored == one) for block in ours.value.blocks)
        agrees = bool(ones == part.filter(regex=r"^i\d").to_numpy().sum())
        case = f"Ingest .{extension}, {len(part):,} × {ITEMS}"
        note = "number of right answers"
        yield Result(case, "Python", ours.seconds, library, peer.seconds, agrees=agrees, note=note)


def _adaptive(people: int, folder: Path) -> Result:
    rng = np.random.default_rng(3)
    person = np.repeat(np.arange(people, dtype=np.int32), ADAPTIVE_ITEMS)
    band = POOL // ADAPTIVE_ITEMS
    item = np.tile(np.arange(ADAPTIVE_ITEMS) * band, people) + rng.integers(band, size=len(person))
    frame = pd.DataFrame(
        {
            "id": person,
            "item": pd.Categorical.from_codes(item, [f"i{at:03}" for at in range(POOL)]),
            "score": rng.integers(2, size=len(person), dtype=np.int8),
            **{name: rng.integers(2, size=people, dtype=np.int8)[person] for name in GROUPS},
        }
    )
    _write_csv(frame, folder / "long.csv")
    settings = _settings("long.csv", long={"item": "item", "response": "score"})
    case = f"Long CSV to sample, {people:,} × {ADAPTIVE_ITEMS} of {POOL:,} items"
    return _whole(case, settings, folder, int(frame["score"].sum()), 2048)
