"""Read and validate everything in one process, and say what was read."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from difpipe.config.inputs import InputsConfig
from difpipe.core.tables import notes_table
from difpipe.inputs import assemble
from difpipe.inputs.files import input_files
from difpipe.inputs.problems import Problems
from difpipe.inputs.read.ingest import ingest, ingest_background
from difpipe.mh.analysis import obstacles
from difpipe.mh.settings import MHSettings

MOST_LISTED = 30


def check(config: InputsConfig, folder: Path, mh: MHSettings | None = None) -> assemble.Assembly:
    """The assembled test, or one InputError with every problem that could be found.

    With `mh`, its notes also name the comparisons that Mantel-Haenszel cannot match.
    """
    paths = input_files(config, folder)
    problems, files, background = Problems(), [], []
    reading = config.reading()
    for file in paths.responses:
        with problems.noted():
            files.append(ingest(file, reading, folder))
    for file in paths.background:
        with problems.noted():
            background.append(ingest_background(file, config.background or reading, folder))
    if files and len(background) == len(paths.background):
        with problems.noted():
            assembly = assemble.assemble(files, background, config, folder)
            if mh:
                name = mh.outside_score
                outside = (
                    assemble.outside_score(files, background, config, assembly.kept, name, folder)
                    if name
                    else None
                )
                notes = [assembly.summary.notes, notes_table(obstacles(assembly.sample, mh, outside))]
                assembly = replace(assembly, summary=replace(assembly.summary, notes=pd.concat(notes)))
    problems.stop()
    return assembly


def describe(assembly: assemble.Assembly) -> str:
    """Plain text for the console."""
    summary = assembly.summary
    items = summary.items
    kinds = items["item_type"].value_counts().to_dict() | {
        "field-test": (items["role"] == "field_test").sum()
    }
    methods = items["scoring"].value_counts().to_dict()
    missing = {
        name: items[f"n_{name.replace(' ', '_')}"].sum() for name in ("omitted", "not reached", "blank")
    }
    left_out = dict(zip(summary.exclusions["reason"], summary.exclusions["n_people"], strict=True))
    notes = pd.concat([summary.notes, assembly.private_notes]).drop_duplicates("message")
    lines = [
        f"Files: {len(summary.files)}",
        f"People: {summary.n_people:,}"
        + (f" (left out: {_counted(left_out)})" if any(left_out.values()) else ""),
        f"Items: {len(items)} ({_counted(kinds)})",
        f"Scoring: {_counted(methods)}",
        f"Responses: {items['n_responses'].sum():,} (missing codes: {_counted(missing) or 'none'})",
        f"Design: {summary.design or 'unweighted'}",
        "",
        _table(summary.booklets),
        "",
        _table(summary.groups.query("n_people > 0").drop(columns="n_cells"), most=None),
        *([""] if len(notes) else []),
        *(f"{'Warning' if note.warning else 'Note'}: {note.message}" for note in notes.itertuples()),
    ]
    return "\n".join(lines)


def _counted(counts: dict) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)


def _table(table: pd.DataFrame, most: int | None = MOST_LISTED) -> str:
    headed = table.rename(columns=lambda name: name.removeprefix("n_").replace("_", " "))
    return headed.to_string(index=False, max_rows=most)
