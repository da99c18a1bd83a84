"""What depends most on the browser, in Firefox: history, printing and layout. Playwright cannot drive it."""

import base64
import shutil
import subprocess
from dataclasses import replace

import pytest

from difpipe.report.words import link, place

pytestmark = pytest.mark.firefox
LANGUAGE = "language: Other vs English"


@pytest.fixture(scope="module")
def firefox():
    from selenium import webdriver

    programs = [shutil.which("firefox") or shutil.which("firefox-esr"), shutil.which("geckodriver")]
    assert all(programs), "Firefox and geckodriver must be on the PATH"
    options = webdriver.FirefoxOptions()
    options.binary_location = programs[0]
    options.add_argument("-headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(programs[1])) as driver:
        yield driver


@pytest.fixture
def show(firefox):
    def open_report(results, fragment=""):
        firefox.get("about:blank")
        firefox.set_window_size(1280, 900)
        firefox.get((results.folder / "report.html").as_uri() + fragment)
        return firefox

    return open_report


def find(page, selector):
    return page.find_elements("css selector", selector)


def items(page):
    return [cell.text for cell in find(page, "#item-table tr:not(.under) > td:first-child")]


def choose(page, name, value):
    find(page, f"#filters [name={name}] option[value='{value}']")[0].click()


def settles(page, condition):
    from selenium.webdriver.support.wait import WebDriverWait

    return WebDriverWait(page, 20, poll_frequency=0.1).until(lambda _: condition())


def test_back_and_reload_return_to_the_same_rows_and_place(show, demo):
    page = show(demo, link())
    everything = items(page)
    choose(page, "comparison", LANGUAGE)
    rows, height = items(page), page.execute_script("return scrollY")
    assert rows != everything
    find(page, "#item-table a")[-1].click()
    assert page.execute_script("return scrollY") > height > 0
    for step in (page.back, page.refresh, lambda: (page.get("about:blank"), page.back())):
        step()
        assert settles(page, lambda: abs(page.execute_script("return scrollY") - height) <= 2)
        assert items(page) == rows
        assert find(page, "#filters [name=comparison]")[0].get_property("value") == LANGUAGE
    page.back()
    assert settles(page, lambda: items(page) == everything)


def test_a_filtered_print_holds_that_comparison_alone(show, demo):
    page = show(demo, link(comparison=LANGUAGE))
    pdf = base64.b64decode(page.print_page())
    text = subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True).stdout.decode()
    assert LANGUAGE in text[:300]
    assert not [name for name in ("gender", "books", "region", "Provenance") if name in text]
    assert all(f"{item} almost certainly favours" in text for item in items(page))
    assert find(page, "#summary")[0].is_displayed()


def test_a_narrowed_window_redraws_the_plots_and_needs_no_sideways_scrolling(show, demo):
    page = show(demo)
    charts = len(find(page, "#plots figure"))
    page.set_window_size(500, 800)
    assert settles(page, lambda: len(find(page, "#plots figure")) > charts)
    assert page.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_a_link_opens_a_card_of_one_of_several_tests_with_its_history_and_decision(
    show, demo, cycles, publish, decided
):
    earlier = publish(decided(cycles[0], "keep"))
    run = decided(cycles[1], "revise")
    run = replace(
        run,
        tests={"other": demo.run.tests["main"], **run.tests},
        settings={"other": demo.run.settings["main"], **run.settings},
    )
    results = publish(run, history=[earlier.folder])
    page = show(results, link(place(results.table("decisions").iloc[0])))
    text = page.switch_to.active_element.text
    assert all(words in text for words in ("item_03", "Decision revise", "year 0", "keep", "Pooled"))
    choose(page, "test", "main")
    assert "item_03" in items(page)
    assert not set(items(page)) & set(demo.table("items")["item"])
