"""The live page on a million visits: a filter click beside DuckDB on the same figures, and every other screen.

A time is the median over the filters, none of which has been asked for before.
"""

import re
import shutil
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import duckdb
import httpx
import polars as pl

from benchmarks.harness import Cost, Row
from trodden import Sessions, patterns
from trodden.report.live.server import serving
from trodden.report.screens import SCREENS
from trodden.simulate import PLANTED, simulate

LISTS = ("channel", "source", "page", "entry", "country", "device")
COUNTRIES = ["US", "US", "US", "GB", "GB", "DE", "FR", "IN", "BR", "JP"]
CLICKS_A_LIST = 3


def run(visits: int = 1_000_000) -> Iterator[Row]:
    sessions, size = _site(visits), f"{visits:,} visits"
    clicks = [(by, value) for by in LISTS for value in patterns.stats(sessions, by)[by].head(CLICKS_A_LIST)]
    peer = _DuckDB(sessions)
    with serving([sessions], {}, goal=PLANTED.goal) as url, httpx.Client(timeout=600, trust_env=False) as client:
        client.get(url)

        def ask(screen: str, click: tuple[str, ...] = ()) -> str:
            asked = {"screen": screen, "where": "=".join(click)}
            return client.get(url.partition("?")[0], params=asked).raise_for_status().text

        for screen in SCREENS:
            while 'class="card fitting"' in ask(screen.id):
                time.sleep(0.2)
        ours, theirs = _median(lambda click: ask("overview", click), clicks), _median(peer.overview, clicks)
        yield Row("A filter click, to the overview's HTML", size, ours, "DuckDB", theirs)
        yield from (Row("A filter click, to the next frame in Chromium", size, cost) for cost in _in_chromium(url))
        for screen in SCREENS[1:]:
            yield Row(f"{screen.title}, filtered", size, _median(lambda click, at=screen.id: ask(at, click), clicks))
        for click in clicks[::CLICKS_A_LIST]:
            _check(ask("overview", click), peer.overview(click))


def _site(visits: int) -> Sessions:
    sessions = simulate(visits, 5_000, days=90).sessions
    country = pl.Series(COUNTRIES, dtype=pl.Categorical).gather(sessions.views["visitor"] % len(COUNTRIES))
    account = replace(sessions.account, origins=["server"])
    return sessions.replace(views=sessions.views.with_columns(country=country), account=account)


def _median(work: Callable[[tuple[str, str]], object], clicks: Iterable[tuple[str, str]]) -> Cost:
    times = []
    for click in clicks:
        start = time.perf_counter()
        work(click)
        times.append(time.perf_counter() - start)
    return Cost(statistics.median(times))


def _in_chromium(url: str) -> Iterator[Cost]:
    if not (chromium := shutil.which("chromium")):
        return
    from playwright.sync_api import sync_playwright

    timed_click = """link => new Promise(done => {
        const start = performance.now();
        const drawn = () => requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
        new MutationObserver(drawn).observe(document.body, { childList: true });
        link.click();
    })"""
    with sync_playwright() as playwright:
        tab, times = playwright.chromium.launch(executable_path=chromium).new_page(), []
        for by in LISTS:
            for row in range(1, CLICKS_A_LIST + 1):
                tab.goto(url)
                tab.wait_for_timeout(500)  # as a reader would, until the first page is painted
                times.append(tab.eval_on_selector(f"#table-top-{by} tbody tr:nth-child({row}) a", timed_click) / 1000)
    yield Cost(statistics.median(times))


class _DuckDB:
    """Tables made beforehand to suit the page: a row for each visit, and one for each page that a visit saw."""

    _TOTALS = """count(DISTINCT visitor), count(*), sum(views), count_if(converted), avg((views = 1)::INT),
        median(duration) FILTER (views > 1)"""

    def __init__(self, sessions: Sessions) -> None:
        posts = sessions.others.filter(type="post", name=PLANTED.goal)["session"].drop_nulls()
        converted = pl.col("session").is_in(posts.implode())
        visits = sessions.table.with_columns(converted=converted, day=pl.col("start").dt.date())
        seen = sessions.views.select("session", "page", converted=converted).unique(maintain_order=True)
        self.database, self.weeks = duckdb.connect(), patterns.default_periods(sessions, "7d")
        for name, table in {
            "visits": visits.select(
                "session", "visitor", "views", "duration", "converted", "day", *set(LISTS) - {"page"}
            ),
            "seen": seen,
        }.items():
            enums = [column for column in LISTS if column in table]
            self.database.register("given", table.cast(dict.fromkeys(enums, pl.String)).to_arrow())
            for column in enums:
                self.database.execute(f"CREATE TYPE {column}_name AS ENUM (SELECT DISTINCT {column} FROM given)")
            as_enums = ", ".join(f"{column}::{column}_name AS {column}" for column in enums)
            self.database.execute(f"CREATE TABLE {name} AS SELECT * REPLACE ({as_enums}) FROM given")

    def overview(self, click: tuple[str, str]) -> dict[str, list[tuple[object, ...]]]:
        by, value = click[0], f"'{click[1]}'::{click[0]}_name"
        chosen = f"session IN (SELECT session FROM seen WHERE page = {value})" if by == "page" else f"{by} = {value}"
        ranked = "SELECT {0}, count(*) AS n, avg(converted::INT) FROM {1} GROUP BY 1 ORDER BY n DESC"
        visits = f"visits WHERE {chosen}"
        queries = {
            "totals": f"SELECT {self._TOTALS} FROM {visits}",
            "traffic": f"SELECT day, {self._TOTALS.rpartition(',')[0]} FROM {visits} GROUP BY 1 ORDER BY 1",
            **{name: ranked.format(name, visits) for name in LISTS},
            "page": ranked.format("page", f"seen WHERE session IN (SELECT session FROM {visits})"),
        }
        for start, end in self.weeks:
            queries[str(start)] = f"{queries['totals']} AND day >= '{start.date()}' AND day < '{end.date()}'"
        return {name: self.database.execute(query).fetchall() for name, query in queries.items()}


def _check(page: str, theirs: dict[str, list[tuple[object, ...]]]) -> None:
    """Both sides must have worked out the same figures."""
    figures = re.findall(r'class="value">(.*?)<', page)[:4]
    tops = [re.search(rf'id="table-top-{by}".*?data-value="(\d+)"', page, re.DOTALL)[1] for by in LISTS]
    wanted = [f"{count:,}" for count in theirs["totals"][0][:4]], [str(theirs[by][0][1]) for by in LISTS]
    if (figures, tops) != wanted:
        raise AssertionError(f"The page has {figures, tops}, and DuckDB {wanted}")
