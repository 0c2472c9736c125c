from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy.stats import binomtest

from benchmarks import change_study
from trodden import Sessions, TroddenError, patterns
from trodden.patterns import breakdowns
from trodden.sessions import counting

PAGES = ["/", "/a", "/a/x", "/a/y", "/a/y/z", "/b/x", "/c"]
lists = st.lists(st.lists(st.sampled_from(PAGES), min_size=1, max_size=6), max_size=12)
DAY = 86_400


def plain_statistics(sessions, key):
    views = sessions.views.with_columns(key, stay=pl.Series(sessions.stays, nan_to_null=True).cast(pl.Float64))
    views = views.with_columns(length=pl.len().over("session"), first=pl.col("session").is_first_distinct())
    stay, length = pl.col("stay"), pl.col("length").filter(pl.col("session").is_first_distinct())
    return views.group_by(key.meta.output_name()).agg(
        people=pl.col("visitor").n_unique(),
        visits=pl.col("session").n_unique(),
        share=pl.col("session").n_unique() / len(sessions),
        views=pl.len(),
        bounce_rate=(pl.col("length") == 1).filter("first").mean(),
        stay_mean=stay.mean(),
        stay_median=stay.median(),
        stay_sd=stay.std(),
        length_mean=length.mean(),
        length_median=length.median(),
        length_sd=length.std(),
    )


@pytest.mark.parametrize(
    "key",
    [
        pl.col("page").cast(pl.String),
        pl.col("source").first().over("session").cast(pl.String),
        pl.col("device").cast(pl.String),
        pl.col("page").last().over("session").cast(pl.String).alias("exit"),
        pl.col("time").first().over("session").dt.hour().alias("hour"),
        pl.col("time").first().over("session").dt.date().alias("day"),
    ],
    ids=lambda key: key.meta.output_name(),
)
def test_statistics_agree_with_plain_grouping(site, key):
    expected = plain_statistics(site.sessions, key)
    table = patterns.stats(site.sessions, key.meta.output_name())
    assert_frame_equal(table.select(expected.columns), expected, check_row_order=False, check_dtypes=False)


def test_statistics_by_label():
    sessions = Sessions.from_lists([["/a"], ["/a", "/b", "/c"], ["/b"], ["/c", "/a"]])
    table = patterns.stats(sessions, ["x", "x", None, "y"])
    assert table.select("segment", "visits", "views", "bounce_rate").rows() == [("x", 2, 4, 0.5), ("y", 1, 2, 0)]
    with pytest.raises(TroddenError, match="2 labels for 4 sessions"):
        patterns.stats(sessions, [0, 1])
    with pytest.raises(TroddenError, match="Choose from channel"):
        patterns.stats(sessions, "colour")


@pytest.mark.parametrize(
    ("depth", "views"), [(1, {"/a": 4, "/": 2, "/b": 1}), (2, {"/a": 2, "/a/y": 2, "/": 2, "/b": 1})]
)
def test_a_folder_holds_its_own_page_and_what_is_under_it(depth, views):
    assert dict(patterns.stats(Sessions.from_lists([PAGES]), "folder", depth)["folder", "views"].rows()) == views


def test_totals_and_frequencies(timed):
    sessions = timed(
        [[("/", 0), ("/a", 10), ("/b", 40)], [("/a", 9_000)], [("/", 9_001), ("/a", 9_101)]], (), [0, 0, 1]
    )
    assert patterns.totals(sessions)[:10] == (2, 3, 6, 3, 1, pytest.approx(1 / 3), 2, 2, 30, 70)
    seen = {of: patterns.frequencies(sessions, of).filter(pl.col("count") > 0) for of in ("length", "stay", "duration")}
    assert seen["length"]["at_least", "count"].rows() == [(1, 1), (2, 1), (3, 1)]
    assert seen["stay"]["at_least", "below"].rows() == [(10, 20), (30, 60), (60, 120)]
    assert seen["duration"]["at_least", "share"].rows() == [(30, 0.5), (60, 0.5)]


def test_views_put_in_by_path_completion_are_not_counted(timed):
    views = timed([[("/", 0), ("/a", 10), ("/", 20), ("/b", 20)]]).views
    sessions = Sessions(views.with_columns(inferred=np.array([False, False, True, False])))
    assert patterns.totals(sessions).views == patterns.traffic(sessions).table["views"].sum() == 3
    assert patterns.stats(sessions).filter(page="/")["views", "stay_mean"].row(0) == (1, 10)


def test_traffic_is_in_the_logs_zone_and_keeps_quiet_days(timed):
    sessions = timed([[("/", 0), ("/a", 5)], [("/", 60)], [("/", 5 * DAY)]], (), [0, 0, 1], "Pacific/Auckland")
    table, every = patterns.traffic(sessions)
    assert every == "day"
    assert table.drop("bounce_rate").rows() == [
        (date(2026, 3, 3), 1, 2, 3),
        *((date(2026, 3, d), 0, 0, 0) for d in range(4, 8)),
        (date(2026, 3, 8), 1, 1, 1),
    ]
    assert patterns.rhythm(sessions).filter(pl.col("visits") > 0).rows() == [("Tuesday", 1, 2), ("Sunday", 1, 1)]


@pytest.mark.parametrize("zone", ["Europe/Paris", "America/Havana", "Asia/Kathmandu", "Australia/Lord_Howe"])
@pytest.mark.parametrize("every", ["hour", "day", "week", "month"])
def test_traffic_loses_no_visit_when_clocks_change(timed, zone, every):
    sessions = timed([[("/", second)] for second in range(0, 260 * DAY, 20_011)], timezone=zone)
    assert patterns.traffic(sessions, every).table["visits"].sum() == len(sessions)


@given(lists, st.integers(1, 9))
def test_url_tree_counts_all_that_is_under_a_path(visits, top):
    sessions = Sessions.from_lists(visits)
    tree = patterns.url_tree(sessions)
    for path, visit_count, views in tree["path", "visits", "views"].rows():
        under = [sum(f"{page}/".startswith(path.rstrip("/") + "/") for page in visit) for visit in visits]
        assert (visit_count, views) == (np.count_nonzero(under), sum(under))
    assert {page for visit in visits for page in visit} <= set(tree["path"])
    assert_frame_equal(patterns.url_tree(sessions, top), tree.head(top))
    assert set(tree.head(top)["parent"].drop_nulls()) <= set(tree.head(top)["path"])


@pytest.mark.parametrize("visits", [[], [["/"]], [["/a", "b"] * 50_000]], ids=["empty", "one view", "one long visit"])
def test_sessions_without_times_or_referrers(visits):
    sessions = Sessions.from_lists(visits)
    assert patterns.totals(sessions).stay_median is None
    assert patterns.stats(sessions)["views"].sum() == sum(map(len, visits))
    assert patterns.rhythm(sessions)["visits"].sum() == 0
    nothing = [patterns.stats(sessions, by) for by in ("source", "weekday", "month")]
    nothing += [call(sessions) for call in (patterns.faults, patterns.slow_pages, patterns.missing_links)]
    assert all(table.is_empty() for table in [*nothing, patterns.traffic(sessions).table])


def test_distinct_pairs_across_blocks(monkeypatch):
    monkeypatch.setattr(counting, "_MOVED_AT_A_TIME", 7)
    groups, members = np.random.default_rng(0).integers(0, 6, (2, 100))
    assert list(zip(*counting.distinct(groups, members), strict=True)) == sorted(set(zip(groups, members, strict=True)))


def test_a_rate_has_wilsons_interval():
    sessions = Sessions.from_lists([["/a", "/thanks"]] * 3 + [["/a"]] * 17 + [["/b"]] * 5)
    for row in patterns.stats(sessions, "entry", goal="/thanks").iter_rows(named=True):
        expected = binomtest(row["conversions"], row["visits"]).proportion_ci(method="wilson")
        assert (row["conversion_low"], row["conversion_high"]) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("by", ["page", "folder", "event", "source", "views"])
def test_rankings_and_trends_agree_with_stats(site, by):
    sessions, options = site.sessions, {"goal": "/cart", "where": "device=phone"}
    ranked, full = patterns.ranking(sessions, by, **options), patterns.stats(sessions, by, **options)
    assert_frame_equal(ranked[:, 1:], full[ranked.columns[1:]], check_row_order=False)
    weekly = patterns.stats(sessions, [by, "week"], where="device=phone").filter(pl.nth(0) == ranked[0, 0])
    assert patterns.trends(sessions, by, ranked[:2, 0], "week", where="device=phone")[0].tolist() == [*weekly["visits"]]


def test_pairs_too_many_for_a_table_are_sorted_out(site, monkeypatch):
    expected = patterns.stats(site.sessions, "page,entry")
    monkeypatch.setattr(breakdowns, "_MOST_CELLS_IN_A_TABLE", 0)
    assert_frame_equal(patterns.stats(site.sessions, "page,entry"), expected)


def test_a_filter_gives_what_a_slice_does(site):
    phones = site.sessions.filter("device=phone")
    assert patterns.totals(site.sessions, where="device=phone") == patterns.totals(phones)
    for call in (patterns.url_tree, patterns.slow_pages, patterns.rhythm, patterns.flows, patterns.paths):
        assert_frame_equal(call(site.sessions, where="device=phone"), call(phones))


def test_retention_marks_periods_that_the_log_lacks():
    sessions = Sessions(change_study.visits(0, 31))
    table = patterns.retention(sessions.filter("week!=2026-03-09")).filter(cohort=date(2026, 3, 2))
    assert table["complete"].to_list() == [True, False, True, True, False]
    assert table["people"].is_null().to_list() == [False, True, False, False, False]
