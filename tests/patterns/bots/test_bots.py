import gzip
import json
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from protego import Protego

import trodden
from tests.lines import line, walk
from trodden import TroddenError
from trodden.ingest.bots import bot_counts
from trodden.ingest.bots.bot_names import known_bot
from trodden.patterns.bots import bot_trends, findings
from trodden.simulate import simulate

DAY = 86_400
GOOGLE, GPT = "203.0.113.1", "203.0.114.1"


def crawl(name, second, page, client=GOOGLE, **fields):
    return line(second, page, client, agent=f"Mozilla/5.0 (compatible; {name}/1.0; +https://example.net/bot)", **fields)


def readers(days, pages=("/", "/a"), **fields):
    hours = range(-12 * 3600, days * DAY - 12 * 3600, 3600)
    return [
        each
        for n, at in enumerate(hours)
        for each in walk(pages, f"198.{n % 250}.{n // 250}.1", at, assets=True, **fields)
    ]


@pytest.fixture(scope="module")
def site():
    return simulate(1_500)


@pytest.fixture(scope="module")
def log(site, tmp_path_factory):
    return site.write_log(tmp_path_factory.mktemp("bots") / "access.log")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("googlebot", ("Googlebot", "Google", "search")),
        ("yandex.com", ("YandexBot", "Yandex", "search")),
        ("Claude-User", ("Claude-User", "Anthropic", "ai_user")),
        ("Feedly", ("Feedly", "feedly.com", "feed")),
        ("Brandnewbot", ("Brandnewbot", None, "other")),
    ],
)
def test_names(name, expected):
    assert known_bot(name)[:3] == expected


def test_totals_agree_with_the_lines(site, log):
    declared = site.requests().filter(truth="robot_agent")
    sessions = trodden.read(log)
    table = trodden.bots(sessions)
    for name in ("Googlebot", "bingbot", "GPTBot", "ClaudeBot", "OAI-SearchBot", "ChatGPT-User"):
        own = declared.filter(pl.col("agent").str.contains(f"{name}/"))
        assert table.filter(bot=name)["requests", "bytes"].rows() == [(own.height, own["bytes"].sum())]
    dropped = sum(count for reason, count in sessions.account.dropped.items() if reason.startswith("robot"))
    assert table["requests"].sum() == dropped == bot_trends(sessions, table["bot"].unique())[1].sum()
    assert [(each.topic, each.bot) for each in findings(sessions)] == [("failing", site.planted.blocked_engine)]
    assert trodden.bots(sessions, show="swarms")["visitors"].max() >= 90


@pytest.mark.parametrize("name", ["wordpress-2016", "rootly-2025"])
def test_totals_agree_with_grep_on_real_logs(real_data, name):
    path = real_data / f"logs/{name}.log.gz"
    agents = [
        each.rsplit('"', 2)[-2] for each in gzip.decompress(path.read_bytes()).decode(errors="replace").splitlines()
    ]
    table = dict(trodden.bots(trodden.read(path))["bot", "requests"].iter_rows())
    for bot in ("bingbot", "AhrefsBot", "MJ12bot", "Twitterbot"):
        assert table[bot] == sum(bot in agent and not agent.startswith("TelegramBot") for agent in agents)


def test_a_store_saved_sessions_and_a_cluster_give_the_same(log, tmp_path):
    trodden.add(tmp_path / "store", log)
    trodden.write_sessions(sessions := trodden.read(log), tmp_path / "views.parquet")
    for other in (
        trodden.read(tmp_path / "store"),
        trodden.read(tmp_path / "views.parquet"),
        trodden.read(log, cluster="local"),
    ):
        assert_frame_equal(trodden.bots(other, "bot,status"), trodden.bots(sessions, "bot,status"))


def test_a_store_of_the_first_release_has_its_bots():
    folder = Path(__file__).parents[2] / "released/1"
    stored, direct = (
        trodden.bots(trodden.read(folder / name), where="purpose=search") for name in ("store", "access.log.gz")
    )
    assert stored.height
    assert_frame_equal(stored, direct)


def test_the_command_filters_by_the_bots_dimensions(run, log):
    rows = json.loads(run("bots", log, "--by", "status", "--where", "bot=bingbot", "--json").stdout)["rows"]
    assert {row["status"] for row in rows} == {200, 503}
    assert "Choose from" in run("bots", log, "--where", "channel=ai").stderr
    assert "nearest is ai_training" in run("bots", log, "--where", "purpose=training").stderr


def test_crawl_budget(read_lines, tmp_path):
    lines = readers(4, ["/", "/a", "/b"])
    for day in range(4):
        asked = [
            ("/", 200),
            ("/a?sort=up", 200),
            ("/old", 301),
            ("/older", 301),
            ("/gone", 404),
            ("/c", 500 if day < 3 else 200),
        ]
        lines += [crawl("Googlebot", day * DAY + at, page, status=status) for at, (page, status) in enumerate(asked)]
    sessions = read_lines(lines)
    engine = trodden.bots(sessions, show="search").row(0, named=True)
    assert (engine["requests"], engine["days_between"], engine["parameter_share"]) == (24, 1, 1 / 6)
    assert trodden.bots(sessions, show="errors")["page", "requests", "mended"].rows() == [
        ("/gone", 4, False),
        ("/c", 3, True),
    ]
    assert trodden.bots(sessions, show="redirects").rows() == [("/old", "/older", 4)]
    lines += [crawl("GPTBot", 0, "/b", GPT)]
    sessions = read_lines(lines)
    assert trodden.bots(sessions, show="uncrawled").rows() == [("Googlebot", "/b", 96)]

    urls = "".join(f"<url><loc>https://example.org{page}</loc></url>" for page in ("/a/", "/b", "/caf%C3%A9"))
    (tmp_path / "pages.xml").write_text(f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{urls}</urlset>')
    (index := tmp_path / "index.xml").write_text(
        "<sitemapindex><sitemap><loc>https://example.org/pages.xml</loc></sitemap></sitemapindex>"
    )
    assert trodden.bots(sessions, sitemap=index).rows() == [("/café", 0, 0), ("/b", 96, 1)]
    (tmp_path / "pages.xml").unlink()
    with pytest.raises(TroddenError, match=r"pages\.xml is not beside it"):
        trodden.bots(sessions, sitemap=index)


def test_ai_crawls_stand_beside_the_visits_that_they_send(read_lines):
    lines = [
        crawl(name, at, page, GPT)
        for at, (name, page) in enumerate([("GPTBot", "/a")] * 46 + [("ChatGPT-User", "/b")] * 2)
    ]
    sessions = read_lines([*lines, *readers(1, referrer="https://chatgpt.com/")])
    row = trodden.bots(sessions, show="ai", goal="/a").drop("bytes").row(0)
    assert row == ("OpenAI", 46, 0, 2, 24, 24, 2)
    assert trodden.bots(sessions, show="ai-pages").rows() == [("/b", 0, 0, 2), ("/a", 46, 0, 0)]


def test_published_ranges_tell_impostors(read_lines, tmp_path):
    prefixes = [{"ipv4Prefix": "203.0.113.0/27"}, {"ipv6Prefix": "2001:db8:1::/64"}]
    (ranges := tmp_path / "googlebot.json").write_text(
        json.dumps({"creationTime": "2025-03-01T23:00:12.000000", "prefixes": prefixes})
    )
    lines = [crawl("Googlebot", 0, "/"), crawl("Googlebot", 1, "/", "2001:db8:1::5"), crawl("GPTBot", 2, "/", GPT)]
    lines += [crawl("Googlebot", at, "/", "203.0.113.99", status=403) for at in range(30)]
    sessions = read_lines([*lines, *readers(1)], bot_ranges=ranges)
    assert trodden.bots(sessions, "bot,verified")["bot", "verified", "purpose", "requests"].rows() == [
        ("Googlebot", False, "disguised", 30),
        ("Googlebot", True, "search", 2),
        ("GPTBot", None, "ai_training", 1),
    ]
    assert findings(sessions) == []

    (other := tmp_path / "list.txt").write_text("# mine\n203.0.114.0/24\n")
    assert read_lines(lines, bot_ranges=f"GPTBot={other}").bots.filter("verified")["bot"].to_list() == ["GPTBot"]
    with pytest.raises(TroddenError, match="which bot"):
        read_lines(lines, bot_ranges=other)


def test_a_googlebot_that_probes_is_a_scanner_and_no_alarm(read_lines):
    probes = [
        crawl("Googlebot", at, page, status=403) for at, page in enumerate(["/.env", *(f"/x{n}" for n in range(40))])
    ]
    sessions = read_lines([*probes, *readers(1)])
    assert (trodden.bots(sessions)["purpose"].to_list(), findings(sessions)) == (["scanner"], [])


@pytest.mark.parametrize(
    ("status_on", "topics"),
    [
        (lambda day: 200, []),
        (lambda day: 404, []),
        (lambda day: 503 if day >= 12 else 200, ["failing"]),
        (lambda day: 403 if 5 <= day < 9 else 200, []),
        (lambda day: 200 if day < 10 else None, ["stopped"]),
        (lambda day: 200 if day % 5 == 0 else None, []),
    ],
)
def test_advice_about_a_search_engine(read_lines, status_on, topics):
    crawls = [
        crawl("Googlebot", day * DAY + n, f"/{n}", status=status_on(day))
        for day in range(14)
        for n in range(30)
        if status_on(day)
    ]
    assert [each.topic for each in findings(read_lines([*crawls, *readers(14)]))] == topics


def test_a_crawler_that_takes_a_large_share(read_lines):
    (finding,) = findings(read_lines([*readers(2), *(crawl("GPTBot", at, "/a", GPT) for at in range(1_728))]))
    assert (finding.title, finding.requests) == ("Limit GPTBot: 90% of all requests", 1_728)


def test_who_disobeys(read_lines, tmp_path):
    (robots := tmp_path / "robots.txt").write_text(
        "User-agent: *\nDisallow: /private/\nDisallow: /*?\n\nUser-agent: GPTBot\nDisallow: /\n"
    )
    asked = [
        ("GPTBot", "/robots.txt"),
        ("GPTBot", "/a"),
        ("Googlebot", "/a"),
        ("Googlebot", "/private"),
        ("bingbot", "/private/x"),
        ("bingbot", "/a?b=1"),
    ]
    sessions = read_lines([*(crawl(name, at, page) for at, (name, page) in enumerate(asked)), *readers(1)])
    assert trodden.bots(sessions, robots=robots)["bot", "requests"].rows() == [("bingbot", 2), ("GPTBot", 1)]
    robots.write_text("<html>Not found</html>")
    with pytest.raises(TroddenError, match=r"no robots\.txt"):
        trodden.bots(sessions, robots=robots)


@pytest.mark.parametrize("purposes", ["ai", "ai_training", "seo,other,preview,feed,monitor"])
def test_a_proposal_spares_search_engines_and_takes_no_text_from_the_log(read_lines, tmp_path, purposes):
    forged = ["x\\nUser-agent: *\\nDisallow: /secret bot", "Evil-bot/1.0", "Google/1.0", "bot"]
    lines = [line(n, "/", f"203.{n}.0.1", agent=agent) for n, agent in enumerate(forged)]
    lines += [crawl(name, 9, "/a", size=5_000) for name in ("GPTBot", "OAI-SearchBot", "Googlebot", "AhrefsBot")]
    (robots := tmp_path / "robots.txt").write_text("User-agent: *\nDisallow: /cart\n")
    proposal = trodden.propose_robots_txt(
        read_lines([*lines, *readers(1, referrer="https://chatgpt.com/")]), purposes, robots
    )
    rules = Protego.parse(proposal.text)
    for engine in ("Googlebot", "Googlebot-Image", "bingbot", "Applebot", "DuckDuckBot", "YandexBot"):
        assert (rules.can_fetch("/a", engine), rules.can_fetch("/cart", engine)) == (True, False)
    assert not any(word in proposal.text for word in ("secret", "Evil"))
    assert (proposal.bytes, proposal.visits_at_risk) == {"ai": (10_000, 24), "ai_training": (5_000, 0)}.get(
        purposes, (5_000, 0)
    )
    with pytest.raises(TroddenError, match="left alone"):
        proposal.write(robots)


def test_an_endless_crawl_keeps_its_totals_and_the_pages_that_matter(read_lines, monkeypatch):
    monkeypatch.setattr(bot_counts, "MOST_PAGES", 5)
    pages = [*(f"/calendar/{n}" for n in range(50)), "/a", "/popular", "/popular"]
    sessions = read_lines([*readers(1), *(crawl("GPTBot", at, page, GPT) for at, page in enumerate(pages))])
    assert trodden.bots(sessions, "page")["page", "requests"].rows() == [(None, 50), ("/popular", 2), ("/a", 1)]
