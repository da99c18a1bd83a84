"""The bank file, the counts, the chapter, the workbook and the page tell one story: that of `flags`."""

import re
from collections import Counter
from dataclasses import replace

import docx
import pandas as pd
import pytest

from difpipe.simulate.generate import Planted, Scenario, generate

CLASSES = ["C-", "B-", "A", "B+", "C+", "none"]
METHODS = {"mh": "Mantel-Haenszel", "mimic": "MIMIC"}
ROLES = {"operational": "Operational", "field_test": "Field-test"}


@pytest.fixture(scope="module")
def cycle(analysed, publish):
    """Two tests, with field-test and polytomous items, an interaction, and an item unseen by a group."""
    runs = []
    for seed in (1, 2):
        planted = (Planted(seed, 0, 1.2), Planted(4, 1, -1.2), Planted(11, 0, 1.2), Planted(6, 0, 0.55))
        scores, groups = generate(
            Scenario(people=1500, items=14, variables=2, planted=planted), seed
        ).frames()
        scores["item_13"] += scores.pop("item_14")
        scores["item_10"] = scores["item_10"].where(groups["g2"] == 0)
        bank = pd.DataFrame({"item": scores.columns, "role": ["operational"] * 9 + ["field_test"] * 4})
        mimic = {"model": "2pl", "methods": ["dftd"], "interactions": [["g1", "g2"]] * (seed == 1)}
        extra = {"cuts": {"pass": 5}, "bundles": ["item_type"]} if seed == 1 else {}
        runs.append(analysed(scores, groups, bank.assign(verdict="in use"), mimic=mimic, **extra))
    tests, settings = (
        {name: getattr(run, part)["main"] for name, run in zip(("maths", "art"), runs, strict=True)}
        for part in ("tests", "settings")
    )
    return publish(replace(runs[0], tests=tests, settings=settings))


@pytest.fixture(scope="module")
def flags(cycle):
    def signed(letter, effect):
        return letter + "+-"[effect < 0] * (letter in ("B", "C")) or "none"

    flags = cycle.table("flags")
    for method in METHODS:
        flags[method] = list(map(signed, flags[f"{method}_class"], flags[f"{method}_effect"], strict=True))
    flags["comparison"] = flags["variable"] + ": " + flags["focal"] + " vs " + flags["reference"]
    assert {"C-", "C+", "B-", "A", "none"} <= set(flags["mh"])
    return flags.assign(listed=flags["verdict"] == "review")


def chapter_tables(results):
    """By caption, as lists of rows. A row that heads others is a single text."""
    document = docx.Document(results.whole / "chapter.docx")
    captions = [p.text.partition(". ")[2] for p in document.paragraphs if p.style.name == "Caption"]
    tables = [[[cell.text for cell in dict.fromkeys(row.cells)] for row in t.rows] for t in document.tables]
    return dict(zip(captions, tables, strict=True))


def test_the_list_comes_first_over_all_tests_in_every_file(cycle, flags):
    listed = flags[: flags["listed"].sum()]
    assert listed["listed"].all()
    assert listed["probability"].is_monotonic_decreasing
    assert set(listed["test"]) == {"maths", "art"}
    key = ["test", "item", "variable"]
    assert cycle.sheet("review")[key].to_numpy().tolist() == listed[key].to_numpy().tolist()
    assert cycle.sheet("review")["probability"].tolist() == pytest.approx(listed["probability"].tolist())
    for copy in (cycle.sheet("flags"), cycle.data("flags")):
        assert copy[[*key, "verdict"]].to_numpy().tolist() == flags[[*key, "verdict"]].to_numpy().tolist()
        for method in METHODS:
            written = copy[f"{method}_class"].str.replace(r"^(.)\1", r"\1", regex=True).str.replace("−", "-")
            assert written.replace("", "none").tolist() == flags[method].tolist()
    n_items = len(listed.drop_duplicates(["test", "item"]))
    assert f"{n_items} of 26 items need review" in cycle.html
    assert f"{n_items} of 26 items need review" in cycle.sheet("summary").iloc[0, 1]


def test_the_bank_has_a_row_for_each_item_and_a_signed_class_for_each_comparison(cycle, flags):
    csv = pd.read_csv(cycle.folder / "bank.csv", keep_default_na=False)
    for bank in (cycle.table("bank"), csv, cycle.sheet("bank")):
        bank = bank.set_index(["test", "item"])
        assert (len(bank), bank.index.is_unique, set(bank["verdict (item)"])) == (26, True, {"in use"})
        for flag in flags.itertuples():
            row = bank.loc[flag.test, flag.item]
            assert (row[flag.comparison] or "none") == (flag.mimic if "×" in flag.variable else flag.mh)
            assert (flag.comparison in row["listed_for"].split("; ")) == flag.listed
            assert (row["role"], row["verdict"] == "review") == (flag.role, row["listed_for"] != "")


@pytest.mark.parametrize("method", METHODS)
def test_counts_are_those_of_the_flags_by_test_and_over_all_tests(cycle, flags, method):
    key = ["test", "variable", "role", "item_type"]
    counts = (
        cycle.table("counts").query("method == @method and n_items > 0").set_index([*key, "signed_class"])
    )
    assert counts["n_items"].to_dict() == flags.value_counts([*key, method]).to_dict()
    sheet = cycle.sheet("counts").query("method == @method").set_index(key)[CLASSES].stack()
    everywhere = pd.concat([flags, flags.assign(test="all tests")])
    assert sheet[sheet > 0].to_dict() == everywhere.value_counts([*key, method]).to_dict()


def test_the_chapters_tables_are_those_of_the_flags(cycle, flags):
    def check(caption, rows, method, by, titles):
        found = 0
        for line in tables[caption][1:]:
            if len(line) == 1:
                section = rows[rows[by].map(titles) == line[0].removesuffix(" items")]
                continue
            own = section[section["comparison"] == line[0]]
            counts = Counter(own[method])
            assert list(map(int, line[1:])) == [
                *(counts[name] for name in CLASSES),
                len(own),
                own["listed"].sum(),
            ]
            found += len(own)
        assert found == len(rows)

    tables, types = chapter_tables(cycle), {"binary": "Dichotomous", "polytomous": "Polytomous"}
    for role, rows in flags.groupby("role"):
        for method, name in METHODS.items():
            check(f"{ROLES[role]} items by {name} class, over all tests", rows, method, "item_type", types)
    for test, rows in flags.groupby("test"):
        check(f"{test}: items by Mantel-Haenszel class", rows, "mh", "role", ROLES)
    listed = flags[flags["listed"]].drop_duplicates(["test", "item"])["role"].value_counts().astype(str)
    total = ["All tests", "", "18", listed["operational"], "8", listed["field_test"]]
    assert tables["People, items, and items listed for review"][-1] == total
    sizes = flags.query("item == 'item_01' and variable == 'g1'").set_index("test")["n_focal"]
    assert ["1", str(sizes["maths"]), str(sizes["art"])] in tables["People by group"]


def test_the_chapter_and_workbook_give_the_consequences_of_the_tables(cycle):
    tables, shares, gaps = chapter_tables(cycle), cycle.table("consequences"), cycle.table("gaps")
    [at_cut] = [
        rows for caption, rows in tables.items() if caption.startswith("maths: Shares at or above “pass”")
    ]
    assert [row[2] for row in at_cut[1:]] == [f"{share:.1%}" for share in shares["focal_share_without"]]
    [in_sds] = [rows for caption, rows in tables.items() if caption.startswith("art: Focal less reference")]
    changes = [float(row[3].replace("−", "-")) for row in in_sds[1:]]
    assert changes == pytest.approx(gaps.query("test == 'art'")["gap_change"].tolist(), abs=5e-4)
    for name, column in {"consequences": "focal_share", "gaps": "gap", "item_parameters": "rmsd"}.items():
        assert cycle.sheet(name)[column].tolist() == pytest.approx(cycle.table(name)[column].tolist())


def test_the_chapter_has_the_methods_and_names_no_item(cycle):
    text = "\n".join(p.text for p in docx.Document(cycle.whole / "chapter.docx").paragraphs)
    assert all(paragraph in text for about in cycle.cycle.tests.values() for paragraph in about.methods)
    assert re.search("For maths: .*interactions g1 × g2", text)
    assert re.search("For maths: Items that share a label", text)
    assert "item_" not in text + str(chapter_tables(cycle))


def test_users_text_stays_text_in_the_chapter(hostile):
    assert ["<i>sex"] in chapter_tables(hostile)["People by group"]
