import numpy as np
import pandas as pd
import pytest

from difpipe.core.classes import two_sided_p
from difpipe.core.rules import ReviewRule
from difpipe.core.tables import COMPARISON_KEY, ROW_KEY
from difpipe.verdicts.changes import changed_flags
from difpipe.verdicts.flags import flag_items, headline_method
from difpipe.verdicts.history import come_to_light, match_history, pool

BY_CLASS = ReviewRule(by="class")
KEY = {"item": "i1", "item_type": "binary", "variable": "gender", "reference": "M", "focal": "F"}
NO_PAIRS = pd.DataFrame(
    columns=[*COMPARISON_KEY, *(f"other_{name}" for name in COMPARISON_KEY), "share", "share_difference"]
)


def result(effect=0.0, se=0.1, dif_class="A", status="ok", note="", **more):
    """One row of a method's table, with the same effect on both scales."""
    figures = {"delta": effect, "se": se, "smd": effect, "smd_se": se, "score_difference": effect / 10}
    fixed = {"df": np.inf, "n_reference": 500, "n_focal": 400, "p_adjusted": 0.2, "method": "dftd"}
    with np.errstate(invalid="ignore"):
        fixed |= {"in_total": True, "p": 1e-4 if np.isinf(effect) else two_sided_p(np.divide(effect, se))}
    return pd.DataFrame(
        [KEY | figures | fixed | {"dif_class": dif_class, "status": status, "note": note} | more]
    )


def absent(status, note=""):
    return result(np.nan, np.nan, "", status, note)


def flags(mh, mimic=None, slopes=None, rule=BY_CLASS):
    return flag_items(mh, mimic, slopes, NO_PAIRS, rule=rule)


def flag(*results):
    return flags(*results).iloc[0]


@pytest.mark.parametrize(
    ("mh", "mimic", "verdict"),
    [
        (result(-1.2, 0.2, "B"), result(), "review"),
        (result(), result(1.9, 0.2, "C"), "review"),
        (result(), result(), "clear"),
        (result(0.9, 0.36), result(), "clear"),
        (result(0.9, 0.37), result(), "inconclusive"),
        (result(0.9, 0.36, df=10), result(), "inconclusive"),
        (result(), result(0.0, 1.0), "inconclusive"),
        (result(0.1, 0.09, item_type="polytomous"), None, "clear"),
        (result(0.1, 0.10, item_type="polytomous"), None, "inconclusive"),
        (result(-np.inf, np.nan, "C", "infinite"), absent("infinite"), "review"),
        (result(-np.inf, np.nan, "", "infinite"), result(), "inconclusive"),
        (absent("too_few"), absent("too_few"), "not_analysed"),
        (absent("too_few"), result(), "inconclusive"),
        (absent("no_overlap"), result(), "inconclusive"),
        (result(), absent("not_converged"), "inconclusive"),
        (result(0.2, 1.0), absent("not_converged"), "inconclusive"),
        (result(-2.0, 0.2, "C"), absent("not_converged"), "review"),
        (absent("no_overlap"), result(-2.0, 0.2, "C", "not_converged"), "not_analysed"),
    ],
)
def test_the_verdict_follows_the_classes_and_the_intervals(mh, mimic, verdict):
    assert flag(mh, mimic).verdict == verdict


def test_being_an_anchor_does_not_clear_an_item():
    fixed_at_zero = result(0.0, 0.0, anchor=True)
    assert flag(absent("no_overlap"), fixed_at_zero).verdict == "inconclusive"
    assert flag(result(0.2, 1.0), fixed_at_zero).verdict == "inconclusive"


@pytest.mark.parametrize("status", ["ok", "not_converged", "not_identified"])
def test_where_mimic_gives_no_class_mh_decides_and_the_explanation_says_so(status):
    row = flag(result(), absent(status))
    assert row.verdict == ("inconclusive" if status == "not_converged" else "clear")
    assert "MIMIC gives no class, so MH decides:" in row.explanation


def test_class_a_beside_a_larger_effect_than_a_flags_is_said_to_be_not_significant():
    explanation = flag(result(1.3, 0.5, "B"), result(1.4, 0.8)).explanation
    assert "class B (delta +1.30) and MIMIC gives class A (delta +1.40, not significant)" in explanation


def test_a_row_that_was_not_analysed_gives_the_reason_and_no_class():
    row = flag(absent("too_few", "Nobody in the group F answered this item."), absent("too_few"))
    assert "Nobody in the group F" in row.explanation
    assert (row.mh_class, row.mimic_class, row.favours) == ("", "", "")


def test_sizeable_nonuniform_dif_reaches_review():
    slopes = {"sizeable": True, "log_slope_ratio": -0.7, "size": 0.25, "size_se": 0.02, "p": 1e-30}
    row = flag(result(), result(), pd.DataFrame([KEY | slopes]))
    assert row.verdict == "review"
    assert "less sharply for “F” than for “M” (slope ratio 0.50)" in row.explanation


@pytest.mark.parametrize(("mh", "mimic", "favours"), [(-1.2, -1.5, "M"), (1.2, 1.5, "F"), (-1.2, 1.5, "")])
def test_favours_names_the_group_only_when_the_methods_that_list_the_row_agree(mh, mimic, favours):
    assert flag(result(mh, 0.2, "B"), result(mimic, 0.2, "B")).favours == favours


def test_an_interaction_is_judged_by_mimic_alone():
    mimic = pd.concat([result(), result(-2.0, 0.2, "C", variable="gender × language")], ignore_index=True)
    row = flags(result(), mimic).iloc[0]
    assert (row.verdict, row.n_focal) == ("review", 400)
    assert "MIMIC decides" in row.explanation


def test_a_one_variable_method_never_speaks_in_the_verdict():
    assert headline_method(["single_dftd", "constant", "sp"]) == "sp"
    assert headline_method(["dftd", "sp", "sparse"]) == "sparse"
    assert headline_method(["single_dftd"]) == ""


def cycle(name, *results):
    return flags(*results).assign(cycle=name, test="math")


def test_changes_name_what_became_of_a_flag():
    clear, moderate, large = (
        cycle("now", mh) for mh in (result(), result(-1.2, 0.2, "B"), result(-2.0, 0.2, "C"))
    )
    pairs = [(clear, large), (large, clear), (moderate, large), (clear, cycle("now", result(0, 2)))]
    assert [changed_flags(*pair)["change"].item() for pair in pairs] == [
        "now under review",
        "no longer under review",
        "class or direction changed",
        "verdict changed",
    ]
    assert changed_flags(large, large).empty
    gone = changed_flags(large, clear.assign(item="i2"))
    assert gone[["item", "verdict"]].to_numpy().tolist() == [["i1", "absent"]]


def test_pooling_agrees_with_statsmodels_and_brings_inconclusive_dif_to_light():
    from statsmodels.stats.meta_analysis import combine_effects

    effects, errors = np.array([-1.3, -1.1, -1.5]), np.array([0.8, 0.7, 0.9])
    now, *earlier = (cycle(f"c{k}", result(effects[k], errors[k])) for k in range(3))
    pooled = pool(now, match_history(now, pd.concat(earlier, ignore_index=True)), rule=BY_CLASS)
    expected = combine_effects(effects, errors**2)
    row = pooled.iloc[0]
    assert [row.effect, row.se] == pytest.approx([expected.mean_effect_fe, expected.sd_eff_w_fe])
    assert row.heterogeneity_p == pytest.approx(expected.test_homogeneity().pvalue)
    assert (now["verdict"].item(), row.dif_class, row.favours, row.n_focal) == (
        "inconclusive",
        "B",
        "M",
        1200,
    )
    assert come_to_light(now, pooled).item()


def test_estimates_that_have_no_class_get_none_from_pooling():
    linear = result(-0.5, 0.01, "", item_type="polytomous")
    now, then = (cycle(name, result(item_type="polytomous"), linear) for name in ("now", "then"))
    assert pool(now, match_history(now, then))["method"].tolist() == ["mh"]


def test_a_cycle_with_the_groups_swapped_is_turned_round_before_pooling():
    now = cycle("now", result(-1.0, 0.5))
    swapped = cycle("then", result(1.0, 0.5, reference="F", focal="M"))
    assert pool(now, match_history(now, swapped))["effect"].item() == pytest.approx(-1.0)


@pytest.mark.parametrize("differs", ["test", *ROW_KEY])
def test_only_the_same_item_and_comparison_is_pooled(differs):
    now = cycle("now", result(-1.0, 0.5))
    assert pool(now, match_history(now, now.assign(cycle="then", **{differs: "other"}))).empty
