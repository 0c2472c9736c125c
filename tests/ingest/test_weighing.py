import random

import polars as pl
import pytest

from tests.ingest.browsing import GOOGLE, PAGES, address, browse, chrome, lines_of, nothing, paths
from tests.lines import SITE, line, walk
from trodden.ingest.bots.releases import years_behind

GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"


def singles(count=80, client=lambda n: address(n, 242), agent=lambda n: chrome(), **fields):
    """Visitors who each take one page and nothing else."""
    return [line(97 * n, PAGES[n % 9], client(n), agent=agent(n), **fields) for n in range(count)]


def with_parts(times, pages, referred=True):
    found = []
    for time, page, before in zip(times, pages, [None, *pages], strict=False):
        found.append(line(time, page, referrer=SITE + before if before and referred else "-", agent=chrome()))
        found.append(line(time + 1, "/a.png", referrer=SITE + page, agent=chrome()))
    return found


def uneven(count, least, most):
    draw, time = random.Random(0), 0
    return [time := time + draw.randrange(least, most) for _ in range(count)]


WITH_ANY_LOG = {
    "Malformed agents": singles(agent=lambda n: chrome(f"{120 + n % 14}.0.0")),
    "Stale browsers": singles(agent=lambda n: chrome(f"{40 + n % 40}.0.2214.93")),
    "Rotating agents": singles(client=lambda n: "192.0.2.1", agent=lambda n: chrome(f"134.0.{n}.1"), referrer=GOOGLE),
    "Search prefetch proxies": singles(client=lambda n: f"192.0.2.{n}", referrer=GOOGLE),
    "Swarm on one network": singles(client=lambda n: f"192.0.2.{n}"),
    "Swarm with one browser": singles(agent=lambda n: chrome("131.0.0.0")),
    "Swarm behind one peer": [
        line(n, PAGES[n % 9], "192.0.2.1", agent=chrome(), tail=f' "{address(n, 243)}"') for n in range(80)
    ],
    "Kiosks and monitors": with_parts(range(0, 9000, 120), PAGES * 9),
    "Fast crawlers": with_parts(uneven(200, 3, 6), [f"/p/{n}" for n in range(200)]),
    "Crawlers": with_parts(uneven(40, 8, 60), [f"/p/{n}" for n in range(40)], referred=False),
    "Scanners": [line(n, f"/themes/{n}/upload.php", method="POST", status=406, agent=chrome()) for n in range(8)],
    "Login guessers": [line(n, "/wp-login.php", method="POST", agent=chrome()) for n in range(12)],
}
WITH_ASSETS = {
    "Swarm of single requests": singles(agent=lambda n: chrome(f"{134 + n % 30}.0.0.0")),
    "Forged referrers": singles(agent=lambda n: chrome(f"{134 + n % 30}.0.0.0"), referrer="https://spam.example.net/"),
    "Browser fleets": [
        each
        for n in range(25)
        for each in walk(
            ["/"], address(n, 242), n, assets=True, agent=chrome("110.0.0.0"), referrer="https://seo.example.net/"
        )
    ],
}


@pytest.mark.parametrize(
    ("name", "has_assets"),
    [*((name, True) for name in WITH_ANY_LOG | WITH_ASSETS), *((name, False) for name in WITH_ANY_LOG)],
)
def test_a_disguised_group_is_set_aside_under_its_name(read_lines, name, has_assets):
    visits, bots = browse() if has_assets else browse(show=nothing), (WITH_ANY_LOG | WITH_ASSETS)[name]
    people = [each.replace("\n", ' "-"\n') if "peer" in name else each for each in lines_of(visits)]
    sessions = read_lines(people + bots)
    assert sessions.to_lists() == paths(visits)
    (group,) = sessions.account.bots
    assert (group.name, group.lines) == (name, len(bots))
    assert group.evidence
    assert set(sessions.bots["bot"]) == {name}


def test_a_visitor_who_never_sleeps_is_a_bot(read_lines):
    sleepless = with_parts(uneven(80, 600, 3000), PAGES * 9)
    assert len(read_lines(lines_of(browse()) + sleepless)) == 30


@pytest.mark.parametrize(
    "person",
    [
        walk(["/x", "/y"], agent=chrome()),
        [line(0, "/x", referrer=GOOGLE, agent=chrome("120.0.0.0"))],
        [line(0, "/x", status=304, agent=chrome())],
        [line(0, "/x.pdf", agent=chrome())],
        [line(0, "/x", agent=chrome()), line(1, "/favicon.ico", referrer=f"{SITE}/x", agent=chrome())],
        [each for n in range(12) for each in (line(17 * n * n, f"/x{'/1' * n}"), line(17 * n * n + 1, "/a.png"))],
        with_parts(uneven(40, 3, 7), ["/x", *(f"/photo/{n}" for n in range(39))]),
    ],
    ids=[
        "warm cache",
        "warm, from a search",
        "revalidates",
        "a document",
        "an icon alone",
        "sends no referrers",
        "leafs through photos",
    ],
)
def test_people_stay_beside_a_swarm(read_lines, person):
    sessions = read_lines(lines_of(browse()) + singles() + person)
    assert sessions.people_range[1] == 31


def test_no_more_idle_visitors_than_warm_caches_explain_are_undecided(read_lines):
    assert read_lines(lines_of(browse()) + singles(2)).people_range == (30, 32)


def test_an_office_of_browsers_behind_one_address_stays(read_lines):
    office = [each for n in range(20) for each in walk(["/x"], agent=chrome(f"134.0.{n}.1"), assets=True)]
    assert read_lines(lines_of(browse()) + office).people_range == (50, 50)


def test_without_assets_a_single_view_is_undecided_and_counted(read_lines):
    newsletter = singles(200, agent=lambda n: chrome(f"{132 + n % 3}.0.0.0"), referrer="https://news.example.net/")
    sessions = read_lines(lines_of(browse(show=nothing)) + newsletter)
    assert sessions.people_range == (30, 230)
    assert any("no-store" in note for note in sessions.account.notes)


def test_a_sign_that_all_people_have_weighs_nothing(read_lines):
    lines = [each.replace("HTTP/1.1", "HTTP/1.0") for each in lines_of(browse(show=nothing)) + singles(3)]
    assert len(read_lines(lines)) == 33
    assert len(read_lines(lines_of(browse(show=nothing)) + lines[-3:])) == 30


def test_a_bots_mark_spreads_only_to_idle_agents_at_its_address(read_lines):
    beside = [line(0, "/", agent="curl/8.5"), line(5, "/idle", agent=chrome("124.0.0.0")), *walk(["/x", "/y"])]
    pages = read_lines(lines_of(browse(show=nothing)) + beside).pages
    assert ("/idle" in pages, "/x" in pages) == (False, True)


def test_a_declared_bot_that_probes_is_a_scanner(read_lines):
    def crawl(client, target):
        return [line(0, "/", client, agent=GOOGLEBOT), line(1, target, client, 404, agent=GOOGLEBOT)]

    bots = read_lines(crawl("192.0.2.1", "/.env") + crawl("192.0.2.2", "/wp-login.php")).account.bots
    assert [bot[:4] for bot in bots] == [("Googlebot", "robot_agent", 1, 2), ("Scanners", "robot_probe", 1, 2)]


def test_someone_whose_only_request_failed_is_kept(read_lines):
    lost = singles(30, status=404, referrer="https://news.example.net/")
    assert read_lines(lines_of(browse()) + lost + singles(5, lambda n: address(n, 243), status=404)).others.height == 30


@pytest.mark.parametrize("network", ["192.0.2.1", "192.0.2.0/25", "192.0.0.0/12"])
def test_as_person_overrules_every_rule(read_lines, network):
    lines = [*lines_of(browse()), line(0, "/robots.txt"), line(1, "/x"), line(2, "/y", agent="Intranet app/1.0")]
    sessions = read_lines(lines, as_person=[network])
    assert (sessions.people_range, sessions.account.bots) == ((32, 32), [])


def test_a_browsers_age_is_extrapolated_past_the_table():
    january_2030 = 1_893_456_000
    browsers = pl.Series(["Chrome", "Chrome", "Firefox", "Lynx"], dtype=pl.Categorical)
    old, new, firefox, unknown = years_behind(browsers, pl.Series([140, 195, 143, 2]), pl.Series([january_2030] * 4))
    assert (round(old), round(new), round(firefox), unknown) == (4, 0, 4, None)
