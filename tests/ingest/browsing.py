"""Invented visits to a small site, whose way of loading and navigating each test chooses."""

import random
from dataclasses import dataclass, field

from tests.lines import SITE, line

PAGES = ["/", "/about", "/shop", "/shop/mugs", "/shop/bowls", "/blog", "/blog/glaze", "/blog/kiln", "/contact"]
GOOGLE = "https://www.google.com/"


def chrome(version="134.0.0.0", system="Windows NT 10.0; Win64; x64"):
    return f"Mozilla/5.0 ({system}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{version} Safari/537.36"


def address(number, block=241):
    """Each on a network of its own."""
    return f"{block}.{number // 250}.{number % 250}.7"


@dataclass
class Visit:
    client: str
    time: int
    random: random.Random
    agent: str = field(default_factory=chrome)
    pages: list[str] = field(default_factory=list)
    lines: list[tuple[int, str]] = field(default_factory=list)

    def ask(self, target, referrer=None, after=0, size=20_000, **fields):
        """`referrer` is one of the site's pages or a whole URL, and by default the page on show."""
        referrer = referrer or self.pages[-1]
        referrer = SITE + referrer if referrer.startswith("/") else referrer
        text = line(self.time + after, target, self.client, referrer=referrer, agent=self.agent, size=size, **fields)
        self.lines.append((self.time + after, text))


def fetch(visit, page):
    visit.ask(page, size=visit.random.randrange(10_000, 40_000))


def picture(visit, page):
    visit.ask(f"/img/{visit.random.randrange(99)}.jpg", after=1)


def nothing(visit, page):
    pass


def browse(people=30, click=fetch, show=picture, pages=PAGES, steps=(2, 6), seed=0, agents=None):
    """Each enters by a fetch, goes on by `click`, and calls `show` once a page is on show."""
    draw, visits = random.Random(seed), []
    for number in range(people):
        visit = Visit(address(number), 600 * number, draw, agents[number % len(agents)] if agents else chrome())
        for page in draw.sample(pages, draw.randrange(*steps)):
            if visit.pages:
                click(visit, page)
            else:
                visit.ask(page, GOOGLE if number % 2 else "-", size=draw.randrange(10_000, 40_000))
            visit.pages.append(page)
            show(visit, page)
            visit.time += draw.randrange(70, 200)
        visits.append(visit)
    return visits


def lines_of(visits):
    return [text for _, text in sorted((each for visit in visits for each in visit.lines), key=lambda each: each[0])]


def paths(visits):
    return [visit.pages for visit in visits]
