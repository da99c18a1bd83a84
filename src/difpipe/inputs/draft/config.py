"""Write a first config from the data, with every guess marked."""

import os
import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow.compute as pc
import yaml

from difpipe.core.errors import InputError
from difpipe.inputs.draft import guesses
from difpipe.inputs.draft.layouts import Layout, layout
from difpipe.inputs.draft.profile import Profile, profile, string_marks
from difpipe.inputs.people.ids import SESSIONS
from difpipe.inputs.problems import Problems
from difpipe.inputs.scoring import labels
from difpipe.inputs.scoring.item_table import rule_columns
from difpipe.inputs.text import canonical, natural, number, quoted

GUESS = "guess"
MOST_CANDIDATES = 20
WIDTH = 100
IEA_SCORES = {"10-19": 1, "20-29": 2, "30-39": 3, "70-79": 0}


def draft_config(files: Sequence[Path], folder: Path) -> str:
    """The text of a config that is to be saved in `folder`."""
    problems, profiles = Problems(), []
    for path in files:
        with problems.noted():
            profiles.append(profile(Path(os.path.relpath(path, folder)).as_posix(), folder))
    problems.stop()
    tables = [one for one in profiles if guesses.is_item_table(one)]
    tables.sort(key=lambda one: -len(rule_columns(one.names)))
    data = [one for one in profiles if not any(one is table for table in tables)]
    layouts = {one.file: _layout(one) for one in data}
    responses, background = _roles(data, layouts)
    plan = _merged([layouts[one.file] for one in responses])
    long = guesses.long_columns(responses[0]) or {}
    ids = guesses.ids(responses[0], long.get("item"))
    if background and (not ids or not all(one.has(ids) for one in background)):
        raise InputError(
            f"{background[0].file}: it has no items, and no id column that it shares with "
            f"{responses[0].file}. Give the id the same name in both, or leave this file out."
        )
    weights = guesses.weights(data)
    taken = {*ids, *plan.parts, *(item for items in plan.tests.values() for item in items)}
    taken |= {*long.values(), "responses"}
    lines = [
        f"# Drafted by `difpipe init`{f', which took the data for {plan.study}' if plan.study else ''}.",
        f"# Check every line marked '{GUESS}', choose the groups, then run `difpipe check` on this file.",
        "responses:",
        *_responses(responses, plan, ids, tables),
        *_background(background, layouts),
        *_groups([*background, *responses] if not (plan.study and background) else background, taken),
        *_weights(weights),
        *_other_tests(plan, _names(responses)),
    ]
    return "\n".join(lines) + "\n"


def _layout(one: Profile) -> Layout:
    if one.fixed_width or guesses.long_columns(one):
        return Layout({"test": ["item*" if one.fixed_width else "*"]})
    return layout(one)


def _roles(data: list[Profile], layouts: dict[str, Layout]) -> tuple[list[Profile], list[Profile]]:
    """Response and background files. Of two files about the same people, that with more items is the test."""
    ranked = sorted(data, key=lambda one: (not layouts[one.file].study, -len(layouts[one.file].items)))
    if not data or not layouts[ranked[0].file].items:
        raise InputError(
            f"No columns of {quoted(one.file for one in data)} look like items, which hold a few "
            "different values each. Name a file of responses. If one column holds all of a person's "
            "responses, write the config with responses.response_string."
        )
    responses = [ranked[0]]
    ids = guesses.ids(ranked[0])
    for one in ranked[1:]:
        is_alike = bool(set(layouts[one.file].items) & set(layouts[ranked[0].file].items))
        shares_people = not is_alike and ids and one.has(ids) and _overlap(one, responses, ids)
        if layouts[one.file].items and not shares_people:
            responses.append(one)
    files = {one.file for one in responses}
    return [one for one in data if one.file in files], [one for one in data if one.file not in files]


def _overlap(one: Profile, others: list[Profile], ids: list[str]) -> bool:
    return any(other.has(ids) and pc.any(pc.is_in(one.ids(ids), other.ids(ids))).as_py() for other in others)


def _merged(layouts: list[Layout]) -> Layout:
    tests: dict[str, list[str]] = {}
    for one in layouts:
        for test, items in one.tests.items():
            tests[test] = list(dict.fromkeys([*tests.get(test, []), *items]))
    return Layout(tests, layouts[0].study, [part for one in layouts for part in one.parts])


def _names(profiles: list[Profile]) -> list[str]:
    return list(dict.fromkeys(name for one in profiles for name in one.names))


def _responses(files: list[Profile], plan: Layout, ids: list[str], tables: list[Profile]) -> list[str]:
    first = files[0]
    lines = _entry("files", [one.file for one in files])
    long = guesses.long_columns(first)
    if first.fixed_width:
        lines += _entry("fixed_width", first.fixed_width, "guess: from the blank places")
        lines += _entry("response_string", "responses", GUESS)
    if long:
        lines += _entry("long", long, GUESS)
    lines += _entry("id", ids, GUESS) if ids else ["  # No id column was found, so each row is one person."]
    if booklet := guesses.booklet(first):
        count = len({value for one in files for value in one.counts.get(booklet, ())})
        lines += _entry("booklet", booklet, f"guess: {count} booklets")
    if first.fixed_width or long:
        lines += _entry("items", plan.items)
    else:
        items, drop = guesses.patterns(plan.items, _names(files))
        lines += _entry("items", items, f"guess: {len(plan.items)} items")
        if drop:
            lines += _entry("drop", drop, "guess: process data, parts of combined items, and empty columns")
    if tables:
        unused = f": in place of {quoted(one.file for one in tables[1:])}" if tables[1:] else ""
        lines += _entry("item_table", tables[0].file, _one_line(GUESS + unused))
    if first.fixed_width:
        return lines + _scoring(string_marks(first), bool(tables))
    return lines + _item_scoring(files, [long["response"]] if long else plan.items, plan, bool(tables))


def _item_scoring(files: list[Profile], columns: list[str], plan: Layout, has_table: bool) -> list[str]:
    lines, values, unscored = [], Counter[str](), 0
    starred, credited, labelled_missing = set(), set(), set()
    for one in files:
        for name in columns:
            own = tuple(one.codebook.labels.get(name, {}).values())
            labelled_missing |= {label for label in own if labels.missing_code(label) is not None}
            answers = one.answers(name)
            if labels.starred_key(own):
                starred.add(name)
            elif any(labels.credit(label, own) is not None for label in own):
                credited.add(name)
            elif plan.study == "TIMSS or PIRLS" and {"10", "20", "70", "79"} & set(answers):
                unscored += 1
            else:
                values += answers
    if starred:
        lines.append(f"  # {len(starred)} items are scored by the key that their value labels mark with *.")
    if credited:
        lines.append(f"  # {len(credited)} items are scored by the credit that their value labels name.")
    if unscored:
        lines += _entry("score_map", IEA_SCORES, "guess: the IEA's two-digit codes")
        if not labelled_missing:
            return [*lines, *_entry("omitted", [9, 99], GUESS), *_entry("not_reached", [6, 96], GUESS)]
    if labelled_missing:
        lines.append(f"  # Codes labelled {quoted(sorted(labelled_missing))} are taken as such.")
    return lines + _scoring(values, has_table)


def _scoring(values: Counter[str], has_table: bool) -> list[str]:
    lines = []
    codes = guesses.missing_codes(values)
    for kind, own in codes.items():
        lines += _entry(kind, own, "guess: apart from the other values; check the kind")
    coded = {canonical(code) for own in codes.values() for code in own}
    scale = sorted({canonical(value) for value in values} - coded, key=natural)
    if scale and not has_table and (scale[0] not in ("0", "false") or "a" in scale):
        lines.append(
            f"  # The responses are {quoted(scale)}, which are not yet scores. Give each item's key:"
        )
        lines.append("  # item_table: keys.csv  # with the columns item and key")
        if number(scale[-1]) is not None:
            lines += [
                "  # or, if they are ratings:",
                f"  # min_score: {scale[0]}",
                f"  # max_score: {scale[-1]}",
            ]
    return lines + _entry("blank", "not_administered", "guess: make it omitted if people skipped these items")


def _background(files: list[Profile], layouts: dict[str, Layout]) -> list[str]:
    if not files:
        return []
    lines = ["background:", *_entry("file", [one.file for one in files], GUESS)]
    if items := [item for one in files for item in layouts[one.file].items]:
        remark = f"Its columns {quoted(items, 4)} are not analysed as items. {SESSIONS}"
        lines += [f"  # {line}" for line in textwrap.wrap(_one_line(remark), WIDTH)]
    return lines


def _groups(profiles: list[Profile], taken: set[str]) -> list[str]:
    found = guesses.candidates(profiles, taken)
    if not found:
        return ["groups: # No column looks like a grouping variable. Add one, or a background file."]
    chosen = next((one for one in found if one.is_gender or len(one.counts) == 2), found[0])
    lines = [
        "groups: # Remove the # before each variable that you want, and check which group is the reference."
    ]
    for one in [chosen, *(one for one in found if one is not chosen)][:MOST_CANDIDATES]:
        counts = "; ".join(f"{value}: {count:,}" for value, count in one.counts.items())
        lines.append(f"  # {_one_line(f'{one.description} ({counts})')}")
        entry = f"{_flow(one.column)}: {_flow(one.setting)}"
        lines.append(f"  {entry} # {GUESS}" if one is chosen else f"  # {entry}")
    if len(found) > MOST_CANDIDATES:
        lines.append(
            f"  # {len(found) - MOST_CANDIDATES} more columns have a few values each, and could be added."
        )
    return lines


def _weights(weights: dict[str, Any]) -> list[str]:
    remarks = {"jackknife": "guess: 1 replicate per zone for studies up to 2011"}
    entries = [line for key, value in weights.items() for line in _entry(key, value, remarks.get(key, GUESS))]
    return ["weights:", *entries] if weights else []


def _other_tests(plan: Layout, names: list[str]) -> list[str]:
    if len(plan.tests) < 2:
        return []
    main, *others = plan.tests
    lines = ["tests:", f"  {main}: {{}}"]
    for test in others:
        items, drop = guesses.patterns(plan.tests[test], names)
        lines += [f"  {test}:", "    responses:"]
        lines += [f"    {line}" for line in (*_entry("items", items), *_entry("drop", drop))]
    return [
        f"# The items above are {main}. To analyse the other subjects too, remove the # below.",
        *(f"# {line}" for line in lines),
    ]


def _entry(key: str, value: Any, remark: str = "") -> list[str]:
    """One setting of a section. A long list goes on the lines below its key."""
    comment = f" # {remark}" if remark else ""
    text = _flow(value)
    if len(key) + len(text) <= WIDTH or not isinstance(value, list):
        return [f"  {key}: {text}{comment}"]
    rows = [""]
    for entry in map(_flow, value):
        if len(rows[-1]) + len(entry) > WIDTH and rows[-1]:
            rows.append("")
        rows[-1] += f" {entry},"
    return [f"  {key}: [{comment}", *(f"   {row}" for row in rows), "    ]"]


def _flow(value: Any) -> str:
    """A value on one line of YAML, quoted where it must be."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(entry)}" for key, entry in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    style = '"' if isinstance(value, str) and not re.fullmatch(r"\w[\w ./-]*", value) else None
    return yaml.safe_dump(
        [value], default_flow_style=True, default_style=style, allow_unicode=True, width=2**30
    )[1:-2]


def _one_line(text: str) -> str:
    return " ".join("".join(mark if mark.isprintable() else " " for mark in text).split())
