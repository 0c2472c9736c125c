"""The page in Chromium. Every test also ends with no console error, no dialog and no request."""

import csv

import polars as pl
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from trodden import patterns


@pytest.fixture(scope="module")
def browser(program):
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    complaints = []

    def visit(folder, width=1280, **settings):
        page, url = (
            browser.new_page(viewport={"width": width, "height": 800}, **settings),
            (folder / "report.html").as_uri(),
        )
        for event in ("console", "pageerror", "dialog"):
            page.on(event, complaints.append)
        page.on("request", lambda request: request.url == url or complaints.append(request))
        page.goto(url)
        return page

    yield visit
    for context in browser.contexts:
        context.close()
    assert not complaints


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title, exact=True))


def column(table, number):
    return table.locator(f"tbody td:nth-child({number})").all_text_contents()


def download(page, table):
    with page.expect_download() as started:
        table.get_by_text("Download CSV").click()
    return list(csv.reader(started.value.path().read_text(encoding="utf-8-sig").splitlines()))


def test_the_first_screen_has_the_people_the_kinds_and_things_to_do(shop, visit):
    _, report, folder = shop
    page = visit(folder)
    expect(page.locator("#summary dd").first).to_have_text(f"{report.summary()['visitors']:,}")
    expect(page.locator(".kinds li").last).to_be_in_viewport()
    expect(page.locator(".actions li").nth(4)).to_be_in_viewport()
    for number, action in enumerate(report.actions):
        page.locator(".actions a").nth(number).click()
        expect(page.locator(f"#{action.section} h2")).to_be_in_viewport()


def test_choosing_a_kind_filters_the_rest_and_choosing_it_again_does_not(shop, visit):
    _, report, folder = shop
    page, sessions = visit(folder), report.study.sessions
    for number, kind in enumerate(report.kinds):
        page.locator(".kinds button").nth(number).click()
        busiest = patterns.stats(sessions[kind.members]).head(3)
        expect(page.locator("#summary dd").nth(1)).to_have_text(f"{kind.visits:,}")
        expect(page.locator("#pages .scope")).to_have_text(f"Only: {kind.name}")
        assert column(card(page, "Top pages"), 1)[:3] == busiest["page"].to_list()
    page.locator(".kinds button").last.click()
    expect(page.locator("#summary dd").nth(1)).to_have_text(f"{len(sessions):,}")
    expect(page.locator("#kind")).to_have_value("all")


def test_a_filter_keeps_the_readers_place_and_a_thing_to_do_lifts_it(shop, visit):
    page = visit(shop[2])
    page.get_by_role("link", name="Steps to the goal").click()
    page.select_option("#kind", label="One-page visits")
    expect(page.locator("#goal").get_by_text("None of these visits reached the goal")).to_be_in_viewport()
    page.locator(".actions a").first.click()
    expect(page.locator("#kind")).to_have_value("all")


def test_the_explorer_finds_a_page_and_walks_on_from_it(shop, visit):
    truth, report, folder = shop
    page, (first, second) = visit(folder), truth.planted.rule
    page.get_by_label("Find a page").fill(first[1:].upper())
    expect(page.locator("#explored")).to_have_text(first)
    after = patterns.neighbours(report.study.sessions, first).after
    assert column(card(page, "Just after"), 2)[0] == f"{after['count'][0]:,}"
    assert sum(int(row[1]) for row in download(page, card(page, "Just after"))[1:]) == after["count"].sum()
    card(page, "Just after").get_by_role("link", name=second).click()
    expect(page.locator("#explored")).to_have_text(second)
    page.get_by_label("Find a page").fill("no such page")
    expect(page.locator("#matches")).to_contain_text("No page")
    card(page, "Slowest pages").get_by_role("link").first.click()
    expect(page.locator("#explored")).to_have_text(truth.planted.slow_page)


def test_tables_sort_unfold_and_export_by_keyboard(shop, visit):
    _, _, folder = shop
    page = visit(folder)
    table = card(page, "Top pages")
    expect(table.locator("tbody tr:visible")).to_have_count(10)
    table.get_by_role("button", name="Show 40 more").press("Enter")
    expect(table.locator("tbody tr:visible")).to_have_count(50)
    for descending in (True, False):
        table.get_by_role("button", name="Views").press("Enter")
        views = [int(cell.replace(",", "")) for cell in column(table, 4)]
        assert views == sorted(views, reverse=descending)
    heading, *rows = download(page, table)
    expected = pl.read_parquet(folder / "pages.parquet").head(50)
    assert heading[:4] == ["Page", "People", "Visits", "Views"]
    assert {row[0]: int(row[3]) for row in rows} == dict(expected["page", "views"].rows())


def test_markup_and_formulas_from_the_log_stay_text(awkward, visit):
    folder, markup, formula = awkward
    page = visit(folder)
    assert page.title() == markup
    assert markup in column(card(page, "Top pages"), 1)[0]
    assert markup in page.locator(".flow g title").first.text_content()
    assert markup in page.locator("#explored").text_content()
    assert markup in download(page, card(page, "Broken pages"))[1][0]
    assert download(page, card(page, "Campaigns"))[1][0] == f"'{formula}"
    for kind in page.locator("#kind option").all():
        page.select_option("#kind", kind.get_attribute("value"))
        assert page.locator("img").count() == 0


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_the_page_is_accessible_and_fits_the_screen(width, scheme, shop, visit):
    page = visit(shop[2], width, color_scheme=scheme)
    page.locator(".kinds button").first.press("Enter")
    page.locator("details.folded").evaluate_all("all => all.forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    faults = Axe().run(page).response["violations"]
    assert [(each["id"], each["nodes"][0]["html"]) for each in faults if each["impact"] != "minor"] == []


def test_print_is_light_and_without_controls(shop, visit):
    page = visit(shop[2], color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 21)")
    page.emulate_media(media="print")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    expect(page.locator(".rail")).to_be_hidden()
    expect(page.get_by_text("Download CSV").first).to_be_hidden()
