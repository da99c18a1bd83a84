"""Score answers against a key, and notice when they cannot be answers to it."""

import re
from collections import Counter
from collections.abc import Iterable

from difpipe.inputs.scoring.ranges import AS_MISSING, ItemFault
from difpipe.inputs.text import canonical, quoted

_SEPARATED_LETTERS = re.compile(r"[^\W\d]([,;/+&][^\W\d])+")
OPTION_SHARE = 0.7
ENOUGH_ANSWERS = 30


def answer(text: str) -> str:
    """The canonical form of an answer, in which 'B, C' is 'bc' and the label 'B*' is 'b'."""
    form = canonical(text)
    form = form.rstrip("*") or form
    return form[::2] if _SEPARATED_LETTERS.fullmatch(form) else form


def accepted(key: str, letter_order: str | None) -> set[str]:
    return {ordered(answer(option), letter_order) for option in key.split("|")}


def ordered(form: str, letter_order: str | None) -> str:
    return "".join(sorted(form)) if letter_order == "any" and form.isalpha() else form


def option_marks(keys: Iterable[str], answers: Iterable[str]) -> set[str]:
    """The test's options: the letters and digits up to the last key, and on while each one is used.

    A test with options a to e has no option m, and one with options 1 to 4 has no option 9.
    """
    in_keys = {mark for key in keys for option in accepted(key, None) for mark in option}
    used = set(answers)
    marks = in_keys.union(*(pair for pair in ("tf", "yn") if in_keys <= set(pair)))
    for run in ("abcdefghijk", "123456789"):
        if keyed := [position for position, mark in enumerate(run) if mark in in_keys]:
            end = keyed[-1] + 1
            while end < len(run) and run[end] in used:
                end += 1
            marks.update(run[:end])
    return marks


def check_answers(given: Counter[str], key: str, letter_order: str | None, marks: set[str]) -> None:
    """Raise an ItemFault if scoring these unlabelled answers by the key could silently go wrong."""
    right = accepted(key, letter_order)
    total = given.total()
    if right == {"1"} and set(given) <= {"0", "1"}:
        return
    if total and not right & {ordered(form, letter_order) for form in given}:
        is_scored = set(given) <= {"0", "1", "2"} and "0" in given
        if is_scored or (total >= ENOUGH_ANSWERS and not set(map(_shape, right)) & set(map(_shape, given))):
            raise ItemFault(
                f"nobody gave its key, '{key}', and the responses are {quoted(sorted(given))}. If they are "
                "already scores, remove the key. Separate several accepted answers with |."
            )
    letters = {"".join(sorted(form)) for form in right if form.isalpha()}
    for form in given:
        if letter_order is None and form not in right and "".join(sorted(form)) in letters:
            raise ItemFault(
                "it has the key's letters in another order. Set responses.letter_order to 'any' if that is "
                "right, or to 'fixed' if it is wrong.",
                form,
            )
    is_choice = all(len(form) == 1 or (form.isalpha() and set(form) <= set("abcdefgh")) for form in right)
    strays = [form for form in given if not set(form.replace(".", "").replace(",", "")) <= marks]
    # An item where people write in a number has many different wrong answers, and they are no codes.
    if is_choice and 0 < len(strays) <= 4 and sum(given[form] for form in strays) < OPTION_SHARE * total:
        form = min(strays)
        raise ItemFault(
            f"'{form}' is not one of the test's options. If it is a missing code, {AS_MISSING}. "
            "If it is a wrong answer, list it under omitted, which also scores 0.",
            form,
        )


def _shape(form: str) -> tuple[bool, bool]:
    return form.isalpha(), len(form) > 1
