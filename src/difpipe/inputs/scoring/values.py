"""Decide what each distinct response to an item scores. This sees values and counts, never people."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from difpipe.core.responses import NOT_ADMINISTERED
from difpipe.inputs.limits import LIMITS
from difpipe.inputs.scoring import keys, labels
from difpipe.inputs.scoring.item_table import ScoringRule
from difpipe.inputs.scoring.ranges import AS_DROPPED, AS_MISSING, ItemFault, score_range, usual_top
from difpipe.inputs.text import BLANKS, number

# An empty cell, until the booklet shows whether the item was in it.
BLANK = -4

ALL_OR_NOTHING = "all or nothing"

_TRUTH = {"false": 0.0, "true": 1.0}
_RANGE = re.compile(r"(-?\d+)-(-?\d+)")


@dataclass(frozen=True)
class Response:
    """A canonical value, with what its file says of it. `labels` are all the value labels of its item.

    `key` is that of its form, for an item whose key differs between forms.
    """

    value: str
    label: str = ""
    declared_missing: bool = False
    labels: tuple[str, ...] = ()
    key: str = ""


@dataclass(frozen=True)
class ItemScores:
    """The score or missing code of each response, and in words how the scores were reached."""

    codes: dict[Response, int]
    max_score: int
    method: str
    key: str = ""


def score_items(
    tallies: Sequence[Counter[Response]], rules: Sequence[ScoringRule], letter_order: str | None
) -> list[ItemScores | ItemFault]:
    missing = [
        {response: code for response in tally if (code := missing_code(response, rule)) is not None}
        for tally, rule in zip(tallies, rules, strict=True)
    ]
    answers = [
        Counter({response: count for response, count in tally.items() if response not in codes})
        for tally, codes in zip(tallies, missing, strict=True)
    ]
    marks = keys.option_marks(
        (key for rule in rules for key in (rule.key, *rule.form_keys.values()) if key),
        (
            response.value
            for given, rule in zip(answers, rules, strict=True)
            if rule.key
            for response in given
        ),
    )
    usual = usual_top(int(max((_number(r.value) or 0 for r in given), default=0)) for given in answers)
    has_zero = [
        any(r.value == "0" for r in given) for given, rule in zip(answers, rules, strict=True) if not rule.key
    ]
    scored: list[ItemScores | ItemFault] = []
    for given, codes, rule in zip(answers, missing, rules, strict=True):
        # Among items that are scored from 0, one with its own maximum is too, though nobody may have 0.
        if rule.own_max and rule.min_score is None and 2 * sum(has_zero) > len(has_zero):
            rule = replace(rule, min_score=0)
        try:
            _check_missing(given, rule)
            _check_any_score(given, codes)
            scores = _score(given, rule, letter_order, marks, usual)
            _check_next_value(given, codes, scores, rule)
            scored.append(ItemScores(scores.codes | codes, scores.max_score, scores.method, scores.key))
        except ItemFault as fault:
            scored.append(fault)
    return scored


def missing_code(response: Response, rule: ScoringRule) -> int | None:
    if response.value == "":
        return BLANK
    # TIMSS codes not reached as 6, except in the items that have an option F.
    is_option = len(response.label.rstrip("*")) == 1 and response.label[0].isalpha()
    if response.value in rule.missing and not is_option and not labels.is_marked(response.label):
        return rule.missing[response.value]
    if response.label and (code := labels.missing_code(response.label)) is not None:
        return code
    is_blank = response.value in BLANKS and response.value not in keys.accepted(
        response.key or rule.key, None
    )
    return BLANK if is_blank else None


def _check_missing(given: Counter[Response], rule: ScoringRule) -> None:
    for response in given:
        if response.declared_missing:
            raise ItemFault(
                f"the file declares {response.value} missing, but not of which kind. So {AS_MISSING}.",
                response.value,
            )
    scale = range(rule.min_score or 0, rule.max_score + 1) if rule.max_score is not None else ()
    taken = keys.accepted(rule.key, None) if rule.key else set() if rule.score_map else set(map(str, scale))
    if both := sorted(taken & set(rule.missing)):
        raise ItemFault(
            f"'{both[0]}' is a missing code and also its {'key' if rule.key else 'score'}. Give "
            "the item its own codes, or 'none', in the item table's omitted, not_reached or "
            "not_administered column."
        )


def _check_any_score(given: Counter[Response], missing: dict[Response, int]) -> None:
    """One code for not administered throughout is an item that this test did not use."""
    codes = {response.value: code for response, code in missing.items() if code != BLANK}
    if codes and not given and list(codes.values()) != [NOT_ADMINISTERED]:
        raise ItemFault(
            "every response to it is a missing code. If some of those codes are scores, take them out of the "
            f"missing codes and give a score_map. If nobody answered it, {AS_DROPPED}."
        )


def _check_next_value(
    given: Counter[Response], missing: dict[Response, int], scores: ItemScores, rule: ScoringRule
) -> None:
    """`not_reached: [6]` would silently take the top score out of an essay that is marked 0 to 6."""
    if scores.method != "as given" or scores.max_score < 2 or rule.max_score is not None:
        return
    following = str(max(map(_whole, given)) + 1)
    if any(response.value == following and not response.label for response in missing):
        raise ItemFault(
            f"{following} is a missing code, but it also follows the item's other scores. Give the item's "
            "max_score and, if this is a score, its own missing codes in the item table.",
            following,
        )


def _score(
    given: Counter[Response], rule: ScoringRule, letter_order: str | None, marks: set[str], usual: int
) -> ItemScores:
    if rule.key:
        codes, by_key = dict[Response, int](), defaultdict[str, Counter[Response]](Counter)
        for response, count in given.items():
            by_key[response.key or rule.key][response] = count
        for key, own in by_key.items():
            codes |= _by_key(own, key, letter_order, marks)
        return ItemScores(codes, 1, "key", " / ".join(dict.fromkeys(rule.form_keys.values())) or rule.key)
    starred = [labels.starred_key(response.labels) for response in given]
    if given and all(starred) and not rule.own_map:
        codes = {response: _by_star(response) for response in given}
        return ItemScores(codes, 1, "key in the value labels", starred[0])
    if rule.score_map and (rule.own_map or not _is_beside_map(given, rule)):
        return _coded({response: _by_map(response, rule) for response in given}, rule, "score map")
    credits = {response: labels.credit(response.label, response.labels) for response in given}
    known = {response: score for response, score in credits.items() if score is not None}
    if given and len(known) == len(given):
        return _coded(known, rule, "credit in the value labels")
    if any(labels.is_marked(response.label) for response in given) and (marked := _by_mark(given)):
        return _coded(marked, rule, "credit in the value labels")
    if _is_all_or_nothing(given, rule):
        return _coded(
            {response: int(_number(response.value) != 0) for response in given}, rule, ALL_OR_NOTHING
        )
    values = {response: _whole(response) for response in given}
    low, high = score_range(sorted(set(values.values())), rule, usual)
    codes = {response: high - value if rule.reverse else value - low for response, value in values.items()}
    return ItemScores(codes, high - low, "reversed" if rule.reverse else "as given")


def _is_beside_map(given: Counter[Response], rule: ScoringRule) -> bool:
    """Scores of 0 and 1, in a test whose score map is for other items' two-digit codes."""
    values = {response.value for response in given}
    starts = [number((_RANGE.fullmatch(codes) or [codes, codes])[1]) for codes in rule.score_map]
    return values <= set("01234") and all(start is not None and start >= 10 for start in starts)


def _by_mark(given: Counter[Response]) -> dict[Response, int] | None:
    """Codes that are labelled correct and incorrect, unless they are scores as they stand."""
    marks = {response: labels.mark(response.label, response.labels) for response in given}
    scores = {response: score for response, score in marks.items() if score is not None}
    correct = {response.value for response, score in scores.items() if score}
    wrong = {response.value for response, score in scores.items() if not score}
    is_plain = wrong <= {"0"} and all(len(value) == 1 for value in correct)
    # The IEA's 10 and 20 may both be labelled correct, and are worth 1 and 2 points.
    is_graded = len({value[0] for value in correct}) > 1 and len(set(scores.values()) - {0}) == 1
    return scores if len(scores) == len(given) and not is_plain and not is_graded else None


def _is_all_or_nothing(given: Counter[Response], rule: ScoringRule) -> bool:
    """Right or wrong, and worth other than 1 point. A 9 or the like beside 0 may be a missing code."""
    values = {_number(response.value) for response in given}
    if len(values) != 2 or 0 not in values or None in values or rule.min_score or rule.max_score is not None:
        return False
    points = max(value or 0 for value in values)
    return points != 1 and (0 < points <= 5 or points in (10, 20, 25, 50, 100))


def _by_key(
    given: Counter[Response], key: str, letter_order: str | None, marks: set[str]
) -> dict[Response, int]:
    right = keys.accepted(key, letter_order)
    unlabelled: Counter[str] = Counter()
    for response, count in given.items():
        if not response.label:
            unlabelled[keys.answer(response.value)] += count
    keys.check_answers(unlabelled, key, letter_order, marks)
    return {
        response: int(any(keys.ordered(keys.answer(text), letter_order) in right for text in texts if text))
        for response in given
        for texts in [(response.value, response.label)]
    }


def _by_star(response: Response) -> int:
    if not response.label:
        raise ItemFault(
            f"{response.value} has no value label, though the options do. If it is a missing code, "
            f"{AS_MISSING}.",
            response.value,
        )
    return int(response.label.endswith("*"))


def _by_map(response: Response, rule: ScoringRule) -> int:
    if response.value in rule.score_map:
        return rule.score_map[response.value]
    value = number(response.value)
    for codes, score in rule.score_map.items():
        ends = _RANGE.fullmatch(codes)
        if ends and value is not None and int(ends[1]) <= value <= int(ends[2]):
            return score
    raise ItemFault(
        f"the score_map does not cover '{response.value}'. Add it, give the item a key, or {AS_MISSING}.",
        response.value,
    )


def _coded(codes: dict[Response, int], rule: ScoringRule, method: str) -> ItemScores:
    top = rule.max_score if rule.own_max and rule.max_score else max([1, *codes.values()])
    for response, score in codes.items():
        if score > min(top, LIMITS["score categories"] - 1):
            raise ItemFault(
                f"'{response.value}' scores {score}, which is above the item's max_score or the limit of "
                f"{LIMITS['score categories']} score categories. Correct the score_map.",
                response.value,
            )
    if rule.reverse:
        codes, method = {response: top - score for response, score in codes.items()}, f"{method}, reversed"
    return ItemScores(codes, top, method)


def _number(value: str) -> float | None:
    return _TRUTH.get(value, number(value))


def _whole(response: Response) -> int:
    value = _number(response.value)
    if value is None:
        raise ItemFault(
            f"'{response.value}' is not a score, so the responses look unscored. Give the item a key. "
            f"If it is a missing code, {AS_MISSING}. If this is not an item, {AS_DROPPED}.",
            response.value,
        )
    if not value.is_integer():
        raise ItemFault(
            f"scores are whole numbers, and this is not. Give half points a score_map, such as "
            f"{{0: 0, 0.5: 1, 1: 2}}. If this is not an item, {AS_DROPPED}.",
            response.value,
        )
    return int(value)


def is_administered(code: int) -> bool:
    return code not in (BLANK, NOT_ADMINISTERED)
