"""The report in Chromium. Every test also fails on a console error or a request for anything but the file."""

import os
import shutil
import subprocess
from urllib.parse import urlencode

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from difpipe.report.words import link, place

GENDER = "gender: F vs M"


@pytest.fixture(scope="module")
def tab():
    path = shutil.which(os.environ.get("DIFPIPE_CHROMIUM", "chromium"))
    if not path:
        pytest.skip("Chromium is not installed, and DIFPIPE_CHROMIUM does not name it")
    with sync_playwright() as playwright:
        page, faults = playwright.chromium.launch(executable_path=path).new_page(), []
        page.set_default_timeout(20_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
        yield page, faults


@pytest.fixture
def show(tab):
    page, faults = tab
    faults.clear()
    page.goto("about:blank")
    page.set_viewport_size({"width": 1280, "height": 800})

    def open_report(results, fragment=""):
        page.goto((results.folder / "report.html").as_uri() + fragment)
        return page

    yield open_report
    assert faults == []


def column(page, title):
    place = page.locator("#item-table th button").all_text_contents().index(title) + 1
    return page.locator(f"#item-table tr:not(.extra) > td:nth-child({place})").all_text_contents()


def on_screen(page, selector):
    """In the window, and not under the menu."""
    menu = page.locator("nav").bounding_box()
    return (
        menu["y"] + menu["height"]
        <= page.locator(selector).bounding_box()["y"]
        < page.viewport_size["height"]
    )


def printed(page):
    """The text of each page of the PDF."""
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext, of Poppler, is not installed")
    pdf = page.pdf(format="A4")
    text = subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True).stdout.decode()
    return [" ".join(sheet.split()) for sheet in text.split("\f")[:-1]]


def test_the_first_screen_names_the_surest_items_and_the_next_step(show, demo):
    page = show(demo)
    assert page.inner_text("#summary h1") == demo.summary.headline
    assert all(on_screen(page, part) for part in ("#summary h1", "#first", "#next", "#rule", "#trust"))
    review = demo.table("flags").query("verdict == 'review'")
    assert column(page, "Item") == review["item"].tolist()
    assert page.locator("#first a").all_text_contents() == review["item"].tolist()[:5]
    assert f"about {review['probability'].sum():.1f} are expected to be real" in page.inner_text("#shown")
    assert page.locator(".finding").count() == len(review)


def test_every_count_by_comparison_leads_to_so_many_rows(show, demo):
    counts = (
        show(demo)
        .locator("#comparisons a")
        .evaluate_all(
            """links => links.map(link => {
            link.click();
            return [+link.textContent, document.querySelectorAll("#item-table tbody tr:not(.extra)").length];
        })"""
        )
    )
    assert len(counts) > 10
    assert all(rows == said or 25 <= rows < said for said, rows in counts)


def test_a_heading_sorts_by_value_and_again_in_reverse(show, demo):
    page = show(demo, "#verdict=all")
    effects = demo.table("flags")["expected_score_difference"].dropna().sort_values()
    for expected in (effects[:5], effects[::-1][:5]):
        page.get_by_role("button", name="In points").click()
        shown = [float(text.replace("−", "-")) for text in column(page, "In points")[:5]]
        assert shown == pytest.approx(expected.tolist(), abs=0.0051)


def test_filters_combine_and_the_cards_follow_them(show, demo):
    page, flags = show(demo), demo.table("flags").merge(demo.table("items"))
    page.click(f"#comparisons a[href='{link(comparison=GENDER, verdict='review')}']")
    gender = flags.query("variable == 'gender'")
    review = gender.query("verdict == 'review'")
    assert page.locator(".card h3").all_text_contents() == column(page, "Item")
    assert sorted(column(page, "Item")) == sorted(review["item"])
    page.select_option("#filters [name=verdict]", "all")
    page.fill("[name=search]", "ALGEBRA")
    page.press("[name=search]", "Enter")
    assert sorted(column(page, "Item")) == sorted(gender.query("content == 'Algebra'")["item"])
    page.fill("[name=search]", "no such item")
    assert page.inner_text("#shown").startswith("0 rows")


@pytest.mark.parametrize(
    ("filters", "query"),
    [
        ({"harder": "gender: F"}, "variable == 'gender' and favours == 'M' and verdict == 'review'"),
        ({"harder": "reference"}, "favours == focal and verdict == 'review'"),
        ({"class": "C", "verdict": "all"}, "mh_class == 'C' or mimic_class == 'C'"),
        ({"verdict": "unlisted"}, "verdict != 'review' and (mh_class > 'A' or mimic_class > 'A')"),
        ({"role": "field_test", "verdict": "all"}, "role == 'field_test'"),
        ({"search": "rural algebra", "verdict": "all"}, "focal == 'Rural' and content == 'Algebra'"),
        ({"comparison": "region: every group", "verdict": "all"}, "variable == 'region'"),
    ],
)
def test_filters_find_a_direction_a_class_a_role_and_a_group(show, demo, filters, query):
    page = show(demo, "#" + urlencode(filters | {"rows": 200}))
    expected = demo.table("flags").merge(demo.table("items")).query(query)
    assert len(expected)
    assert sorted(column(page, "Item")) == sorted(expected["item"])
    assert {name: page.input_value(f"#filters [name={name}]") for name in filters} == filters


def test_every_link_leads_somewhere_even_to_a_row_that_is_filtered_out(show, demo):
    page = show(demo)
    for section in page.locator("nav a").all():
        assert page.locator(section.get_attribute("href")).count() == 1
    flags = demo.table("flags")
    for verdict, target in (("review", "#row-{} h4 >> nth=0"), ("clear", "#line-{}")):
        row = flags.index[flags["verdict"] == verdict][-1]
        page.fill("[name=search]", "no such item")
        page.click(f"#map a[href='{link(place(flags.loc[row]))}']")
        assert on_screen(page, target.format(row))
        assert flags["item"][row] in page.inner_text(target.format(row))
    assert flags["explanation"][row] in page.inner_text(target.format(row))


def test_back_and_reload_return_to_the_same_rows_and_place(show, demo):
    page = show(demo)
    everything = column(page, "Item")
    page.select_option("#filters [name=comparison]", GENDER)
    page.get_by_role("button", name="Item", exact=False).first.click()
    page.locator("#item-table a").first.scroll_into_view_if_needed()
    rows, height = column(page, "Item"), page.evaluate("scrollY")
    assert rows == sorted(rows) != everything

    page.locator("#item-table a").last.click()
    assert page.evaluate("scrollY") > height
    leave_and_return = lambda: (page.goto("about:blank"), page.go_back())  # noqa: E731
    for step in (page.go_back, page.reload, leave_and_return):
        step()
        expect(page.locator("#filters [name=comparison]")).to_have_value(GENDER)
        expect(page.locator("#item-table")).to_be_in_viewport()
        assert (column(page, "Item"), page.evaluate("scrollY")) == (rows, pytest.approx(height, abs=2))
    page.go_back()
    page.go_back()
    expect(page.locator("#filters [name=comparison]")).to_have_value("")
    assert column(page, "Item") == everything


def test_a_filtered_print_is_a_named_and_numbered_packet_of_that_comparison_alone(show, demo):
    page, flags = show(demo), demo.table("flags")
    page.select_option("#filters [name=comparison]", "language: Other vs English")
    sheets = printed(page)
    assert "language: Other vs English" in sheets[0][:300]
    assert all(f"Page {k + 1} of {len(sheets)}" in sheet for k, sheet in enumerate(sheets))
    text = " ".join(sheets)
    assert not [name for name in ("gender", "books", "region", "Provenance") if name in text]
    wanted = flags.query("variable == 'language' and verdict == 'review'")["item"]
    assert {item for item in flags["item"] if item in text} == set(wanted)
    assert page.is_visible("#summary")


def test_an_unfiltered_print_is_the_whole_report_with_its_folds_open(show, demo):
    page = show(demo)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("body.packet, details:not([open], .reason)").count() == 0
    assert page.locator("#plots figure").count() >= 5


def test_the_keyboard_goes_on_from_the_new_rows_and_reaches_a_reason(show, demo):
    page = show(demo, "#verdict=clear")
    page.press("#more-rows", "Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert set(column(page, "Favours")) == {""}
    assert "ruled out" in page.inner_text("#item-table tbody tr >> nth=25")
    for _ in range(25):
        page.keyboard.press("Shift+Tab")
    assert on_screen(page, ":focus")


def test_a_card_says_how_sure_it_is_and_holds_the_row_that_it_explains(show, demo):
    flags = demo.table("flags")
    [echo] = flags.query("explained_away and variable == 'books'").itertuples()
    [flag] = flags.query("item == @echo.item and variable == 'language'").itertuples()
    page = show(demo, link(place(echo._asdict())))
    assert on_screen(page, f"#row-{echo.Index}")
    assert "only echoes its finding on language" in page.inner_text(f"#row-{flag.Index} + .echo")
    assert "books" in page.inner_text(f"#line-{flag.Index} + .under")
    card = page.locator(f"#row-{flag.Index}")
    text = card.inner_text()
    fewer = f"{-100 * flag.expected_score_difference:.0f} fewer in 100 of “Other” get it right (90% range"
    for words in (
        "almost certain (over 99%)",
        fewer,
        flag.explanation,
        "MH, controlled",
        "MIMIC dftd",
        "(key)",
    ):
        assert words in text
    assert card.locator(".chart > svg polyline").count() == 2
    assert card.locator(".chart > svg .mark").count() == 20


def test_hostile_labels_stay_text(show, hostile):
    page = show(hostile)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert set(hostile.table("items")["item"][:6]) <= set(page.locator(".card h3").all_text_contents())
    assert set(column(page, "Comparison")) == {"<i>sex: -2+3 vs </script><b>"}
    assert "<img src=" in page.inner_text(".card dl")
    assert page.title() == "DIF report, <u>now"
    assert page.locator("img, i, u").count() == 0
    assert page.evaluate("window.hit") is None


def test_a_narrowed_window_redraws_the_plots_and_keeps_the_item_in_view(show, demo):
    page = show(demo)
    charts = page.locator("#plots figure").count()
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.locator("#plots figure")).not_to_have_count(charts)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.locator("#item-table").evaluate("table => table.parentNode.scrollLeft = 400")
    assert 0 <= page.locator("#item-table td").first.bounding_box()["x"] < 20


def test_several_tests_filter_by_test_and_print_in_full(show, demo, cycles, publish):
    tests = {"math": demo.run.tests["main"], "reading": cycles[0].tests["main"]}
    results = publish(demo.run, tests=tests, settings=dict.fromkeys(tests, demo.run.settings["main"]))
    page = show(results)
    page.click(f"a[href='{link(test='math')}']")
    assert set(column(page, "Test")) == {"math"}
    page.select_option("#filters [name=test]", "")
    page.select_option("#filters [name=verdict]", "all")
    page.select_option("#picture-test select", label="reading")
    assert page.locator("#map td").count() == 12
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert len(column(page, "Item")) == len(results.table("flags"))
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.locator("#item-table tbody tr:not(.under)").count() == 25
    page.click("#more-rows")
    assert page.locator("#item-table tbody tr:not(.under)").count() == 100
    page.select_option("#filters [name=test]", label="reading")
    assert column(page, "Test") == ["reading"] * 12


def test_items_show_earlier_effects_decisions_and_the_pooled_estimate(show, cycles, publish, decided):
    earlier = publish(decided(cycles[0], "keep"))
    results = publish(decided(cycles[1], "revise"), history=[earlier.folder])
    page = show(results, link("main/item_03/g1/1"))
    pooled = results.table("pooled").query("item == 'item_03'")["effect"]
    effects = pd.concat([earlier.table("flags").query("item == 'item_03'")["mh_effect"], pooled])
    text = page.inner_text(":focus")
    assert all(words in text for words in ("Decision revise", "year 0", "keep", "Pooled"))
    assert all(f"{abs(effect):.2f}" in text for effect in effects)
    page.select_option("#filters [name=verdict]", "all")
    page.fill("[name=search]", "item_03")
    assert column(page, "Decision") == ["revise"]
    assert column(page, "Earlier cycles (MH)")[0].endswith(", keep")


def test_a_packet_holds_the_listed_bundles_of_its_comparison_alone(show, passage):
    for comparison, wanted in (("g1: 1 vs 0", True), ("g2: 1 vs 0", False)):
        text = " ".join(printed(show(passage, link(comparison=comparison))))
        assert ("passage “P1” favours" in text) == ("g1" in text) == wanted
        assert "Consequences" not in text
