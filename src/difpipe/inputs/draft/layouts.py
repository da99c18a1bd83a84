"""Guess which columns are items: by the naming of the IEA's studies and PISA, or by what they hold."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby

from difpipe.inputs.checks.plausibility import parts_by_item
from difpipe.inputs.draft.profile import Profile
from difpipe.inputs.text import canonical, folded, number

_TIMSS_ITEM = re.compile(r"([MS][EPNQ]?)\d{5,6}[A-Z]{0,2}", re.IGNORECASE)
_PIRLS_ITEM = re.compile(r"(R[PE]?)\d{2,3}[A-Z]\d\d[A-Z]{0,2}", re.IGNORECASE)
_PISA_PAPER_ITEM = re.compile(r"P?([MRS])\d\d\wQ\d\d[A-Z]?[TD]?S?", re.IGNORECASE)
_PISA_COMPUTER_ITEM = re.compile(r"[CD]([MRSF])\w{3,4}Q\d\d(?!VS)[A-Z]{0,2}[SC]", re.IGNORECASE)
_SUBJECTS = {"M": "mathematics", "R": "reading", "S": "science", "F": "finance"}
_NOT_AN_ITEM = re.compile(
    r"w_|w(ei)?g(h)?t|pv\d|jk|rep\d|rt_?\d|time|race|ethnic|.*[\W_](time|rt)$", re.IGNORECASE
)
MOST_ITEM_VALUES = 20


@dataclass(frozen=True)
class Layout:
    """`tests` has the items of each subject, the main one first. `parts` are columns that make up an item."""

    tests: dict[str, list[str]]
    study: str = ""
    parts: list[str] = field(default_factory=list)

    @property
    def items(self) -> list[str]:
        return next(iter(self.tests.values()), [])


def layout(profile: Profile) -> Layout:
    filled = [name for name in profile.names if profile.counts.get(name)]
    if profile.named("idstud") and (tests := _subjects(filled, _TIMSS_ITEM, _PIRLS_ITEM)):
        parts = {part for own in parts_by_item(profile.names, fewest=1).values() for part in own}
        kept = {test: [name for name in names if name not in parts] for test, names in tests.items()}
        return Layout(kept, "TIMSS or PIRLS", [name for name in filled if name in parts])
    if tests := _subjects(filled, _PISA_PAPER_ITEM, _PISA_COMPUTER_ITEM):
        scored = {test: _scored_versions(names) for test, names in tests.items()}
        answered = {
            test: sum(profile.counts[name].total() for name in names) for test, names in scored.items()
        }
        return Layout(dict(sorted(scored.items(), key=lambda test: -answered[test[0]])), "PISA")
    if profile.named("idstud") and profile.named("idcntry"):
        return Layout({})  # A questionnaire file of the IEA.
    candidates = [
        n for n in filled if len(profile.counts[n]) <= MOST_ITEM_VALUES and not _NOT_AN_ITEM.match(n)
    ]
    items = _numbered_families(profile, candidates) or _longest_run(profile, candidates)
    parts = {part for own in parts_by_item(items).values() for part in own}
    tests = {"test": [name for name in items if name not in parts]} if items else {}
    return Layout(tests, parts=[name for name in items if name in parts])


def _subjects(names: list[str], *patterns: re.Pattern[str]) -> dict[str, list[str]]:
    by_prefix = defaultdict(list)
    for name in names:
        if found := next(filter(None, (pattern.fullmatch(name) for pattern in patterns)), None):
            by_prefix[found[1].upper()].append(name)
    tests = {}
    for prefix, own in by_prefix.items():
        is_alone = sum(other[0] == prefix[0] for other in by_prefix) == 1
        if len(own) > 2:
            tests[_SUBJECTS[prefix[0]] + ("" if is_alone else f"_{prefix.lower()}")] = own
    return tests


def _scored_versions(names: list[str]) -> list[str]:
    """PISA may hold an item raw (R414Q02) or coded (DM155Q02C) beside its scored version, which ends in S."""
    scored = {re.sub(r"^[cd]", "", folded(name))[:-1] for name in names if folded(name).endswith("s")}
    stems = (re.sub(r"^[cd](.*)c$", r"\1", folded(name)) for name in names)
    return [name for name, stem in zip(names, stems, strict=True) if stem not in scored]


def _kind(profile: Profile, name: str) -> str:
    common = [canonical(value) for value, _ in profile.answers(name).most_common(2)]
    if all(number(value) is not None or value in ("true", "false") for value in common):
        return "numbers"
    return (
        "letters" if all(len(value) <= 5 and set(value) <= set("abcdefghjk") for value in common) else "words"
    )


def _numbered_families(profile: Profile, names: list[str]) -> list[str]:
    """Columns such as Q1, Q2, Q3, and any others with a number in their name and the same values."""
    families = defaultdict(list)
    for name in names:
        if found := re.fullmatch(r"(\D*)\d.*?([a-z]{3,})?", folded(name)):
            families[found[1], found[2]].append(name)
    by_kind: dict[str, list[str]] = defaultdict(list)
    for own in families.values():
        kinds = [_kind(profile, name) for name in own]
        if len(own) > 2:
            by_kind[max(sorted(set(kinds)), key=kinds.count)] += own
    numbers, letters = by_kind["numbers"], by_kind["letters"]
    # As many scores as lettered answers are the same items twice. Fewer are the written items of the test.
    is_scored = len(numbers) > 0.8 * len(letters)
    chosen = set((numbers if is_scored else letters + numbers) or by_kind["words"])
    scales = {_scale(profile, name) for name in chosen}
    numbered = {name for own in families.values() if len(own) <= 2 for name in own}
    return [
        name for name in names if name in chosen or (name in numbered and _scale(profile, name) in scales)
    ]


def _scale(profile: Profile, name: str) -> frozenset[str]:
    return frozenset(map(canonical, profile.answers(name)))


def _longest_run(profile: Profile, names: list[str]) -> list[str]:
    longest = max((list(run) for _, run in groupby(names, partial(_scale, profile))), key=len, default=[])
    return longest if len(longest) > 4 else []
