"""The rates over many samples are in validation/mh_bundles.py."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from difpipe.consequences.bundles import bundle_labels, bundles
from difpipe.core.errors import InputError
from difpipe.mh.analysis import tabulate
from difpipe.mh.matching import match
from difpipe.mh.settings import MHSettings
from difpipe.simulate.generate import Planted, Scenario, generate

SETTINGS = MHSettings(controlled=False, diagnostics=False)
PASSAGE = tuple(Planted(item, size=0.25) for item in range(8))
BASE = Scenario(20_000, 40, impact=-0.5, planted=PASSAGE)


def tables(sample, passages=None):
    items, matching = sample.responses.items, match(sample.responses, SETTINGS)
    passages = np.arange(len(items)) // 8 if passages is None else passages
    labels = bundle_labels(
        items, pd.DataFrame({"item": items.names, "Passage": passages}).astype(str), ["passage"]
    )
    mh = tabulate(sample, SETTINGS, matching)[0]
    return bundles(sample, matching, mh, labels), mh


def true_cost(sample):
    """The points that the focal group loses on the first eight items."""
    logits = sample.truth.ability[sample.groups.codes[:, 0] == 1, None] - sample.truth.bank.difficulty[:8]
    return (1 / (1 + np.exp(0.25 - logits)) - 1 / (1 + np.exp(-logits))).sum(axis=1).mean()


@pytest.mark.parametrize("change", [{}, {"items": 24}, {"items": 80, "booklets": 5}, {"gaps": 0.05}])
def test_a_passage_of_class_a_items_is_listed_alone_at_its_true_cost(change):
    sample = generate(replace(BASE, **change), 1)
    table, mh = tables(sample)
    first = table.iloc[0]
    assert set(mh.dif_class) == {"A"} and list(table.bundle[table.verdict == "review"]) == ["0"]
    assert (first.n_items, first.favours) == (8, "0") and set(table.favours[1:]) == {""}
    # Anchors that are also in booklets without the bundle undo only part of its shift.
    allowed = 2.5 * first.se + 0.1 * -true_cost(sample) * ("booklets" in change)
    assert first.score_difference == pytest.approx(true_cost(sample), abs=allowed)
    assert (table.score_difference[1:].abs() < 3 * table.se[1:]).all()


def test_a_fair_passage_is_clear_in_a_large_sample_and_inconclusive_in_a_small_one():
    assert set(tables(generate(replace(BASE, people=60_000, planted=()), 1))[0].verdict) == {"clear"}
    assert set(tables(generate(replace(BASE, people=500, planted=()), 1))[0].verdict) == {"inconclusive"}


def test_one_class_c_item_does_not_list_its_passage():
    table, mh = tables(generate(replace(BASE, planted=(Planted(0, size=1.5),)), 1))
    assert mh.dif_class[0] == "C" and -table.score_difference[0] > table.class_c_points[0]
    assert table.verdict[0] == "inconclusive"


@pytest.mark.parametrize(("second", "expected"), [(8, {"0", "1"}), (32, {"0"})])
def test_of_two_bundles_that_make_the_test_both_are_listed_unless_one_is_most_of_it(second, expected):
    table = tables(generate(replace(BASE, items=8 + second), 1), [0] * 8 + [1] * second)[0]
    assert set(table.bundle[table.verdict == "review"]) == expected


@pytest.mark.parametrize("design", [{}, {"clusters": 50, "jackknife": True, "cluster_dif": 0.5}])
def test_the_se_allows_for_items_that_depend_on_each_other(design):
    """Eight copies of an item tell no more than the item does."""
    sample = generate(Scenario(4000, 40, planted=(Planted(0, size=0.3),), **design), 1)
    codes = sample.responses.booklets[0].codes
    codes[:, :8] = codes[:, :1]
    table, mh = tables(sample, ["a"] * 8 + [""] * 32)
    own = mh.score_difference[0] / mh.score_difference_se[0]
    assert table.score_difference[0] / table.se[0] == pytest.approx(own, rel=0.05)


def test_field_test_items_count_only_in_a_bundle_without_operational_ones():
    sample = generate(BASE, 1)
    sample.responses.items.field_test[:10] = True
    table = tables(sample, [0] * 8 + [1] * 8 + [2] + [""] * 23)[0]
    assert list(table.role) == ["field_test", "operational", "operational"] and list(table.n_items) == [
        8,
        6,
        1,
    ]
    assert list(table.verdict) == ["review", "clear", "not_analysed"]


def test_the_item_type_needs_no_column_and_an_unknown_label_is_refused():
    items = generate(Scenario(100, 10, polytomous=0.3), 1).responses.items
    labels = pd.DataFrame({"item": items.names, "Passage": "a"})
    assert (bundle_labels(items, labels, ["item_type"]).item_type == "polytomous").sum() == 3
    with pytest.raises(InputError, match=r"no label column 'strand'\. Choose from Passage and item_type"):
        bundle_labels(items, labels, ["strand"])
