import random
import string

import polars as pl
import pytest

import trodden
from tests.lines import line, walk
from trodden.ingest.visits import secrets

GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
SLACK = "Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)"


def readers(pages, count, first=1):
    return [each for n in range(first, first + count) for each in walk(pages, f"203.{n}.0.1", 100 * n, assets=True)]


def every_name(sessions):
    tables = sessions.events, sessions.bots
    return {text for table in tables for column in table.select(pl.col(pl.Categorical)) for text in column if text}


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("/password/reset/Xk29fjQ07aLm3Zp1", "/password/reset/:id"),
        ("/s/k7Qm2xB9aZ4e", "/s/:id"),
        ("/s/aB3xK9/edit", "/s/:id/edit"),
        ("/d/qzxkvbwmjfhtgpyd", "/d/:id"),
        ("/invite/teranosel1", "/invite/:id"),
        ("/verify/4821", "/verify/:id"),
        ("/code/482193", "/code/:id"),
        ("/track/+447946095812", "/track/:id"),
        ("/call/555-123-4567", "/call/:id"),
        ("/login?u=carol&p=sunshine", "/login?p=:id"),
        ("/?user=carol&p=hunter2", "/?p=:id"),
        ("/view?id=93817264", "/view?id=:id"),
    ],
)
def test_a_code_that_one_visitor_used_is_in_no_column(read_lines, url, name):
    lines = [*walk(["/", url, "/pricing"], assets=True), line(40, url, method="POST", status=500)]
    sessions = read_lines([*lines, line(5, url, "198.51.100.9", agent=SLACK)])
    assert sessions.to_lists() == [["/", name, "/pricing"]]
    secret = url.removesuffix("/edit").replace("=", "/").rpartition("/")[2]
    assert not [each for each in every_name(sessions) if secret in each]


@pytest.mark.parametrize(
    "page",
    [
        *("/blog/20240131", "/shuttle/missions/sts-71/mission-sts-71.html", "/docs/getElementById", "/?p=1234"),
        *("/internationalization", "/password/reset/done", "/wiki/Donaudampfschifffahrt", "/news/482193-a-new-bridge"),
    ],
)
def test_words_and_dates_stay(read_lines, page):
    assert read_lines(walk(["/", page], assets=True)).to_lists() == [["/", page]]


def test_random_codes_are_masked_nearly_always(read_lines):
    draw = random.Random(0)
    codes = ["".join(draw.choices(string.ascii_letters + string.digits, k=draw.randint(10, 18))) for _ in range(200)]
    sessions = read_lines([each for n, code in enumerate(codes) for each in readers(["/", f"/s/{code}"], 1, n)])
    assert (sessions.views["page"] == "/s/:id").sum() >= 196


def test_a_public_family_of_ids_stays_but_not_after_a_secret_word(read_lines):
    for folder, name in (("/product", "/product/7391052"), ("/reset", "/reset/:id")):
        popular = readers([f"{folder}/{number}" for number in (1830291, 5520914, 9012378)], 3)
        assert name in read_lines([*popular, *walk([f"{folder}/7391052"], assets=True)]).pages
    assert "/item/7391052" in read_lines(walk(["/item/7391052"], assets=True), keep_ids="/item/*").pages


def test_what_is_public(read_lines):
    lines = [
        *readers(["/landing", "/inside"], 5),
        *readers(["/few", "/crawled", "/previewed"], 4, 10),
        *(each for n in range(6) for each in walk(["/office"], f"192.0.2.{n + 1}", assets=True)),
        line(0, "/crawled", "198.51.100.1", agent=GOOGLEBOT),
        line(1, "/few", "198.51.100.1", agent=GOOGLEBOT, status=403),
        line(2, "/previewed", "198.51.100.2", agent=SLACK),
    ]
    sessions = read_lines(lines)
    assert sessions.public_pages.to_list() == ["/crawled", "/landing"]
    model = trodden.NextPage().fit(sessions)
    assert model.pages_ == ["/crawled", "/landing"]
    assert model.predict([["/landing"], ["/few"]], top=5) == [["/crawled"], ["/crawled", "/landing"]]


def test_an_excluded_page_is_no_referrer(read_lines):
    sessions = read_lines(walk(["/", "/patients/maria", "/help"], assets=True), exclude="/patients/*")
    assert not [each for each in every_name(sessions) if "maria" in each]


def test_the_quick_look_misses_no_code():
    draw, kinds = random.Random(0), (string.ascii_lowercase, string.ascii_uppercase, string.digits, "-_ =+(.")

    def name():
        weights = [draw.random() ** 3 for _ in kinds]
        code = "".join(draw.choice(kind) for kind in draw.choices(kinds, weights, k=draw.randint(4, 14)))
        return draw.choice(["/a/{}", "/a/{}/b", "/a?id={}"]).format(code)

    codes = secrets._suspects(pl.Series([name() for _ in range(20_000)]))["name"].cast(pl.String)
    assert len(codes) > 1_000
    assert codes.filter(~codes.str.contains(secrets._WORTH_A_LOOK)).to_list() == []
