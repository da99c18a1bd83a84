"""Find the item table among the files, and what its columns are."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from difpipe.inputs.draft import guesses
from difpipe.inputs.draft.lines import Line, Setting
from difpipe.inputs.draft.profile import SAMPLE_ROWS, Profile
from difpipe.inputs.scoring.bank import rule_columns
from difpipe.inputs.text import BLANKS, bare, canonical, folded, number, quoted

# Vendors' headers, which the draft spells out so that the user sees how they were taken.
HEADERS = {
    "item": (
        "uin",
        "itemcode",
        "itemnumber",
        "itemno",
        "accessionnumber",
        "accnum",
        "questionid",
        "question",
    ),
    "key": ("correctresponse", "correctkey", "itemkey", "keyedresponse", "scoringkey", "keys"),
    "max_score": ("maxpoints", "maxpoint", "pointspossible", "maximumscore", "maxmark", "maxmarks", "points"),
}
SUBJECT = ("subject", "subjectarea", "contentarea", "course")
GRADE = ("grade", "gradelevel", "testgrade", "testedgrade")
TEST = ("test", "testname", "testcode", "testid", "assessment", "exam")
_BUNDLE = re.compile(
    r"passage|stimul|testlet|standard|strand|domain|content|topic|claim|categ|type|format|skill|unit"
)
FEWEST_NAMED = 3
MOST_COLUMNS = 100


@dataclass(frozen=True)
class ItemBank:
    """`columns` says which rule each header is."""

    profile: Profile
    columns: dict[str, str]

    def values(self, rule: str) -> list[str]:
        """A rule's cell in each row, or no rows if the table lacks that column."""
        return next((self.profile.texts(name) for name, own in self.columns.items() if own == rule), [])

    @cached_property
    def items(self) -> list[str]:
        return [folded(name) for name in self.values("item")]

    def among(self, names: Sequence[str]) -> list[str]:
        known = set(self.items)
        return [name for name in names if folded(name) in known]

    @cached_property
    def numbering(self) -> str | None:
        """The pattern, such as q*, of items that are numbered 1, 2, 3."""
        names = set(self.values("item"))
        prefix = min(names, default="").rstrip("0123456789")
        return f"{prefix}*" if names and names == {f"{prefix}{at + 1}" for at in range(len(names))} else None

    @cached_property
    def test_values(self) -> dict[str, list[str]]:
        """The columns that may say which test a row is for, with one spelling for each value."""
        columns = {}
        for name in filter(None, (self.profile.named(*names) for names in (SUBJECT, GRADE, TEST))):
            texts = self.profile.texts(name)
            forms = list(map(canonical, texts))
            spelled = {
                form: text if number(form) is None else form for form, text in zip(forms, texts, strict=True)
            }
            if len(spelled.keys() - BLANKS) > 1:
                columns[name] = [spelled[form] for form in forms]
        return columns

    def lines(self, unused: list[str]) -> list[Line]:
        """The settings that all tests share."""
        remark = f"guess: in place of {quoted(unused)}" if unused else "guess"
        known = rule_columns(self.profile.names)
        own = {rule: name for name, rule in self.columns.items() if name not in known}
        return [Setting("file", self.profile.file, remark), *([Setting("columns", own)] if own else [])]

    def bundles(self) -> list[Line]:
        """The labels that several items share."""
        shared = []
        for name in self.profile.names:
            filled = [value for value in self.profile.texts(name) if value]
            is_label = name not in self.columns and name not in self.test_values
            if is_label and 2 <= len(set(filled)) <= len(filled) / 2:
                shared.append(name)
        chosen = [name for name in shared if _BUNDLE.search(bare(name))] or shared
        remark = "to sum the effects of the items that share a label"
        return [Setting("bundles", chosen, remark, is_active=False)] if chosen else []


def item_banks(profiles: list[Profile]) -> list[ItemBank]:
    """The files that have a row per item, and first the one that says most of how to score."""
    headers = {folded(name) for one in profiles for name in one.names}
    found = [ItemBank(one, columns) for one in profiles if (columns := _rule_columns(one, headers))]
    return sorted(found, key=lambda bank: -len(bank.columns))


def _rule_columns(profile: Profile, headers: set[str]) -> dict[str, str]:
    """Nothing, if the file is no item table. The item column is best told by naming other files' columns."""
    columns = rule_columns(profile.names)
    for rule, names in HEADERS.items():
        if rule not in columns.values() and (name := profile.named(*names)):
            columns[name] = rule
    others = headers - {folded(name) for name in profile.names}
    named = {name: len(_values(profile, name) & others) for name in profile.names[:MOST_COLUMNS]}
    item = next((name for name, rule in columns.items() if rule == "item"), None)
    best = max(named, key=named.__getitem__, default=None)
    if best and named[best] >= max(FEWEST_NAMED, named.get(item or "", 0) + 1):
        columns = {name: rule for name, rule in columns.items() if rule != "item"} | {best: "item"}
        item = best
    if item is None:
        is_key = "key" in columns.values() and len(profile.names) <= 3 and not guesses.ids(profile)
        return columns if is_key else {}
    if profile.distinct_share([item]) == 1:
        return columns
    is_long = guesses.long_columns(profile) and guesses.ids(profile, item)
    return columns if len(columns) > 1 and not is_long else {}


def _values(profile: Profile, name: str) -> set[str]:
    """A column's folded values, unless it has so few that it is a response or a group."""
    if name not in profile.counts:
        return set(map(folded, profile.texts(name, SAMPLE_ROWS)))
    return (
        set(map(folded, profile.counts[name])) if 20 * len(profile.counts[name]) > profile.n_rows else set()
    )
