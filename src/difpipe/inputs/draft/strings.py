"""Find a response string: in a fixed-width file, or in a column of text with its key beside it."""

from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa

from difpipe.core.arrays import Array
from difpipe.inputs.draft.profile import SAMPLE_ROWS, Profile, read_profile

STRING = "responses"
LINE = {"line": "1-20000"}
SHORTEST = 5
MOST_MARKS = 7
ODD_SHARE = 0.2


def fixed_width_profile(file: str, folder: Path) -> Profile:
    """Take the runs of characters between all-blank places as columns, and the longest as the responses."""
    lines = read_profile(file, folder, LINE).head["line"][:SAMPLE_ROWS].to_pylist()
    # An accented name may be padded by bytes, and would blur the places.
    used = ~np.char.isspace(characters([line for line in lines if line.isascii()] or lines)).all(axis=0)
    runs = np.flatnonzero(np.diff(np.pad(used, 1))).reshape(-1, 2)
    longest = int(np.diff(runs).argmax())
    names = [STRING if at == longest else "id" if at == 0 else f"column_{at + 1}" for at in range(len(runs))]
    spans = {name: f"{start + 1}-{stop}" for name, (start, stop) in zip(names, runs, strict=True)}
    return read_profile(file, folder, spans)


def characters(strings: list[str], length: int | None = None) -> Array:
    """(strings, places), with spaces after a short one."""
    length = length or max([1, *map(len, strings)])
    return np.array([string.ljust(length)[:length] for string in strings]).view("U1").reshape(-1, length)


def marks_of(profile: Profile, column: str) -> Array:
    """(people, places) the first rows of a column of strings."""
    marks = characters(profile.head[column][:SAMPLE_ROWS].cast(pa.string()).fill_null("").to_pylist())
    used = np.flatnonzero((marks != " ").any(axis=0))
    return marks[:, used[0] : used[-1] + 1] if len(used) else marks


def odd_places(marks: Array) -> Array:
    """(places,) where the characters never vary, or are not those of most places, as in an id."""
    tallies = [Counter(place[~np.isin(place, (" ", "."))].tolist()) for place in marks.T]
    places = Counter(mark for tally in tallies for mark in tally)
    usual = {mark for mark, count in places.items() if count >= len(tallies) / 2}
    strange = [sum(count for mark, count in tally.items() if mark not in usual) for tally in tallies]
    return np.array(
        [
            len(tally) < 2 or count > ODD_SHARE * tally.total()
            for tally, count in zip(tallies, strange, strict=True)
        ]
    )


def string_columns(profile: Profile) -> list[str]:
    """The columns whose values are of one length, mostly differ, and use a few marks in every place."""
    found = []
    for name in profile.names:
        if profile.head[name].type not in (pa.string(), pa.large_string()):
            continue
        if len(profile.counts.get(name, range(profile.n_rows))) < min(20, profile.n_rows / 2):
            continue
        lengths = Counter(map(len, filter(None, profile.texts(name, 100))))
        length, count = max(lengths.items(), key=lambda entry: entry[1], default=(0, 0))
        if length >= SHORTEST and count > 0.6 * lengths.total():
            marks = characters([text for text in profile.texts(name, SAMPLE_ROWS) if len(text) == length])
            counts = np.sort(np.unique(marks[marks != " "], return_counts=True)[1])
            if counts[-MOST_MARKS:].sum() > 0.97 * counts.sum() and odd_places(marks).mean() < 0.25:
                found.append(name)
    return found


def key_column(profile: Profile, string: str) -> str | None:
    """A column of a few strings as long as the responses: named as a key, or matched more than by chance."""
    marks = marks_of(profile, string)
    for name in profile.names:
        lengths = set(map(len, profile.counts.get(name, ())))
        if lengths == {marks.shape[1]} and len(profile.counts[name]) <= profile.n_rows / 5:
            keys = characters(profile.texts(name, SAMPLE_ROWS), marks.shape[1])
            shifted = np.mean([(marks == np.roll(keys, by, 1)).mean() for by in range(1, SHORTEST)])
            is_named = name == profile.named("key", "answerkey", "keys")
            if name != string and (is_named or (marks == keys).mean() > 1.1 * shifted):
                return name
    return None
