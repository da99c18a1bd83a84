"""Against rescoring each person in pandas, and against a reader who subtracts."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from difpipe.consequences.analysis import consequences, item_sets
from difpipe.core.errors import InputError
from difpipe.core.groups import UNKNOWN, Groups, Variable
from difpipe.core.responses import NOT_ADMINISTERED, Booklet
from difpipe.simulate.generate import Planted, Scenario, generate

BASE = Scenario(6000, 24, 2, impact=(-0.5, 0), polytomous=0.2, omitted=0.1, planted=(Planted(0, size=1.0),))
SETS = {"listed": ["item_01", "item_05", "item_09"], "dropped": ["item_01", "item_14"]}
CUTS = {"basic": 12, "proficient": 19.5}


def rescored(sample, items, cut, weights, moved=None):
    """Each person's decision as scored, and without the items at the whole cut that best keeps the rate."""
    scores = pd.DataFrame(sample.codes().clip(0), columns=sample.responses.items.names)
    scores = scores.loc[:, ~sample.responses.items.field_test]
    before, shorter = scores.sum(axis=1) >= cut, scores.drop(columns=items, errors="ignore").sum(axis=1)
    if moved is None:
        moved = min(range(50, 0, -1), key=lambda new: abs(weights @ (shorter >= new) - weights @ before))
    return before.to_numpy(), (shorter >= moved).to_numpy(), moved


def shares(sample, row, before, after, weights):
    codes = sample.groups.codes[:, int(row.variable[1]) - 1]
    found = {"changed_share": np.average(before != after, weights=weights)}
    for name, own in {"reference": codes == 0, "focal": codes == 1, "overall": codes < 9}.items():
        found[f"{name}_share"] = np.average(before[own], weights=weights[own])
        found[f"{name}_share_without"] = np.average(after[own], weights=weights[own])
    gains = [found[f"{name}_share_without"] - found[f"{name}_share"] for name in ("focal", "reference")]
    return pd.Series(found | {"gap_change": gains[0] - gains[1]})


def gaps(sample, row, weights):
    codes, items = sample.codes(), sample.responses.items
    group, found = sample.groups.codes[:, int(row.variable[1]) - 1], []
    for counted in (~items.field_test, ~items.field_test & ~np.isin(items.names, SETS[row.without])):
        score = (
            codes.clip(0)
            @ (1.0 * counted)
            / ((codes != NOT_ADMINISTERED) @ (1.0 * counted * items.max_score))
        )
        reference, focal = (
            np.average(score[group == side], weights=weights[group == side]) for side in (0, 1)
        )
        found.append((focal - reference) / np.sqrt(np.cov(score, aweights=weights, ddof=0)))
    return pd.Series({"gap": found[0], "gap_without": found[1], "gap_change": found[1] - found[0]})


@pytest.mark.parametrize(
    "change",
    [{}, {"weight_sd": 0.5, "unknown": 0.05, "out_of_time": (0.1, 0.2)}, {"gaps": 0.05, "clusters": 50}],
)
def test_consequences_equal_rescoring_everyone(change):
    sample = generate(replace(BASE, **change), 1)
    sample.responses.items.field_test[[4, 20]] = True
    weights = np.ones(6000) if sample.design is None else sample.design.weights
    result = consequences(sample, SETS, CUTS)
    assert len(result.table) == 8 and len(result.gaps) == 4 and set(result.table.n_items) == {2}
    for _, row in result.table.iterrows():
        before, after, moved = rescored(sample, SETS[row.without], CUTS[row.cut], weights)
        expected = shares(sample, row, before, after, weights)
        assert row.cut_score_without == moved
        np.testing.assert_allclose(row[expected.index].astype(float), expected, atol=1e-12)
    for _, row in result.gaps.iterrows():
        expected = gaps(sample, row, weights)
        np.testing.assert_allclose(row[expected.index].astype(float), expected, atol=1e-10)
    assert result.gaps.gap_change[0] > 2 * result.gaps.gap_change_se[0]


@pytest.mark.parametrize("design", [{"clusters": 40}, {"clusters": 40, "jackknife": True}])
def test_standard_errors_are_those_of_a_jackknife(design):
    sample = generate(replace(BASE, weight_sd=0.4, **design), 1)
    weights, units = sample.design.weights, sample.design.units
    if sample.design.multipliers is not None:
        replicates, factor = sample.design.multipliers[:, units], sample.design.factor
    else:
        replicates, factor = 1.0 * (units != np.arange(40)[:, None]), 40 / 39
    result = consequences(sample, SETS, CUTS)
    row, gap = result.table.iloc[0], result.gaps.iloc[0]
    before, after, _ = rescored(sample, SETS["listed"], CUTS["basic"], weights)
    for found, figures in [
        (
            row,
            lambda own: shares(sample, row, before, after, own).drop(
                ["overall_share", "overall_share_without"]
            ),
        ),
        (gap, lambda own: gaps(sample, gap, own)),
    ]:
        # Replicates that move the weights a millionth as far give the linearized SE.
        moved = pd.DataFrame([figures(weights * (1 + (own - 1) / 1e6)) for own in replicates])
        deviations = 1e6 * (moved - figures(weights))
        expected = np.sqrt(factor * (deviations**2).sum()).add_suffix("_se")
        if found is row:
            expected["gap_change_se"] = float(f"{expected['gap_change_se']:.2g}")
        np.testing.assert_allclose(found[expected.index].astype(float), expected, rtol=1e-5)


def test_without_clusters_each_person_is_one():
    sample = generate(replace(BASE, weight_sd=0.4), 1)
    singly = replace(sample, design=replace(sample.design, units=np.arange(6000)))
    alone, clustered = (consequences(own, SETS, CUTS) for own in (sample, singly))
    pd.testing.assert_frame_equal(alone.table, clustered.table, rtol=1e-3)
    pd.testing.assert_frame_equal(alone.gaps, clustered.gaps, rtol=1e-3)


def by_language(sample):
    (whole,), focal = sample.responses.booklets, sample.groups.codes[:, 0] == 1
    parts = {"en": ~focal, "es": focal}
    booklets = [
        Booklet(name, whole.people[own], whole.items, whole.codes[own]) for name, own in parts.items()
    ]
    return replace(sample, responses=replace(sample.responses, booklets=tuple(booklets)))


def test_a_translated_form_moves_its_cut_with_the_original():
    sample = generate(BASE, 1)
    pd.testing.assert_frame_equal(
        *(consequences(own, SETS, CUTS).table for own in (sample, by_language(sample)))
    )


def test_groups_on_different_forms_get_the_change_in_their_gap_and_not_the_gap():
    sample = by_language(generate(BASE, 1))
    english, spanish = sample.responses.booklets
    shorter = replace(spanish, items=spanish.items[:20], codes=spanish.codes[:, :20])
    sample = replace(sample, responses=replace(sample.responses, booklets=(english, shorter)))
    table = consequences(sample, SETS, {}).gaps
    assert list(table.gap.isna()) == [True, False] * 2 and table.gap_change.notna().all()
    assert "different forms" in table.note[0]
    assert (
        consequences(generate(replace(BASE, people=200, items=60, booklets=15), 1), SETS, {})
        .gaps.gap.notna()
        .all()
    )


def test_each_booklet_may_have_a_cut_of_its_own():
    sample = generate(BASE, 1)
    row = consequences(by_language(sample), SETS, {"pass": {"en": 15, "es": 13}}).table.iloc[0]
    total, focal = sample.codes().clip(0).sum(axis=1), sample.groups.codes[:, 0] == 1
    assert row.reference_share == pytest.approx((total[~focal] >= 15).mean())
    assert row.focal_share == pytest.approx((total[focal] >= 13).mean()) and np.isnan(row.cut_score)


@pytest.mark.parametrize(
    ("cut", "message"),
    [(350, "is 350, but operational totals in booklet en run"), ({"en": 9}, "booklets es")],
)
def test_a_cut_that_cannot_be_applied_is_refused(cut, message):
    with pytest.raises(InputError, match=f"cuts.pass .*{message}"):
        consequences(by_language(generate(BASE, 1)), SETS, {"pass": cut})


def test_with_no_item_left_out_nothing_changes_and_with_all_there_is_no_figure():
    sample = generate(BASE, 1)
    result = consequences(sample, {"listed": sample.responses.items.names, "dropped": []}, {"pass": 15})
    for table in (result.table, result.gaps):
        assert table.gap_change[:2].isna().all() and "no operational item" in table.note[0]
        assert (table.gap_change[2:] == 0).all()
    assert (result.table.changed_share[2:] == 0).all()


def test_gaps_need_no_cuts_and_hold_in_an_adaptive_test():
    sample = generate(Scenario(3000, 80, adaptive=20, impact=-1), 1)
    result = consequences(sample, {"listed": ["item_01"]}, {})
    assert result.table.empty and "changed_share" in result.table
    assert -0.9 < result.gaps.gap[0] < -0.7  # −0.89 SD of everyone's ability, less what error takes


def test_the_sets_are_the_listed_items_and_then_the_dropped_ones():
    flags = pd.DataFrame({"item": list("aabc"), "verdict": ["review", "clear", "review", "inconclusive"]})
    decisions = pd.DataFrame({"item": list("ab"), "decision": ["keep", "drop"]})
    assert item_sets(flags, decisions[:0]) == {"listed": {"a", "b"}}
    assert item_sets(flags, decisions) == {"listed": {"a", "b"}, "dropped": {"b"}}


def with_groups(sample, *columns):
    variables = [Variable(f"g{v + 1}", "0", tuple("123"[: max(own)])) for v, own in enumerate(columns)]
    return replace(sample, groups=Groups(tuple(variables), np.column_stack(columns).astype(np.int8)))


@pytest.mark.parametrize("code", [2, UNKNOWN])
def test_no_figure_depends_on_a_student_who_is_alone_in_a_group(code):
    sample, number = generate(BASE, 1), np.arange(6000)
    sample = with_groups(sample, np.where(number == 0, code, number % 2), number // 2 % 2)
    results = []
    for score in (0, 1):
        sample.responses.booklets[0].codes[0] = score
        results.append(consequences(sample, SETS, CUTS))
    pd.testing.assert_frame_equal(results[0].table, results[1].table)
    pd.testing.assert_frame_equal(results[0].gaps, results[1].gaps)
    assert results[0].table.query("focal == '1'").focal_share_without.notna().all()


def test_a_tiny_withheld_group_does_not_take_a_large_one_with_it():
    sample, number = generate(BASE, 1), np.arange(6000)
    table = consequences(with_groups(sample, np.where(number < 15, 2, number % 2)), SETS, CUTS).table
    assert list(table.focal_share_without.notna()) == [True, False] * 4


def test_no_subtraction_counts_one_to_nine_people():
    cuts, n_shown, n_withheld = {"a": 10, "b": 17, "c": 18, "d": 28}, 0, 0
    for seed in range(8):
        sample = generate(replace(BASE, people=3000), seed)
        group = np.random.default_rng(seed).choice(4, 3000, p=[0.5, 0.3, 0.15, 0.05])
        table = consequences(with_groups(sample, group), SETS, cuts).table
        known = {"nobody": np.zeros(3000, dtype=bool), "all": np.ones(3000, dtype=bool)}
        shown = {name: {0, 1, 2, 3} for name in known}
        for (without, cut), rows in table.groupby(["without", "cut"]):
            before, after, _ = rescored(sample, SETS[without], cuts[cut], np.ones(3000))
            for suffix, name, passed in [("", cut, before), ("_without", cut + without, after)]:
                if rows[f"overall_share{suffix}"].notna().any():
                    known[name], shown[name] = (
                        passed,
                        set(rows.focal[rows[f"focal_share{suffix}"].notna()].map(int)),
                    )
                    shown[name] |= {0} if rows[f"reference_share{suffix}"].notna().any() else set()
                else:
                    assert rows[[f"focal_share{suffix}", f"reference_share{suffix}"]].isna().all(axis=None)
            if rows.changed_share.notna().any():
                assert not {(before & ~after).sum(), (after & ~before).sum()} & set(range(1, 10))
        for one, other in combinations(known, 2):
            apart, both = known[one] != known[other], list(shown[one] & shown[other])
            counts = [
                *(apart[group == own].sum() for own in both),
                apart[~np.isin(group, both)].sum(),
                apart.sum(),
            ]
            assert not set(counts) & set(range(1, 10)), (seed, one, other)
        n_shown += table.focal_share_without.count()
        n_withheld += table.note.str.startswith("Withheld").sum()
    assert n_shown > 20 and n_withheld > 20
