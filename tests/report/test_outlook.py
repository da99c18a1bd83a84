"""Consequences and bundles on the page."""

import re
from html import unescape

import pandas as pd

from difpipe.report.outlook import outlook


def section(results, name):
    part = re.search(f'<section id="{name}">(.*?)</section>', results.html, re.S)[1]
    return " ".join(unescape(re.sub("<.*?>", " ", part)).split())


def test_the_first_screen_says_how_many_decisions_would_change_and_the_section_for_whom(passage):
    row = passage.table("consequences").query("variable == 'g1'").iloc[0]
    assert f"{row.changed_share:.1%} of decisions at the cut “pass” would change" in section(
        passage, "summary"
    )
    shares = (
        f"{100 * row[name]:.1f} ({100 * row[name + '_se']:.1f})"
        for name in ("focal_share", "focal_share_without")
    )
    assert f"g1 : 1 vs 0 {' '.join(shares)}" in section(passage, "consequences")


def test_a_listed_bundle_is_in_the_headline_and_explained(passage):
    [bundle] = passage.table("bundles").query("verdict == 'review'").itertuples()
    assert passage.summary.headline == "1 of 30 items and 1 bundle of items need review."
    assert f"passage “P1” favours “0” g1: 1 vs 0 {bundle.explanation}" in section(passage, "bundles")


def test_a_noisy_change_in_a_small_group_is_not_the_one_named_and_dropped_items_come_apart():
    gaps = pd.DataFrame(
        {"without": ["listed", "listed", "dropped"], "focal": ["few", "many", "many"], "n_items": [3, 3, 0]}
    ).assign(
        test="a", variable="race", reference="most", gap_change=[0.3, -0.05, 0], gap_change_se=[0.2, 0.01, 0]
    )
    listed, dropped = outlook({"gaps": gaps, "consequences": pd.DataFrame()})
    assert "“many” (race) would lose 0.05 SD" in listed
    assert dropped.startswith("No operational item is dropped")
