"""A report in Chromium. Every test also ends with no console error, no dialog and no request."""

import csv

import pytest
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
        page.on("request", lambda request: request.url.partition("#")[0] == url or complaints.append(request))
        page.goto(url)
        return page

    yield visit
    for context in browser.contexts:
        context.close()
    assert not complaints


def names(table):
    return table.locator("tbody tr:visible td:first-child").all_inner_texts()


def download(page, table):
    with page.expect_download() as started:
        table.get_by_role("button", name="Download CSV").click()
    with started.value.path().open(encoding="utf-8-sig", newline="") as file:
        return started.value.suggested_filename, list(csv.reader(file))


def test_the_first_screen_has_the_figures_the_trend_channels_and_things_to_do(visit, shop):
    page, totals = visit(shop[2]), patterns.totals(shop[1].study.sessions, goal="POST /checkout")
    for name in ("people", "visits", "conversions"):
        expect(page.locator(f"[data-figure={name}] .value")).to_have_text(f"{getattr(totals, name):,}")
    for selector in ("[data-chart=visits]", ".advice li", "#table-top-channel tbody tr"):
        expect(page.locator(selector).first).to_be_in_viewport(ratio=1)
    page.locator("[data-figure=conversions]").click()
    expect(page.locator("[data-chart]:visible")).to_have_attribute("data-chart", "conversions")


def test_it_shows_every_screen_without_scripts(visit, shop):
    page = visit(shop[2], java_script_enabled=False)
    page.get_by_role("link", name="Sources", exact=True).click()
    expect(page.locator(".screen:visible")).to_have_id("sources")
    expect(page.locator("#table-sources input")).to_be_hidden()


def test_a_table_searches_sorts_unfolds_and_says_what_its_csv_leaves_out(visit, shop):
    page, pages = visit(shop[2]), patterns.stats(shop[1].study.sessions)
    page.locator("[data-screen=pages]").click()
    table = page.locator("#table-pages")
    assert names(table) == pages["page"].head(10).to_list()
    expect(table.locator(".extent")).to_have_text(f"10 of {pages.height} rows")
    table.get_by_role("button", name="Show more").click()
    table.get_by_role("button", name="Page", exact=True).click()
    assert sorted(names(table)) == sorted(pages["page"].head(50))
    assert names(table)[0] == "/"
    table.get_by_role("searchbox").fill("https://example.com/checkout/")
    assert sorted(names(table)) == sorted(page for page in pages["page"].head(50) if "/checkout/" in page)
    expect(table.locator(".extent")).to_contain_text(f"among the top 50 of {pages.height} rows")
    name, (headings, *rows) = download(page, table)
    assert name == f"pages-top-50-of-{pages.height}.csv"
    assert headings[:6] == ["Page", "People", "Visits", "Views", "Median stay (seconds)", "Bounce rate (0 to 1)"]
    assert {(row[0], int(row[3])) for row in rows} == set(pages["page", "views"].head(50).rows())


def test_a_trend_tells_the_count_under_the_pointer(visit, shop):
    page, sessions = visit(shop[2]), shop[1].study.sessions
    page.locator("[data-screen=sources]").click()
    page.locator("#table-channels td.trend svg").first.hover(position={"x": 1, "y": 5})
    channel = patterns.stats(sessions, "channel")["channel"][0]
    expect(page.locator("#hint")).to_have_text(f"2 Mar: {len(sessions.filter(f'channel={channel}', 'day=2026-03-02'))}")


@pytest.mark.parametrize("typed", ["/shop/size-guide/", "https://www.example.com/shop/size%2Dguide?x=1", "SIZE-g"])
def test_the_explorer_finds_a_page_and_gives_the_librarys_neighbours(typed, visit, shop):
    page = visit(shop[2])
    page.locator("[data-screen=paths]").click()
    page.get_by_label("Before and after a page").fill(typed)
    expect(page.locator("#explorer .finding b")).to_have_text("/shop/size-guide")
    after = patterns.neighbours(shop[1].study.sessions, "/shop/size-guide").after
    counts = [int(each) for each in page.locator("#explorer tbody").last.locator(".number").all_inner_texts()]
    assert counts[:10] == after["count"].head(10).to_list()
    assert sum(counts) == after["count"].sum()


def test_a_pages_name_opens_it_in_the_explorer(visit, shop):
    page = visit(shop[2])
    page.locator("#table-top-page").get_by_role("link", name="/shop", exact=True).click()
    expect(page.locator("#explorer .finding b")).to_have_text("/shop")
    expect(page.locator("[aria-current=page]")).to_have_text("Paths")


def test_print_has_every_screen_and_says_how_many_rows_there_are(visit, shop):
    page = visit(shop[2])
    page.emulate_media(media="print")
    assert page.locator(".screen:visible").count() == page.locator(".screen").count()
    expect(page.locator("#table-pages .extent")).to_be_visible()
    expect(page.locator(".rail")).to_be_hidden()


def test_log_text_stays_text(visit, awkward):
    folder, markup, formula = awkward
    page = visit(folder)
    assert page.title() == markup
    assert page.locator("img").count() == 0
    page.locator("[data-screen=sources]").click()
    assert download(page, page.locator("#table-campaigns"))[1][1][0] == f"'{formula}"
    page.locator("[data-screen=paths]").click()
    page.get_by_label("Before and after a page").fill("onerror")
    expect(page.locator("#explorer .finding b")).to_contain_text("<img src=x")
