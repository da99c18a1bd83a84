"""When two spellings are the same value, and when a name is the one meant."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from decimal import Decimal
from difflib import get_close_matches
from functools import lru_cache

from difpipe.core.tables import listed

# What R, pandas, SPSS, SQL and spreadsheets write for an empty cell, in canonical form.
_FORMULA_ERRORS = ("#n/a", "#null!", "#div/0!", "#value!", "#ref!", "#name?", "#num!")
BLANKS = frozenset({"", "na", "n/a", "n.a", "nan", ".", "<na>", "null", "\\n", *_FORMULA_ERRORS})
DASHES = ("-", "--", "---", "–", "—")
TRUE, FALSE = ("true", "yes", "on"), ("false", "no", "off")

# 1,000 is left as text: it is one in some countries and a thousand in others.
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*|,(?!\d{3}$)\d+)?|\.\d+|\d(\.\d+)?e[+-]\d\d?)", re.ASCII)
_INVISIBLE = str.maketrans({"\ufeff": None, "\u200b": None, "\xa0": " ", "\x1a": None})


def plain(value: object) -> str:
    """A value as the user would write it: 1 for 1.0, and no padding or quotes."""
    if isinstance(value, str) and value.isalnum() and value.isascii():
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bytes):  # As pandas.read_sas gives text.
        value = value.decode(errors="backslashreplace")
    text = unicodedata.normalize("NFC", str(value)).translate(_INVISIBLE).strip()
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] == '"' else text


@lru_cache(maxsize=2**16)
def folded(text: str) -> str:
    """Text without its letter case and spaces."""
    return "".join(unicodedata.normalize("NFKC", plain(text)).casefold().split())


def bare(name: str) -> str:
    """A column's name with only its letters and digits, for guessing what it holds."""
    return re.sub(r"[\W_]", "", name.casefold())


def canonical(value: object) -> str:
    """One spelling for values that differ only in letter case, spaces or number format."""
    return _canonical(value if isinstance(value, str) else plain(value))


@lru_cache(maxsize=4096)
def _canonical(spelled: str) -> str:
    text = folded(spelled).replace("−", "-").replace("–", "-").replace("’", "'")
    if _NUMBER.fullmatch(text):
        return format(Decimal(text.replace(",", ".")).normalize() + 0, "f")
    return text.removesuffix(".") if text[-2:-1].isalpha() else text


def number(text: str) -> float | None:
    """The number that a canonical text spells, if any."""
    return float(text) if _NUMBER.fullmatch(text) else None


def spellings(setting: object) -> set[str]:
    """The canonical texts that a value in the config stands for."""
    if isinstance(setting, bool):
        return {*TRUE, "1"} if setting else {*FALSE, "0"}
    text = canonical(setting)
    return next(({*pair} for pair in (("1", "true"), ("0", "false")) if text in pair), {text})


def missing_spellings(code: object) -> set[str]:
    """A letter also stands for the special missing value of SAS and Stata: o for .o"""
    forms = spellings(code)
    return forms | {f".{form}" for form in forms if re.fullmatch("[a-z_]", form)}


def natural(text: str) -> tuple[float, list[str]]:
    """A sort key that puts numbers in order, and form 2 before form 10."""
    value = number(text)
    parts = [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", text.casefold())]
    return (float("inf") if value is None else value), parts


def is_pattern(name: str) -> bool:
    return "*" in name or "?" in name


def matching(patterns: Collection[str], names: Sequence[str]) -> list[str]:
    """The names that any pattern matches, in their own order. Only * and ? are special.

    Letter case counts, so that M* takes M01 and not `major`. It is ignored where nothing would match
    otherwise, and for a name that differs from a match only in its digits, such as m02.
    """
    if not patterns:
        return []
    found: set[str] = set()
    loose = {name: folded(name) for name in names}
    for pattern in patterns:
        if pattern in loose:
            found.add(pattern)
            continue
        strict, lenient = _compiled(pattern), _compiled(folded(pattern))
        near = [name for name, text in loose.items() if lenient.fullmatch(text)]
        shapes = {shape(loose[name]) for name in near if strict.fullmatch(name)}
        found.update(name for name in near if not shapes or shape(loose[name]) in shapes)
    return [name for name in names if name in found]


def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), re.DOTALL)


@lru_cache(maxsize=2**16)
def shape(name: str) -> str:
    """What Q7 and Q12 have in common."""
    return re.sub(r"\d+", "0", name)


def find(name: str, names: Sequence[str]) -> str | None:
    """The one of `names` that is meant, where only letter case and what parts the words may differ."""
    if name in names:
        return name
    for form in (folded, _unparted):
        if near := [other for other in names if form(other) == form(name)]:
            return near[0] if len(near) == 1 else None
    return None


@lru_cache(maxsize=2**16)
def _unparted(name: str) -> str:
    """Student Id is student_id, but Q1.1 is not Q11."""
    return re.sub(r"(?<!\d)[_.-]|[_.-](?!\d)", "", folded(name))


def label_forms(texts: Sequence[str], by_file: Callable[[], Iterable[Iterable[str]]]) -> list[str]:
    """The canonical form of each label, except that 1.1 and 1.10 stay apart where one file has both.

    `by_file` gives each file's labels, and is called only if there are such numbers.
    """
    forms = [canonical(text) for text in texts]
    clashing = _told_apart_by_zeros(texts)
    if clashing:
        clashing = set().union(*map(_told_apart_by_zeros, by_file()))
    return [
        text.replace(",", ".") if form in clashing else form for text, form in zip(texts, forms, strict=True)
    ]


def _told_apart_by_zeros(texts: Iterable[str]) -> set[str]:
    decimals: dict[str, set[str]] = defaultdict(set)
    for text in texts:
        if found := re.fullmatch(r"\d+[.,](\d*[1-9]0*)", text):
            decimals[canonical(text)].add(found[1])
    return {form for form, spelled in decimals.items() if len(spelled) > 1}


def na_is_a_code(texts: Collection[str]) -> bool:
    """Among DE and ZA, or AA and WH, NA may be Namibia or Native American and not an empty cell."""
    spelled = {text.rstrip(".") for text in texts}
    others = [text for text in spelled if canonical(text) not in BLANKS]
    # R writes NA beside values in any letter case, so only its own case makes it one of them.
    letters = "A-Z" if "NA" in spelled and not {"na", "Na"} & spelled else "A-Za-z"
    codes = [
        text
        for text in others
        if re.fullmatch(f"[{letters}]{{2,5}}", text) and folded(text) not in ("yes", "no")
    ]
    return (
        "na" in map(folded, spelled)
        and any(len(code) == 2 for code in codes)
        and len(codes) > len(others) / 2
    )


def suggestion(name: str, names: Sequence[str]) -> str:
    near = get_close_matches(name, names, n=1)
    return f"Did you mean '{near[0]}'?" if near else f"The columns are {quoted(names, 12)}."


def quoted(values: Iterable[object], most: int = 8) -> str:
    return listed((repr(str(value)[:60]) for value in values), most) or "none"
