import json
from datetime import UTC, date, datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import trodden
from tests.lines import SITE, line, walk
from trodden import Sessions, TroddenError
from trodden.ingest.visits.periods import parse_period
from trodden.sessions import DIMENSIONS, Dimension, splits
from trodden.simulate import simulate


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return simulate(600, days=14).write_log(tmp_path_factory.mktemp("filter") / "access.log")


@pytest.fixture(scope="module")
def shop(log):
    return trodden.read(log)


def adds_up(sessions):
    summary = sessions.summary()
    return summary["lines"] == summary["page_views"] + sum(summary["dropped"].values())


BY_HAND = [
    (["device=phone"], lambda visit, pages: visit["device"] == "phone"),
    (["Channel=Search", "channel=direct"], lambda visit, pages: visit["channel"] in ("search", "direct")),
    (["channel!=search", "channel!=direct"], lambda visit, pages: visit["channel"] not in ("search", "direct")),
    (
        ["views>=3", "views<=5", "source=g*.com"],
        lambda visit, pages: 3 <= len(pages) <= 5 and visit["source"] == "google.com",
    ),
    (["page=/cart", "device!=phone"], lambda visit, pages: "/cart" in pages and visit["device"] != "phone"),
    (["page!=/"], lambda visit, pages: "/" not in pages),
    (["entry=/blog/*"], lambda visit, pages: pages[0].startswith("/blog")),
    (["weekday>=saturday"], lambda visit, pages: visit["start"].weekday() >= 5),
    (["campaign=(none)", "returning=new"], lambda visit, pages: not visit["campaign"] and visit["returning"] == "new"),
    (["event=POST /checkout"], lambda visit, pages: "/checkout/thanks" in pages),
]


@pytest.mark.parametrize(("where", "wanted"), BY_HAND, ids=[" ".join(where) for where, _ in BY_HAND])
def test_a_filter_keeps_the_visits_that_a_reader_would(shop, where, wanted):
    visits = zip(shop.table.iter_rows(named=True), shop.to_lists(), strict=True)
    expected = [pages for visit, pages in visits if wanted(visit, pages)]
    chosen = shop.filter(*where)
    assert 0 < len(expected) < len(shop)
    assert chosen.to_lists() == expected
    assert adds_up(chosen)


def test_an_expression_is_about_visits_or_events(shop):
    assert shop.filter(pl.col("views") > 2).to_lists() == shop.filter("views>=3").to_lists()
    assert shop.filter(pl.col("type") == "post").to_lists() == shop.filter("event=POST *").to_lists()


def test_every_kind_of_input_gives_the_same_rows(log, shop, tmp_path):
    trodden.write_sessions(shop, tmp_path / "views.parquet")
    trodden.add(tmp_path / "store", log)
    where, since = ["channel=search", "page=/shop/*"], shop.local_starts[len(shop) // 3].date()
    expected = shop.filter(*where, f"day>={since}").events
    for source, more in (
        (log, {}),
        (tmp_path / "views.parquet", {}),
        (tmp_path / "store", {}),
        (log, {"cluster": "local"}),
    ):
        assert_frame_equal(trodden.read(source, where=where, since=since, **more).events, expected)


def test_views_are_a_projection_of_events(shop):
    assert_frame_equal(shop.events.filter(type="view").select(shop.views.columns), shop.views)
    steps = shop.events.filter(pl.col("name").shift() == "POST /checkout")
    assert set(steps["name"]) == {"/checkout/thanks"}
    assert_frame_equal(Sessions.from_frame(shop.events).events, shop.events)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("chanel=ai", "nearest is channel"),
        ("channel=serch", "nearest is search"),
        ("views>=x", "such as 3"),
        ("phone", "looks like"),
        ("bot=GPTBot", "trodden bots"),
    ],
)
def test_a_mistyped_filter_is_refused(run, log, where, message):
    done = run("sessions", log, "--where", where)
    assert (done.returncode, message in done.stderr) == (2, True)


def test_a_value_that_no_visit_has_is_said(run, log):
    done = run("sessions", log, "--where", "source=gogle.com", "--json")
    assert json.loads(done.stdout)["sessions"] == 0
    assert "No visit matches source=gogle.com. The nearest" in done.stderr


def test_an_option_that_does_not_add_up_is_refused_twice(run, log):
    assert "given 2 times" in run("sessions", log, "--since", "2020-01-01", "--since", "2021-01-01").stderr


def test_a_slice_keeps_its_failures_even_those_outside_visits(read_lines):
    lost = [
        line(second, target, "203.0.113.9", status, referrer)
        for second, target, status, referrer in (
            (500, "/gone", 404, "https://t.co/x"),
            (501, "/site.css", 200, f"{SITE}/gone"),
        )
    ]
    sessions = read_lines([*walk(["/", "/a"], assets=True), *lost, *walk(["/b"], "192.0.2.7", 900, assets=True)])
    assert [part.others.height for part in (sessions[:], sessions[:1], sessions[1:])] == [1, 1, 0]
    assert [sessions.filter(f"channel={each}").others.height for each in ("social", "direct")] == [1, 0]
    assert (sessions[1:].summary()["page_views"], sessions[1:].account.dropped["filtered_out"]) == (1, 2)
    assert adds_up(sessions[[0, 0, 1]])


def test_lines_outside_a_period_are_counted_directly(read_lines):
    day = 86_400
    lines = [*walk(["/", "/a", "/a"], assets=True), *walk(["/b", "/c"], start=day, assets=True)]
    sessions = read_lines(lines, since="2025-03-11")
    assert sessions.account.dropped == {"outside_period": 6, "asset": 2}
    assert sessions.table["returning"].to_list() == ["returning"]


@pytest.mark.parametrize(
    ("given", "days"),
    [
        (("7d", None, None), ("03-05", None)),
        (("yesterday", "yesterday", None), ("03-11", "03-12")),
        ((None, None, "week"), ("03-03", "03-10")),
        ((None, None, "month"), ("02-01", "03-01")),
        ((None, None, "30d"), ("02-10", "03-12")),
    ],
)
def test_relative_periods_are_whole_local_days(given, days):
    expected = tuple(day and datetime.fromisoformat(f"2025-{day}T00:00+09:00").astimezone(UTC) for day in days)
    assert parse_period(*given, "Asia/Tokyo", today=date(2025, 3, 12)) == expected


def test_a_new_dimension_from_a_logged_field_takes_one_row(run, tmp_path, monkeypatch):
    monkeypatch.setitem(DIMENSIONS, "language", Dimension("language", "visitor", "Language", field="accept_language"))
    spoken = ["fr"] * 50 + ["de"] * 10 + ["fr"] * 10 + ["de"] * 50
    lines = [
        each
        for n, code in enumerate(spoken)
        for each in walk(["/", "/a"], f"245.{n}.0.1", 99 * n, assets=True, tail=f' "{code}"')
    ]
    (tmp_path / "a.log").write_text("".join(lines))
    layout = '$remote_addr - - [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent"'
    layout += ' "$http_accept_language"'
    trodden.add("store", "a.log", format=layout)

    rows = json.loads(run("stats", "store", "--by", "language", "--json").stdout)["rows"]
    assert {row["language"]: row["visits"] for row in rows} == {"de": 60, "fr": 60}
    assert json.loads(run("sessions", "store", "--where", "language=fr", "--json").stdout)["sessions"] == 60
    sessions = trodden.read("store")
    changed = trodden.patterns.changes(sessions[:60], sessions[60:]).filter("changed")
    assert set(changed["name"]) == {"de", "fr"}


def test_own_columns_and_labels_are_dimensions():
    events = pl.DataFrame(
        {
            "user": ["a", "b", "c"],
            "time": ["2025-01-01 10:00"] * 3,
            "page": ["/1", "/2", "/3"],
            "plan": ["free", "pro", "pro"],
        }
    )
    sessions = Sessions.from_frame(events).with_dimension("score", [5, 10, 20])
    assert sessions.filter("plan=pro", "score<=10").to_lists() == [["/2"]]
    with pytest.raises(TroddenError, match="something else"):
        sessions.with_dimension("page", [1, 2, 3])


def test_a_holdout_keeps_each_visitor_on_one_side(shop):
    held = splits.holdout(shop, 0.3)
    inside, outside = (set(shop.table["visitor"].filter(side)) for side in (held, ~held))
    assert not inside & outside
    assert len(inside) == round(0.3 * shop.summary()["visitors"])
