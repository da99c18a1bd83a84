"""Guess the parts of a config from a file's column names and values."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress, product, takewhile
from string import ascii_lowercase
from typing import Any

import numpy as np

from difpipe.inputs.checks.stray_codes import stray_codes
from difpipe.inputs.draft.profile import Profile
from difpipe.inputs.scoring.item_table import OTHER_NAMES
from difpipe.inputs.text import canonical, folded, matching, natural, number

_PERSON = re.compile(
    r"(^|[^a-z])id|id($|[^a-z])|stidstd|^(student|person|candidate|examinee|subject|pupil)[\w .#]{0,7}$"
)
_WIDER = re.compile(r"^(cnt|country|idcntry)$|school|class|district")
_DESIGN = re.compile(r"^(id|jk|w_|wgt|wvar)|id$|wgt$|weight|^total|^pv\d|book(let)?$|^form$")
_GENDER = re.compile(r"(^|[^a-z])(it)?(sex|gender|female|male|girl)($|[^a-z])")
_SOCIAL = re.compile(
    r"lang|ethnic|race|minority|books|educat|born|immig|disab|\bell\b|lunch|^country|^cnt\b|resources"
)
_KINDS = {"not_reached": ("6", "96", "r"), "not_administered": ("7", "97", "n")}
MOST_GROUP_VALUES = 15
NEARLY_UNIQUE = 0.8


def ids(profile: Profile, item: str | None = None) -> list[str]:
    """The fewest id-like columns that tell the rows apart, together with a long file's `item` column."""
    named = [name for name in profile.names if _PERSON.search(name.casefold()) and name != item]
    wider = [name for name in profile.names if _WIDER.search(name.casefold())]
    own = sorted((name for name in named if name not in wider), key=lambda name: "stu" not in name.casefold())
    country = profile.named("idcntry", "cnt")
    # An id that a few rows repeat is still the id. Without it, those people would count twice unnoticed.
    for needed, name, extra in product((1, NEARLY_UNIQUE), own, ([], wider[:1], wider[:2], wider)):
        if profile.distinct_share([*extra, name, *filter(None, [item])]) >= needed:
            # The IEA's ids start again in each country.
            is_national = country not in extra and folded(name) == "idstud"
            return [country, *extra, name] if country and is_national else [*extra, name]
    return []


def booklet(profile: Profile) -> str | None:
    name = profile.named("idbook", "bookid", "booklet", "bookletid", "form", "formid", "testform", "book")
    return name if name in profile.counts else None


def long_columns(profile: Profile) -> dict[str, str] | None:
    item = profile.named("item", "itemid", "itemname", "question", "questionid")
    response = profile.named("itemscore", "score", "response", "resp", "answer", "rating", "correct", "value")
    is_long = item and response and profile.distinct_share([item]) < 1
    return {"item": item, "response": response} if item and response and is_long else None


def is_item_table(profile: Profile) -> bool:
    item = profile.named("item", *OTHER_NAMES["item"])
    return item is not None and profile.distinct_share([item]) == 1


def patterns(items: list[str], names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Patterns that take in `items`, and patterns for the other names that they would take in too."""
    families = defaultdict(list)
    for name in items:
        families[re.split(r"\d", name)[0]].append(name)
    chosen: list[str] = []
    for prefix, own in families.items():
        starts = [prefix + "*"] if prefix and len(own) > 2 else []
        shapes = sorted({re.sub(r"\d", "?", name) for name in own})
        digits = sorted({name[: len(prefix) + 1] + "*" for name in own})
        options = [
            *([start] for start in starts),
            *(one for one in (digits, shapes) if len(one) < len(own) / 2),
        ]
        fitting = (option for option in options if _fits(matching(option, names), own, prefix))
        chosen += next(fitting, own)
    wanted = set(items)
    extra = [name for name in matching(chosen, names) if name not in wanted]
    endings = sorted({"*" + name[name.rindex("_") :] for name in extra if "_" in name})
    endings = [ending for ending in endings if not matching([ending], items)]
    covered = set(matching(endings, extra))
    return chosen, [*endings, *(name for name in extra if name not in covered)]


def _fits(matches: list[str], own: list[str], prefix: str) -> bool:
    """Whether a pattern takes in little else than the items, their parts and their process columns."""
    others = set(matches) - set(own)
    are_related = all(name[len(prefix) : len(prefix) + 2].isdigit() for name in others)
    return are_related and sum("_" not in name for name in others) < len(own)


def missing_codes(values: Iterable[str]) -> dict[str, list[Any]]:
    """The values that lie apart from the scores and the options, by the kind they usually stand for."""
    forms = set(map(canonical, values))
    letters = _run(ascii_lowercase, forms)
    scores = _run([str(n) for n in range("0" not in forms, 100)], forms)
    if not letters and not scores:
        return {}
    codes = defaultdict(list)
    for form in sorted(forms, key=natural):
        if form not in scores and not set(form) <= {*letters, ","}:
            kind = next((kind for kind, usual in _KINDS.items() if form in usual), "omitted")
            codes[kind].append(typed(form))
    return dict(codes)


def _run(marks: Sequence[str], forms: set[str]) -> list[str]:
    """The first marks, as far as each one occurs. One alone is no scale."""
    run = list(takewhile(forms.__contains__, marks))
    return run if len(run) > 1 else []


def typed(value: str) -> int | str:
    """A value as it is best written in YAML."""
    return int(value) if re.fullmatch(r"0|-?[1-9]\d*", value) else value


def weights(profiles: Sequence[Profile]) -> dict[str, Any]:
    def named(*candidates: str) -> str | None:
        return next(filter(None, (profile.named(*candidates) for profile in profiles)), None)

    column = named(
        "totwgt", "wfstuwt", "studwgt", "weight", "weights", "wgt", "wt", "samplingweight", "origwt"
    )
    if not column:
        return {}
    names = [name for profile in profiles for name in profile.names]
    if (zone := named("jkzone")) and (half := named("jkrep", "jkindic")):
        return {"column": column, "jackknife": {"zone": zone, "half": half, "replicates_per_zone": 2}}
    for pattern in ("W_FSTURWT*", "W_FSTR*"):
        if matching([pattern], names):
            return {"column": column, "replicates": {"columns": [pattern], "fay": 0.5}}
    school = named("idschool", "schoolid", "cntschid", "school", "cluster", "psu")
    return {"column": column, **({"cluster": school} if school else {})}


@dataclass(frozen=True)
class Candidate:
    """A possible grouping variable. `counts` is by value label, or by value where there is none."""

    column: str
    description: str
    counts: dict[str, int]
    setting: dict[str, Any]
    is_gender: bool
    is_social: bool


def candidates(profiles: Sequence[Profile], taken: set[str]) -> list[Candidate]:
    """Columns with a few values, the usual subjects of a fairness review first."""
    found: dict[str, Candidate] = {}
    for profile in profiles:
        for name in profile.names:
            is_free = name not in taken and name not in found and not _DESIGN.search(name.casefold())
            if is_free and 2 <= len(profile.answers(name)) <= MOST_GROUP_VALUES:
                found[name] = _candidate(profile, name)
    # ITSEX comes from the school's list, and is more complete than the student's own answer.
    return sorted(
        found.values(), key=lambda one: (one.column != "ITSEX", not one.is_gender, not one.is_social)
    )


def _candidate(profile: Profile, name: str) -> Candidate:
    spelled: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for value, count in sorted(profile.answers(name).items(), key=lambda entry: natural(entry[0])):
        form = canonical(value)
        counts[spelled.setdefault(form, profile.codebook.label(name, form) or value)] += count
    description = profile.codebook.descriptions.get(name, "")
    words = f"{name} {description}".casefold()
    is_gender = bool(_GENDER.search(words))
    largest = [value for value, _ in counts.most_common()]
    if is_gender:
        largest[:2] = sorted(
            largest[:2], key=lambda value: folded(value) not in ("m", "male", "boy", "man", "0")
        )
    focal = [typed(largest[1])] if len(largest) == 2 or is_gender else "each"
    setting: dict[str, Any] = {"reference": [typed(largest[0])], "focal": focal}
    amounts = np.array([number(canonical(value)) for value in counts], dtype=float)
    if focal == "each" and np.isfinite(amounts).all():
        is_code = np.isin(amounts, stray_codes(amounts))
        scale, codes = ([typed(value) for value in compress(counts, mask)] for mask in (~is_code, is_code))
        setting = {"focal": {"at_most": scale[len(scale) // 2 - 1]}} | ({"unknown": codes} if codes else {})
    return Candidate(name, description, dict(counts), setting, is_gender, bool(_SOCIAL.search(words)))
