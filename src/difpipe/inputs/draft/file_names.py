"""What a file's name says: its subject, grade and session, and whether it was sent again."""

import re
from pathlib import PurePath

_SUBJECTS = {
    "ela": "ela|english",
    "reading": "read|reading",
    "writing": "writing",
    "math": "mat|maths?|mathematics",
    "science": "sci|science",
    "social_studies": "soc|social",
}
_GRADE = re.compile(r"\b(?:g|gr|grade|year|y) 0?(\d\d?)\b")
_SESSION = re.compile(r"\b(s|sess?|session|part|pt|day|section|unit) \d\b")
_RESENT = re.compile(
    r"\b(resent|resend|resubmi\w*|correct(ed|ions?)|revised|rescored?|updated?|replacement)\b"
)


def _words(text: str) -> str:
    """'ELA_G03S1' as 'ela g 03 s 1'."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", text)).casefold()


def subject_in(text: str) -> str:
    words = _words(text)
    return next((name for name, pattern in _SUBJECTS.items() if re.search(rf"\b({pattern})\b", words)), "")


def subject_and_grade(file: str) -> tuple[str, str]:
    """By the file's name, or else its folder's. English there is as often the language of a form."""
    texts = PurePath(file).parts[:-3:-1]
    subjects = (subject_in(re.sub("(?i)english", "", text)) for text in texts)
    grades = (found[1] for text in texts if (found := _GRADE.search(_words(text))))
    return next(filter(None, subjects), ""), next(grades, "")


def is_named(value: str, subject: str, grade: str) -> bool:
    """Whether a cell, such as Mathematics or G03, names the subject or the grade."""
    digits = re.fullmatch(r"\D*0?(\d\d?)", value)
    is_subject = subject and subject_in(value) == (subject_in(subject) or subject)
    return bool(is_subject or (digits and digits[1] == grade))


def is_session(file: str) -> bool:
    return bool(_SESSION.search(_words(PurePath(file).name)))


def is_resent(file: str) -> bool:
    return bool(_RESENT.search(_words(PurePath(file).name)))


def name_of_test(*values: str) -> str:
    name = re.sub(r"[\W_]+", "_", " ".join(map(str.casefold, values))).strip("_")
    return f"grade_{name}" if name.isdigit() else name
