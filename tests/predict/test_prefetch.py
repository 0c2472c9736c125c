from datetime import UTC, datetime, timedelta
from functools import lru_cache

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.lines import walk
from tests.predict.entries import entries
from trodden import NextPage, Sessions, TroddenError
from trodden.errors import FileError, TooLittleDataError
from trodden.predict import prefetch
from trodden.predict.prefetching.replaying import Cache

SIZES = {"/": 1_000, "/light": 100, "/heavy": 50_000}
START = datetime(2025, 1, 1, tzinfo=UTC)


def fork(stay=10):
    """Of every ten visits to the home page, five go to a heavy page, three to a light one, and two leave."""
    ways = ([["/", "/heavy"]] * 5 + [["/", "/light"]] * 3 + [["/"]] * 2) * 10
    rows = [
        (n, n, START + timedelta(hours=n, seconds=at * stay), page, SIZES[page])
        for n, pages in enumerate(ways)
        for at, page in enumerate(pages)
    ]
    return Sessions(pl.DataFrame(rows, schema=["session", "visitor", "time", "page", "bytes"], orient="row"))


def test_the_replay_counts_the_later_visits():
    replay = prefetch(fork(), allow="*", budget="1MB").replay
    assert (replay.sessions, replay.views, replay.clicks, replay.covered, replay.prefetches) == (20, 36, 16, 16, 40)
    assert replay.wasted_bytes == 10 * 50_000 + 14 * 100


def test_a_small_budget_buys_the_cheap_rule():
    plan = prefetch(fork(), allow="*", budget="1kB")
    assert plan.rules.select("page", "url", "clicks", "bytes").rows() == [("/", "/light", 30, 100)]
    assert (plan.replay.covered, plan.replay.people, plan.replay.wasted_bytes) == (6, 6, 1_400)


def test_top_and_max_rules_keep_the_busiest():
    assert prefetch(fork(), allow="*", budget="1MB", top=1).rules["url"].to_list() == ["/heavy"]
    assert prefetch(fork(), allow="*", budget="1MB", max_rules=1).rules["url"].to_list() == ["/heavy"]


def test_a_click_after_five_minutes_gains_nothing():
    plan = prefetch(fork(stay=400), allow="*", budget="1MB")
    assert plan.rules.is_empty()
    assert "Nothing is worth prefetching" in plan.notes[0]


def test_more_budget_covers_more_and_is_never_overspent(shop):
    replays = {share: prefetch(shop, budget=f"{share}%").replay for share in (0, 10, 50, 100)}
    assert all(0.8 * share <= 100 * replay.wasted_share <= share for share, replay in replays.items())
    covered = [replay.covered for replay in replays.values()]
    assert covered == sorted(set(covered))
    assert 4_000 < prefetch(shop, budget="5kB").replay.wasted_per_view <= 5_000


def test_rules_that_stopped_working_are_cut_back_to_the_budget():
    plan = prefetch(Sessions.from_lists([["/", "/old"]] * 80 + [["/", "/other"]] * 20), allow="*", budget="10%")
    assert plan.replay.wasted_share <= 0.1
    assert plan.replay.wasted_bytes is None


def test_prefetching_raises_a_caches_hit_rate_and_its_fetches(shop):
    plain, warmed, prefetching = prefetch(shop).cache.iter_rows(named=True)
    assert plain["hit_rate"] <= warmed["hit_rate"] < prefetching["hit_rate"] - 0.05
    assert plain["fetches"] < prefetching["fetches"]


@given(st.lists(st.integers(0, 7), max_size=60), st.integers(1, 5))
def test_the_cache_is_the_standard_librarys_lru(urls, capacity):
    cache, twin = Cache([1] * 8, capacity), lru_cache(capacity)(int)
    hits = sum(map(cache.get, urls))
    list(map(twin, urls))
    assert (hits, cache.fetches) == twin.cache_info()[:2]


def test_logged_prefetches_are_no_visits_and_are_remarked_on(read_lines):
    lines = entries(["/", "/a", "/b"], tail=' "-"')
    for n in range(1, 31):
        lines += walk(["/", "/a"], f"192.0.2.{n}", 100 * n, tail=' "-"')
        lines += walk(["/b"], f"192.0.2.{n}", 100 * n + 31, tail=' "prefetch"')
    plan = prefetch(read_lines(lines))
    assert plan.rules["url"].to_list() == ["/a"]
    assert "data-log-views" in plan.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": "lots"}, "--budget takes a share"),
        ({"budget": "50"}, "with its unit"),
        ({"budget": "-5%"}, "--budget takes a share"),
        ({"budget": "20kB"}, "no sizes"),
        ({"max_size": "5%"}, "--max-size takes a size"),
        ({"top": 11}, "1 to 10"),
        ({"max_rules": 0}, "at least 1"),
    ],
)
def test_bad_options_are_named(corridors, options, message):
    with pytest.raises(TroddenError, match=message):
        prefetch(corridors, **options)


def test_visits_without_clicks_are_too_little():
    with pytest.raises(TooLittleDataError, match="longer log"):
        prefetch(Sessions.from_lists([["/"]] * 100))


def test_a_file_that_trodden_did_not_write_is_kept(tmp_path):
    (tmp_path / "rules.json").write_text("mine")
    with pytest.raises(FileError, match=r"rules\.json"):
        prefetch(fork()).write(tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("rules.json", "mine")]


def test_a_page_that_is_asked_for_with_a_query_is_not_prefetched_without_it(read_lines):
    visits = (walk(["/", f"/search?q={n}", "/found"], f"192.0.2.{n}", 100 * n) for n in range(1, 31))
    sessions = read_lines(entries(["/", "/search?q=a", "/found"]) + [line for visit in visits for line in visit])
    plan = prefetch(sessions, cache_size="100%")
    assert plan.rules["page", "url"].rows() == [("/search", "/found")]
    assert (plan.replay.covered_share, sorted(plan.warm)) == (0.5, ["/", "/found"])
    prediction = NextPage("markov").fit(sessions).predict_one(["/"], top=2)
    assert (prediction.pages, prediction.urls) == (["/search", "/found"], [None, "/found"])
