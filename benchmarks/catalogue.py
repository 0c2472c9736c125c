"""The Combined log of a huge catalogue, in which four lines in five ask for a URL that no other line does."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

_SITE = "https://www.example.org"
_DAYS = 14
_DEPARTMENTS = ("books", "music", "garden", "kitchen", "tools", "toys", "sports", "travel")
_SYLLABLES = [first + second for first in "bcdfghlmprstvw" for second in ("a", "e", "i", "o", "an", "er", "in", "or")]
_SYSTEMS = ("Windows NT 10.0; Win64; x64", "Macintosh; Intel Mac OS X 10_15_7", "Linux; Android 10; K")
_CRAWLERS = {
    "66.249.66": "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)",
    "157.55.39": "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)",
    "20.171.207": "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; GPTBot/1.2)",
    "51.222.253": "Mozilla/5.0 (compatible; AhrefsBot/7.0; +http://ahrefs.com/robot/)",
}


class Catalogue:
    def __init__(self, seed: int = 0) -> None:
        self.rng = rng = random.Random(seed)
        self.words = ["".join(rng.choices(_SYLLABLES, k=rng.randint(2, 3))) for _ in range(30_000)]

    def word(self) -> str:
        return self.words[int(len(self.words) ** self.rng.random()) - 1]

    def shelf(self) -> str:
        return f"/{self.rng.choice(_DEPARTMENTS)}/{self.words[int(200 ** self.rng.random())]}"

    def item(self, shelf: str) -> str:
        slug, number = f"{self.word()}-{self.word()}-{self.word()}", self.rng.randrange(10**7)
        forms = {
            f"{shelf}/{slug}-{number}": 60,
            f"{shelf}/{slug}/{number}/reviews": 10,
            f"/blog/{2010 + number % 15}/{1 + number % 12:02}/{slug}.html": 10,
            f"/forum/viewtopic.php?f={number % 40}&t={number}": 8,
            f"/wiki/{slug.title().replace('-', '_')}_%C3%A9{number % 1000}": 4,
            f"{shelf}/{slug}-{number}?utm_source=newsletter&utm_campaign={self.words[number % 20]}": 3,
            f"/search?q={slug.replace('-', '+')}+{number}": 4,
            f"/orders/{self.rng.getrandbits(128):032x}": 1,
        }
        return self.rng.choices(list(forms), list(forms.values()))[0]

    def visit(self) -> Iterator[tuple[int, str, str, str, str]]:
        """Each request's second, address, URL, referrer and agent."""
        rng, shelf, second = self.rng, self.shelf(), self.rng.randrange(_DAYS * 86_400)
        address = ".".join(str(rng.randrange(*span)) for span in ((24, 100), (256,), (256,), (1, 255)))
        agent = (
            f"Mozilla/5.0 ({rng.choice(_SYSTEMS)}) AppleWebKit/537.36 (KHTML, like Gecko) "
            f"Chrome/{rng.randint(134, 141)}.0.0.0 Safari/537.36"
        )
        referrer = rng.choice(("https://www.google.com/", "https://www.bing.com/", "-"))
        for step in range(1 + int(rng.expovariate(0.3))):
            url = self.item(shelf) if rng.random() < 0.8 else rng.choice((shelf, shelf, "/", "/cart"))
            yield second, address, url, referrer, agent
            referrer = _SITE + url
            if step == 0:
                yield second, address, "/static/site.css", referrer, agent
            second += rng.randint(4, 120)

    def crawl(self) -> tuple[int, str, str, str, str]:
        network, agent = self.rng.choice(list(_CRAWLERS.items()))
        address = f"{network}.{self.rng.randrange(1, 60)}"
        return self.rng.randrange(_DAYS * 86_400), address, self.item(self.shelf()), "-", agent

    def write_log(self, path: Path, lines: int) -> None:
        """Half of the lines are people's, and half crawlers'."""
        requests = [self.crawl() for _ in range(lines // 2)]
        while len(requests) < lines:
            requests += self.visit()
        start = datetime(2025, 10, 1, tzinfo=UTC)
        with path.open("w", encoding="utf-8") as file:
            for second, address, url, referrer, agent in sorted(requests[:lines], key=lambda request: request[0]):
                time = f"{start + timedelta(seconds=second):%d/%b/%Y:%T %z}"
                result = f"{404 if self.rng.random() < 0.01 else 200} {self.rng.randrange(5_000, 60_000)}"
                file.write(f'{address} - - [{time}] "GET {url} HTTP/1.1" {result} "{referrer}" "{agent}"\n')
