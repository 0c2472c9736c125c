from contextlib import ExitStack
from urllib.parse import quote

import httpx
import pytest

import trodden
from tests.lines import SITE, line, walk
from trodden.report import write_report
from trodden.report.live.server import serving
from trodden.simulate import simulate

MARKUP = "</script></title><img src=x onerror=alert(1)>\"'&amp;{{7*7}}"
FORMULA = '=HYPERLINK("x",1)'


@pytest.fixture(scope="package")
def shop(tmp_path_factory):
    """A simulated shop's truth, its report, and the report's folder."""
    folder, truth = tmp_path_factory.mktemp("shop"), simulate(3000, pages=60)
    sessions = trodden.read(truth.write_log(folder / "access.log"))
    return truth, write_report(sessions, folder, goal=truth.planted.goal), folder


@pytest.fixture(scope="package")
def live_shop(shop):
    """The URL of the shop's live page, with its token."""
    with serving([shop[2] / "access.log"], {}) as url:
        yield url


@pytest.fixture
def owner_of():
    """A client that has opened a live page's link."""
    with ExitStack() as clients:

        def open_link(url):
            client = httpx.Client(base_url=url.partition("?")[0], follow_redirects=True, timeout=120, trust_env=False)
            clients.enter_context(client).get(url).raise_for_status()
            return client

        yield open_link


@pytest.fixture(scope="package")
def awkward(tmp_path_factory):
    """The folder of a report on a log with markup, formulas and private values wherever a log can hold them."""
    folder, odd, lines = tmp_path_factory.mktemp("awkward"), quote(MARKUP, safe=""), []
    for number in range(150):
        client, start, topic = f"203.0.113.{number + 1}", number * 4000, "ab"[number % 2]
        entry = f"/{topic}{odd}/one?utm_campaign={quote(FORMULA)}&session=hunter2secret"
        pages = [entry, f"/{topic}{odd}/two", f"/{topic}{odd}/three", "/users/jo.bloggs@example.net"]
        lines += walk(pages[: 3 + (number % 5 == 0)], client, start, referrer=f"https://other.example/{odd}")
        lines.append(line(start + 95, f"/gone{odd}?token=hunter2secret", client, 404, f"{SITE}{pages[2]}"))
        lines.append(
            line(start + 96, "/", "198.51.100.77", agent=f"<b>{FORMULA[0]}bot</b><img src=x onerror=alert(1)>")
        )
    (log := folder.with_suffix(".log")).write_text("".join(lines).replace(" - - [", " - jbloggs ["), encoding="utf-8")
    assert not write_report(trodden.read(log), folder, title=MARKUP).failed
    return folder, MARKUP, FORMULA
