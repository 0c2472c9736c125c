from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest

from benchmarks import change_study
from trodden import Sessions, TroddenError, patterns, read
from trodden.patterns.contrasts import Sides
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
    assert changed(table)[:2] == [("channel", "referral"), ("source", "forum.example.org")]
    assert table["second_count"][1] == 0
    assert table["low"][1] < -0.07 < table["high"][1]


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


def test_errors_agree_with_a_plain_sum_over_visitors(site):
    sessions = site.sessions[:1_500]
    side = np.random.default_rng(0).integers(-1, 2, len(sessions))
    sides, pages = (
        Sides(sessions, side == 0, side == 1, np.bincount(side + 1)[1:]),
        sessions.views["session"].to_numpy(),
    )

    def plain(values):
        visits = sessions.table.with_columns(side=side, value=values.astype(float)).filter(side >= 0)
        weight, gap = (2 * pl.col("side") - 1) / pl.len().over("side"), pl.col("value") - pl.col("value").mean()
        parts = visits.with_columns(part=weight * gap).group_by("visitor").agg(pl.sum("part"))["part"]
        return np.sqrt(max((parts**2).sum(), visits["value"].var(ddof=0) * (1 / sides.compared.sizes).sum()))

    device = sessions.groups("device").ids
    means, devices, errors = (
        sides.compared.differences(pl.DataFrame(sums))["error"]
        for sums in (
            sides.sums(sessions.lengths),
            sides.item_sums(device, None, 3),
            sides.item_sums(sessions.page_ids, pages, len(sessions.pages)),
        )
    )
    assert means.item() == pytest.approx(plain(sessions.lengths))
    assert devices.to_list() == pytest.approx([plain(device == n) for n in range(3)])
    seen = sessions.matrix(binary=True).toarray().T
    assert errors[::10].to_list() == pytest.approx([plain(each) for each in seen[::10]])


def rhythmic(seed=0, days=28, fall=0):
    """About 200 visits a day, with quiet weekends."""
    return Sessions(change_study.visits(seed, days, fall))


def visits_a_day(sessions, **options):
    return patterns.changes(sessions, **options).row(by_predicate=pl.col("name") == "visits a day", named=True)


def test_quiet_weekends_neither_make_a_change_nor_hide_one():
    assert sum(bool(changed(patterns.changes(rhythmic(seed)))) for seed in range(20)) <= 1
    assert sum(visits_a_day(rhythmic(seed, fall=0.25))["changed"] for seed in range(20)) >= 18


@pytest.mark.parametrize("stray", [datetime(2099, 1, 1, 12), datetime(1970, 1, 1), datetime(2026, 4, 1, 23)])
def test_a_stray_clock_moves_no_period(stray):
    views = change_study.visits(0, 28)
    with_stray = Sessions(pl.concat([views, views[-1].with_columns(pl.col("session") + 1, time=stray)]))
    assert patterns.default_periods(with_stray) == patterns.default_periods(Sessions(views))
    assert patterns.traffic(with_stray).table.height == 28


def test_a_day_that_the_log_lacks_is_not_a_day_of_zero():
    sessions = rhythmic()
    lost = sessions.table["start"].is_between(
        datetime(2026, 3, 17, 6, tzinfo=UTC), datetime(2026, 3, 23, 9, tzinfo=UTC)
    )
    gappy = sessions[~lost]
    assert patterns.missing_days(gappy) == [date(2026, 3, day) for day in range(18, 23)]
    assert patterns.traffic(gappy).table["visits"].null_count() == 5
    assert not changed(patterns.changes(gappy))
    assert visits_a_day(gappy)["second"] == pytest.approx(200, rel=0.15)


def test_a_fall_is_put_down_to_a_source_only_if_one_explains_it():
    sessions = rhythmic()
    lost = sessions.matching("source=*google*", "day>=2026-03-16") & (np.arange(len(sessions)) % 4 > 0)
    row = visits_a_day(sessions[~lost])
    assert (row["cause_kind"], row["cause_name"]) == ("source", "https://www.google.com/")
    assert row["cause_share"] > 0.7
    row = visits_a_day(rhythmic(fall=0.5))
    assert (row["changed"], row["cause_name"]) == (True, None)


def test_two_groups_are_compared_as_in_an_ab_test():
    """B converts twice as well as A, and all of the gain is on phones."""
    cells = {("A", "phone"): 20, ("A", "desktop"): 80, ("B", "phone"): 120, ("B", "desktop"): 80}
    lists = [["/", "/thanks"] if n < converts else ["/", "/more"] for converts in cells.values() for n in range(1_000)]
    variant, device = np.repeat(list(cells), 1_000, axis=0).T
    sessions = Sessions.from_lists(lists).with_dimension("variant", variant).with_dimension("device", device)
    table = patterns.changes(sessions, first="variant=A", second="variant=B", goal="sale=/thanks")
    assert table["name", "first", "second", "changed", "cause_name"].row(0) == ("sale", 0.05, 0.1, True, "phone")
    assert "variant" not in table["kind"]
    assert not changed(patterns.changes(sessions, first="variant=A", goal="/thanks", where="device=desktop"))
    with pytest.raises(TroddenError, match="in both groups"):
        patterns.changes(sessions, first="variant=A", second="device=phone")


@pytest.mark.parametrize(
    ("options", "first", "second"),
    [
        ({}, "2026-03-02 to 2026-03-15", "2026-03-16 to 2026-03-29"),
        ({"period": "Week"}, "2026-03-16 to 2026-03-22", "2026-03-23 to 2026-03-29"),
        ({"period": "1 day"}, "2026-03-22", "2026-03-29"),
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
