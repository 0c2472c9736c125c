"""The main journeys in Chromium and Firefox, against the library's figures."""

import json
import os
from datetime import UTC, datetime
from importlib.resources import files

import pytest
from selenium import webdriver
from selenium.common import ElementNotInteractableException, NoSuchElementException, StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from tests.lines import walk
from trodden import patterns
from trodden.report.live.server import serving
from trodden.report.screens import SCREENS

AXE = (files("axe_playwright_python") / "axe.min.js").read_text("utf-8")
PHONE, DESK = 375, 1280


def started(name, program, is_dark):
    """Both programs are given by path, since Selenium would download one that it lacks."""
    if name == "firefox":
        options = webdriver.FirefoxOptions()
        options.set_preference("layout.css.prefers-color-scheme.content-override", int(not is_dark))
        options.binary_location, options.enable_bidi = program("firefox-esr"), True
        options.add_argument("--headless")
        return webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))
    options = webdriver.ChromeOptions()
    options.binary_location, options.enable_bidi = program("chromium"), True
    options.arguments.extend(["--headless", "--disable-background-networking", *["--no-sandbox"] * (os.geteuid() == 0)])
    options.add_argument(f"--blink-settings=preferredColorScheme={int(not is_dark)}")
    return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))


class Reader:
    def __init__(self, browser, width):
        self.browser = browser
        browser.set_script_timeout(120)
        browser.browsing_context.set_viewport(browser.current_window_handle, {"width": width, "height": 800})

    def until(self, holds):
        passing = ElementNotInteractableException, NoSuchElementException, StaleElementReferenceException
        return WebDriverWait(self.browser, 120, 0.05, passing).until(lambda _: holds())

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = """const found = [...document.querySelectorAll(arguments[0])];
            return found.filter(each => each.checkVisibility()).map(each => each.innerText.trim());"""
        return self.browser.execute_script(script, selector)

    def click(self, selector, text=None):
        def clicked():
            found = self.browser.find_elements(By.CSS_SELECTOR, selector)
            return any(each.click() or True for each in found if text in (None, each.text))

        self.until(clicked)

    def type(self, selector, *keys):
        self.until(lambda: self.find(selector).send_keys(*keys) or True)

    def sees(self, selector, *texts):
        self.until(lambda: self.texts(selector) == list(texts))

    def sees_visits(self, sessions):
        totals = patterns.totals(sessions)
        self.sees(
            "[data-figure=people] .value, [data-figure=visits] .value", f"{totals.people:,}", f"{totals.visits:,}"
        )

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def tab_to(self, selector):
        for _ in range(150):
            if self.browser.execute_script("return document.activeElement.matches(arguments[0])", selector):
                return
            self.press(Keys.TAB)
        raise AssertionError(f"Tab never reaches {selector}")

    def overflows(self):
        self.until(lambda: not self.texts(".fitting"))
        script = """document.querySelectorAll('.folded').forEach(each => each.open = true);
            const boxes = [document.documentElement, ...document.querySelectorAll('.card')];
            const spilling = boxes.filter(each => each.scrollWidth > each.clientWidth + 1);
            return spilling.map(each => each.innerText.slice(0, 30));"""
        return self.browser.execute_script(script)

    def violations(self):
        script = f"""{AXE};
            axe.run({{resultTypes: ['violations']}})
                .then(found => found.violations.map(each => [each.id, each.nodes[0].html]))
                .then(found => arguments[0](JSON.stringify(found)));"""
        return json.loads(self.browser.execute_async_script(script))


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def name(request):
    return request.param


@pytest.fixture(scope="module")
def reader(name, program):
    with started(name, program, is_dark=False) as browser:
        yield Reader(browser, DESK)


@pytest.fixture
def sessions(shop):
    return shop[1].study.sessions


def test_clicks_filter_and_back_reload_and_a_copied_link_keep_the_view(reader, live_shop, sessions):
    reader.browser.get(live_shop)
    reader.sees_visits(sessions)
    reader.click("#table-top-channel a", "Search")
    reader.sees_visits(from_search := sessions.filter("channel=search"))
    reader.click("#table-top-device a", "Phone")
    reader.sees_visits(on_phones := from_search.filter("device=phone"))
    reader.click("#date-menu")
    reader.click(".panel a", "Last 7 days")
    reader.sees_visits(last_week := on_phones.between(datetime(2026, 3, 23, tzinfo=UTC), None))
    reader.sees(".legend li", "Visits", "The period before")
    link = reader.browser.current_url
    reader.browser.back()
    reader.sees_visits(on_phones)
    reader.browser.refresh()
    reader.sees_visits(on_phones)
    reader.click(".chip a[aria-label*=phone]")
    reader.sees_visits(from_search)
    reader.browser.get(link)
    reader.sees_visits(last_week)
    reader.click(".slot:nth-child(2)")
    reader.sees_visits(on_phones.filter("day=2026-03-24"))


def test_a_table_is_searched_whole_and_sorted(reader, live_shop, sessions):
    reader.browser.get(live_shop + "&screen=pages")
    pages = patterns.stats(sessions)["page"]
    reader.type("#find-pages", pages[-1])
    reader.sees("#table-pages td:first-child", *(page for page in pages if pages[-1] in page))
    assert reader.browser.switch_to.active_element.get_attribute("id") == "find-pages"
    reader.browser.refresh()
    reader.sees("#table-pages td:first-child", *(page for page in pages if pages[-1] in page))
    reader.click("#sort-entries-entry")
    reader.sees("#table-entries td:first-child", *patterns.stats(sessions, "entry")["entry"].sort().head(10))


def test_goals_and_steps_are_chosen_on_the_page(reader, live_shop, sessions):
    reader.browser.get(live_shop + "&screen=goals")
    reader.type("#entry-goal", "/newsletter", Keys.ENTER)
    reader.sees(".card.figures .value", f"{patterns.totals(sessions, goal='/newsletter').conversions:,}")
    steps = ["/cart", "/checkout/payment", "POST /checkout"]
    for number, step in enumerate(steps, 1):
        reader.type("#entry-step", step, Keys.ENTER)
        reader.sees(".entry:has(#entry-step) .chip b", *steps[:number])
    reader.sees(".steps b", *(f"{visits:,}" for visits in patterns.funnel(sessions, steps).steps["visits"]))


def test_a_model_is_refitted_on_request(reader, live_shop, sessions):
    reader.browser.get(live_shop + "&screen=segments&where=device=desktop")
    for visits in (len(sessions), len(sessions.filter("device=desktop"))):
        column = "#table-segments td[data-label=Visits]"
        reader.until(lambda: sum(int(each.replace(",", "")) for each in reader.texts(column)) == visits)  # noqa: B023
        reader.click("#refit")


@pytest.mark.parametrize("medium", ["live", "file"])
def test_each_thing_to_do_leads_to_its_row(medium, reader, live_shop, shop):
    for number in range(1, 6):
        reader.browser.get(
            live_shop + "&where=device=tablet" if medium == "live" else (shop[2] / "report.html").as_uri()
        )
        reader.click(f".advice li:nth-child({number}) a")
        reader.sees(".marked:is(:focus, :target) .to-do", f"To do {number}")
        assert 0 <= reader.browser.execute_script("return document.activeElement.getBoundingClientRect().top") < 800


def test_the_keyboard_alone_filters_and_moves_between_screens(reader, live_shop, sessions):
    reader.browser.get(live_shop)
    reader.tab_to("#table-top-channel tbody a")
    reader.press(Keys.ENTER)
    reader.sees_visits(busiest := sessions.filter(f"channel={patterns.stats(sessions, 'channel')['channel'][0]}"))
    reader.browser.refresh()
    reader.tab_to("#filter-menu")
    reader.press(Keys.ENTER, Keys.TAB, "Device", Keys.TAB, Keys.ARROW_DOWN, Keys.TAB, "phone")
    assert Select(reader.find("[name=operator]")).first_selected_option.text == "is not"
    reader.tab_to(".panel .primary")
    reader.press(Keys.ENTER)
    reader.sees_visits(busiest.filter("device!=phone"))
    reader.browser.refresh()
    reader.tab_to("#date-menu")
    reader.press(Keys.ENTER, Keys.TAB)
    reader.sees(".panel a:focus", "The last day")
    reader.press(Keys.ESCAPE)
    assert (reader.texts(".panel"), reader.browser.switch_to.active_element.get_attribute("id")) == ([], "date-menu")
    reader.browser.refresh()
    reader.tab_to("[data-screen=errors]")
    reader.press(Keys.ENTER)
    reader.sees("h2:focus", "Errors")


def test_an_open_page_shows_new_lines(reader, tmp_path):
    (log := tmp_path / "access.log").write_text("".join(walk(["/", "/a"], assets=True)))
    with serving([log], {}) as url:
        reader.browser.get(url)
        reader.sees("[data-figure=views] .value", "2")
        reader.tab_to("#table-top-page tbody a")
        with log.open("a") as file:
            file.writelines(walk(["/", "/b", "/c"], "192.0.2.9", 500, assets=True))
        reader.sees("[data-figure=views] .value", "5")
        reader.sees("#table-top-page a:focus", "/")
    reader.sees(".pulse span", "Not connected")


def test_every_screen_passes_axe(reader, live_shop):
    for screen in SCREENS:
        reader.browser.get(f"{live_shop}&screen={screen.id}&where=device!=tablet&days=14&goal=POST+/checkout")
        assert (reader.overflows(), reader.violations()) == ([], []), screen.id
    reader.browser.execute_script("document.querySelector('h1').style.color = '#ddd'")
    assert [rule for rule, _ in reader.violations()] == ["color-contrast"]


def test_every_screen_fits_a_phone_and_the_dark_passes_axe(name, program, live_shop, shop):
    with started(name, program, is_dark=True) as browser:
        reader = Reader(browser, PHONE)
        for screen in SCREENS:
            browser.get(f"{(shop[2] / 'report.html').as_uri()}#{screen.id}")
            assert reader.overflows() == [], screen.id
        for url in (f"{(shop[2] / 'report.html').as_uri()}#errors", live_shop + "&where=device=phone&days=7"):
            browser.get(url)
            assert (reader.overflows(), reader.violations()) == ([], []), url
        look = browser.execute_script("return [innerWidth, getComputedStyle(document.body).backgroundColor]")
        assert look == [PHONE, "rgb(15, 19, 18)"]
