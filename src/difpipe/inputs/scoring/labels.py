"""What the value labels of the international studies say about a code."""

import re

from difpipe.core.responses import NOT_ADMINISTERED, NOT_REACHED, OMITTED

_MISSING = {
    NOT_REACHED: re.compile(r"not reached"),
    NOT_ADMINISTERED: re.compile(r"not admin(istered)?|(logically )?not applicable|n/a|valid skip"),
    OMITTED: re.compile(r"omit(ted)?( or invalid)?|invalid|no response|m/r|multiple responses?"),
}
_NO_ANSWER = re.compile(r"miss(ing)?|unknown|refus(ed|al)|no answer|not stated|(i )?do(n['’]t| not) know")
_CREDIT = re.compile(r"\b(no|partial|full) credit\b", re.IGNORECASE)
_MARK = re.compile(
    r"(?:(incorrect|wrong)|(partially correct)|(?:fully )?correct)(?: response| answer)?", re.IGNORECASE
)


def missing_code(label: str) -> int | None:
    """The kind of missing response that a label names, if any."""
    words = label.casefold().strip(" .")
    return next((code for code, pattern in _MISSING.items() if pattern.fullmatch(words)), None)


def means_unknown(label: str) -> bool:
    """Whether the label of a background value says that there is no answer."""
    return missing_code(label) is not None or bool(_NO_ANSWER.fullmatch(label.casefold().strip(" .")))


def starred_key(labels: tuple[str, ...]) -> str:
    """The options that TIMSS and PIRLS mark as right, as in B*."""
    return "|".join(label.rstrip("* ") for label in labels if label.endswith("*"))


def credit(label: str, labels: tuple[str, ...]) -> int | None:
    """The score that one of PISA's labels gives, among all the labels of its item."""
    if found := _CREDIT.search(label):
        has_partial = any("partial credit" in other.casefold() for other in labels)
        return {"no": 0, "partial": 1, "full": 1 + has_partial}[found[1].lower()]
    return None


def is_marked(label: str) -> bool:
    """Whether a label says that its code is a marked answer, and so no missing code."""
    return bool(label and (_MARK.fullmatch(label) or re.fullmatch("(?i)(partial|full) credit", label)))


def mark(label: str, labels: tuple[str, ...]) -> int | None:
    """The score of a code that is labelled incorrect, partially correct or correct."""
    if found := _MARK.fullmatch(label):
        has_partial = any("partially correct" in other.casefold() for other in labels)
        return 0 if found[1] else 1 if found[2] else 1 + has_partial
    return None
