"""Guess which columns are items: by the naming of the IEA's studies and PISA, or by what they hold."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby

import numpy as np

from difpipe.core.arrays import Array
from difpipe.inputs.checks.plausibility import parts_by_item
from difpipe.inputs.checks.stray_codes import is_code_like
from difpipe.inputs.draft.profile import SAMPLE_ROWS, Profile
from difpipe.inputs.read.columns import levels
from difpipe.inputs.text import canonical, folded, number

_TIMSS_ITEM = re.compile(r"([MS][EPNQ]?)\d\d(\d{3,4}|[A-Z]\d\d)[A-Z]{0,2}", re.IGNORECASE)
_PIRLS_ITEM = re.compile(r"(R[PE]?|[EL])\d{2,3}[A-Z]\d\d[A-Z]{0,2}", re.IGNORECASE)
_ICCS_ITEM = re.compile(r"(C)[IA]\d\w\w[A-Z]\d", re.IGNORECASE)
# Problem-solving tasks, ePIRLS and PIRLS Literacy are scored with the items of the same booklets.
_SAME_TEST = {"MQ": "ME", "SQ": "SE", "E": "RE", "L": "R"}
_SCORED_LABEL = re.compile(r"\*$|^(in|partially )?correct\b|\b(no|partial|full) credit", re.IGNORECASE)
_PISA_PAPER_ITEM = re.compile(r"P?([MRS])\d\d\wQ\d\d[A-Z]?[TD]?S?", re.IGNORECASE)
_PISA_COMPUTER_ITEM = re.compile(r"[CD]([MRSF])\w{3,4}Q\d\d(?!VS)[A-Z]{0,2}[SC]", re.IGNORECASE)
_SUBJECTS = {"M": "mathematics", "R": "reading", "S": "science", "F": "finance", "C": "civics"}
_NOT_AN_ITEM = re.compile(
    r"w_|w(ei)?g(h)?t|pv\d|jk|rep\d|rt_?\d|time|race|ethnic|.*[\W_](time|rt)$", re.IGNORECASE
)
MOST_ITEM_VALUES = 20
FEWEST_PEOPLE = 100
RELATED = 0.15  # a correlation


@dataclass(frozen=True)
class ItemColumns:
    """`tests` has the items of each subject, the main one first. `parts` are columns that make up an item."""

    tests: dict[str, list[str]]
    study: str = ""
    parts: list[str] = field(default_factory=list)
    unrelated: list[str] = field(default_factory=list)

    @property
    def items(self) -> list[str]:
        return next(iter(self.tests.values()), [])

    @property
    def names(self) -> list[str]:
        return [*self.parts, *(name for items in self.tests.values() for name in items)]


def item_columns(profile: Profile, in_bank: list[str]) -> ItemColumns:
    """`in_bank` are the columns that an item table names."""
    filled = [name for name in profile.names if profile.counts.get(name)]
    if profile.named("idstud") and (tests := _iea_subjects(profile, filled)):
        parts = {part for own in parts_by_item(profile.names, fewest=1).values() for part in own}
        kept = {test: [name for name in names if name not in parts] for test, names in tests.items()}
        return ItemColumns(kept, "a study of the IEA", [name for name in filled if name in parts])
    if tests := _subjects(filled, _PISA_PAPER_ITEM, _PISA_COMPUTER_ITEM):
        scored = {test: _scored_versions(names) for test, names in tests.items()}
        answered = {
            test: sum(profile.counts[name].total() for name in names) for test, names in scored.items()
        }
        return ItemColumns(dict(sorted(scored.items(), key=lambda test: -answered[test[0]])), "PISA")
    if profile.named("idstud") and profile.named("idcntry"):
        return ItemColumns({})  # A questionnaire file of the IEA.
    candidates = [
        n for n in filled if len(profile.counts[n]) <= MOST_ITEM_VALUES and not _NOT_AN_ITEM.match(n)
    ]
    guessed = _numbered_families(profile, candidates) or _longest_run(profile, candidates)
    unrelated = [name for name in _unrelated(profile, guessed) if name not in in_bank]
    chosen = {*guessed, *in_bank} - set(unrelated)
    items = [name for name in profile.names if name in chosen]
    parts = {part for own in parts_by_item(items).values() for part in own} - set(in_bank)
    tests = {"test": [name for name in items if name not in parts]} if items else {}
    return ItemColumns(tests, parts=[name for name in items if name in parts], unrelated=unrelated)


def _iea_subjects(profile: Profile, names: list[str]) -> dict[str, list[str]]:
    """A column whose value labels name a key or a credit is an item too, however it is named."""
    tests = _subjects(names, _TIMSS_ITEM, _PIRLS_ITEM, _ICCS_ITEM)
    known = {name for items in tests.values() for name in items}
    for name in names:
        if name not in known and any(map(_SCORED_LABEL.search, profile.labels(name))):
            alike = (test for test, items in tests.items() if items[0][0] == name[0])
            tests.setdefault(next(alike, "other"), []).append(name)
    return tests


def _subjects(names: list[str], *patterns: re.Pattern[str]) -> dict[str, list[str]]:
    by_prefix = defaultdict(list)
    for name in names:
        if found := next(filter(None, (pattern.fullmatch(name) for pattern in patterns)), None):
            by_prefix[_SAME_TEST.get(found[1].upper(), found[1].upper())].append(name)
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


def _unrelated(profile: Profile, names: list[str]) -> list[str]:
    """The families, such as ACC1 to ACC6, whose values do not rise with the scores of the largest family."""
    families = defaultdict(list)
    for name in names:
        families[folded(re.split(r"\d", name)[0])].append(name)
    main, *others = sorted(families.values(), key=len, reverse=True) or [[]]
    if not others or not all("0" in _scale(profile, name) for name in main):
        return []
    total, unrelated = _mean_score(profile, main), []
    for own in (own for own in others if len(own) > 2):
        mean = _mean_score(profile, own)
        both = np.isfinite(total + mean)
        if (
            both.sum() >= FEWEST_PEOPLE
            and np.cov(total[both], mean[both])[0, 1] <= RELATED * total[both].std() * mean[both].std()
        ):
            unrelated += own
    return unrelated


def _mean_score(profile: Profile, names: list[str]) -> Array:
    """(people,) the first rows' mean over the values that are numbers and no missing codes, or NaN."""
    columns = []
    for name in names:
        found = levels(profile.head[name][:SAMPLE_ROWS])
        amounts = (number(canonical(value)) for value in found.values)
        columns.append(
            np.array([np.nan if a is None or is_code_like(a) else a for a in amounts])[found.index]
        )
    return np.ma.masked_invalid(columns).mean(axis=0).filled(np.nan)


def _scale(profile: Profile, name: str) -> frozenset[str]:
    return frozenset(map(canonical, profile.answers(name)))


def _longest_run(profile: Profile, names: list[str]) -> list[str]:
    longest = max((list(run) for _, run in groupby(names, partial(_scale, profile))), key=len, default=[])
    return longest if len(longest) > 4 else []
