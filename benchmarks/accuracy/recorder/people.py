"""One person's browsing: what they do, by a seeded plan, and a diary of what they saw."""

import time
from random import Random

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.remote.webdriver import WebDriver
from selenium.webdriver.remote.webelement import WebElement
from selenium.webdriver.support.wait import WebDriverWait

from benchmarks.accuracy.recorder import content
from benchmarks.accuracy.recorder.diary import HOVER_SECONDS, Diary, View
from benchmarks.accuracy.recorder.servers import Served

_STEPS = {"click": 66, "back": 17, "new tab": 12, "reload": 5}
_QUIET_SECONDS = 0.4
_SHOWS = """
const heading = document.querySelector("h1");
return document.readyState == "complete" && heading?.textContent.trim() == arguments[0]
    && !document.documentElement.hasAttribute("data-turbo-preview") && [...document.images].every((i) => i.complete);
"""
_LINKS = """
return [...document.querySelectorAll("nav a, main a")].filter((a) => a.checkVisibility() && !a.hash)
    .map((a) => [a, a.pathname.replace(/(.)\\/$/, "$1"), !a.closest("nav")]);
"""
_TITLES = {page.path: page.title for page in content.pages()}


class Person:
    def __init__(self, browser: WebDriver, site: Served, random: Random) -> None:
        self.browser, self.site, self.random = browser, site, random
        self.diary = Diary()
        self.visit = 0
        self.history: list[str] = []

    def browse(self) -> Diary:
        """A visit, and for three people in ten another some hours later, with the cache that the first left."""
        self._make_visit()
        if self.random.random() < 0.3:
            self.browser.switch_to.new_window("tab")
            self._pause(self.random.uniform(2, 9) * 3600)
            self.visit += 1
            self._make_visit()
        return self.diary

    def _make_visit(self) -> None:
        self._enter("/" if self.random.random() < 0.35 else self.random.choice(list(_TITLES)))
        for _ in range(0 if self.random.random() < 0.2 else self.random.randint(2, 9)):
            self._read()
            (step,) = self.random.choices(list(_STEPS), list(_STEPS.values()))
            if step == "back" and len(self.history) > 1:
                self._go_back()
            elif step == "reload":
                self._reload()
            else:
                self._follow(in_new_tab=step == "new tab")
        self._read()

    def _enter(self, page: str) -> None:
        self.history = [page]
        url = self.site.url + page + "/" * (self.site.has_trailing_slashes and page != "/")
        if self.random.random() < 0.6:
            self.browser.get(f"{self.site.search_engine}/results?link={url}")
            now = time.time()
            self.browser.find_element("tag name", "a").click()
            self._see(page, "search", now, now)
        else:
            now = time.time()
            self.browser.get(url)
            self._see(page, "address", now, now)

    def _read(self) -> None:
        """Stay for about half a minute, and half of the time rest the pointer on a link or two without pressing."""
        self._pause(min(self.random.lognormvariate(3.1, 0.8), 300))
        for _ in range(self.random.choice([0, 0, 1, 2])):
            self._pointer().move_to_element(self._link()[0]).pause(HOVER_SECONDS).perform()
            self._leave_link()
            self._wait_for_quiet()
            self._pause(self.random.uniform(1, 8))

    def _leave_link(self) -> None:
        pointer = self._pointer()
        pointer.w3c_actions.pointer_action.move_to_location(2, 2)
        pointer.perform()

    def _follow(self, in_new_tab: bool) -> None:
        link, page = self._link()
        tabs, approached = self.browser.window_handles, time.time()
        self._pointer().move_to_element(link).pause(self.random.choice([0, HOVER_SECONDS, HOVER_SECONDS])).perform()
        pressed = time.time()
        if not in_new_tab:
            self._pointer().click_and_hold().pause(0.08).release().perform()
            self.history.append(page)
            self._see(page, "click", approached, pressed)
            return
        self._pointer().key_down(Keys.CONTROL).click().key_up(Keys.CONTROL).perform()
        (opened,) = WebDriverWait(self.browser, 60, 0.1).until(lambda each: set(each.window_handles) - set(tabs))
        first = self.browser.current_window_handle
        self.browser.switch_to.window(opened)
        self._see(page, "new tab", approached, pressed)
        if self.random.random() < 0.5:
            self.history = [page]
        else:
            self._read()
            self.browser.close()
            self.browser.switch_to.window(first)

    def _go_back(self) -> None:
        self.history.pop()
        now = time.time()
        self.browser.execute_script("history.back()")
        self._see(self.history[-1], "back", now, now)

    def _reload(self) -> None:
        now = time.time()
        self.browser.refresh()
        self._see(self.history[-1], "reload", now, now)

    def _link(self) -> tuple[WebElement, str]:
        """A link to another page, more likely one in the text than one in the menu."""
        links = [each for each in self.browser.execute_script(_LINKS) if each[1] in _TITLES.keys() - self.history[-1:]]
        ((link, page, _),) = self.random.choices(links, [4 if is_in_text else 1 for *_, is_in_text in links])
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'nearest', behavior: 'instant'})", link)
        return link, page

    def _see(self, page: str, how: str, approached: float, pressed: float) -> None:
        """A view is noted only when the browser shows that page's heading."""
        WebDriverWait(self.browser, 60, 0.1).until(lambda each: each.execute_script(_SHOWS, _TITLES[page]))
        self._wait_for_quiet()
        self.diary.views.append(View(self.visit, page, how, approached, pressed))

    def _wait_for_quiet(self) -> None:
        self.browser.execute_async_script("requestIdleCallback(arguments[0], {timeout: 2000})")
        size = None
        while size != (size := self.site.log.stat().st_size):
            time.sleep(_QUIET_SECONDS)

    def _pause(self, seconds: float) -> None:
        self.diary.pauses.append((time.time(), seconds))

    def _pointer(self) -> ActionChains:
        return ActionChains(self.browser, duration=0)
