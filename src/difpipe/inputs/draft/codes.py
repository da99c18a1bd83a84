"""Draft how responses are scored. A code is made active only if the responses bear out what it means.

An omission stands alone among answers. Not reached runs to the end of the row. Not administered fills an
item for a whole booklet. A value that is a score, an option or a key of any item is no missing code.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from string import ascii_lowercase

import numpy as np

from difpipe.core.arrays import Array
from difpipe.inputs.checks.stray_codes import is_code_like
from difpipe.inputs.draft import guesses
from difpipe.inputs.draft.answers import Answers
from difpipe.inputs.draft.bank import ItemBank
from difpipe.inputs.draft.lines import Line, Setting, question, typed
from difpipe.inputs.draft.profile import SAMPLE_ROWS
from difpipe.inputs.read.columns import levels
from difpipe.inputs.scoring import keys, labels
from difpipe.inputs.text import BLANKS, canonical, natural, number, quoted

IEA_SCORES = {"10-19": 1, "20-29": 2, "30-39": 3, "70-79": 0}
USUAL_KINDS = {"not_reached": ("6", "96", "r", "nr", ".r"), "not_administered": ("7", "97", "n", ".n")}
EVIDENCE = {
    "omitted": "scattered among answers; scores 0",
    "not_reached": "only at the end of a row; left out",
    "not_administered": "fills items for whole booklets; left out",
}
FEW_CELLS = 10
NEARLY_ALL = 0.95
FEW_ABSENT = 0.005
_TWO_DIGIT = {str(code) for code in (*range(10, 40), *range(70, 80))}

# One item's canonical values in one file.
Tally = Counter[str]


@dataclass
class _Placing:
    """How many cells hold a value, where they lie, and how many filled cells their items have."""

    cells: int = 0
    alone: int = 0
    closing: int = 0
    in_whole_rows: int = 0
    by_booklet: int = 0
    filled: int = 0
    spelled: str = ""

    def kind(self) -> str | None:
        if NEARLY_ALL * self.cells > self.closing and self.in_whole_rows > FEW_ABSENT * self.filled:
            return None  # As an omission, it would give 0 to people who never sat the test.
        if self.cells < FEW_CELLS:
            return "omitted" if 2 * self.alone >= self.cells else None
        if self.by_booklet >= NEARLY_ALL * self.cells:
            return "not_administered"
        if self.closing >= NEARLY_ALL * self.cells:
            return "not_reached" if self.cells <= self.filled / 4 else None
        return "omitted" if self.cells / 4 <= self.alone and self.cells <= self.filled / 4 else None


def scoring(files: Sequence[Answers]) -> list[Line]:
    banks = list({one.bank.profile.file: one.bank for one in files if one.bank}.values())
    lines, tallies = _by_labels(files)
    is_keyed = bool(banks) or any(one.sets("key_column") for one in files)
    two_digit = [tally for tally in tallies if _is_two_digit(tally)]
    if any({value[0] for value in tally if value in _TWO_DIGIT} > {"7"} for tally in two_digit):
        lines.append(Setting("score_map", IEA_SCORES, "guess: two-digit codes of credit, as the IEA's"))
    else:
        two_digit = []
    unlabelled = [
        Counter({value: n for value, n in tally.items() if value not in _TWO_DIGIT})
        if tally in two_digit
        else tally
        for tally in tallies
    ]
    scales = _scales(unlabelled)
    scale = sorted(set().union(*scales), key=natural)
    starts_at_zero = not scale or (scale[0] in ("0", "false") and "a" not in scale)
    is_scored = starts_at_zero or is_keyed or bool(lines)
    # A skipped rating is not the lowest rating.
    is_right_or_wrong = is_keyed or bool(lines) or 2 * sum(len(own) <= 3 for own in scales) >= len(scales)
    placings, blanks = _placings(files)
    codes = _missing_codes(
        unlabelled, scales, placings, banks, is_right_or_wrong or "a" in scale, bool(lines)
    )
    lines += codes
    if not is_scored:
        lines.append(f"The responses are {quoted(scale)}, which are not yet scores.")
        lines.append(question("item_table", "keys.csv", "if they are options, with the columns item and key"))
        if number(scale[-1]) is not None:
            lines.append(question("min_score", typed(scale[0]), "if they are ratings"))
            lines.append(Setting("max_score", typed(scale[-1]), "", is_active=False))
    if blanks:
        doubt = f"{blanks} of the cells within booklets are blank, and left out unless people skipped them"
        lines.append(question("blank", "omitted", doubt))
    return lines


def _by_labels(files: Sequence[Answers]) -> tuple[list[Line], list[Tally]]:
    """What value labels settle, and the values that they leave open. A labelled value is never guessed at."""
    starred, credited, missing, tallies = set(), set(), set(), []
    for one in files:
        for name in one.items:
            own = one.cells.labels(name)
            missing |= {label for label in own if labels.missing_code(label) is not None}
            tally: Tally = Counter()
            for value, count in one.cells.counts.get(name, {}).items():
                label = one.cells.codebook.label(name, canonical(value))
                if not label or (canonical(value) in _TWO_DIGIT and labels.missing_code(label) is None):
                    tally[canonical(value)] += count
            if labels.starred_key(own):
                starred.add(name)
            elif any("credit" in label.casefold() and labels.credit(label, own) is not None for label in own):
                credited.add(name)
            elif tally:
                tallies.append(tally)
    remarks = [
        (starred, f"{len(starred)} items are scored by the key that their value labels mark with *."),
        (credited, f"{len(credited)} items are scored by the credit that their value labels name."),
        (missing, f"Codes labelled {quoted(sorted(missing))} are taken as such."),
    ]
    return [remark for found, remark in remarks if found], tallies


def _is_two_digit(tally: Tally) -> bool:
    others = set(tally) - _TWO_DIGIT
    return len(others) < len(tally) and all(value in ("90", "96", "97", "98", "99") for value in others)


def _scales(tallies: list[Tally]) -> list[set[str]]:
    """Each item's scores or options: those of the test's run of numbers or letters, whichever it uses."""
    forms = set().union(*tallies)
    letters = set(_run(ascii_lowercase, forms))
    numbers = {*_run([str(n) for n in range("0" not in forms, 101)], forms), *forms & {"true", "false"}}
    scales = []
    for tally in tallies:
        options = {form for form in tally if form and set(form) <= {*letters, ","}}
        scales.append(max(set(tally) & numbers, options, key=lambda own: sum(map(tally.__getitem__, own))))
    return scales


def _run(marks: Sequence[str], forms: set[str]) -> list[str]:
    """The first marks, as far as each one occurs. One alone is no scale."""
    run = list(takewhile(forms.__contains__, marks))
    return run if len(run) > 1 else []


def _missing_codes(
    tallies: list[Tally],
    scales: list[set[str]],
    placings: dict[str, _Placing],
    banks: list[ItemBank],
    scores_zero: bool,
    has_credit_codes: bool,
) -> list[Line]:
    in_use = set().union(*scales, *(keys.accepted(key, None) for bank in banks for key in bank.values("key")))
    highest = max(
        (number(canonical(top)) or 0 for bank in banks for top in bank.values("max_score")), default=0
    )
    beside: dict[str, list[set[str]]] = defaultdict(list)
    for tally, scale in zip(tallies, scales, strict=True):
        for value in set(tally) - scale:
            amount = number(value)
            if amount is None or is_code_like(amount) or value == "90":
                beside[value].append(scale)
    sure: dict[str, list] = defaultdict(list)
    unsure: dict[str, list] = defaultdict(list)
    shared = []
    for value in sorted(beside, key=natural):
        amount, own = number(value), beside[value]
        top = max((number(form) or 0 for scale in own for form in scale), default=0)
        is_apart = amount is None or amount < 0 or amount > max(2 * top, highest)
        is_among_answers = 2 * sum(len(scale) > 1 for scale in own) > len(own)
        is_long_code = has_credit_codes and amount is not None and amount >= 90
        usual = next((kind for kind, codes in USUAL_KINDS.items() if value in codes), None)
        seen = placings[value].kind()
        if not is_among_answers and not is_long_code and amount is None:
            continue
        if value in in_use:
            shared.append(value)
        elif is_apart and (is_among_answers or is_long_code) and seen and usual in (seen, None):
            (sure if scores_zero or seen != "omitted" else unsure)[seen].append(
                typed(placings[value].spelled or value)
            )
        else:
            unsure[usual or seen or "omitted"].append(typed(placings[value].spelled or value))
    lines: list[Line] = [Setting(kind, codes, f"guess: {EVIDENCE[kind]}") for kind, codes in sure.items()]
    for kind, codes in unsure.items():
        doubt = f"{quoted(codes)} may be scores, or another kind of code; only omitted scores 0"
        lines.append(question(kind, [*sure.get(kind, ()), *codes], doubt))
    if shared:
        lines.append(
            f"decide: {quoted(shared)} is an answer to some items, and may be a missing code in others. "
            "Give those items their own codes in the item table's column `omitted`."
        )
    return lines


def _placings(files: Sequence[Answers]) -> tuple[dict[str, _Placing], str]:
    """Where each value lies in the first rows, and the share of blanks within booklets if there are any."""
    placings: dict[str, _Placing] = defaultdict(_Placing)
    blank = carried = 0
    for one in files:
        forms, grid = _grid(one)
        for value in {value for name in one.items for value in one.cells.counts.get(name, ())}:
            own_placing = placings[canonical(value)]
            if number(canonical(value)) is None:
                own_placing.spelled = min(own_placing.spelled or value, value)
        booklet = np.zeros(len(grid), dtype=int)
        names = list(filter(None, (guesses.booklet(one.people), one.people.named("session"))))
        if names and one.cells.n_rows >= min(one.people.n_rows, SAMPLE_ROWS):
            booklet = levels(one.people.ids(names)[: len(grid)]).index
        for own in np.unique(booklet):
            part = grid[(booklet == own) & grid.any(axis=1)]
            part = part[:, part.any(axis=0)]
            if not one.is_long:
                blank, carried = blank + int((part == 0).sum()), carried + part.size
            for token in np.unique(part[part > 0]):
                _place(placings[forms[token]], part == token, part > 0)
    return placings, f"{100 * blank / carried:.2g}%" if blank else ""


def _place(placing: _Placing, holds: Array, filled: Array) -> None:
    """Count one value's cells in one booklet. `holds` and `filled` are (people, items)."""
    beside = np.pad(holds, ((0, 0), (1, 1)))
    nothing_after = np.logical_and.accumulate((holds | ~filled)[:, ::-1], axis=1)[:, ::-1]
    placing.cells += int(holds.sum())
    placing.alone += int((holds & ~beside[:, :-2] & ~beside[:, 2:]).sum())
    placing.closing += int((holds & nothing_after).sum())
    placing.in_whole_rows += int(holds[nothing_after[:, 0]].sum())
    placing.by_booklet += int(holds[:, holds.all(axis=0)].sum()) if len(holds) >= FEW_CELLS else 0
    placing.filled += int(filled.sum())


def _grid(one: Answers) -> tuple[list[str], Array]:
    """The canonical values, with the blank first, and (people, items) the position of each cell's."""
    tokens = {"": 0}
    columns = []
    for name in one.items:
        found = levels(one.cells.head[name][:SAMPLE_ROWS])
        forms = ("" if form in BLANKS else form for form in map(canonical, found.values))
        columns.append(np.array([tokens.setdefault(form, len(tokens)) for form in forms])[found.index])
    return list(tokens), np.column_stack(columns)
