from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from trodden import Sessions, TroddenError, patterns, read
from trodden.patterns import comparison
from trodden.simulate import simulate


def changed(table):
    return table.filter("changed")["kind", "name"].rows()


def visits_by(visitors, lists):
    views = Sessions.from_lists(lists).views
    return Sessions(views.with_columns(visitor=np.asarray(visitors)[views["session"]]))


@pytest.mark.parametrize("seed", range(5))
def test_two_halves_of_the_same_traffic_show_no_change(seed):
    sessions = simulate(random_state=seed).sessions
    by_visitor = sessions.table["visitor"].to_numpy() % 2 == 0
    tables = patterns.compare_periods(sessions).table, patterns.changes(sessions[by_visitor], sessions[~by_visitor])
    assert all(table.height > 200 and not changed(table) for table in tables)


def test_a_lost_source_ranks_first(site):
    visits = site.sessions.table
    lost = (visits["source"] == "forum.example.org") & (visits["start"] > datetime(2026, 3, 16, tzinfo=UTC))
    table = patterns.compare_periods(site.sessions[~lost]).table
    assert changed(table)[0] == ("source", "forum.example.org")
    assert table["second_count"][0] == 0
    assert table["low"][0] < -0.07 < table["high"][0]


def test_a_fall_in_traffic_is_found(site):
    number = np.arange(len(site.sessions))
    assert changed(patterns.compare_periods(site.sessions[(number < 2_500) | (number % 3 == 0)]).table) == [
        ("overall", "visits a day")
    ]


def test_a_dozen_regulars_make_no_headline_where_a_crowd_does():
    usual = [["/"]] * 1_000 + [["/", "/new"]] * 12
    first, more = visits_by(range(1_012), usual), usual + [["/", "/new"]] * 120
    assert ("page", "/new") in changed(patterns.changes(first, visits_by(range(2_000, 3_132), more)))
    assert not changed(patterns.changes(first, visits_by([*range(2_000, 3_012), *[7, 8, 9] * 40], more)))


def test_a_small_group_that_lacks_a_rare_page_has_not_changed():
    large = visits_by(range(5_000), [["/"]] * 4_950 + [["/rare"]] * 50)
    assert not changed(patterns.changes(large, visits_by(range(5_000, 5_040), [["/"]] * 40)))


def test_errors_agree_with_a_plain_sum_over_visitors(site, monkeypatch):
    monkeypatch.setattr(comparison, "_SCORES_AT_A_TIME", 100)
    sessions = site.sessions[:1_500]
    side = (sessions.table["visitor"].to_numpy() % 3).astype(np.int8) - 1
    visits = sessions.table.with_columns(side=side, phone=pl.col("device") == "phone").filter(side >= 0)
    weight = (2 * pl.col("side") - 1) / pl.len().over("side")
    shares = visits.with_columns(part=weight * (pl.col("phone") - pl.col("phone").mean()))
    expected = np.sqrt((shares.group_by("visitor").agg(pl.sum("part"))["part"] ** 2).sum())
    assert comparison.measure_sides(sessions, side).filter(name="phone")["error"].item() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "first", "second"),
    [
        ({}, "2026-03-02 to 2026-03-15", "2026-03-16 to 2026-03-29"),
        ({"period": "Week"}, "2026-03-16 to 2026-03-22", "2026-03-23 to 2026-03-29"),
        ({"period": "1 day"}, "2026-03-28", "2026-03-29"),
        ({"at": "2026/03/10"}, "2026-03-03 to 2026-03-09", "2026-03-10 to 2026-03-16"),
        ({"period": "3d", "against": "2026-03-06"}, "2026-03-06 to 2026-03-08", "2026-03-27 to 2026-03-29"),
        (
            {"period": "6h", "at": "2026-03-09 18:00"},
            "2026-03-09 12:00 to 2026-03-09 18:00",
            "2026-03-09 18:00 to 2026-03-10 00:00",
        ),
    ],
)
def test_the_periods_chosen(site, options, first, second):
    assert tuple(map(str, patterns.compare_periods(site.sessions, **options)[:2])) == (first, second)


def test_a_day_that_is_not_over_is_left_out(site):
    so_far = site.sessions[site.sessions.table["start"] < datetime(2026, 3, 20, 12, tzinfo=UTC)]
    assert str(patterns.compare_periods(so_far).second) == "2026-03-13 to 2026-03-19"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"period": "month"}, "does not cover both"),
        ({"period": "soon"}, "such as 12h"),
        ({"period": "30m"}, "such as 12h"),
        ({"period": "0d"}, "such as 12h"),
        ({"at": "the 5th"}, "--at takes a date"),
        ({"at": "2026-03-02"}, "a whole day on each side"),
        ({"at": "2190-12-30", "period": "year"}, "dates within"),
        ({"period": "week", "at": "2026-03-10", "against": "2026-03-08"}, "must end before"),
    ],
)
def test_periods_that_cannot_be_compared(site, options, message):
    with pytest.raises(TroddenError, match=message):
        patterns.compare_periods(site.sessions, **options)


def test_shares_differ_by_no_more_than_everything():
    table = patterns.changes(*(visits_by(range(n, n + 50), [[page]] * 50) for n, page in ((0, "/a"), (50, "/b"))))
    assert table.filter(kind="page")["name", "changed"].rows() == [("/a", True), ("/b", True)]
    assert (table["low"].min(), table["high"].max()) == (-1, 1)


def test_real_days_differ_and_their_halves_do_not(real_data):
    july, august = (read(real_data / f"logs/nasa-1995-{day}.log.gz") for day in ("07-09", "08-01"))
    assert ("page", "/shuttle/missions/sts-71/mission-sts-71.html") in changed(patterns.changes(july, august))
    assert not changed(patterns.changes(july[::2], july[1::2]))
