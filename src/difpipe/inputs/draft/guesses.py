"""Guess the parts of a config from a file's column names and values."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import product

from difpipe.inputs.draft.lines import Line, Setting, section
from difpipe.inputs.draft.profile import Profile
from difpipe.inputs.text import folded, matching

_PERSON = re.compile(
    r"(^|[^a-z])id|id($|[^a-z])|stidstd|^(student|person|candidate|examinee|subject|pupil)[\w .#]{0,7}$"
    r"|^(ssid|sasid|uid|login|username|(reg|roll|registration)[ _]?(no|number))$"
)
_WIDER = re.compile(r"^(cnt|country|idcntry)$|school|class|district")
_COUNTRY = ("idcntry", "cnt")
_WEIGHTS = (
    "totwgt",
    "totwgts",
    "wfstuwt",
    "studwgt",
    "weight",
    "weights",
    "wgt",
    "wt",
    "samplingweight",
    "origwt",
)
# TIMSS and PIRLS by student and by school, then ICCS and ICILS.
_JACKKNIVES = (("jkzone", ("jkrep", "jkindic"), 2), ("jkczone", ("jkcrep",), 2), ("jkzones", ("jkreps",), 1))
NEARLY_UNIQUE = 0.8
MOST_RECORDS = 10


def ids(profile: Profile, item: str | None = None) -> list[str]:
    """The fewest id-like columns that tell the rows apart, together with a long file's `item` column."""
    named = [name for name in profile.names if _PERSON.search(name.casefold()) and name != item]
    wider = [name for name in profile.names if _WIDER.search(name.casefold())]
    named = [
        name
        for name in named
        if name not in record_columns(profile) and profile.counts.get(name) != Counter()
    ]
    own = sorted((name for name in named if name not in wider), key=lambda name: "stu" not in name.casefold())
    country = profile.named(*_COUNTRY)
    record = [*filter(None, [item]), *record_columns(profile)]
    # An id that a few rows repeat is still the id. Without it, those people would count twice unnoticed.
    for needed, name, extra in product((1, NEARLY_UNIQUE), own, ([], wider[:1], wider[:2], wider)):
        if profile.distinct_share([*extra, name, *record]) >= needed:
            # The IEA's ids start again in each country.
            is_national = country not in extra and folded(name) == "idstud"
            return [country, *extra, name] if country and is_national else [*extra, name]
    return []


def attempt(profile: Profile) -> str | None:
    return profile.named("attempt", "attemptnumber", "attemptno", "attemptnum", "sitting")


def record_columns(profile: Profile) -> list[str]:
    """The columns that tell one person's rows apart."""
    subject = profile.named("subject", "subjectarea", "contentarea", "test", "testname")
    found = [attempt(profile), profile.named("session", "sessionnumber"), subject]
    return [name for name in found if name and len(profile.counts.get(name, ())) in range(1, MOST_RECORDS)]


def booklet(profile: Profile) -> str | None:
    name = profile.named(
        "idbook",
        "bookid",
        "booklet",
        "bookletid",
        "form",
        "formid",
        "formnumber",
        "formcode",
        "testform",
        "book",
    )
    return name if name in profile.counts else None


def long_columns(profile: Profile) -> dict[str, str] | None:
    item = profile.named("item", "itemid", "itemname", "question", "questionid")
    response = profile.named("itemscore", "score", "response", "resp", "answer", "rating", "correct", "value")
    is_long = item and response and profile.distinct_share([item]) < 1
    return {"item": item, "response": response} if item and response and is_long else None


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


def weights(profiles: Sequence[Profile]) -> list[Line]:
    """A school is a sampled cluster only where there are weights, or its column has a survey's name."""

    def named(*candidates: str) -> str | None:
        return next(filter(None, (profile.named(*candidates) for profile in profiles)), None)

    column = named(*_WEIGHTS)
    lines: list[Line] = [Setting("column", column)] if column else []
    names = [name for profile in profiles for name in profile.names]
    for zones, halves, per_zone in _JACKKNIVES:
        if (zone := named(zones)) and (half := named(*halves)):
            jackknife = {"zone": zone, "half": half, "replicates_per_zone": per_zone}
            remark = "guess: 1 replicate per zone for TIMSS and PIRLS up to 2011"
            return section("weights", [*lines, Setting("jackknife", jackknife, remark)])
    for pattern in ("W_FSTURWT*", "W_FSTR*"):
        if column and matching([pattern], names):
            return section("weights", [*lines, Setting("replicates", {"columns": [pattern], "fay": 0.5})])
    if school := named("idschool", "cntschid", "psu", *(("schoolid", "school", "cluster") if column else ())):
        # Schools are numbered within their country.
        country = named(*_COUNTRY, "country")
        is_national = any(
            one.has([school]) and len(one.counts.get(country or "", ())) > 1 for one in profiles
        )
        lines.append(Setting("cluster", [country, school] if is_national else school))
    return section("weights", lines)
