import random

import polars as pl
import pytest

from tests.ingest.browsing import chrome
from tests.lines import BROWSER, SITE, crowd, line, walk
from trodden.ingest.lines.addresses import Identities
from trodden.ingest.lines.agents import describe_agents

DAY = 86_400


@pytest.mark.parametrize(
    ("agent", "expected"),
    [
        (BROWSER, ("browser", None, "desktop")),
        ("Mozilla/5.0 (Linux; Android 9; CUBOT X19) Chrome/90.0 Mobile Safari/537.36", ("browser", None, "phone")),
        ("Mozilla/5.0 (iPad; CPU OS 17_0 like Mac OS X) Mobile/15E148 Safari/604.1", ("browser", None, "tablet")),
        ("Lynx/2.9.0 libwww-FM/2.14", ("browser", None, "desktop")),
        ("Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)", ("robot", "Googlebot", None)),
        ("Mozilla/5.0 (compatible; Brandnewbot/1.0)", ("robot", "Brandnewbot", None)),
        ("kube-probe/1.33", ("robot", "kube-probe", None)),
        ("Java/17.0.2", ("robot", "Java", None)),
        ("Mozilla/5.0", ("robot", "Unnamed programs", None)),
        ("written by ann@example.org", ("robot", "Unnamed programs", None)),
        ("-", ("blank", None, None)),
    ],
)
def test_agents(agent, expected):
    assert describe_agents(pl.Series([agent])).select("agent", "bot", "device").row(0) == expected


def test_every_listed_crawler_is_a_bot_but_for_the_browsers_in_apps():
    from crawleruseragents import CRAWLER_USER_AGENTS_DATA

    agents = pl.Series([agent for entry in CRAWLER_USER_AGENTS_DATA for agent in entry["instances"]])
    spared = describe_agents(agents).with_columns(text=agents).filter(pl.col("agent") != "robot")
    assert spared["text"].str.contains(r"; wv\)|Mobile/").all()
    assert set(spared["oddity"]) == {"listed"}
    assert spared.height < 6


@pytest.mark.parametrize(
    ("agent", "is_malformed"),
    [
        (chrome(), False),
        (chrome("49.0.2623.87"), False),
        (BROWSER, False),
        (chrome("127.0.0"), True),
        (chrome("122.0.0.453"), True),
        (chrome().removesuffix("6"), True),
        ("Mozilla/5.0 (X11; Linux x86_64) Chrome/126.0.0.0 Safari/537.36", True),
    ],
)
def test_agents_that_no_browser_sends(agent, is_malformed):
    assert (describe_agents(pl.Series([agent]))["oddity"].item() == "malformed") == is_malformed


@pytest.mark.parametrize("key", [None, b"key"])
@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("192.0.2.1", "::ffff:192.0.2.1", True),
        ("192.0.2.1:5000", "::FFFF:c000:201", True),
        ("[2001:db8:1:2::9]:443", "2001:0db8:0001:0002:aaaa::1%eth0", True),
        ("Host.example.org", "host.example.org", True),
        ("2001:db8:1:2::9", "2001:db8:1:3::9", False),
        ("192.0.2.1", "192.0.2.10", False),
        ("a.example.org", "b.example.org", False),
    ],
)
def test_spellings_of_a_client(one, other, same, key):
    assert (Identities(key).of_peers(pl.Series([one, other]))["address"].n_unique() == 1) == same


def test_the_first_public_forwarded_address_is_the_client():
    headers = ["10.1.1.1, unknown, 240.0.0.7:80, 192.0.2.2", 'for="[2001:db8::1]:4711";proto=https', "fd00::1", "-"]
    expected = Identities().of_peers(pl.Series(["240.0.0.7", "2001:db8::2"]))["address"].to_list()
    assert Identities().of_forwarded(pl.Series(headers))["address"].to_list() == [*expected, None, None]


def test_excluded_clients(read_lines):
    lines = [line(n, "/", client) for n, client in enumerate(["192.0.2.7", "192.0.2.200", "2001:db8::1"])]
    sessions = read_lines(lines, exclude_client=["192.0.2.0/25", "2001:db8::/32"])
    assert (len(sessions), sessions.account.dropped) == (1, {"excluded_client": 2})
    assert "192.0.2" not in repr(sessions.account)


def test_a_blank_agent_is_a_robot_only_where_others_have_one(read_lines):
    blank = walk(["/", "/a"], "192.0.2.9", agent="-")
    assert len(read_lines(blank)) == 1
    assert read_lines(blank + walk(["/b"])).to_lists() == [["/b"]]


@pytest.mark.parametrize(
    ("evidence", "reason"),
    [
        (line(0, "/robots.txt"), "robot_robots_txt"),
        (line(0, "/wp-login.php", status=404), "robot_probe"),
        (line(0, "/.env"), "robot_probe"),
    ],
)
def test_evidence_holds_for_a_day_either_side(read_lines, evidence, reason):
    views = [line(seconds, f"/{seconds}") for seconds in (-DAY - 1, -DAY, DAY, DAY + 1)]
    sessions = read_lines([evidence, *views])
    assert sessions.to_lists() == [[f"/{-DAY - 1}"], [f"/{DAY + 1}"]]
    assert sessions.account.dropped == {reason: 3}


def is_too_fast(views):
    return any(len({page for time, page in views if start <= time <= start + 60}) >= 20 for start, _ in views)


def test_the_speed_rule_agrees_with_counting_each_window(read_lines):
    rng = random.Random(0)
    visitors = [
        sorted((rng.randrange(130), rng.randrange(26)) for _ in range(rng.randrange(40, 90))) for _ in range(80)
    ]
    lines = [line(time, f"/{page}", f"192.0.2.{n}") for n, views in enumerate(visitors) for time, page in views]
    people = sum(not is_too_fast(views) for views in visitors)
    assert 10 < people < 70
    assert len(read_lines(lines)) == people


@pytest.mark.parametrize("people", [crowd(), crowd(2, assets=True)], ids=["behind a CDN", "too few to tell"])
def test_the_asset_rule_stays_off_without_proof_that_people_load_assets(read_lines, people):
    sessions = read_lines([*people, line(0, "/silent")])
    assert "/silent" in sessions.pages
    assert not sessions.account.asset_rule


@pytest.mark.parametrize("proxy", ["10.0.0.1", "162.158.1.1"])
def test_a_proxys_address_is_reported_and_not_judged(read_lines, proxy):
    lines = [each for n in range(6) for each in walk(["/", "/a"], proxy, agent=BROWSER + str(n))]
    sessions = read_lines([*lines, line(0, "/robots.txt", proxy, agent=BROWSER + "0")])
    assert len(sessions) == 6
    assert "X-Forwarded-For" in sessions.account.warnings[0]


def test_what_only_firefox_fetches_at_once_is_a_prefetch(read_lines):
    def visits(network, pages, step, **agent):
        return [each for n in range(100) for each in walk(pages, f"{network}.{n}", step=step, **agent)]

    firefox, other = visits("192.0.2", ["/a", "/next"], 9), {"agent": chrome()}
    reload = [line(60, "/a", "192.0.2.0")]
    found = read_lines(firefox + reload + visits("203.0.113", ["/a", "/b"], 30, **other))
    assert found.account.dropped == {"speculative": 100, "reload": 1}
    assert read_lines(firefox + visits("203.0.113", ["/a", "/b"], 9, **other)).account.dropped == {}


def test_an_intranet_is_not_a_proxy(read_lines):
    assert not read_lines([line(n, "/", f"10.0.0.{n}") for n in range(8)]).account.warnings


def test_only_peoples_failures_and_posts_are_kept(read_lines):
    person = [
        *walk(["/", "/form"], assets=True),
        line(40, "/gone", status=404, referrer=f"{SITE}/form"),
        line(41, "/gone.png", status=404, referrer=f"{SITE}/form"),
        line(42, "/favicon.ico", status=404),
        line(50, "/form", status=302, method="POST"),
    ]
    lost = [line(7, "/old", "192.0.2.2", 404, referrer="https://www.bing.com/")]
    scanner = [line(8, "/secret", "192.0.2.3", 404)]
    sessions = read_lines(person + lost + scanner)
    assert sessions.others.select("session", "visitor", "type", "page", "asset", "referrer").rows() == [
        (None, 1, "failure", "/old", False, "https://bing.com/"),
        (0, 0, "failure", "/gone", False, "/form"),
        (0, 0, "failure", "/gone.png", True, "/form"),
        (0, 0, "post", "/form", False, None),
    ]


def test_a_log_without_page_views_says_why(read_lines):
    sessions = read_lines([line(0, "/", agent="curl/8.0"), line(1, "/a.css")])
    assert len(sessions) == 0
    assert "no page views by people" in sessions.account.warnings[0]
    assert "known by their user agent (1)" in sessions.account.warnings[0]


def test_missing_days_and_navigation_in_the_browser_are_reported(read_lines):
    lines = [line(day * DAY + n, f"/a?_rsc={n}" if n else "/") for day in (0, 1, 3) for n in range(120)]
    in_browser, missing = read_lines(lines).account.warnings
    assert "2025-03-12" in missing
    assert "paths are incomplete" in in_browser
