"""The live page over HTTP."""

import gzip
import io
import json
import shlex
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from threading import Event

import httpx
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import trodden
from tests.lines import walk
from tests.report.pages import commands, eventually, figure, fitted
from trodden import patterns
from trodden.report.live.server import serving
from trodden.report.screens import SCREENS

GOAL = "POST /checkout"
ASKED = {"where": ["channel=search", "device!=tablet"], "since": "2026-03-16", "until": "2026-03-22", "goal": GOAL}


@pytest.fixture
def owner(owner_of, live_shop):
    return owner_of(live_shop)


@pytest.fixture(scope="module")
def chosen(shop):
    week = shop[1].study.sessions.between(datetime(2026, 3, 16, tzinfo=UTC), datetime(2026, 3, 23, tzinfo=UTC))
    return week.filter(*ASKED["where"])


def test_the_figures_are_the_librarys(owner, chosen):
    page, totals = owner.get("/", params=ASKED).text, patterns.totals(chosen, goal=GOAL)
    for name in ("people", "visits", "views", "conversions"):
        assert figure(page, name) == f"{getattr(totals, name):,}"
    rows = pl.DataFrame(owner.get("/stats.json", params=ASKED | {"by": "entry"}).json())
    assert_frame_equal(rows, patterns.stats(chosen, "entry", goal=GOAL), check_dtypes=False)


def test_a_table_downloads_whole_with_units_and_as_it_is_searched(owner, chosen):
    def download(**more):
        return pl.read_csv(io.BytesIO(owner.get("/pages.csv", params=ASKED | {"screen": "pages", **more}).content))

    whole, pages = download(), patterns.stats(chosen)
    assert whole["Page", "Views"].rows() == pages["page", "views"].rows()
    assert {"Median stay (seconds)", "Bounce rate (0 to 1)"} <= set(whole.columns)
    found = download(**{"find.pages": "https://example.com/SHOP/", "sort.pages": "page"})
    assert found["Page"].to_list() == sorted(page for page in pages["page"] if "/shop/" in page)


def test_every_screen_answers_and_every_command_on_it_runs(owner, run, tmp_path):
    pages = [fitted(owner, httpx.URL("/", params=ASKED | {"screen": each.id, "refit": "yes"})) for each in SCREENS]
    assert not [page for page in pages if "section failed" in page]
    shown = dict.fromkeys(command for page in pages for command in commands(page))
    one_of_each = {(shlex.split(each)[1], "--by" in each, "--show" in each): each for each in shown}
    assert len(one_of_each) >= 12
    for command in one_of_each.values():
        done = run(*shlex.split(command)[1:])
        assert done.returncode == 0, f"{command}\n{done.stderr}"
    command = next(each for each in shown if "--by source" in each)
    run(*shlex.split(command)[1:], "-o", "sources.csv")
    ours = pl.read_csv(io.BytesIO(owner.get("/sources.csv", params=ASKED | {"screen": "sources"}).content))
    theirs = pl.read_csv(tmp_path / "sources.csv")
    assert ours["Source", "Visits", "Conversions"].rows() == theirs["source", "visits", "conversions"].rows()


def test_a_segment_filters_and_a_refit_is_to_the_chosen_visits(owner, shop):
    name, visits = shop[1].tables["segments"]["name", "visits"].row(0)
    assert figure(owner.get("/", params={"where": f"segment={name}"}).text, "visits") == f"{visits:,}"
    asked = {"screen": "segments", "where": "device=phone"}
    phones = len(shop[1].study.sessions.filter("device=phone"))
    for refit, total in (("", len(shop[1].study.sessions)), ("yes", phones)):
        fitted(owner, httpx.URL("/", params=asked | {"refit": refit}))
        table = owner.get("/segments.csv", params=asked | {"refit": refit}).content
        assert pl.read_csv(io.BytesIO(table))["Visits"].sum() == total


@pytest.mark.parametrize(
    ("query", "status", "said"),
    [
        ("where=chanel=ai", 400, "The nearest is channel"),
        ("where=nonsense", 400, "A filter looks like"),
        ("where=source=gogle.com", 200, "No visit matches"),
        ("since=yesteryear", 400, "takes a date"),
        ("since=2026-03-09&until=2026-03-01", 400, "must come before"),
        ("days=50000", 400, "less than a century"),
        ("days=-1", 400, "whole number"),
        ("since=2031-01-01", 200, "Overview"),
        ("screen=nowhere&metric=x&sort.pages=x&rows.pages=x&every=x", 200, "Top pages"),
        ("screen=pages&sort.pages=x&rows.pages=²&find.pages=(", 200, "0 rows"),
        ("screen=goals&step=/cart&step=/nowhere&goal=/nowhere", 200, "/nowhere"),
        ("screen=paths&page=nowhere", 200, "None of these visits"),
        ("screen=bots&where=bot=GPTBot&where=channel=search", 200, "does not apply here"),
    ],
)
def test_a_mistaken_link_gets_a_page_that_says_why(query, status, said, owner):
    answer = owner.get(f"/?{query}")
    assert (answer.status_code, said in answer.text, "section failed" in answer.text) == (status, True, False)


def test_it_needs_the_token_and_one_of_its_own_names(live_shop, owner):
    base = live_shop.partition("?")[0]
    with httpx.Client(trust_env=False) as stranger:
        for path in ("", "stats.json", "values.json", "state.json", "pages.csv?screen=pages", "?token=é", "?token="):
            assert stranger.get(base + path).status_code == 403
        assert stranger.get(live_shop, headers={"Host": "other.example"}).status_code == 400
        answer = stranger.get(live_shop + "&screen=pages")
    assert answer.headers["location"] == "./?screen=pages"
    assert "HttpOnly" in answer.headers["set-cookie"]
    assert owner.get("/", headers={"Host": "localhost.other.example"}).status_code == 400
    assert live_shop.partition("=")[2] not in owner.get("/").text


def test_a_slow_request_holds_up_no_other(owner, monkeypatch):
    began, may_end, retention = Event(), Event(), patterns.retention

    def slowly(*given, **named):
        began.set()
        assert may_end.wait(120)
        return retention(*given, **named)

    monkeypatch.setattr(patterns, "retention", slowly)
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(owner.get, "/?screen=retention&where=os=iOS")
        assert began.wait(120)
        assert owner.get("/?where=os=iOS").status_code == 200
        assert not slow.done()
        may_end.set()
        assert "Who comes back" in slow.result().text


def visits(first, last):
    return "".join(each for n in range(first, last) for each in walk(["/", "/a"], f"10.0.{n}.1", n * 700, assets=True))


def append(path, text):
    with path.open("a") as file:
        file.write(text)


@pytest.mark.parametrize("rotation", ["rename", "compress", "copy and truncate"])
def test_growth_is_noticed_and_rotation_loses_nothing(rotation, tmp_path, owner_of):
    log, rotated = tmp_path / "access.log", tmp_path / "access.log.1"
    rotated.write_text(visits(200, 210))  # older, and not given
    log.write_text(visits(0, 20))
    with serving([log], {}) as url:
        owner = owner_of(url)

        def sees(count):
            return eventually(lambda: figure(owner.get("/").text, "visits") == str(count))

        edition = owner.get("/state.json").json()
        append(log, visits(20, 25))
        sees(25)
        assert owner.get("/state.json").json() != edition
        rotated.rename(tmp_path / "access.log.2")
        append(log, visits(25, 30))
        if rotation == "rename":
            log.rename(rotated)
        elif rotation == "compress":
            (rotated := tmp_path / "access.log.1.gz").write_bytes(gzip.compress(log.read_bytes()))
            log.unlink()
        else:
            rotated.write_bytes(log.read_bytes())
        log.write_text(visits(30, 34))
        sees(34)
        rotated.unlink()
        append(log, visits(34, 35))
        sees(35)


def test_a_store_is_followed(tmp_path, owner_of):
    (log := tmp_path / "access.log").write_text(visits(0, 20))
    trodden.add(tmp_path / "store", log)
    with serving([tmp_path / "store"], {}) as url:
        owner = owner_of(url)
        append(log, visits(20, 25))
        trodden.add(tmp_path / "store", log)
        eventually(lambda: figure(owner.get("/").text, "visits") == "25")


def test_an_input_that_can_no_longer_be_read_leaves_the_last_figures_and_says_so(tmp_path, owner_of):
    (table := tmp_path / "events.csv").write_text(
        "user,time,page\n" + "a,2026-01-01 10:00:00,/\nb,2026-01-01 11:00:00,/\n"
    )
    with serving([table], {}) as url:
        owner = owner_of(url)
        table.write_bytes(b"\x00\x01\x02" * 50)
        assert figure(eventually(lambda: "may be behind" in (page := owner.get("/").text) and page), "visits") == "2"


def test_the_command_keeps_its_token_and_leaves_nothing_behind(tmp_path, owner_of, monkeypatch):
    (tmp_path / "access.log").write_text(visits(0, 20))
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    command = [
        sys.executable,
        "-m",
        "trodden",
        "explore",
        "access.log",
        "--port=0",
        "--no-open",
        "--json",
        "--token-file=token",
    ]
    with subprocess.Popen([*command, "--allow-host=stats.example"], cwd=tmp_path, stdout=subprocess.PIPE) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            assert owner_of(url).get(url, headers={"Host": "stats.example"}, follow_redirects=False).status_code == 303
        finally:
            server.terminate()
    assert url.startswith("http://127.0.0.1:")
    assert url.endswith("token=" + (tmp_path / "token").read_text().strip())
    assert stat.S_IMODE((tmp_path / "token").stat().st_mode) == 0o600
    assert not list(scratch.glob("trodden-*"))


def test_a_busy_port_and_a_weak_token_are_refused(live_shop, run, tmp_path):
    done = run("explore", "access.log", "--port", httpx.URL(live_shop).port)
    assert (done.returncode, "--port 0" in done.stderr) == (2, True)
    (tmp_path / "token").write_text("secret\n")
    assert "16 or more" in run("explore", "access.log", "--token-file", "token").stderr
